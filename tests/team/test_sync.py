"""What a sync moves, and what the other machines can then answer."""

import hashlib
import subprocess
import sys

import pytest

from tests.support import PROJECT, wait_for
from tests.support.machines import Machine
from tests.support.postgres import PASSWORD
from touchlog.history.subjects import subjects_in
from touchlog.service import client


def authors(machine, *question):
    return [(one["user"], one["prompt"], one["turn"]) for one in machine.json(*question)]


def test_each_level_answers_what_the_docs_say(team, bob, ann):
    nobody = (None, None, None)
    ann.git("reflog", "expire", "--expire=all", "--all")  # the clone is dated before what it holds
    for share, prompt, lines in (("paths", None, 0), ("diffs", None, 3), ("prompts", "Add a total", 3)):
        team.configure(bob, share)
        bob.sync()
        ann.sync()
        author = ("bob", prompt, 1)
        assert authors(ann, "who", "cart.py") == [author]
        assert authors(ann, "blame", "cart.py") == [author if lines else nobody] * 3
        assert [(c["user"], c["committed"], c["lines"]) for c in ann.json("commit", "HEAD")] == [
            ("bob", True, lines)
        ]
        assert (
            ann.json("report", "--by", "session")[0]["cost"]
            == bob.json("report", "--by", "session")[0]["cost"]
        )
    assert ann.sql("SELECT * FROM usage ORDER BY seq") == bob.sql("SELECT * FROM usage ORDER BY seq")
    assert [(s["title"], s["machine"], s["is_local"]) for s in ann.json("sessions", "--repo", ".")] == [
        ("Add a total", "box", False)
    ]
    assert [hit["user"] for hit in ann.json("search", "add a total")] == ["bob"]


def test_only_what_changed_is_sent_and_a_short_prompt_brings_the_reply_that_it_answers(team, bob, ann):
    team.configure(bob, "prompts")
    assert bob.sync() == {"pushed_sessions": 1, "pushed_touches": 1}
    assert ann.sync() == {"pulled_sessions": 1, "pulled_touches": 1}
    assert (bob.sync(), ann.sync()) == ({}, {})
    assert "Shall I" not in team.text()
    before, first = team.sql("SELECT key, version FROM touchlog.record"), ann.sql("SELECT id FROM touches")
    bob.chat.prompt("yes").write("tax.py").save()
    assert bob.sync() == {"pushed_sessions": 1, "pushed_touches": 1}
    assert set(before) < set(team.sql("SELECT key, version FROM touchlog.record"))
    assert ann.sync() == {"pulled_sessions": 1, "pulled_touches": 1}
    assert ann.sql("SELECT id FROM touches ORDER BY id")[:1] == first
    assert [(t["turn"], t["in_reply_to"]) for t in ann.json("who", "tax.py")] == [(2, "Shall I add tax?")]


def test_the_servers_views_hold_the_same(team, bob):
    team.configure(bob, "prompts")
    bob.sync()
    sql = """SELECT t.user_name, t.machine, t.remote, t.relative_path, t.op, t.added, p.turn, p.text, s.remote
        FROM touchlog.touches t JOIN touchlog.sessions s ON s.id = t.session_id JOIN touchlog.prompts p
        ON p.session_id = t.session_id AND t.seq >= p.seq AND (t.seq < p.next_seq OR p.next_seq IS NULL)"""
    shop = "example.invalid/acme/shop"
    assert team.sql(sql, role="ann") == [("bob", "box", shop, "cart.py", "create", 3, 1, "Add a total", shop)]
    tokens = "SELECT sum(output_tokens), sum(cache_read_tokens) FROM {}usage"
    assert team.sql(tokens.format("touchlog.")) == bob.sql(tokens.format(""))
    assert team.sql("SELECT sha FROM touchlog.commits") == [bob.git("rev-parse", "--short", "HEAD")]
    assert team.sql("SELECT user_name, machine FROM touchlog.machines") == [("bob", "box")]


