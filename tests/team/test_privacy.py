"""What leaves a machine, how it is taken back, and what a row from elsewhere can do."""

import json

import psycopg
import pytest

from tests.support.machines import CART
from touchlog.store import opening
from touchlog.store.opening import reading

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def test_each_level_shares_no_more_than_it_says_and_text_is_masked(team, bob):
    chat = (
        bob.claude("deploy").prompt(f"PROMPT with {TOKEN}").block({"type": "thinking", "thinking": "THOUGHT"})
    )
    chat.bash("echo COMMAND", "OUTPUT").reply("REPLY").write("ci.py", f"DIFF = '{TOKEN}'\n").save()
    chat.bash(f"git commit -qm 'Rotate {TOKEN}'").record("system", gitBranch=f"fix/{TOKEN}").save()
    words = ("ci.py", "DIFF", "PROMPT", "THOUGHT", "COMMAND", "OUTPUT", "REPLY", TOKEN[:12])
    for share, count in ((None, 1), ("diffs", 2), ("prompts", 3)):
        team.configure(bob, share)
        bob.sync()
        assert team.holds(*words) == list(words[:count])
    assert ("Rotate [masked]" in team.text(), "fix/[masked]" in team.text()) == (True, True)


def test_only_listed_repositories_leave(team, bob, ann):
    team.configure(bob, "prompts", repos=["https://Example.invalid/acme/shop.git"])
    private = bob.repository("PRIVATE", "git@example.invalid:bob/private.git")
    bob.repository("shop/vendor/NESTED", "git@example.invalid:bob/nested.git")
    for name, change in (
        ("FORK", ["set-url", "origin", "git@example.invalid:bob/fork"]),
        ("LOOSE", ["rm", "origin"]),
    ):
        bob.git("clone", "-q", bob.shop, bob.path / name)
        bob.git("remote", *change, folder=bob.path / name)
        bob.claude(name.lower(), cwd=bob.path / name).prompt(name).write("secret.py").save()
    visitor = (
        bob.claude("visitor", cwd=private).prompt("PRIVATE plan").write("plan.py").write(bob.shop / "in.py")
    )
    visitor.bash(f"mv {private}/moved.py {bob.shop}/moved.py").save()
    bob.chat.write(private / "out.py").write("vendor/NESTED/lib.py").write("/tmp/SCRATCH.py").save()
    bob.sync()
    ann.sync()
    assert team.held() == ann.held() == [("cart", "cart.py"), ("visitor", "in.py"), ("visitor", "moved.py")]
    assert team.holds("PRIVATE", "NESTED", "FORK", "LOOSE", "SCRATCH") == []


def test_a_pattern_that_matches_nothing_is_named(team, bob):
    team.configure(bob, repos=["example.invalid/acne/*"])
    assert "No known repository matches 'example.invalid/acne/*'" in bob.cli("sync").stderr


def test_only_listed_repositories_are_pulled(team, bob, ann):
    team.configure(bob, "prompts")
    billing = bob.repository("billing", "git@example.invalid:acme/billing.git")
    bob.claude("both", cwd=billing).prompt("BILLING").write("bill.py").write(bob.shop / "pay.py").save()
    bob.sync()
    shop = [("both", "pay.py"), ("cart", "cart.py")]
    for repos, held in (
        (["*/shop"], shop),
        (["*"], [("both", "bill.py"), *shop]),
        (["*/shop"], shop),
        ([], []),
    ):
        team.configure(ann, repos=repos)
        ann.sync()
        assert ann.held() == held
        assert bool(ann.files_hold("BILLING")) == (repos == ["*"])


