"""Find sources, read what is new in them, and hand it to an adapter and then to the writer."""
