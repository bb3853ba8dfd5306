-- A store of format 3. Once that is released, this must never change.
BEGIN TRANSACTION;
CREATE TABLE act (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    root BLOB,
    session TEXT,
    turn INTEGER,
    files INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "act" VALUES(1,'undo',1772442009000,X'2F776F726B2F73686F70','45caa8440db6b9',2,1);
CREATE TABLE act_change (
    change INTEGER NOT NULL,                -- a touch, or minus a call that left none
    act INTEGER NOT NULL,
    name BLOB,                              -- NULL for every file that it changed
    was_staged INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "act_change" VALUES(2,1,X'636172742E7079',0);
CREATE TABLE amendment (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    key INTEGER                             -- NULL if the change may bear on the session's other records
);
CREATE TABLE checkout (
    root TEXT PRIMARY KEY,                  -- without symlinks
    repo TEXT NOT NULL,
    inode INTEGER NOT NULL,                 -- of the folder, which keeps it when it is renamed
    fingerprint TEXT NOT NULL,              -- changes when it must be identified anew; empty outside git
    searched INTEGER NOT NULL DEFAULT 0     -- evidence was looked for here up to this `placement.noted`
, remote TEXT, copy TEXT NOT NULL DEFAULT '', made_at INTEGER, found_at INTEGER) WITHOUT ROWID;
CREATE TABLE content (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
INSERT INTO "content" VALUES(X'D3D9089D6558B64DF74A1E5C4A1ACDB5',X'28B52FFD200B590000096974656D73203D205B5D');
INSERT INTO "content" VALUES(X'9B6EFAE3A5F06FD20506F2FB0A3FE653',X'28B52FFD20242101005B5B226974656D73222C2263617274222C226F6E6365222C6E756C6C2C66616C73655D5D');
CREATE TABLE digest_key (key BLOB NOT NULL);
INSERT INTO "digest_key" VALUES(X'EF4A204734746FB42EF001827A16CDAE');
CREATE TABLE erasure_due (place TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE forgotten_record (key INTEGER NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (key, at)) WITHOUT ROWID;
INSERT INTO "forgotten_record" VALUES(2014674077713951657,1772442001000);
CREATE TABLE forgotten_session (id TEXT PRIMARY KEY, until INTEGER, until_seq INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "forgotten_session" VALUES('9b8c4d50859dfb',NULL,1772442001000000);
CREATE TABLE ignored (session TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (session, path)) WITHOUT ROWID;
CREATE TABLE link (folder TEXT PRIMARY KEY, repo TEXT, subfolder TEXT NOT NULL) WITHOUT ROWID;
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
INSERT INTO "owner" VALUES(1,'b67d417a44024dc18f4e58f9eac7e46d','laptop','dev',0,'',0);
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
INSERT INTO "placement" VALUES('45caa8440db6b9','/work/shop',NULL,'','unknown',0,2);
CREATE TABLE placement_mark (touch INTEGER NOT NULL, noted INTEGER NOT NULL);
INSERT INTO "placement_mark" VALUES(2,2);
CREATE TABLE pulled (
    owner INTEGER NOT NULL,
    session TEXT NOT NULL,
    version INTEGER NOT NULL,               -- 0 if all its records must be fetched again
    digest INTEGER NOT NULL,
    remotes TEXT NOT NULL,
    PRIMARY KEY (owner, session)
) WITHOUT ROWID;
CREATE TABLE quoting_call (
    key INTEGER NOT NULL,
    session TEXT NOT NULL,
    at INTEGER NOT NULL,
    is_cleared INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (key, session)
) WITHOUT ROWID;
CREATE TABLE recall (
    name BLOB NOT NULL,
    since INTEGER NOT NULL,
    before INTEGER NOT NULL,
    PRIMARY KEY (name, since)
) WITHOUT ROWID;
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
    starts_turn INTEGER NOT NULL DEFAULT 0,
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
    output TEXT, tool_kind TEXT, todos TEXT, cache_write_1h_tokens INTEGER, service_tier TEXT, cost REAL, turn INTEGER, is_copy INTEGER NOT NULL DEFAULT 0, branch TEXT, provider TEXT,
    UNIQUE (session, key)
);
INSERT INTO "record" VALUES(2,-6951168169318167138,'45caa8440db6b9',2,1772442001000000,1772442001000,'prompt',0,1,0,0,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'Add a cart',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0,'main',NULL);
INSERT INTO "record" VALUES(3,3888364898880842741,'45caa8440db6b9',2,1772442004000000,1772442004000,'prompt',0,1,0,0,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'Rename it',NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,0,'main',NULL);
INSERT INTO "record" VALUES(4,-705059592808764023,'45caa8440db6b9',2,1772442002000000,1772442002000,'call',0,1,0,2,0,0,NULL,NULL,NULL,NULL,NULL,'toolu_claude-1_1','Write','edit','ok',1772442003000,'/work/shop',NULL,'/work/shop/cart.py','{"file_path":"/work/shop/cart.py","content":"\titems = []"}','File created successfully','edit',NULL,NULL,NULL,NULL,NULL,0,'main',NULL);
INSERT INTO "record" VALUES(5,-79703990037953745,'45caa8440db6b9',2,1772442005000000,1772442005000,'call',0,1,0,2,0,0,NULL,NULL,NULL,NULL,NULL,'toolu_claude-1_4','Edit','edit','ok',1772442006000,'/work/shop',NULL,'/work/shop/cart.py','{"file_path":"/work/shop/cart.py","old_string":"items","new_string":"cart"}','The file has been updated successfully.','edit',NULL,NULL,NULL,NULL,NULL,0,'main',NULL);
INSERT INTO "record" VALUES(6,-1541550233059991303,'45caa8440db6b9',2,1772442007000000,1772442007000,'call',0,1,0,2,0,0,NULL,NULL,NULL,NULL,NULL,'toolu_claude-1_6','TaskCreate','todo','ok',1772442008000,'/work/shop',NULL,'Test it','{"subject":"Test it"}','Task #1','todo','{"items":[{"id":"1","text":"Test it"}]}',NULL,NULL,NULL,NULL,0,'main',NULL);
INSERT INTO "record" VALUES(7,-7493548166311545344,'45caa8440db6b9',2,1772442002000000,1772442002000,'usage',0,1,0,0,0,0,'claude-test',3,7,100,20,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,0,'main',NULL);
INSERT INTO "record" VALUES(8,3248232261909300029,'45caa8440db6b9',2,1772442005000000,1772442005000,'usage',0,1,0,0,0,0,'claude-test',3,7,100,20,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,0,'main',NULL);
INSERT INTO "record" VALUES(9,-3028321741992253078,'45caa8440db6b9',2,1772442007000000,1772442007000,'usage',0,1,0,0,0,0,'claude-test',3,7,100,20,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,0,'main',NULL);
CREATE TABLE repository_key (key TEXT PRIMARY KEY, repo TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE revision (session TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "revision" VALUES('45caa8440db6b9',-7086144259424771545);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','search','search',0,'CREATE VIRTUAL TABLE search USING fts5 (
    text, content = ''searchable'', content_rowid = ''id'', tokenize = ''unicode61 remove_diacritics 2''
)');
CREATE TABLE 'search_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "search_config" VALUES('automerge',8);
INSERT INTO "search_config" VALUES('version',4);
CREATE TABLE 'search_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "search_data" VALUES(1,X'050F');
INSERT INTO "search_data" VALUES(10,X'000000010101010001010101');
INSERT INTO "search_data" VALUES(137438953473,X'00000060023061020203020264640202020104636172740202040202040102040102697403020303020301027079040205010205010672656E616D65030202010473686F700402030102030104746573740602020104776F726B0402020102020406070F0A0A0B0C09');
CREATE TABLE 'search_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "search_docsize" VALUES(2,X'03');
INSERT INTO "search_docsize" VALUES(3,X'02');
INSERT INTO "search_docsize" VALUES(4,X'04');
INSERT INTO "search_docsize" VALUES(5,X'04');
INSERT INTO "search_docsize" VALUES(6,X'02');
CREATE TABLE 'search_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "search_idx" VALUES(1,X'',2);
CREATE TABLE search_mark (id INTEGER NOT NULL);
INSERT INTO "search_mark" VALUES(9);
CREATE TABLE seen_hour (hour INTEGER PRIMARY KEY);
INSERT INTO "seen_hour" VALUES(499696);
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
    precedence TEXT NOT NULL DEFAULT '',      -- of two sessions that hold one record, the lower is credited
    cwd TEXT,
    repo TEXT,
    remote TEXT,
    branch TEXT,
    model TEXT,
    title TEXT,
    custom_title TEXT,
    first_prompt TEXT,
    weights TEXT NOT NULL DEFAULT '{}'      -- JSON: for each fact, how good its evidence is
, owner INTEGER NOT NULL DEFAULT 1, handoff_from TEXT, copied_seq INTEGER NOT NULL DEFAULT 0);
INSERT INTO "session" VALUES('45caa8440db6b9','claude-code','claude-1',1,1772442001000,1772442008000,NULL,NULL,NULL,NULL,0,0,0,'','/work/shop',NULL,NULL,'main','claude-test',NULL,NULL,'Add a cart','{"cwd": [0, -1772442001000000], "branch": [0, 1772442001000000], "model": [0, 1772442002000000]}',1,NULL,0);
CREATE TABLE session_source (
    session TEXT NOT NULL,
    source INTEGER NOT NULL,
    PRIMARY KEY (session, source)
) WITHOUT ROWID;
INSERT INTO "session_source" VALUES('45caa8440db6b9',2);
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
    yields_nothing INTEGER NOT NULL DEFAULT 0,      -- it grew, but gave nothing
    skipped INTEGER NOT NULL DEFAULT 0,
    skip_reason TEXT,
    unknown TEXT,                           -- JSON: "VERSION TYPE" -> count
    awaited TEXT,                           -- JSON: side files that were missing
    fault TEXT,
    position BLOB,
    state BLOB,
    unfinished BLOB
);
INSERT INTO "source" VALUES(1,X'2F686F6D652F6465762F2E636C617564652F70726F6A656374732F2D776F726B2D73686F702F7365637265742E6A736F6E6C','/home/dev/.claude/projects/-work-shop/secret.jsonl','claude-code','Transcript',2181729747,-1677024720056864335,1,0,0,1,238,0,0,0,NULL,NULL,NULL,NULL,X'5B323231323030312C3233382C313739383930373133303736363534393435362C3233382C343037313732373639322C343037313732373639322C3233382C66616C73652C66616C73655D',NULL,NULL);
INSERT INTO "source" VALUES(2,X'2F686F6D652F6465762F2E636C617564652F70726F6A656374732F2D776F726B2D73686F702F636C617564652D312E6A736F6E6C','/home/dev/.claude/projects/-work-shop/claude-1.jsonl','claude-code','Transcript',2181729747,2734362166846639160,1,0,0,0,3148,0,0,0,NULL,NULL,NULL,NULL,X'5B323231323030302C333134382C313739383930373133303736363435313235302C333134382C333435353832353935362C343133373735313737322C313732382C66616C73652C66616C73655D',X'5B313737323434323030373030303030302C7B22636C617564652D31223A226D61696E227D2C22322E312E30222C7B227265636F726473223A352C227265636F7264735F73696E63655F6F7574707574223A312C22736B6970706564223A302C22736B69705F726561736F6E223A6E756C6C2C22756E6B6E6F776E223A7B7D2C226661756C74223A6E756C6C2C2261776169746564223A5B5D7D2C7B2273657373696F6E223A22636C617564652D31222C2266697273745F637764223A222F776F726B2F73686F70222C22637764223A222F776F726B2F73686F70222C226272616E6368223A226D61696E222C226D6F64656C223A22636C617564652D74657374222C22726573706F6E7365223A7B226964223A226D73675F636C617564652D315F36222C226B6579223A226D73675F636C617564652D315F36222C22696E7075745F73697A65223A3132332C2269735F616E737765726564223A747275657D2C22636F706965645F756E74696C223A302C2266697273745F636F7079223A6E756C6C2C226C6173745F636F7079223A6E756C6C2C2269735F726570656174696E67223A66616C73652C226D61726B65645F61735F636F7079223A66616C73652C227761726D7570223A6E756C6C2C227368656C6C5F636F6D6D616E64223A6E756C6C2C226C6173745F636F6D6D616E64223A6E756C6C2C226261636B67726F756E64223A7B7D2C227363686564756C6564223A5B5D7D5D',X'7B2263616C6C73223A7B7D2C22726573756C7473223A7B7D2C22667261676D656E7473223A5B5D7D');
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
INSERT INTO "stray" VALUES('45caa8440db6b9','/work/shop','gone','/work/shop',0,2,'');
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
, branch TEXT, provider TEXT);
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
    diff TEXT, position INTEGER NOT NULL DEFAULT 0, before_hash BLOB, after_hash BLOB, edits_hash BLOB, from_disk INTEGER NOT NULL DEFAULT 0,
    UNIQUE (record, path, op)
);
INSERT INTO "touch" VALUES(1,4,'/work/shop/cart.py','create',NULL,'tool','confirmed',1,0,1772442003000,'@@ -0,0 +1,1 @@
+	items = []
',1772442003000000,NULL,X'D3D9089D6558B64DF74A1E5C4A1ACDB5',NULL,0);
INSERT INTO "touch" VALUES(2,5,'/work/shop/cart.py','modify',NULL,'tool','confirmed',1,1,1772442006000,'@@ excerpt @@
-items
+cart
',1772442006000000,NULL,NULL,X'9B6EFAE3A5F06FD20506F2FB0A3FE653',0);
CREATE TABLE tree (
    root TEXT PRIMARY KEY,
    real TEXT NOT NULL,
    repo TEXT NOT NULL,
    git_dir TEXT,
    remote TEXT
) WITHOUT ROWID;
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
INSERT INTO "version" VALUES(1,X'2F776F726B2F73686F70',X'6E6F7465732E6D64',1772442002000,33188,X'A646A3122712BC3CA618626160A31C7C',NULL,NULL,0,'unknown',NULL,NULL,0);
CREATE TABLE version_text (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
INSERT INTO "version_text" VALUES(X'A646A3122712BC3CA618626160A31C7C',X'28B52FFD200841000042792068616E640A');
CREATE TABLE watch (
    id INTEGER PRIMARY KEY,
    root BLOB NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,                 -- moved on while it lasts
    is_open INTEGER NOT NULL DEFAULT 0,     -- it lasts, or the daemon was killed
    fault TEXT                              -- why it ended early, or could not begin
);
CREATE INDEX source_troubled ON source (agent)
    WHERE NOT gone AND (unread OR yields_nothing OR skipped OR unknown IS NOT NULL OR fault IS NOT NULL);
CREATE INDEX session_native ON session (agent_session_id);
CREATE INDEX session_recent ON session (updated_at) WHERE visible;
CREATE INDEX session_agent ON session (agent, updated_at) WHERE visible;
CREATE INDEX session_parent ON session (parent) WHERE parent IS NOT NULL;
CREATE INDEX record_order ON record (session, seq);
CREATE INDEX record_unspaced ON record (at) WHERE unspaced;
CREATE INDEX record_commits ON record (commits) WHERE commits IS NOT NULL;
CREATE INDEX touch_recent ON touch (at);
CREATE INDEX touch_from ON touch (from_path) WHERE from_path IS NOT NULL;
CREATE INDEX touch_moves ON touch (path) WHERE op IN ('rename', 'delete');
CREATE INDEX tree_repo ON tree (repo);
CREATE INDEX tree_real ON tree (real);
CREATE INDEX record_turns ON record (session, seq, turn) WHERE starts_turn AND NOT hidden;
CREATE INDEX touch_order ON touch (position);
CREATE INDEX touch_path ON touch (path, position, at);
CREATE INDEX record_shared ON record (at, key, is_copy) WHERE shared;
CREATE INDEX session_copies ON session (copy_of) WHERE copy_of IS NOT NULL;
CREATE INDEX checkout_repo ON checkout (repo);
CREATE INDEX placement_repo ON placement (repo, folder, subfolder);
CREATE INDEX placement_folder ON placement (folder, repo);
CREATE INDEX placement_open ON placement (noted) WHERE noted IS NOT NULL;
CREATE INDEX record_git ON record (at) WHERE tool_kind = 'shell' AND instr(input, 'git ');
CREATE INDEX tally_session ON tally (session);
CREATE INDEX pulled_session ON pulled (session);
CREATE INDEX pulled_stale ON pulled (owner) WHERE version = 0;
CREATE INDEX version_file ON version (root, name, at);
CREATE INDEX version_time ON version (at);
CREATE INDEX version_text_used ON version (hash) WHERE hash IS NOT NULL;
CREATE INDEX version_open ON version (root, at) WHERE cause IS NULL;
CREATE INDEX version_touch ON version (touch) WHERE touch IS NOT NULL;
CREATE INDEX version_loss ON version (at) WHERE is_loss;
CREATE INDEX watch_root ON watch (root, until);
CREATE INDEX act_change_change ON act_change (change);
CREATE INDEX stay_doubtful ON stay (session) WHERE standing IN ('presumed', 'unproven');
CREATE TRIGGER record_deleted BEFORE DELETE ON record
BEGIN
    DELETE FROM touch WHERE record = old.id;
    INSERT INTO search (search, rowid, text) SELECT 'delete', id, text FROM searchable
        WHERE id = old.id AND id <= (SELECT id FROM search_mark);
END;
CREATE VIEW messages AS
SELECT
    r.session AS session_id, r.seq,
    CASE WHEN r.kind IN ('reply', 'thinking') THEN 'assistant' ELSE 'user' END AS role,
    r.kind, r.text, strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at
FROM record r JOIN session s ON s.id = r.session
WHERE s.visible AND NOT r.hidden AND r.kind NOT IN ('call', 'usage');
CREATE TRIGGER session_unplaced AFTER DELETE ON session
BEGIN
    DELETE FROM placement WHERE session = old.id;
END;
CREATE TRIGGER tally_outdated AFTER UPDATE ON session
BEGIN
    DELETE FROM tally WHERE session = old.id;
END;
CREATE TRIGGER tally_deleted AFTER DELETE ON session
BEGIN
    DELETE FROM tally WHERE session = old.id;
END;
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
CREATE VIEW searchable AS
SELECT id, iif(
    kind = 'call' AND tool_kind = 'shell' AND substr(text, -1) = '…' AND json_valid(input),
    coalesce(json_extract(input, '$.command'), json_extract(input, '$.cmd'), replace(input, '\n', ' ')),
    text
) AS text
FROM record WHERE kind IN ('prompt', 'reply', 'command', 'call') AND text IS NOT NULL;
CREATE TRIGGER record_changing BEFORE UPDATE OF text, kind, tool_kind, input ON record
WHEN old.id <= (SELECT id FROM search_mark)
AND (old.text, old.kind, old.tool_kind, old.input) IS NOT (new.text, new.kind, new.tool_kind, new.input)
BEGIN
    INSERT INTO search (search, rowid, text) SELECT 'delete', id, text FROM searchable WHERE id = old.id;
END;
CREATE TRIGGER record_changed AFTER UPDATE OF text, kind, tool_kind, input ON record
WHEN old.id <= (SELECT id FROM search_mark)
AND (old.text, old.kind, old.tool_kind, old.input) IS NOT (new.text, new.kind, new.tool_kind, new.input)
BEGIN
    INSERT INTO search (rowid, text) SELECT id, text FROM searchable WHERE id = new.id;
END;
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
CREATE VIEW sessions AS
SELECT
    s.id, s.agent, s.agent_session_id, s.parent AS parent_id, s.parent_call_id,
    coalesce(s.forked_from, s.copy_of) AS forked_from_id, s.cwd, s.repo, s.branch, s.model,
    -- After a hand-off, or a chain of them, a session is named for the one that began the work.
    coalesce(s.custom_title, iif(s.handoff_from IS NULL, NULL, (
        WITH RECURSIVE earlier (id, steps) AS (
            SELECT s.handoff_from, 1 UNION ALL
            SELECT e.handoff_from, steps + 1 FROM session e JOIN earlier USING (id)
            WHERE e.custom_title IS NULL AND steps < 20)
        SELECT 'Continues: ' || coalesce(e.custom_title, e.title, e.first_prompt)
        FROM earlier JOIN session e USING (id) WHERE e.visible ORDER BY steps DESC LIMIT 1
    )), s.title, s.first_prompt) AS title,
    strftime('%Y-%m-%dT%H:%M:%fZ', s.started_at / 1000.0, 'unixepoch') AS started_at,
    strftime('%Y-%m-%dT%H:%M:%fZ', s.updated_at / 1000.0, 'unixepoch') AS updated_at,
    (SELECT f.name FROM session_source l JOIN source f ON f.id = l.source WHERE l.session = s.id
        ORDER BY f.gone, f.rank DESC, f.size DESC, f.name LIMIT 1) AS transcript,
    NOT EXISTS (SELECT 1 FROM session_source l JOIN source f ON f.id = l.source
        WHERE l.session = s.id AND NOT f.gone) AS transcript_gone,
    s.remote,
    (SELECT repo FROM placement WHERE session = s.id AND is_home) AS repo_id,
    (SELECT machine FROM owner WHERE id = s.owner) AS machine,
    (SELECT user FROM owner WHERE id = s.owner) AS user,
    s.handoff_from AS handoff_from_id,
    s.owner = 1 AS is_local
FROM session s WHERE s.visible;
CREATE VIEW tool_calls AS
SELECT
    r.session AS session_id, r.seq, r.call_id, r.tool, r.icon, r.text AS summary, r.status,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.ended_at / 1000.0, 'unixepoch') AS ended_at,
    r.cwd, r.input, r.output, r.commits, r.tool_kind AS kind
FROM record r WHERE NOT r.hidden AND r.kind = 'call';
CREATE VIEW touches AS
SELECT
    t.id, r.session AS session_id, r.seq, r.call_id,
    (SELECT max(p.seq) FROM record p
        WHERE p.session = r.session AND p.seq <= r.seq AND p.starts_turn AND NOT p.hidden) AS prompt_seq,
    t.path, t.op, t.from_path, t.via, t.confidence, t.diff, t.added, t.removed,
    strftime('%Y-%m-%dT%H:%M:%fZ', t.at / 1000.0, 'unixepoch') AS at,
    (SELECT p.repo FROM placement p
        WHERE p.session = r.session AND p.reason != 'unknown' AND substr(t.path, 1, length(p.folder) + 1) = p.folder || '/'
        ORDER BY length(p.folder) DESC LIMIT 1) AS repo_id,
    (SELECT iif(p.repo IS NULL, NULL, p.subfolder || substr(t.path, length(p.folder) + 2)) FROM placement p
        WHERE p.session = r.session AND p.reason != 'unknown' AND substr(t.path, 1, length(p.folder) + 1) = p.folder || '/'
        ORDER BY length(p.folder) DESC LIMIT 1) AS relative_path,
    (SELECT p.turn FROM record p
        WHERE p.session = r.session AND p.seq <= r.seq AND p.starts_turn AND NOT p.hidden
        ORDER BY p.seq DESC, p.turn DESC LIMIT 1) AS turn,
    t.position
FROM touch t JOIN record r ON r.id = t.record WHERE NOT r.hidden;
CREATE VIEW subagent_start AS
SELECT
    s.id AS session, s.parent,
    coalesce(
        (SELECT c.seq FROM record c
            WHERE s.parent_call_id IS NOT NULL AND c.session = s.parent AND c.call_id = s.parent_call_id
            ORDER BY c.seq LIMIT 1),
        (SELECT min(seq) FROM record WHERE session = s.id AND NOT hidden)
    ) AS seq
FROM session s WHERE s.parent IS NOT NULL;
CREATE TRIGGER session_left AFTER DELETE ON session
BEGIN
    DELETE FROM stay WHERE session = old.id;
    DELETE FROM stray WHERE session = old.id;
    DELETE FROM ignored WHERE session = old.id;
END;
CREATE TRIGGER session_erased AFTER UPDATE OF visible ON session
WHEN old.visible AND NOT new.visible AND NOT EXISTS (SELECT 1 FROM record WHERE session = new.id)
BEGIN
    DELETE FROM stray WHERE session = new.id AND path IS NOT new.cwd;
    DELETE FROM ignored WHERE session = new.id;
END;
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
CREATE VIEW usage AS
SELECT
    r.session AS session_id, r.model,
    r.input_tokens, r.output_tokens, r.cache_read_tokens, r.cache_write_tokens,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at,
    r.seq, coalesce(r.cache_write_1h_tokens, 0) AS cache_write_1h_tokens, r.service_tier, r.cost,
    r.provider, r.branch
FROM record r JOIN session s ON s.id = r.session
WHERE s.visible AND NOT r.hidden AND r.kind = 'usage';
PRAGMA writable_schema=OFF;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('act',1);
INSERT INTO "sqlite_sequence" VALUES('touch',2);
INSERT INTO "sqlite_sequence" VALUES('amendment',0);
INSERT INTO "sqlite_sequence" VALUES('version',1);
COMMIT;
PRAGMA application_id = 1952672871;
PRAGMA user_version = 3;
