-- A file that a session renamed now counts once. The sums are made again when they are asked for.
DELETE FROM tally;
