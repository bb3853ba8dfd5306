-- The tables are private. The views at the end are the public contract (docs/sql.md).
-- Times in the tables are milliseconds since the epoch.

-- A file or database that is read, and how far. A cursor is saved with the rows that it covers.
CREATE TABLE source (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,                     -- the path, made valid UTF-8
    agent TEXT NOT NULL,
    parser TEXT NOT NULL,
    recipe INTEGER NOT NULL DEFAULT 0,      -- changes when the same bytes would give other rows
    signature INTEGER NOT NULL DEFAULT 0,   -- of the file's stat once it is read to the end, else 0
    is_transcript INTEGER NOT NULL DEFAULT 1,
    rank INTEGER NOT NULL DEFAULT 0,
    gone INTEGER NOT NULL DEFAULT 0,
    restricted INTEGER NOT NULL DEFAULT 0,  -- some of its records are forgotten or excluded
    size INTEGER NOT NULL DEFAULT 0,
    unread INTEGER NOT NULL DEFAULT 0,
    barren INTEGER NOT NULL DEFAULT 0,      -- it grew, but gave nothing
    skipped INTEGER NOT NULL DEFAULT 0,
    skip_reason TEXT,
    unknown TEXT,                           -- JSON: "VERSION TYPE" -> count
    awaited TEXT,                           -- JSON: side files that were missing
    fault TEXT,
    position BLOB,
    state BLOB,
    unfinished BLOB
);
CREATE INDEX source_troubled ON source (agent)
    WHERE NOT gone AND (unread OR barren OR skipped OR unknown IS NOT NULL OR fault IS NOT NULL);

CREATE TABLE session (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    agent_session_id TEXT NOT NULL,
    visible INTEGER NOT NULL DEFAULT 0,     -- it has a conversation of its own
    started_at INTEGER,
    updated_at INTEGER,
    parent TEXT,
    parent_call_id TEXT,
    forked_from TEXT,                       -- as the agent says
    copy_of TEXT,                           -- as shared records show
    copied_until INTEGER NOT NULL DEFAULT 0,
    may_be_copy INTEGER NOT NULL DEFAULT 0,
    rank INTEGER NOT NULL DEFAULT 0,
    standing TEXT NOT NULL DEFAULT '',      -- of two sessions that hold one record, the lower is credited
    cwd TEXT,
    repo TEXT,
    remote TEXT,
    branch TEXT,
    model TEXT,
    title TEXT,
    custom_title TEXT,
    first_prompt TEXT,
    weights TEXT NOT NULL DEFAULT '{}'      -- JSON: for each fact, how good its evidence is
);
CREATE INDEX session_native ON session (agent_session_id);
CREATE INDEX session_recent ON session (updated_at) WHERE visible;
CREATE INDEX session_agent ON session (agent, updated_at) WHERE visible;
CREATE INDEX session_parent ON session (parent) WHERE parent IS NOT NULL;

CREATE TABLE session_source (
    session TEXT NOT NULL,
    source INTEGER NOT NULL,
    PRIMARY KEY (session, source)
) WITHOUT ROWID;

-- Sessions that hold some of the same records, listed both ways.
CREATE TABLE overlap (
    session TEXT NOT NULL,
    other TEXT NOT NULL,
    PRIMARY KEY (session, other)
) WITHOUT ROWID;

-- A message, a tool call or a request's usage. Copies are kept but hidden, so that who is credited
-- depends on what was seen and not on the order in which it was seen.
CREATE TABLE record (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL,
    session TEXT NOT NULL,
    source INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    at INTEGER,
    kind TEXT NOT NULL,                     -- a message's kind, 'call' or 'usage'
    hidden INTEGER NOT NULL DEFAULT 0,
    shared INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    weight INTEGER NOT NULL DEFAULT 0,      -- a lighter version of the record does not replace this one
    asks INTEGER NOT NULL DEFAULT 0,
    unspaced INTEGER NOT NULL DEFAULT 0,    -- its text has words that the search index cannot tell apart
    model TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cache_read_tokens INTEGER,
    cache_write_tokens INTEGER,
    call_id TEXT,
    tool TEXT,
    icon TEXT,
    status TEXT,
    ended_at INTEGER,
    cwd TEXT,
    commits TEXT,                           -- short shas, separated by spaces
    text TEXT,                              -- a message's text, or a call's summary
    input TEXT,
    output TEXT,
    UNIQUE (session, key)
);
-- Keys are hashes. Led by the time, a session's entries lie together, and a batch rewrites few pages.
CREATE INDEX record_shared ON record (at, key) WHERE shared;
CREATE INDEX record_order ON record (session, seq);
CREATE INDEX record_asks ON record (session, seq) WHERE asks AND NOT hidden;
CREATE INDEX record_unspaced ON record (at) WHERE unspaced;
CREATE INDEX record_commits ON record (commits) WHERE commits IS NOT NULL;

CREATE TABLE touch (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record INTEGER NOT NULL,
    path TEXT NOT NULL,
    op TEXT NOT NULL,
    from_path TEXT,
    via TEXT NOT NULL,
    confidence TEXT NOT NULL,
    added INTEGER,
    removed INTEGER,
    at INTEGER,
    diff TEXT,
    UNIQUE (record, path, op)
);
CREATE INDEX touch_path ON touch (path, at);
CREATE INDEX touch_recent ON touch (at);
CREATE INDEX touch_from ON touch (from_path) WHERE from_path IS NOT NULL;
CREATE INDEX touch_moves ON touch (path) WHERE op IN ('rename', 'delete');

