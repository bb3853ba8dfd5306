import json

from tests.support.transcripts import Claude, Codex


def findings(home, area):
    return [one for one in json.loads(home.cli("doctor", "--json").stdout) if one["area"] == area]


def test_an_agent_whose_sessions_were_imported_is_not_called_missing(home):
    home.scan(home.write("dump/one.jsonl", Codex(home).prompt("Go").records))
    assert [(one["level"], one["message"][:9]) for one in findings(home, "codex")] == [("ok", "1 session")]


def test_cause_and_remedy_stay_apart_whatever_they_hold(home, monkeypatch):
    store = home.write("a; b/c; d.db", "no database" * 1000)
    monkeypatch.setenv("TOUCHLOG_DB", str(store))
    home.configure("log: {levl: info}")
    ((damage,), (mistake,)) = findings(home, "store"), findings(home, "config")
    assert (str(store) in damage["message"], damage["remedy"][:16]) == (True, "restore a backup")
    assert (mistake["message"][-18:], mistake["remedy"]) == ("unknown key 'levl'", "did you mean 'level'?")


def test_status_lists_only_the_agents_that_are_there(home):
    Claude(home).prompt("Hello").save()
    home.daemon()
    shown = home.cli("status").stdout
    assert ("claude-code" in shown, "codex" in shown) == (True, False)


def test_imported_transcripts_do_not_hide_those_that_are_unread(home):
    home.scan(home.write("dump/one.jsonl", Codex(home, "imported").prompt("Go").records))
    Codex(home).prompt("Go").save()
    assert findings(home, "codex")[-1]["message"] == "1 source in ~/.codex/sessions not read yet"


def test_the_agents_that_are_not_found_share_one_line(home):
    Claude(home).prompt("Hello").save()
    home.scan()
    (line,) = [line for line in home.cli("doctor").stdout.splitlines() if "not found" in line]
    absent = [one["area"] for one in home.json("doctor") if one["message"].startswith("not found in ")]
    assert line.endswith(", ".join(absent)) and "codex" in absent and "claude-code" not in absent
    assert "not found in ~/.codex/sessions" in home.cli("doctor", "--all").stdout