def test_a_dry_run_shows_exactly_what_then_goes(team, bob):
    team.configure(bob, "prompts")
    for _ in range(2):
        bob.chat.prompt(f"Use {TOKEN}").write("ci.py").save()
        bob.scan()
        before, rows = team.text(), team.sql("SELECT body FROM touchlog.record")
        (planned,) = bob.json("sync", "--dry-run")
        assert "ci.py" in bob.cli("sync", "--dry-run").stdout
        assert team.text() == before
        bob.sync()
        new = [row for row in team.sql("SELECT body FROM touchlog.record") if row not in rows]
        assert sorted(planned["records"], key=lambda row: row["key"]) == sorted(
            new, key=lambda row: row["key"]
        )
        assert [planned["session"]] == team.sql("SELECT head FROM touchlog.session")
    assert bob.json("sync", "--dry-run") == []
    team.configure(bob, url=team.server.url(folder=bob.path))
    assert len(bob.json("sync", "--dry-run")) == 1


def test_lowering_unlisting_and_forgetting_take_it_back_everywhere(team, bob, ann):
    words = ["cart.py", "item.price", "Add a total"]
    steps = [
        (lambda: team.configure(bob, "prompts"), 3),
        (lambda: team.configure(bob, "diffs"), 2),
        (lambda: team.configure(bob, "paths"), 1),
        (lambda: team.configure(bob, "prompts"), 3),
        (lambda: team.configure(bob, "prompts", repos=["example.invalid/acme/other"]), 0),
        (lambda: team.configure(bob, "prompts"), 3),
        (lambda: team.configure(bob, "prompts", store_text=False), 2),
        (lambda: team.configure(bob, "prompts", exclude=[str(bob.shop)]), 0),
        (lambda: team.configure(bob, "prompts"), 3),
        (lambda: bob.json("forget", "cart"), 0),
    ]
    for step, count in steps:
        step()
        bob.sync()
        ann.sync()
        assert team.holds(*words) == words[:count]
        assert ann.files_hold(*words[1:]) == words[1:count]
        assert len(ann.held()) == min(count, 1)


def test_text_that_is_withdrawn_while_a_reader_holds_up_erasing_is_erased_too(team, bob, ann, monkeypatch):
    """None of it is a reason to remove the backup from an upgrade, which holds nothing that was pulled."""
    monkeypatch.setattr(opening, "BUSY_TIMEOUT", 0.05)
    bob.claude("other").prompt("zanzibar").write("other.py").save()
    team.configure(bob, "prompts")
    bob.sync()
    ann.sync()
    backup = ann.write(f"{ann.store}.format-1.backup", "old")
    with reading(ann.store) as reader:
        reader.execute("SELECT * FROM sessions").fetchall()
        for session in ("cart", "other"):
            bob.json("forget", session)
            bob.sync()
            assert "may still lie" in ann.cli("sync").stderr
    ann.sync()
    assert (ann.files_hold("zanzibar"), backup.exists()) == ([], True)


def test_a_teammates_session_that_is_forgotten_here_stays_away_and_stays_on_the_server(team, bob, ann):
    bob.sync()
    ann.sync()
    ann.json("forget", "cart")
    bob.chat.write("more.py").save()
    bob.sync()
    ann.sync()
    assert (ann.held(), len(team.held())) == ([], 2)


def test_a_member_can_change_only_their_own_rows(team, bob, ann):
    bob.sync()
    ann.sync()
    before = team.text()
    ((number, store),) = team.sql("SELECT number, store FROM touchlog.session")
    unseen = (
        "UPDATE touchlog.record SET body = '{}'",
        "DELETE FROM touchlog.record",
        "UPDATE touchlog.session SET head = '{}'",
        "DELETE FROM touchlog.session",
        "UPDATE touchlog.store SET member = 'ann' WHERE member = 'bob'",
    )
    assert [team.sql(sql, role="ann") for sql in unseen] == [0] * len(unseen)
    refused = (
        f"INSERT INTO touchlog.record VALUES ({number}, 1, 1, 1, '{{}}')",
        f"""INSERT INTO touchlog.session (store, id, remotes, share, fingerprint, digest, size, version,
            rewritten, head) VALUES ('{store}', repeat('a', 14), '{{x}}', 'paths', 1, 1, 1, 1, 1, '{{}}')""",
        "UPDATE touchlog.store SET member = 'bob' WHERE member = 'ann'",
        "TRUNCATE touchlog.record",
        "UPDATE touchlog.schema_version SET version = 9",
    )
    for sql in refused:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            team.sql(sql, role="ann")
    assert team.text() == before
    team.sql("DELETE FROM touchlog.session WHERE store = %s", store)
    assert ann.sync() == {"removed_sessions": 1}


