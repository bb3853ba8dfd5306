import pytest


@pytest.fixture
def session(project):
    claude = project.claude().prompt("Add a cart").write("cart.py", "x = 1\n").call("Task", description="tax")
    claude.clock = project.time(2)
    claude.result().prompt("Tidy up").bash("sed -i '/^#/d' cart.py").bash("mv cart.py basket.py").save()
    project.claude(1, agent_id="a1").prompt("Add \x1b[2Jtax").write("tax.py", "rate = '\x07'\n").save()
    project.home.scan()
    return project.home.sql("SELECT id FROM sessions WHERE parent_id IS NULL")[0]


def test_changes_stand_in_order_under_their_prompts(home, session):
    lines = [line for line in home.cli("diff", session).stdout.splitlines() if line]
    assert [line for line in lines if "claude-code" not in line] == [
        *("> Add a cart", "create cart.py +1", "@@ -0,0 +1,1 @@", "+x = 1"),
        *("> Add \ufffd[2Jtax", "create tax.py +1", "@@ -0,0 +1,1 @@", "+rate = '\ufffd'"),
        *("> Tidy up", "modify cart.py", "(no diff recorded)"),
        *("rename cart.py → basket.py", "(no diff recorded)"),
    ]
    assert ["subagent" in line for line in lines if "claude-code" in line] == [False, True, False]


def test_a_path_narrows_it_under_all_its_names(home, session):
    touches = home.json("diff", session, "basket.py")
    assert [(touch["op"], touch["prompt"], touch["diff"]) for touch in touches] == [
        ("create", "Add a cart", "@@ -0,0 +1,1 @@\n+x = 1\n"),
        ("modify", "Tidy up", None),
        ("rename", "Tidy up", None),
    ]
    assert home.json("diff", session, "basket.py", "--limit", 1) == touches[:1]


def test_nothing_changed_and_no_such_session(home, session):
    done = home.cli("diff", session, "other.py")
    assert (done.returncode, done.stdout) == (0, "")
    assert "did not change" in done.stderr
    assert home.cli("diff", "nobody").returncode == 1
