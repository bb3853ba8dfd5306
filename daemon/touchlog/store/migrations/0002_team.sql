-- What other stores have given this one, and what it gives them. See store/foreign.py and touchlog/team.
-- A record that came from another store has no source file. Its `source` is minus that store's owner.

-- The state in which each session was pulled from each store that offers it.
CREATE TABLE pulled (
    owner INTEGER NOT NULL,
    session TEXT NOT NULL,
    version INTEGER NOT NULL,               -- 0 if all its records must be fetched again
    digest INTEGER NOT NULL,
    remotes TEXT NOT NULL,
    PRIMARY KEY (owner, session)
) WITHOUT ROWID;
CREATE INDEX pulled_session ON pulled (session);
CREATE INDEX pulled_stale ON pulled (owner) WHERE version = 0;

-- It keys the digests that go to a server, which would otherwise let masked text be guessed.
CREATE TABLE digest_key (key BLOB NOT NULL);
INSERT INTO digest_key VALUES (randomblob(16));

-- It takes a new value whenever a session may have changed. A counter could repeat after a restore.
CREATE TABLE revision (session TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO revision SELECT id, random() FROM session;
CREATE TRIGGER revision_of_session AFTER UPDATE ON session WHEN new.owner = 1
BEGIN
    INSERT INTO revision VALUES (new.id, random()) ON CONFLICT DO UPDATE SET value = excluded.value;
END;
CREATE TRIGGER revision_dropped AFTER DELETE ON session
BEGIN
    DELETE FROM revision WHERE session = old.id;
END;
CREATE TRIGGER revision_of_new_placement AFTER INSERT ON placement WHEN new.reason != 'unknown'
BEGIN
    UPDATE revision SET value = random() WHERE session = new.session;
END;
CREATE TRIGGER revision_of_placement AFTER UPDATE OF repo, reason, subfolder ON placement
WHEN (old.repo, old.reason, old.subfolder) IS NOT (new.repo, new.reason, new.subfolder)
BEGIN
    UPDATE revision SET value = random() WHERE session = new.session;
END;