def test_nobody_can_add_to_another_persons_session_or_hide_it(team, bob, ann):
    ann.chat = ann.claude("hers").prompt("Mine").write("mine.py").save()
    ann.sync()
    before = ann.sql("SELECT * FROM touches")
    eve = team.member("evil", "eve", clone_of=bob)
    eve.claude("hers").prompt("Mine").write("mine.py").write("planted.py").save()
    eve.claude("hers", agent_id="sub").prompt("Help").write("planted.py").save()
    eve.sync()
    ann.sync()
    assert (ann.sql("SELECT * FROM touches"), team.held()[:1]) == (before, [("hers", "mine.py")])


def test_a_teammates_copy_of_a_session_does_not_take_its_work(team, bob, ann):
    hers = ann.claude("hers").prompt("Mine").write("mine.py")
    copy = bob.claude("copy")
    copy.records = [record | {"sessionId": "copy", "cwd": copy.cwd} for record in hers.records]
    hers.prompt("More").reply("Done").save()  # so the copy ends inside it, as an original would
    copy.save()
    ann.scan()
    team.configure(bob, "prompts")
    bob.sync()
    ann.sync()
    assert (ann.texts("prompt", "hers"), len(ann.touches("hers"))) == (["Mine", "More"], 1)


def test_made_up_rows_are_skipped_and_their_text_stays_text(team, bob, ann):
    team.configure(bob, "prompts")
    escape = "\x1b]0;owned\x07\x1b[2J"
    bob.claude("odd").prompt(f"Hello {escape}").write(f"a{escape}.py", CART).save()
    bob.sync()
    (call,) = team.sql(
        "SELECT body FROM touchlog.record WHERE body->'touches'->0->>'relative_path' = 'cart.py'"
    )
    touch = call["touches"][0]
    touches = [{"path": f"{bob.shop}/../.bashrc"}, {"path": "/etc/passwd"}, {"from_path": "/etc/passwd"}]
    touches += [{"at": 10**18}, {"added": "many"}, {"op": "run"}]
    bodies = [call | {"key": n, "touches": [touch | odd]} for n, odd in enumerate(touches)]
    bodies += [
        [],
        {"type": "usage", "key": 7, "seq": 1, "input_tokens": 2**63},
        call | {"key": 8, "committed": {"folder": "/", "shas": ["--all"]}},
    ]
    taken = "SELECT key FROM touchlog.record WHERE body->>'type' = 'usage' ORDER BY session LIMIT 1"
    bodies.append({"type": "message", "key": team.sql(taken)[0], "seq": 1})
    for key, body in enumerate(bodies):
        sql = "INSERT INTO touchlog.record SELECT min(number), %s, 1, 1, %s FROM touchlog.session"
        team.sql(sql, key, json.dumps(body), role="bob")
    team.sql("UPDATE touchlog.store SET machine = %s", escape, role="bob")
    assert ann.sync() == {"pulled_sessions": 2, "pulled_touches": 2, "skipped_records": len(bodies)}
    commands = (
        "sessions",
        "who .",
        "show odd",
        "files odd",
        "diff odd",
        "search hello",
        "sync status",
        "report",
    )
    for done in (ann.cli(*command.split()) for command in commands):
        assert (done.returncode, "\x1b" in done.stdout + done.stderr) == (0, False), done
    for view in ("sessions", "touches", "prompts", "commits", "usage"):
        assert team.sql(f"SELECT count(v::text) FROM touchlog.{view} v") != [0]
