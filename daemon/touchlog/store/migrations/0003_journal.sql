-- The versions of files in work trees. See store/versions.py. Roots and names are bytes, as on the disk.
CREATE TABLE version (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root BLOB NOT NULL,                     -- the top of the work tree, without symlinks
    name BLOB NOT NULL,
    at INTEGER NOT NULL,                    -- when the file was written
    mode INTEGER NOT NULL,                  -- as `stat` gives it; 0 if the file is gone
    hash BLOB,                              -- of its text in `version_text`
    blob TEXT,                              -- in place of that, if git has the text
    gap TEXT,                               -- why its text was not kept
    follows INTEGER NOT NULL,               -- the text before it is known
    cause TEXT,                             -- NULL until the calls around it have been looked at
    call INTEGER,                           -- the record that made it
    touch INTEGER,
    is_loss INTEGER NOT NULL DEFAULT 0      -- it destroyed uncommitted work
);
CREATE INDEX version_file ON version (root, name, at);
CREATE INDEX version_time ON version (at);
CREATE INDEX version_text_used ON version (hash) WHERE hash IS NOT NULL;
CREATE INDEX version_open ON version (root, at) WHERE cause IS NULL;
CREATE INDEX version_touch ON version (touch) WHERE touch IS NOT NULL;
CREATE INDEX version_loss ON version (at) WHERE is_loss;
CREATE TABLE version_text (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);

-- The times in which the daemon saw every change to a work tree. All others are gaps.
CREATE TABLE watch (
    id INTEGER PRIMARY KEY,
    root BLOB NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,                 -- moved on while it lasts
    is_open INTEGER NOT NULL DEFAULT 0,     -- it lasts, or the daemon was killed
    fault TEXT                              -- why it ended early, or could not begin
);
CREATE INDEX watch_root ON watch (root, until);

-- What `undo`, `redo`, `restore`, `stage` and `claim` did. See store/acts.py.
CREATE TABLE act (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    root BLOB,
    session TEXT,
    turn INTEGER,
    files INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE act_change (
    change INTEGER NOT NULL,                -- a touch, or minus a call that left none
    act INTEGER NOT NULL,
    name BLOB,                              -- NULL for every file that it changed
    was_staged INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX act_change_change ON act_change (change);

INSERT INTO act (kind, at) SELECT DISTINCT iif(is_undone, 'undo', 'redo'), at FROM replay ORDER BY at;
INSERT INTO act_change (change, act)
    SELECT r.touch, a.id FROM replay r JOIN act a ON a.at = r.at AND a.kind = iif(r.is_undone, 'undo', 'redo');
DROP TABLE replay;
