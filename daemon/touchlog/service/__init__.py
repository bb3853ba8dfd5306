"""The daemon: its run loop, watcher, socket and logs, and the service that keeps it running."""
