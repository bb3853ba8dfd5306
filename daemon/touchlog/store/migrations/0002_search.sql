-- The index is made anew, with the lengths that ranking needs. The transaction's end fills it.
DROP TRIGGER record_changed;
DROP TABLE search;
DROP VIEW searchable;
UPDATE search_mark SET id = 0;

-- A call is searched by its summary or, if that is a command which was cut short, by the whole command.
-- Under a less usual key, the whole input stands in for it: FTS5 cannot read a view that calls json_tree.
CREATE VIEW searchable AS
SELECT id, iif(
    kind = 'call' AND tool_kind = 'shell' AND substr(text, -1) = '…' AND json_valid(input),
    coalesce(json_extract(input, '$.command'), json_extract(input, '$.cmd'), replace(input, '\n', ' ')),
    text
) AS text
FROM record WHERE kind IN ('prompt', 'reply', 'command', 'call') AND text IS NOT NULL;
CREATE VIRTUAL TABLE search USING fts5 (
    text, content = 'searchable', content_rowid = 'id', tokenize = 'unicode61 remove_diacritics 2'
);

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
