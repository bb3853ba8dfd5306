-- Which repository a folder belongs to. See store/repositories.py and touchlog/repos.

-- What a repository is known by: a root commit, a normalized remote, or one copy of its `.git`.
CREATE TABLE repository_key (key TEXT PRIMARY KEY, repo TEXT NOT NULL) WITHOUT ROWID;

-- The work trees that have been seen on this machine.
CREATE TABLE checkout (
    root TEXT PRIMARY KEY,                  -- without symlinks
    repo TEXT NOT NULL,
    inode INTEGER NOT NULL,                 -- of the folder, which keeps it when it is renamed
    fingerprint TEXT NOT NULL,              -- changes when it must be identified anew; empty outside git
    searched INTEGER NOT NULL DEFAULT 0     -- evidence was looked for here up to this `placement.noted`
) WITHOUT ROWID;
CREATE INDEX checkout_repo ON checkout (repo);

-- A folder as one session knew it. Another session may have known another project at the same path.
CREATE TABLE placement (
    session TEXT NOT NULL,
    folder TEXT NOT NULL,
    repo TEXT,
    subfolder TEXT NOT NULL DEFAULT '',     -- where the folder lies in the repository; ends with a slash
    reason TEXT NOT NULL,
    is_home INTEGER NOT NULL DEFAULT 0,     -- the session began in it
    noted INTEGER,                          -- set while evidence may yet place it; grows with each change
    PRIMARY KEY (session, folder)
) WITHOUT ROWID;
CREATE INDEX placement_repo ON placement (repo, folder, subfolder);
CREATE INDEX placement_folder ON placement (folder, repo);
CREATE INDEX placement_open ON placement (noted) WHERE noted IS NOT NULL;
CREATE TRIGGER session_unplaced AFTER DELETE ON session
BEGIN
    DELETE FROM placement WHERE session = old.id;
END;

-- The last touch whose folder has been looked at, and the last value given to `placement.noted`.
CREATE TABLE placement_mark (touch INTEGER NOT NULL, noted INTEGER NOT NULL);
INSERT INTO placement_mark VALUES (0, 0);

-- What the user said with `link`, or with `unlink`, which leaves `repo` NULL.
CREATE TABLE link (folder TEXT PRIMARY KEY, repo TEXT, subfolder TEXT NOT NULL) WITHOUT ROWID;

-- When `undo` or `redo` last acted on a touch. The ids of touches are never given out twice.
CREATE TABLE replay (touch INTEGER PRIMARY KEY, is_undone INTEGER NOT NULL, at INTEGER NOT NULL, saved TEXT);

-- The commands that may have committed or discarded work.
CREATE INDEX record_git ON record (at) WHERE tool_kind = 'shell' AND instr(input, 'git ');
