"""Taking sessions out for good."""
