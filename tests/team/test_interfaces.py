"""A teammate's work in the notices, the viewer, the API and the MCP tools."""

import pytest

from tests.support.mcp import tools
from tests.web.conftest import Site
from tests.web.conftest import viewer as viewer


@pytest.fixture
def overlap(bob, ann):
    """Both have changed tax.py, and only Bob has changed his.py."""
    bob.claude("his", 10).prompt("Tax").write("tax.py").write("his.py").save()
    ann.claude("hers", 12).prompt("Tax").write("tax.py").save()
    for machine in (bob, ann):
        machine.write("shop/tax.py", "x = 1\n")
        machine.sync()


def noticed(machine, *paths):
    notices = machine.json("conflicts", "--notices", *paths)
    return [(n["path"].rpartition("/")[2], [s["user"] for s in n["sessions"]]) for n in notices]


@pytest.mark.parametrize("ending", ["his agent commits", "she fetches his commit", "she commits"])
def test_a_teammates_uncommitted_work_is_a_notice_until_it_is_committed(bob, ann, overlap, ending):
    assert (ann.json("conflicts"), noticed(ann)) == ([], [("tax.py", ["bob"])])
    assert "notice: ~/shop/tax.py has uncommitted changes by bob@box" in ann.cli("conflicts").stdout
    assert (noticed(ann, "his.py"), noticed(ann, "cart.py")) == ([("his.py", ["bob"])], [])
    committer = ann if ending == "she commits" else bob
    committer.git("add", "tax.py")
    committer.git("commit", "-qm", "Tax", minute=20)
    if ending == "his agent commits":
        bob.claude("later", 20).prompt("Commit").bash("git commit -m Tax", "[main abc1234] Tax").save()
        bob.sync()
        ann.sync()
    elif ending == "she fetches his commit":
        ann.git("fetch", "-q", bob.shop, "main:refs/remotes/origin/his")
    assert noticed(ann) == []
    assert noticed(ann, "tax.py") == ([("tax.py", ["bob"])] if committer is ann else [])


def test_the_tools_the_api_and_the_pages_name_and_filter_by_user_and_machine(ann, overlap, viewer):
    changes = tools.who("tax.py")["changes"]
    assert [(change.get("user"), change.get("machine")) for change in changes] == [
        (None, None),
        ("bob", "box"),
    ]
    assert [change["agent_session_id"] for change in tools.who("tax.py", user="bob")["changes"]] == ["his"]
    assert [notice["sessions"][0]["user"] for notice in tools.conflicts()["notices"]] == ["bob"]
    assert {group["user"]: group["prompts"] for group in tools.report(by="user")["groups"]} == {
        "ann": 1,
        "bob": 2,
    }
    site = Site(viewer.url)
    assert [one["agent_session_id"] for one in site.json("/api/sessions?machine=box")] == ["his", "cart"]
    assert len(site.json("/api/notices")) == 1
    session = changes[1]["session_id"]
    for page in ("/", "/sessions?user=bob", f"/sessions/{session}", f"/file?path={ann.shop}/tax.py"):
        assert "bob@box" in site.page(page), page
    assert "bob@box" not in site.page("/sessions?user=me")
    assert "All machines" in site.page("/report?by=machine")


def test_a_teammates_path_makes_the_viewer_read_nothing_outside_the_clone(team, bob, ann, viewer):
    ann.write("secrets/cart.py", "PRIVATE = 1\n")
    bob.sync()
    for table, column in (("session", "head"), ("record", "body")):
        moved = f"replace({column}::text, %s, %s)::jsonb"
        team.sql(f"UPDATE touchlog.{table} SET {column} = {moved}", str(bob.shop), f"{ann.path}/secrets")
    team.sql("""UPDATE touchlog.session SET head = head || '{"agent": "<b>unheard of</b>"}'""")
    ann.sync()
    site = Site(viewer.url)
    assert "PRIVATE" not in site.get("/blame", path=f"{ann.path}/secrets/cart.py").text
    assert "item.price" in site.page("/blame", path=f"{ann.shop}/cart.py")
    for page in ("/", "/sessions/cart", "/sessions/cart/changes", "/sessions/cart/export?format=html"):
        assert "<b>unheard" not in site.page(page)
