-- The team's server, version 1. Once that is released, a change needs a file of its own.
-- The views are the contract (docs/team.md), and the tables are private. wire.py describes the JSON.

CREATE SCHEMA IF NOT EXISTS touchlog;
CREATE TABLE touchlog.schema_version (version integer NOT NULL);
INSERT INTO touchlog.schema_version VALUES (0);

-- Every push first updates its store's row. The lock on it makes that store's versions commit in order,
-- however the transactions of different stores overtake each other.
CREATE TABLE touchlog.store (
    id text PRIMARY KEY CHECK (id ~ '^[0-9a-f]{32}$'),
    member name NOT NULL DEFAULT current_user,
    machine text NOT NULL CHECK (length(machine) <= 255),
    place text NOT NULL,                    -- a hash that tells a copy of the store from the original
    epoch text NOT NULL,                    -- a new one says that the versions before it mean nothing
    version bigint NOT NULL CHECK (version > 0),
    removed bigint NOT NULL DEFAULT 0,      -- the last version at which a session was deleted
    is_complete boolean NOT NULL,           -- all its sessions have been pushed in this epoch
    remotes text[] NOT NULL DEFAULT '{}'    -- of all its sessions, so that others can pass it over
        CHECK (coalesce(array_ndims(remotes), 1) = 1 AND array_position(remotes, NULL) IS NULL),
    pushed_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE touchlog.session (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    store text NOT NULL REFERENCES touchlog.store ON DELETE CASCADE,
    id text NOT NULL CHECK (id ~ '^[0-9a-f]{14}$'),
    remotes text[] NOT NULL CHECK (array_ndims(remotes) = 1 AND array_position(remotes, NULL) IS NULL),
    share text NOT NULL CHECK (share IN ('paths', 'diffs', 'prompts')),
    fingerprint bigint NOT NULL,            -- of the state in its store from which it was pushed
    digest bigint NOT NULL,                 -- of its head and all its records
    size integer NOT NULL,                  -- how many records it has
    version bigint NOT NULL CHECK (version > 0),
    rewritten bigint NOT NULL,              -- the last version at which something was taken out of it
    head jsonb NOT NULL,
    UNIQUE (store, id)
);
CREATE INDEX ON touchlog.session (store, version);
CREATE INDEX ON touchlog.session (id);

CREATE TABLE touchlog.record (
    session bigint NOT NULL REFERENCES touchlog.session ON DELETE CASCADE,
    key bigint NOT NULL,
    version bigint NOT NULL,
    digest bigint NOT NULL,
    body jsonb NOT NULL,
    PRIMARY KEY (session, key)
);
CREATE INDEX ON touchlog.record (session, version);

-- It follows the clock where that allows, so a server that was restored does not give out a version twice.
CREATE FUNCTION touchlog.next_version(last bigint) RETURNS bigint LANGUAGE sql
    RETURN greatest(last + 1, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint);

CREATE FUNCTION touchlog.remotes_of(wanted text) RETURNS text[] LANGUAGE sql STABLE
    RETURN ARRAY(SELECT DISTINCT unnest(remotes) FROM touchlog.session WHERE store = wanted);

-- A deleted session leaves no trace. The other machines learn only that they must compare their lists.
CREATE FUNCTION touchlog.note_removal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE touchlog.store SET version = version + 1, removed = version + 1, remotes = touchlog.remotes_of(id)
        WHERE id IN (SELECT store FROM deleted);
    PERFORM pg_notify('touchlog', store) FROM deleted GROUP BY store;
    RETURN NULL;
END $$;
CREATE TRIGGER removal AFTER DELETE ON touchlog.session REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION touchlog.note_removal();

-- A member is a role that may use the schema. It can read all rows, and change only its own.
GRANT SELECT ON touchlog.schema_version TO PUBLIC;
GRANT SELECT, INSERT, UPDATE ON touchlog.store TO PUBLIC;
GRANT SELECT, INSERT, UPDATE, DELETE ON touchlog.session, touchlog.record TO PUBLIC;
ALTER TABLE touchlog.store ENABLE ROW LEVEL SECURITY;
ALTER TABLE touchlog.session ENABLE ROW LEVEL SECURITY;
ALTER TABLE touchlog.record ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone_reads ON touchlog.store FOR SELECT USING (true);
CREATE POLICY anyone_reads ON touchlog.session FOR SELECT USING (true);
CREATE POLICY anyone_reads ON touchlog.record FOR SELECT USING (true);
CREATE POLICY own ON touchlog.store USING (member = current_user);
CREATE POLICY own ON touchlog.session
    USING (store IN (SELECT id FROM touchlog.store WHERE member = current_user));
CREATE POLICY own ON touchlog.record USING (session IN (
    SELECT s.number FROM touchlog.session s JOIN touchlog.store o ON o.id = s.store
    WHERE o.member = current_user));

-- Members write the JSON, so a wrong value must give NULL and not break everybody's queries.
CREATE FUNCTION touchlog.number(value jsonb) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN jsonb_typeof(value) = 'number' THEN value::numeric END;
CREATE FUNCTION touchlog.moment(value jsonb) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN touchlog.number(value) BETWEEN 0 AND 3e14
        THEN to_timestamp((value::numeric / 1000)::float8) END;

-- A session that several stores hold counts once: from the member who pushed it first, and among that
-- member's stores from the one with the most records.
CREATE VIEW touchlog.counted_session AS
SELECT s.*, o.member, o.machine FROM touchlog.session s JOIN touchlog.store o ON o.id = s.store
WHERE s.number IN (
    SELECT DISTINCT ON (id) number FROM (
        SELECT t.id, t.number, t.size, min(t.number) OVER (PARTITION BY t.id, p.member) AS first
        FROM touchlog.session t JOIN touchlog.store p ON p.id = t.store
    ) offers ORDER BY id, first, size DESC, number);

CREATE VIEW touchlog.machines AS
SELECT id AS store_id, member::text AS user_name, machine, pushed_at FROM touchlog.store;

CREATE VIEW touchlog.sessions AS
SELECT
    id, member::text AS user_name, machine, head->>'agent' AS agent,
    head->>'agent_session_id' AS agent_session_id, head->>'parent_id' AS parent_id,
    head->>'forked_from_id' AS forked_from_id,
    jsonb_path_query_first(head, '$.folders[*] ? (@.is_home == true).remote') #>> '{}' AS remote,
    head->>'cwd' AS cwd, head->>'branch' AS branch, head->>'model' AS model, head->>'title' AS title,
    touchlog.moment(head->'started_at') AS started_at, touchlog.moment(head->'updated_at') AS updated_at,
    share
FROM touchlog.counted_session;

CREATE VIEW touchlog.prompts AS
SELECT
    s.id AS session_id, touchlog.number(r.body->'seq') AS seq,
    row_number() OVER turns AS turn, lead(touchlog.number(r.body->'seq')) OVER turns AS next_seq,
    touchlog.moment(r.body->'at') AS at, r.body->>'text' AS text
FROM touchlog.counted_session s JOIN touchlog.record r ON r.session = s.number
WHERE r.body->>'type' = 'message' AND NOT r.body ? 'starts_turn'
WINDOW turns AS (PARTITION BY s.id ORDER BY touchlog.number(r.body->'seq'), r.key);

CREATE VIEW touchlog.touches AS
SELECT
    s.id AS session_id, s.member::text AS user_name, s.machine, s.head->>'agent' AS agent,
    touchlog.number(r.body->'seq') AS seq, t->>'remote' AS remote, t->>'relative_path' AS relative_path,
    t->>'path' AS path, t->>'op' AS op, t->>'from_path' AS from_path, coalesce(t->>'via', 'tool') AS via,
    coalesce(t->>'confidence', 'confirmed') AS confidence, touchlog.number(t->'added') AS added,
    touchlog.number(t->'removed') AS removed, touchlog.moment(t->'at') AS at, t->>'diff' AS diff
FROM touchlog.counted_session s JOIN touchlog.record r ON r.session = s.number,
    jsonb_path_query(r.body, '$.touches[*]') t;

CREATE VIEW touchlog.commits AS
SELECT
    s.id AS session_id, touchlog.number(r.body->'seq') AS seq, sha #>> '{}' AS sha,
    touchlog.moment(r.body->'ended_at') AS at
FROM touchlog.counted_session s JOIN touchlog.record r ON r.session = s.number,
    jsonb_path_query(r.body, '$.committed.shas[*]') sha;

CREATE VIEW touchlog.usage AS
SELECT
    s.id AS session_id, s.member::text AS user_name, s.machine, touchlog.number(r.body->'seq') AS seq,
    touchlog.moment(r.body->'at') AS at, r.body->>'model' AS model,
    coalesce(touchlog.number(r.body->'input_tokens'), 0) AS input_tokens,
    coalesce(touchlog.number(r.body->'output_tokens'), 0) AS output_tokens,
    coalesce(touchlog.number(r.body->'cache_read_tokens'), 0) AS cache_read_tokens,
    coalesce(touchlog.number(r.body->'cache_write_tokens'), 0) AS cache_write_tokens,
    coalesce(touchlog.number(r.body->'cache_write_1h_tokens'), 0) AS cache_write_1h_tokens,
    r.body->>'service_tier' AS service_tier, touchlog.number(r.body->'cost') AS cost
FROM touchlog.counted_session s JOIN touchlog.record r ON r.session = s.number
WHERE r.body->>'type' = 'usage';

GRANT SELECT ON touchlog.machines, touchlog.sessions, touchlog.prompts, touchlog.touches, touchlog.commits,
    touchlog.usage TO PUBLIC;
