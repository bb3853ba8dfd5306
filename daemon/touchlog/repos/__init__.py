"""git's plumbing, and which repository a folder belongs to."""
