ALTER TABLE record RENAME COLUMN asks TO starts_turn;
ALTER TABLE session RENAME COLUMN standing TO precedence;
ALTER TABLE source RENAME COLUMN barren TO yields_nothing;
ALTER TABLE record ADD COLUMN tool_kind TEXT;
ALTER TABLE record ADD COLUMN todos TEXT;
