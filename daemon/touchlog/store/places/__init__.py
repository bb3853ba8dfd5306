"""Repositories, and which recorded folder is which of their work trees."""
