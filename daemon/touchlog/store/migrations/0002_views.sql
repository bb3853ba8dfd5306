-- The public contract (docs/sql.md). New columns go at the end, where `SELECT *` expects them.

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

CREATE VIEW usage AS
SELECT
    r.session AS session_id, r.model,
    r.input_tokens, r.output_tokens, r.cache_read_tokens, r.cache_write_tokens,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at,
    r.seq, coalesce(r.cache_write_1h_tokens, 0) AS cache_write_1h_tokens, r.service_tier, r.cost
FROM record r JOIN session s ON s.id = r.session
WHERE s.visible AND NOT r.hidden AND r.kind = 'usage';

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

-- Private: the place in its parent's records at which each subagent was started.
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
