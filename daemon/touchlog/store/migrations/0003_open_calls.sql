-- Format 2 saved the input of calls without a result whatever the settings were. See sources.py.
UPDATE source SET state = NULL, unfinished = NULL
WHERE CAST(unfinished AS TEXT) != '{"calls":{},"results":{},"fragments":[]}';
