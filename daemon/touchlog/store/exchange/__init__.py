"""Rows that go to other stores, or come from them."""
