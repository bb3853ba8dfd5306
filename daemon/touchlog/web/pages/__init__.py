"""The viewer's pages. Each function reads a request, asks the store, and fills a template."""