-- Folders that have other names; see worktrees.Tree. They are kept because work trees vanish.
CREATE TABLE tree (
    root TEXT PRIMARY KEY,
    real TEXT NOT NULL,
    repo TEXT NOT NULL,
    git_dir TEXT,
    remote TEXT
) WITHOUT ROWID;
CREATE INDEX tree_repo ON tree (repo);
CREATE INDEX tree_real ON tree (real);

-- What `forget` removed, as hashes. A session takes no record up to `until`; without one, none at all.
CREATE TABLE forgotten_session (id TEXT PRIMARY KEY, until INTEGER) WITHOUT ROWID;
CREATE TABLE forgotten_record (key INTEGER NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (key, at)) WITHOUT ROWID;
-- Where deleted text may still lie: in the 'file' or its 'log'.
CREATE TABLE erasure_due (place TEXT PRIMARY KEY) WITHOUT ROWID;

-- The index is filled at the end of each transaction, up to `search_mark`: twice as fast as a trigger.
CREATE VIEW searchable AS
    SELECT id, text FROM record WHERE kind IN ('prompt', 'reply', 'command', 'call') AND text IS NOT NULL;
CREATE VIRTUAL TABLE search USING fts5 (
    text, content = 'searchable', content_rowid = 'id', columnsize = 0,
    tokenize = 'unicode61 remove_diacritics 2'
);
CREATE TABLE search_mark (id INTEGER NOT NULL);
INSERT INTO search_mark VALUES (0);

CREATE TRIGGER record_changed AFTER UPDATE OF text, kind ON record
WHEN (old.text IS NOT new.text OR old.kind != new.kind) AND old.id <= (SELECT id FROM search_mark)
BEGIN
    INSERT INTO search (search, rowid, text) SELECT 'delete', old.id, old.text
        WHERE old.kind IN ('prompt', 'reply', 'command', 'call') AND old.text IS NOT NULL;
    INSERT INTO search (rowid, text) SELECT id, text FROM searchable WHERE id = new.id;
END;

CREATE TRIGGER record_deleted BEFORE DELETE ON record
BEGIN
    DELETE FROM touch WHERE record = old.id;
    INSERT INTO search (search, rowid, text) SELECT 'delete', id, text FROM searchable
        WHERE id = old.id AND id <= (SELECT id FROM search_mark);
END;

CREATE VIEW sessions AS
SELECT
    s.id, s.agent, s.agent_session_id, s.parent AS parent_id, s.parent_call_id,
    coalesce(s.forked_from, s.copy_of) AS forked_from_id, s.cwd, s.repo, s.branch, s.model,
    coalesce(s.custom_title, s.title, s.first_prompt) AS title,
    strftime('%Y-%m-%dT%H:%M:%fZ', s.started_at / 1000.0, 'unixepoch') AS started_at,
    strftime('%Y-%m-%dT%H:%M:%fZ', s.updated_at / 1000.0, 'unixepoch') AS updated_at,
    (SELECT f.name FROM session_source l JOIN source f ON f.id = l.source WHERE l.session = s.id
        ORDER BY f.gone, f.rank DESC, f.size DESC, f.name LIMIT 1) AS transcript,
    NOT EXISTS (SELECT 1 FROM session_source l JOIN source f ON f.id = l.source
        WHERE l.session = s.id AND NOT f.gone) AS transcript_gone,
    s.remote
FROM session s WHERE s.visible;

CREATE VIEW messages AS
SELECT
    r.session AS session_id, r.seq,
    CASE WHEN r.kind IN ('reply', 'thinking') THEN 'assistant' ELSE 'user' END AS role,
    r.kind, r.text, strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at
FROM record r JOIN session s ON s.id = r.session
WHERE s.visible AND NOT r.hidden AND r.kind NOT IN ('call', 'usage');

CREATE VIEW tool_calls AS
SELECT
    r.session AS session_id, r.seq, r.call_id, r.tool, r.icon, r.text AS summary, r.status,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.ended_at / 1000.0, 'unixepoch') AS ended_at,
    r.cwd, r.input, r.output, r.commits
FROM record r WHERE NOT r.hidden AND r.kind = 'call';

CREATE VIEW usage AS
SELECT
    r.session AS session_id, r.model,
    r.input_tokens, r.output_tokens, r.cache_read_tokens, r.cache_write_tokens,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at
FROM record r JOIN session s ON s.id = r.session
WHERE s.visible AND NOT r.hidden AND r.kind = 'usage';

CREATE VIEW touches AS
SELECT
    t.id, r.session AS session_id, r.seq, r.call_id,
    (SELECT max(p.seq) FROM record p
        WHERE p.session = r.session AND p.seq <= r.seq AND p.asks AND NOT p.hidden) AS prompt_seq,
    t.path, t.op, t.from_path, t.via, t.confidence, t.diff, t.added, t.removed,
    strftime('%Y-%m-%dT%H:%M:%fZ', t.at / 1000.0, 'unixepoch') AS at
FROM touch t JOIN record r ON r.id = t.record WHERE NOT r.hidden;
