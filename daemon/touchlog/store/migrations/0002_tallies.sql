-- A cache of sums over each session's records. See store/tallies.py, whose `Tally` explains the columns.
CREATE TABLE tally (
    session TEXT NOT NULL,
    first_at INTEGER,
    last_at INTEGER,
    model TEXT,
    is_temporary INTEGER NOT NULL,
    prompts INTEGER NOT NULL,
    answers INTEGER NOT NULL,
    touches INTEGER NOT NULL,
    added INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    service_tier TEXT,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    cache_write_1h_tokens INTEGER NOT NULL,
    stated_cost REAL,
    least_context INTEGER NOT NULL,
    most_context INTEGER NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    files BLOB NOT NULL
);
CREATE INDEX tally_session ON tally (session);

-- The writer updates a session's row whenever the session gains, loses or hides records.
CREATE TRIGGER tally_outdated AFTER UPDATE ON session
BEGIN
    DELETE FROM tally WHERE session = old.id;
END;
CREATE TRIGGER tally_deleted AFTER DELETE ON session
BEGIN
    DELETE FROM tally WHERE session = old.id;
END;

-- Which touches are of one file depends on the repositories that their folders belong to.
CREATE TRIGGER tally_placed AFTER INSERT ON placement WHEN new.reason != 'unknown'
BEGIN
    DELETE FROM tally WHERE session = new.session;
END;
CREATE TRIGGER tally_replaced AFTER UPDATE OF repo, subfolder, reason ON placement
WHEN new.reason != 'unknown' OR old.reason != 'unknown'
BEGIN
    DELETE FROM tally WHERE session = new.session;
END;
CREATE TRIGGER tally_unplaced AFTER DELETE ON placement WHEN old.reason != 'unknown'
BEGIN
    DELETE FROM tally WHERE session = old.session;
END;
