-- The public contract (docs/sql.md). A view that changes is dropped and created again here, after all tables
-- have their columns. New columns go at the end, where `SELECT *` expects them.

DROP VIEW usage;
CREATE VIEW usage AS
SELECT
    r.session AS session_id, r.model,
    r.input_tokens, r.output_tokens, r.cache_read_tokens, r.cache_write_tokens,
    strftime('%Y-%m-%dT%H:%M:%fZ', r.at / 1000.0, 'unixepoch') AS at,
    r.seq, coalesce(r.cache_write_1h_tokens, 0) AS cache_write_1h_tokens, r.service_tier, r.cost,
    r.provider, r.branch
FROM record r JOIN session s ON s.id = r.session
WHERE s.visible AND NOT r.hidden AND r.kind = 'usage';