def test_a_teammate_at_the_same_path_is_in_another_work_tree(team, bob, ann):
    """Her line is the older, yet it is the one that is known to be in her file."""
    team.configure(bob, "diffs")
    rate = "RATE = lookup_rate(country)\n"
    ann.claude("hers", 10).prompt("Rate").write("rate.py", rate).save()
    ann.write("shop/rate.py", rate)
    ann.sync()
    bob.claude("his", 20).prompt("Rate").write("rate.py", rate).save()
    bob.sync()
    for table, column in (("session", "head"), ("record", "body")):
        moved = f"replace({column}::text, %s, %s)::jsonb"
        team.sql(f"UPDATE touchlog.{table} SET {column} = {moved}", str(bob.shop), str(ann.shop))
    ann.sync()
    assert {touch["path"] for touch in ann.json("who", "rate.py")} == {f"{ann.shop}/rate.py"}
    assert [line["agent_session_id"] for line in ann.json("blame", "rate.py")] == ["hers"]
    assert [owner["agent_session_id"] for file in ann.json("dirty") for owner in file["owners"]] == ["hers"]
    assert ann.json("conflicts") == []
    assert ann.cli("check", "rate.py", "--as", "hers").returncode != 4
    for command in ("resume", "stage", "undo", "redo"):
        done = ann.cli(command, "his")
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), command
    assert ((ann.shop / "rate.py").read_text(), ann.git("status", "--short")) == (rate, "?? rate.py")
    assert ann.json("show", "last")["agent_session_id"] == "hers"


def test_a_session_that_two_machines_of_one_person_hold_is_their_union(team, bob, ann):
    desk = team.member("desk", "bob", clone_of=bob)
    desk.write(bob.chat.path.relative_to(bob.path), bob.chat.path.read_bytes())
    bob.chat.prompt("More").write("more.py").save()
    for machine in (desk, bob, desk, ann):
        machine.sync()
    both = [("cart", "cart.py"), ("cart", "more.py")]
    assert desk.held() == ann.held() == team.held() == both
    assert [machine.sync() for machine in (desk, bob, ann)] == [{}] * 3
    for leaving, left in ((desk, both), (bob, [])):
        leaving.json("forget", "cart")
        leaving.sync()
        ann.sync()
        assert ann.held() == left


def test_a_pulled_session_gives_way_to_its_transcript_and_is_never_passed_on(team, bob, ann):
    bob.sync()
    ann.sync()
    other = Machine(team.home, "other")
    assert other.json("import", ann.backup())["sessions"] == 0
    ann.write(bob.chat.path.relative_to(bob.path), bob.chat.path.read_bytes())
    ann.scan()
    bob.json("forget", "cart")
    bob.sync()
    ann.sync()
    assert [(t["prompt"], t["is_local"]) for t in ann.json("files", "cart")] == [("Add a total", True)]


def test_daemons_follow_each_other_and_record_on_without_the_server(team, bob, ann):
    bob.daemon()
    ann.daemon()
    wait_for(ann.held)
    events = client.subscribe()
    next(events)
    bob.chat.prompt("More").write("more.py").save()
    assert next(event for event in events if event["event"] == "pulled")["sessions"] == 1
    wait_for(lambda: len(ann.held()) == 2)
    team.server.kill()
    try:
        bob.chat.write("offline.py").save()
        wait_for(lambda: len(bob.held()) == 3 and bob.json("status")["sync"]["state"] == "failing")
        assert "sync: cannot sync with" in bob.cli("status").stdout
        assert "cannot sync with" in bob.cli("doctor").stdout
        assert len(ann.json("who", "more.py")) == 1
    finally:
        team.server.start()
    wait_for(lambda: len(ann.held()) == 3)
    team.configure(bob, repos=[])
    assert bob.json("sync")["withdrawn_sessions"] == 1
    wait_for(lambda: ann.held() == [])


def test_sync_tells_what_the_daemon_moved_for_settings_that_were_just_edited(team, bob):
    bob.daemon()
    bob.json("sync")
    for _ in range(2):  # the daemon's own round for new settings may come before the request's, or after
        team.configure(bob, repos=[])
        assert bob.json("sync")["withdrawn_sessions"] == 1
        team.configure(bob)
        assert bob.json("sync")["pushed_sessions"] == 1
    assert not any(bob.json("sync").values())


def test_without_the_setting_nothing_of_it_is_loaded(home):
    home.daemon()
    assert home.json("status")["sync"] is None
    done = home.cli("sync")
    assert (done.returncode, "has no `sync`" in done.stderr) == (1, True)
    code = "import sys, touchlog.service.daemon, touchlog.cli.sync; sys.exit('psycopg' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_released_schema_is_as_servers_have_it():
    """A server never runs that file again, so a change belongs in the next one."""
    script = (PROJECT / "daemon/touchlog/team/schema_1.sql").read_bytes()
    assert hashlib.sha256(script).hexdigest().startswith("542399d6da0cd2c6")


