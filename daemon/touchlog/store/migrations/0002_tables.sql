DROP VIEW sessions;
DROP VIEW tool_calls;
DROP VIEW usage;
DROP VIEW touches;

ALTER TABLE record RENAME COLUMN asks TO starts_turn;
ALTER TABLE session RENAME COLUMN standing TO precedence;
ALTER TABLE source RENAME COLUMN barren TO yields_nothing;

-- The stores whose sessions this one holds. Number 1 is this store itself.
CREATE TABLE owner (
    id INTEGER PRIMARY KEY,
    store TEXT NOT NULL UNIQUE,             -- a random id
    machine TEXT NOT NULL,
    user TEXT NOT NULL,
    -- Its rows come from a team's server, and go when they go there. Those of an import stay.
    is_pulled INTEGER NOT NULL DEFAULT 0,
    -- How far its history has been pulled or, for this store itself, pushed. An epoch belongs to one server.
    epoch TEXT NOT NULL DEFAULT '',
    version INTEGER NOT NULL DEFAULT 0
);
ALTER TABLE session ADD COLUMN owner INTEGER NOT NULL DEFAULT 1;
-- The session that this one carries on, after `touchlog` handed its work to another agent.
ALTER TABLE session ADD COLUMN handoff_from TEXT;

ALTER TABLE record ADD COLUMN tool_kind TEXT;
-- A TodoUpdate as JSON.
ALTER TABLE record ADD COLUMN todos TEXT;
ALTER TABLE record ADD COLUMN cache_write_1h_tokens INTEGER;
ALTER TABLE record ADD COLUMN service_tier TEXT;
-- In US dollars, where the agent states it.
ALTER TABLE record ADD COLUMN cost REAL;

-- Only a message that starts a turn has the turn's number. See order.py.
ALTER TABLE record ADD COLUMN turn INTEGER;
DROP INDEX record_asks;
CREATE INDEX record_turns ON record (session, seq, turn) WHERE starts_turn AND NOT hidden;

-- Changes are ordered by (position, id). See order.py.
ALTER TABLE touch ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
CREATE INDEX touch_order ON touch (position);
DROP INDEX touch_path;
CREATE INDEX touch_path ON touch (path, position, at);

-- Another session is credited with the record. See credit.py.
ALTER TABLE record ADD COLUMN is_copy INTEGER NOT NULL DEFAULT 0;
DROP INDEX record_shared;
CREATE INDEX record_shared ON record (at, key, is_copy) WHERE shared;
DROP TABLE overlap;
CREATE INDEX session_copies ON session (copy_of) WHERE copy_of IS NOT NULL;

-- A clock can step back, so a time alone does not tell which records came before a point.
ALTER TABLE session ADD COLUMN copied_seq INTEGER NOT NULL DEFAULT 0;
UPDATE session SET copied_seq = copied_until * 1000 + 999 WHERE copied_until;
ALTER TABLE forgotten_session ADD COLUMN until_seq INTEGER NOT NULL DEFAULT 0;
UPDATE forgotten_session SET until_seq = until * 1000 + 999 WHERE until;

INSERT INTO erasure_due SELECT 'index' FROM erasure_due WHERE place = 'file';

-- Exact text, compressed, under the hash of its bytes. See exact.py.
CREATE TABLE content (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
ALTER TABLE touch ADD COLUMN before_hash BLOB;
ALTER TABLE touch ADD COLUMN after_hash BLOB;
ALTER TABLE touch ADD COLUMN edits_hash BLOB;

-- The live daemon saw this change, or its text, on disk. Reading the transcript again cannot bring it back.
ALTER TABLE touch ADD COLUMN from_disk INTEGER NOT NULL DEFAULT 0;
