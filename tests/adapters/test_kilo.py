"""Kilo's database. It has opencode's schema, so only what differs is tested here."""

import shutil
from contextlib import closing

from tests.adapters.opencode_builder import CWD, Database, edit
from tests.support.parsing import exact_texts
from touchlog_adapters.events import Edit, ExactText

KILO = "../kilo/kilo.db"


def test_a_recorded_patch_is_exact_and_a_background_process_is_a_command(home):
    (home.path / ".local/share/opencode").mkdir(parents=True)
    agent = Database(home, name=KILO)
    with closing(agent.db):
        background = ("background_process", {"action": "start", "command": "rm old"}, {"status": "running"})
        change = edit("a.py", hunks="@@ -4,1 +4,1 @@\n-\ta = 1\r\n+\ta = 2\r\n")
        agent.turn(agent.session(), "Go", change, background)
    home.scan()
    assert home.sql("SELECT agent FROM sessions") == ["kilo"]
    assert home.touches() == [("modify", f"{CWD}/a.py"), ("delete", f"{CWD}/old")]
    assert exact_texts("kilo", agent.path)[0] == ExactText(
        edits=(Edit("\ta = 1\r\n", "\ta = 2\r\n", "lines", 4),)
    )


def test_a_copy_elsewhere_is_told_from_opencodes_by_its_tables(home):
    for name, table in (("kilo", "kilo_board"), ("opencode", "other")):
        agent = Database(home, name=f"{name}.unread")
        with closing(agent.db):
            agent.db.execute(f"CREATE TABLE {table} (id)")
            agent.turn(agent.session(f"ses_{name}"), "Go")
        home.scan(shutil.move(agent.path, home.path / f"{name}.db"))
    assert home.sql("SELECT agent, agent_session_id FROM sessions ORDER BY 1") == [
        ("kilo", "ses_kilo"),
        ("opencode", "ses_opencode"),
    ]


def test_a_progress_note_that_is_removed_does_not_repeat_the_reply_after_it(home):
    (home.path / ".local/share/opencode").mkdir(parents=True)
    agent = Database(home, name=KILO)
    with closing(agent.db):
        step = agent.step(agent.session())
        note = agent.part(
            step, "text", text="…", synthetic=True, metadata={"kilocode.lifecycle": "transient"}
        )
        agent.say(step, "Done.")
        home.scan()
        agent.db.execute("DELETE FROM part WHERE id = ?", [note["id"]])
        agent.end(step)
    home.scan()
    assert home.texts("reply") == ["Done."]


def test_a_subagents_cost_is_not_also_its_parents(home):
    (home.path / ".local/share/opencode").mkdir(parents=True)
    agent = Database(home, name=KILO)
    with closing(agent.db):
        step = agent.step(agent.session(), providerID="kilo")
        agent.tool(step, "task", {"prompt": "Help"}, {"sessionId": "ses_child"})
        agent.part(step, "step-finish", cost=0.25)
        agent.end(step, cost=2.25)
        step = agent.step(agent.session("ses_child", parentID="ses_main"), providerID="kilo")
        agent.say(step, "Helped.")
        agent.end(step, cost=2)
    home.scan()
    assert home.sql("SELECT provider, cost FROM usage ORDER BY cost") == [("kilo", 0.25), ("kilo", 2)]
