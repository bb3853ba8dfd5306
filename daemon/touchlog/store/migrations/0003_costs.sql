-- The branch that the session was on at the time, if its agent records one.
ALTER TABLE record ADD COLUMN branch TEXT;
-- Who served a request's model, by the agent's name for them.
ALTER TABLE record ADD COLUMN provider TEXT;

DELETE FROM tally;
ALTER TABLE tally ADD COLUMN branch TEXT;
ALTER TABLE tally ADD COLUMN provider TEXT;

-- Every transcript that still exists is read again, which fills the new columns.
UPDATE source SET recipe = 0, signature = 0;
