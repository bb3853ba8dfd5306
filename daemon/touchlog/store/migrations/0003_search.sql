-- Merging the index's segments eight at a time, not four, rewrites each entry less often.
INSERT INTO search (search, rank) VALUES ('automerge', 8);
