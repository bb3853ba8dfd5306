-- The hours, counted from the epoch, that this machine's clock has shown while touchlog ran. See clock.py.
CREATE TABLE seen_hour (hour INTEGER PRIMARY KEY);
