-- The calls that hold lines which a forgotten session wrote. Once cleared, a call takes no text again.
-- See quotes.py. `at` is 0 for a call without a time, as in `forgotten_record`.
CREATE TABLE quoting_call (
    key INTEGER NOT NULL,
    session TEXT NOT NULL,
    at INTEGER NOT NULL,
    is_cleared INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (key, session)
) WITHOUT ROWID;
