-- What shows that a row belonged to a repository at its own time. See store/stays.py and store/strays.py.

ALTER TABLE checkout ADD COLUMN remote TEXT;                    -- empty if it has none; NULL if git has not said
ALTER TABLE checkout ADD COLUMN copy TEXT NOT NULL DEFAULT '';  -- the key of its `.git`
ALTER TABLE checkout ADD COLUMN made_at INTEGER;                -- it has existed at least since then
ALTER TABLE checkout ADD COLUMN found_at INTEGER;               -- when that copy was first seen at this root
UPDATE checkout SET fingerprint = '?', remote = coalesce((SELECT remote FROM tree WHERE real = checkout.root), '')
WHERE fingerprint != '';

CREATE TABLE stay (
    session TEXT NOT NULL,
    folder TEXT NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    standing TEXT NOT NULL,
    repo TEXT,
    copy TEXT NOT NULL,
    remote TEXT NOT NULL,
    last_remote TEXT,
    weighed TEXT NOT NULL,
    PRIMARY KEY (session, folder, first_seq)
) WITHOUT ROWID;
CREATE INDEX stay_doubtful ON stay (session) WHERE standing IN ('presumed', 'unproven');

CREATE TABLE stray (
    session TEXT NOT NULL,
    path TEXT NOT NULL,
    kind TEXT NOT NULL,
    edge TEXT NOT NULL,
    first_touch INTEGER NOT NULL,
    last_touch INTEGER NOT NULL,
    weighed TEXT NOT NULL,
    PRIMARY KEY (session, path, kind)
) WITHOUT ROWID;

-- The changed files that git was found to ignore.
CREATE TABLE ignored (session TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (session, path)) WITHOUT ROWID;

CREATE TRIGGER session_left AFTER DELETE ON session
BEGIN
    DELETE FROM stay WHERE session = old.id;
    DELETE FROM stray WHERE session = old.id;
    DELETE FROM ignored WHERE session = old.id;
END;

-- A session that was forgotten for its age may go on, so what is known of its own folder is kept.
CREATE TRIGGER session_erased AFTER UPDATE OF visible ON session
WHEN old.visible AND NOT new.visible AND NOT EXISTS (SELECT 1 FROM record WHERE session = new.id)
BEGIN
    DELETE FROM stray WHERE session = new.id AND path IS NOT new.cwd;
    DELETE FROM ignored WHERE session = new.id;
END;

-- Format 2 noted the remote that was on disk when it read a session, and took that for the session's word.
UPDATE placement_mark SET touch = 0, noted = noted + 1;
UPDATE placement SET reason = 'path', noted = (SELECT noted FROM placement_mark)
WHERE reason = 'remote' AND session IN (SELECT id FROM session WHERE repo IS NOT NULL AND owner = 1);
UPDATE source SET recipe = 0 WHERE id IN (SELECT source FROM session_source JOIN session ON id = session
    WHERE repo IS NOT NULL AND remote IS NOT NULL);
UPDATE session SET weights = json_remove(weights, '$.remote') WHERE repo IS NOT NULL AND owner = 1;

-- A work tree that it saw stands, unless its files contradict that. Any other folder must be proved anew.
INSERT INTO stay
SELECT session, folder, 0, last_seq, 'presumed', repo, '', iif(first = last, '', first), last, '' FROM (
    SELECT p.session, p.folder, p.repo,
        (SELECT coalesce(max(seq), 0) FROM record WHERE session = s.id) AS last_seq,
        iif(p.is_home, coalesce(s.remote, ''), '') AS first,
        (SELECT coalesce(remote, '') FROM tree WHERE p.folder IN (root, real)
            AND EXISTS (SELECT 1 FROM checkout c WHERE c.root = tree.real AND c.repo = p.repo)) AS last
    FROM placement p JOIN session s ON s.id = p.session
    WHERE s.owner = 1 AND p.repo IS NOT NULL AND p.reason = 'git');

-- The latest changes to stored records, once this store has pushed. See store/outgoing.py.
CREATE TABLE amendment (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    key INTEGER                             -- NULL if the change may bear on the session's other records
);
CREATE TRIGGER amendment_added AFTER INSERT ON amendment
BEGIN
    DELETE FROM amendment WHERE id <= new.id - 1000;
END;
CREATE TRIGGER amendment_of_record AFTER UPDATE OF source, seq, hidden, text, input, output ON record
WHEN (SELECT version FROM owner WHERE id = 1) AND new.source > 0
BEGIN
    INSERT INTO amendment (session, key) VALUES (new.session, iif(
        (old.seq, old.at, old.hidden, old.starts_turn) IS (new.seq, new.at, new.hidden, new.starts_turn),
        new.key, NULL));
END;
CREATE TRIGGER amendment_of_deletion AFTER DELETE ON record
WHEN (SELECT version FROM owner WHERE id = 1) AND old.source > 0
BEGIN
    INSERT INTO amendment (session) VALUES (old.session);
END;
CREATE TRIGGER amendment_of_touch AFTER UPDATE OF path, op, via, confidence, diff, from_disk ON touch
WHEN (SELECT version FROM owner WHERE id = 1)
BEGIN
    INSERT INTO amendment (session, key) SELECT session, key FROM record WHERE id = new.record AND source > 0;
END;
CREATE TRIGGER amendment_of_deleted_touch AFTER DELETE ON touch
WHEN (SELECT version FROM owner WHERE id = 1)
BEGIN
    INSERT INTO amendment (session, key) SELECT session, key FROM record WHERE id = old.record AND source > 0;
END;

-- What `forget` was told, for the sessions that only a team's server still has. See store/recalls.py.
CREATE TABLE recall (
    name BLOB NOT NULL,
    since INTEGER NOT NULL,
    before INTEGER NOT NULL,
    PRIMARY KEY (name, since)
) WITHOUT ROWID;
