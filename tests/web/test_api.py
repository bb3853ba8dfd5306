import json
import os
import subprocess
from contextlib import closing

from tests.support import PROJECT
from touchlog.settings import locations
from touchlog.web.app import ROUTES


def test_lists_equal_those_of_the_command_line(home, shop, site):
    for answer, arguments in (
        (site.json("/api/sessions"), ["sessions"]),
        (site.json("/api/sessions", agent="codex", repo="shop", since="1h"), ["sessions", "--agent=codex"]),
        (site.json("/api/touches", path="~/shop"), ["who", shop.cart]),
        (site.json("/api/touches", session="claude-1", all=1), ["files", "claude-1", "--all"]),
        (site.json("/api/conflicts"), ["conflicts"]),
        (site.json("/api/search", q="cent"), ["search", "cent"]),
    ):
        assert answer and answer == home.json(*arguments)


def test_check_equals_the_command_lines(home, shop, site):
    subprocess.run(["git", "init", "-q", os.path.dirname(shop.cart)], check=True)
    claims = site.json("/api/check", path=shop.cart, **{"as": "codex-1"})
    assert {claim["agent_session_id"] for claim in claims} == {"claude-1"}
    assert [claim["touch_ids"] for claim in claims] == [
        claim["touch_ids"]
        for claim in json.loads(home.cli("check", shop.cart, "--as=codex-1", "--json").stdout)
    ]


def test_a_session_comes_whole_by_either_id(home, shop, site):
    session = site.json("/api/sessions/claude-1")
    assert session == site.json(f"/api/sessions/{session['id'][:8]}")
    assert home.json("show", "claude-1").items() <= session.items()
    assert [(file["path"], file["op"], file["added"]) for file in session["files"]] == [
        (shop.cart, "create", 2)
    ]
    assert session["touches"][0]["diff"] == "@@ -0,0 +1,2 @@\n+items = []\n+total = 0\n"
    assert session["adapter_ui_config"]["tools"]["TodoWrite"]["renderer"] == "todo"


def test_following_the_links_gives_every_row_once(shop, site):
    found, target = [], "/api/touches?all=1&limit=2"
    while target:
        answer = site.get(target)
        found += answer.json
        target = (answer.headers["Link"] or "").partition(">")[0][1:]
    assert found == site.json("/api/touches", all=1, limit=0)
    assert (len(found), len(site.json("/api/touches"))) == (3, 2)


def test_bad_input_gets_a_reason(shop, site):
    for target, status, reason in (
        ("sessions?limit=-1", 400, "whole number"),
        ("sessions?offset=" + "9" * 30, 400, "whole number"),
        ("sessions?since=soon", 400, "not a time"),
        ("sessions?agent=nobody", 400, "use one of: "),
        ("sessions?repo=/a%00", 400, "NUL"),
        ("touches?path=cart.py", 400, "begins with /"),
        ("touches?path=/a&session=b", 400, "give one"),
        ("touches?all=maybe", 400, "use one of"),
        ("conflicts?window=0", 400, "from 1"),
        ("search?q=+", 400, "missing"),
        ("sessions/zz%ff%00", 404, "no session"),
        ("nothing", 404, "nothing at this address"),
    ):
        answer = site.get(f"/api/{target}")
        assert (answer.status, answer.json["success"]) == (status, False), target
        assert reason in answer.json["error"]
    assert site.json("/api/search", q="' OR 1 -- \" NEAR(") == []


def test_the_active_agent(home, site, monkeypatch):
    home.configure("cli: codex\n")
    monkeypatch.setenv("PATH", str(home.path / "bin"))
    assert site.json("/api/config/cli-adapter") == {
        "success": True,
        "adapter_name": "codex",
        "display_name": "Codex",
        "command": "codex",
        "prompt_format": "{command} {inline_prompt_flag} {run_args} -- {prompt}",
        "is_installed": False,
    }
    home.write("bin/codex", "#!/bin/sh\n").chmod(0o700)
    assert site.json("/api/config/cli-adapter")["is_installed"]


def test_a_registry_that_cannot_load_is_a_503_but_hides_no_session(home, shop, site):
    home.write(locations.agents_file(), "codex: [")
    answer = site.get("/api/config/cli-adapter")
    assert answer.status == 503 and "agents.yaml" in answer.json["error"]
    page = site.page("/sessions/codex-1")
    assert "agents.yaml" in page and "Count in cents" in page


def test_a_damaged_store_is_a_503(home, site):
    home.write(home.store, b"not a database" * 100)
    for answer in (site.get("/api/sessions"), site.get("/")):
        assert answer.status == 503 and "is damaged" in answer.text


def test_status_and_events_follow_the_daemon(home, shop, viewer, site_at):
    def next_event(name):
        """On a busy machine, a daemon that has just started can pass for stuck."""
        events = (json.loads(line[6:]) for line in stream if line.startswith(b"data: "))
        return next(event for event in events if event["event"] == name and not event.get("stuck"))

    site = site_at(viewer.url)
    assert site.json("/api/status") == {"running": False}
    with closing(site.send("/api/events")) as connection:
        stream = connection.getresponse()
        assert next_event("daemon") == {"event": "daemon", "running": False}
        daemon = home.daemon()
        assert next_event("daemon")["running"]
        assert site.json("/api/status")["pid"] == daemon.pid
        shop.codex.write("tax.py").save()
        assert next_event("touch")["path"] == str(home.path / "shop/tax.py")
        daemon.kill()
        assert not next_event("daemon")["running"]


def test_every_endpoint_is_documented():
    docs = (PROJECT / "docs/api.md").read_text()
    paths = [route.path_format for route in ROUTES if route.path.startswith("/api/")]
    assert paths and [path for path in paths if f"`GET {path}`" not in docs] == []