def test_only_init_makes_the_schema_and_versions_must_agree(team, bob):
    team.database = team.server.new_database()
    team.configure(bob, url=team.server.url(team.database))

    def refusal():
        done = bob.cli("sync")
        assert done.returncode == 1
        return done.stderr

    assert "`touchlog sync init`" in refusal()
    assert team.sql("SELECT to_regnamespace('touchlog')") == [None]
    assert ["now has" in bob.cli("sync", "init").stderr for _ in range(2)] == [True, False]
    team.configure(bob)
    assert "GRANT USAGE ON SCHEMA touchlog" in refusal()
    team.sql("GRANT USAGE ON SCHEMA touchlog TO bob")
    status = bob.json("sync", "status")
    assert (status["shared_sessions"], status["sessions_to_push"]) == (0, 1)
    assert bob.sync()["pushed_sessions"] == 1
    assert "1 on the server, 0 to push" in bob.cli("sync", "status").stdout
    team.sql("UPDATE touchlog.schema_version SET version = 99")
    assert "upgrade touchlog" in refusal()
    assert "upgrade touchlog" in bob.cli("sync", "init").stderr


def test_no_password_is_ever_shown(team, bob):
    good = team.server.url(team.database, f"guarded:{PASSWORD}")
    urls = {
        good: 0,
        good.replace(PASSWORD, f"{PASSWORD}x"): 1,
        good.replace(PASSWORD, f"x@{PASSWORD}"): 1,
        good.replace(PASSWORD, f"{PASSWORD}/x"): 1,
        good.replace(PASSWORD, f"%zz{PASSWORD}"): 1,
        good.replace("postgresql:", "postgress:"): 1,
        f"host={team.server.folder} password=x {PASSWORD}": 1,
    }
    for url, code in urls.items():
        team.configure(bob, url=url)
        runs = [bob.cli(*command) for command in (["sync"], ["sync", "status"], ["sync", "--dry-run"])]
        assert runs[0].returncode == code, runs[0].stderr
        assert [run.args for run in runs if PASSWORD in run.stdout + run.stderr] == [], url
    team.configure(bob, url=good.replace(PASSWORD, f"{PASSWORD}x"))
    bob.daemon()
    wait_for(lambda: "sync failed" in bob.daemon_output())
    shown = bob.daemon_output() + bob.cli("status", "--json").stdout + bob.cli("doctor").stdout
    assert ("password authentication failed" in shown, PASSWORD in shown) == (True, False)


def test_a_quiet_commit_is_found_by_its_subject_even_after_a_rebase(team, bob, ann):
    private = bob.repository("private", "git@example.invalid:bob/private.git")
    chat = bob.claude("quiet", 10).prompt("Commit").bash("git commit -qm 'Add the tax'")
    for command in (f"cd {private} && git commit", f"(cd {private}; git commit", f"git -C {private} commit"):
        chat.bash(f"{command} -qm PRIVATE" + ")" * command.startswith("("))
    chat.save()
    authored = f"{int(bob.zero.timestamp()) + 602} +0000"
    for subject in ("Add the tax", "Somebody else's, at the same time"):
        ann.git("commit", "-q", "--allow-empty", "-m", subject, "--date", authored, minute=25)
    for share, found in (("paths", []), ("diffs", [("Add the tax", "bob")])):
        team.configure(bob, share)
        bob.sync()
        ann.sync()
        assert [(c["subject"], c["user"]) for c in ann.json("commit", "HEAD~2..HEAD")] == found
        assert ("the tax" in team.text(), "PRIVATE" in team.text()) == (bool(found), False)


def test_both_machines_name_the_same_maker_whatever_the_message_says_or_wraps_git(team, bob, ann):
    commands = {
        "Tax": "git commit -q -F - <<'EOF'\nTax\n\nHTTP is native; ssh is not, and make -C fails.\nEOF",
        "Fee": "some-proxy git commit -m Fee",
    }
    for minute, (subject, command) in enumerate(commands.items(), 10):
        bob.claude(subject, minute).prompt("Commit").bash(command).save()
        bob.git("commit", "-q", "--allow-empty", "-m", subject, minute=minute + 0.04)
    ann.git("pull", "-q", bob.shop, "main")
    team.configure(bob, "diffs")
    for machine in (bob, ann):
        machine.sync()
        made = [(c["subject"], c["agent_session_id"]) for c in machine.json("commit", "HEAD~2..HEAD")]
        assert sorted(made) == [("Fee", "Fee"), ("Tax", "Tax")]


@pytest.mark.parametrize(
    "command",
    [
        """git add . && git commit -qm "Say \\"hi\\"" -m "The body" && echo done""",
        """git commit --quiet --message='Say "hi"'""",
        """git commit -m "$(cat <<'EOF'\nSay "hi"\n\nThe body\nEOF\n)" """,
        """git commit -q \\\n -F - <<EOF\nSay "hi"\n\nThe body\nEOF""",
    ],
)
def test_only_a_commits_subject_is_taken_from_its_command(command):
    assert (
        subjects_in(command, "") == subjects_in("", '[main (root-commit) abc1234] Say "hi"') == ['Say "hi"']
    )
