import json
import re
import uuid

import pytest

from touchlog.repos import git

CART = "def total(items):\n    net = sum(items)\n    return net\n"


def credits(project, *arguments):
    project.home.scan()
    rows = project.home.json("commit", *arguments)
    return [(r["prompt"], r["committed"], {f["path"]: f["ranges"] for f in r["files"]}) for r in rows]


def test_a_persons_commit_is_traced_by_its_lines(repository):
    repository.claude().prompt("Add a cart").write("lib/cärt.py", CART).save()
    repository.write("lib/cärt.py", "import os\n" + CART)
    first = repository.commit(1)
    repository.codex(2).prompt("Round it").edit(
        "lib/cärt.py", "    return net", "    return round(net)"
    ).save()
    repository.write("lib/cärt.py", "import os\n" + CART.replace("return net", "return round(net)"))
    repository.write("image.png", b"\0\1")
    repository.commit(3)
    marker = repository.booby_trap()
    added, rounded = (
        ("Add a cart", False, {"lib/cärt.py": [[2, 4]]}),
        ("Round it", False, {"lib/cärt.py": [[4, 4]]}),
    )
    assert credits(repository, first[:8]) == [added]
    assert credits(repository) == credits(repository, "HEAD~2..", "--agent", "codex") == [rounded]
    assert credits(repository, "HEAD~2..HEAD") == [rounded, added]
    assert credits(repository, "HEAD~2..HEAD", "--limit", 1) == [rounded]
    assert credits(repository, "HEAD~2") == []
    assert "3 lines in 1 file" in repository.home.cli("commit", first).stdout
    assert not marker.exists()


def test_what_an_agent_wrote_after_the_commit_is_not_in_it(repository):
    repository.write("cart.py", CART)
    repository.commit(0)
    repository.claude(1).prompt("go").write("cart.py", CART).save()
    assert credits(repository) == []


def test_a_line_that_was_committed_once_is_not_the_sessions_when_it_is_typed_again(repository):
    repository.claude(-50).prompt("Add a cart").write("cart.py", "import decimal\n" + CART).save()
    for minute, text in ((-40, "import decimal\n" + CART), (-30, CART), (1, "import decimal\n" + CART)):
        repository.write("cart.py", text)
        repository.commit(minute)
    assert credits(repository) == []


def test_the_rest_of_a_change_is_credited_in_a_later_commit(repository):
    repository.claude(-50).prompt("Add a cart").write("cart.py", "import decimal\n" + CART).save()
    for minute, text in ((-40, CART), (1, "import decimal\n" + CART)):
        repository.write("cart.py", text)
        repository.commit(minute)
    assert credits(repository) == [("Add a cart", False, {"cart.py": [[1, 1]]})]


def test_an_overwrite_that_waited_for_days_keeps_its_credit(repository):
    repository.write("cart.py", CART)
    repository.commit(-6000)
    repository.codex(-5000).prompt("Import it").write("cart.py", "import decimal\n" + CART).save()
    repository.commit(-10)
    repository.write("cart.py", "import decimal\n" + CART)
    repository.commit(1)
    assert credits(repository) == [("Import it", False, {"cart.py": [[1, 1]]})]


def test_a_printed_sha_names_the_session_that_committed(repository):
    repository.write("cart.py", CART)
    sha = repository.commit(9)
    claude = repository.claude().prompt("Write").write("cart.py", CART)
    claude.prompt("Commit").bash("git commit -am Work", f"[main {sha[:7]}] Work").save()
    assert credits(repository) == [("Write", False, {"cart.py": [[1, 3]]}), ("Commit", True, {})]


@pytest.mark.parametrize(
    ("command", "late", "is_credited"),
    [
        ("git commit -qam Work", False, True),
        ("git commit -qam Work", True, False),
        ("cd /elsewhere && git commit -qam Work", False, False),
        ("git log --grep commit", False, False),
        ("echo 'git commit'", False, False),
    ],
)
def test_a_quiet_commit_is_known_by_its_time(repository, command, late, is_credited):
    claude = repository.claude().prompt("Commit").bash(command).save()
    repository.commit(5, at=None if late else claude.clock)
    assert credits(repository) == [("Commit", True, {})] * is_credited


def test_of_two_quiet_commits_at_once_the_message_decides(repository):
    repository.claude(0, "claude-1").prompt("Taxes").bash("git commit -qm 'Add tax'").save()
    claude = repository.claude(0, "claude-2").prompt("Fees").bash("git commit -qm 'Add fee'").save()
    repository.commit(0, message="Add fee", at=claude.clock)
    assert credits(repository) == [("Fees", True, {})]


def test_work_trees_count_as_one_even_after_they_are_removed(repository):
    other = repository.worktree("topic")
    claude = other.claude().prompt("Add a cart").write("cart.py", CART).bash("git commit -qam Work").save()
    other.write("cart.py", CART)
    other.commit(0, at=claude.clock)
    repository.home.scan()
    repository.git("worktree", "remove", other.path)
    repository.git("merge", "-q", "--no-ff", "topic", at=repository.time(5))
    assert credits(repository, "HEAD~1..HEAD") == [("Add a cart", True, {"cart.py": [[1, 3]]})]


def test_removals_and_renames_are_credited_without_lines(repository):
    for name in ("old.py", "gone.py", "cart.py"):
        repository.write(name, CART + f"name = {name!r}\n" * 9)
    repository.commit(0)
    claude = repository.claude(1).prompt("Move").bash("mv old.py new.py").prompt("Remove").bash("rm gone.py")
    claude.prompt("Trim").edit("cart.py", "    net = sum(items)\n", "", before=CART).save()
    repository.git("mv", "old.py", "new.py")
    repository.git("rm", "-q", "gone.py")
    repository.write(
        "cart.py", (repository.path / "cart.py").read_text().replace("    net = sum(items)\n", "")
    )
    repository.commit(2)
    assert sorted(credits(repository)) == [
        ("Move", False, {"new.py": []}),
        ("Remove", False, {"gone.py": []}),
        ("Trim", False, {"cart.py": []}),
    ]


def test_agent_trace_records_hold_ranges_and_no_prompt(repository):
    repository.claude().prompt("A secret plan").write("cart.py", CART).save()
    repository.write("cart.py", CART.replace("sum", "max"))
    sha = repository.commit(1)
    repository.commit(2)
    repository.home.scan()
    output = repository.home.cli("commit", "HEAD~2..", "--format", "agent-trace").stdout
    empty, record = map(json.loads, output.splitlines())
    [session] = repository.home.sql("SELECT id FROM sessions")
    assert record["vcs"] == {"type": "git", "revision": sha}
    assert uuid.UUID(record["id"]) != uuid.UUID(empty["id"])
    conversation = {
        "url": f"touchlog://session/{session}",
        "contributor": {"type": "ai", "model_id": "claude-test"},
        "ranges": [{"start_line": 1, "end_line": 1}, {"start_line": 3, "end_line": 3}],
    }
    assert record["files"] == [{"path": "cart.py", "conversations": [conversation]}]
    assert empty["files"] == []
    assert "secret" not in output


def test_failures_say_what_is_missing(repository, hide_git):
    def failure(*arguments):
        done = repository.home.cli("commit", *arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        return done.stderr

    assert "no revision 'nope'" in failure("nope")
    assert "no revision" in failure("--", "--output=written")
    assert "no revision" in failure("HEAD:README")
    assert not (repository.path / "written").exists()
    assert "not in a git repository" in failure("--repo", repository.home.path)
    hide_git()
    assert "needs git" in failure()


def test_what_blame_doubts_stays_in_doubt(repository):
    claude = repository.claude().prompt("go").bash(f"cat > cart.py <<'EOF'\n{CART}EOF")
    claude.edit("cart.py", "sum(items)", "max(items)", before=CART).save()
    repository.write("cart.py", CART.replace("sum", "max"))
    repository.commit(1)
    repository.home.scan()
    [row] = repository.home.json("commit")
    assert (row["confidence"], row["lines"], row["likely_lines"]) == ("likely", 3, 2)
    assert row["files"] == [{"path": "cart.py", "ranges": [[1, 3]], "likely_ranges": [[1, 1], [3, 3]]}]
    assert "3 lines in 1 file (2 only likely)" in repository.home.cli("commit").stdout
    [record] = repository.home.json("commit", "--format", "agent-trace")
    first, second, third = record["files"][0]["conversations"][0]["ranges"]
    assert second == {"start_line": 2, "end_line": 2}
    assert record["metadata"]["dev.touchlog"]["likely_ranges"] == {"cart.py": [first, third]}


def work_on_a_branch(repository):
    """Two sessions' commits on `topic`, and a person's later one on `main`."""
    repository.write("cart.py", "RATE = 1\n" + "\n" * 9 + "LIMIT = 2\n")
    repository.commit(0)
    repository.git("checkout", "-qb", "topic")
    text = (repository.path / "cart.py").read_text()
    repository.claude(1).prompt("Add").bash(f"cat >> cart.py <<'EOF'\n{CART}EOF").save()
    repository.write("cart.py", text + CART)
    repository.commit(2)
    repository.codex(3).prompt("Round").edit("cart.py", "    return net", "    return round(net)").save()
    repository.write("cart.py", text + CART.replace("return net", "return round(net)"))
    repository.commit(4)
    repository.git("checkout", "-q", "main")
    repository.write("cart.py", "import os\n" + text)
    repository.commit(5)


def test_credit_survives_a_rebase_an_amend_and_a_pick(repository):
    work_on_a_branch(repository)
    first, second = ("Add", False, {"cart.py": [[13, 15]]}), ("Round", False, {"cart.py": [[15, 15]]})
    repository.git("cherry-pick", "topic~1", "topic", at=repository.time(9))
    assert credits(repository, "HEAD~2..") == [second, first]
    repository.git("commit", "-q", "--amend", "-m", "Other words", at=repository.time(10))
    assert credits(repository) == [second]
    repository.git("rebase", "-q", "main~2", "topic", at=repository.time(11))
    assert credits(repository, "HEAD~3..") == [second, first]


def test_a_squash_credits_each_session_with_what_is_left_of_its_lines(repository):
    work_on_a_branch(repository)
    repository.git("merge", "-q", "--squash", "topic")
    repository.commit(9)
    assert credits(repository) == [
        ("Add", False, {"cart.py": [[13, 14]]}),
        ("Round", False, {"cart.py": [[15, 15]]}),
    ]


def test_a_merge_offers_its_range(repository):
    work_on_a_branch(repository)
    repository.git("merge", "-q", "--no-ff", "topic", at=repository.time(9))
    repository.home.scan()
    done = repository.home.cli("commit")
    offered = re.search(r"`touchlog commit (\S+)`", done.stdout)[1]
    assert [prompt for prompt, *_ in credits(repository, offered)] == ["Round", "Add"]
    assert "scan" not in done.stderr


def test_the_hint_to_scan_appears_only_while_a_transcript_is_unread(repository):
    claude = repository.claude().prompt("go").write("other.py").save()
    repository.home.scan()
    for command in (["commit"], ["who", "README"]):
        assert "scan" not in repository.home.cli(*command).stderr
    claude.prompt("more").save()
    for command in (["commit"], ["who", "README"]):
        assert "touchlog scan" in repository.home.cli(*command).stderr


def test_a_created_file_that_git_takes_for_a_rename_keeps_its_new_lines(repository):
    shared = "".join(f"setting_{n} = {n}\n" for n in range(20))
    repository.write("old.py", shared)
    repository.commit(0)
    repository.claude(1).prompt("New").write("new.py", shared + CART).save()
    repository.git("rm", "-q", "old.py")
    repository.write("new.py", shared + CART)
    repository.commit(2)
    assert credits(repository) == [("New", False, {"new.py": [[21, 23]]})]


def test_a_brace_or_a_blank_line_names_no_session(repository):
    one, two = "int one() {\n  return first();\n}\n\n", "int two() {\n  return second();\n}\n\n"
    repository.claude().prompt("One").write("a.c", one).save()
    repository.write("a.c", one)
    repository.commit(1)
    repository.codex(2).prompt("Blank").bash("echo >> a.c").save()
    repository.write("a.c", one[:-3] + "}\n\n" + two + "\n")
    repository.commit(3)
    assert credits(repository) == []


def test_a_session_that_added_only_a_brace_is_not_named(repository):
    repository.write("a.c", "void pay() {\n")
    repository.commit(-5)
    repository.claude().prompt("go").edit("a.c", "pay() {\n", "pay() {\n}\n", before="void pay() {\n").save()
    repository.write("a.c", "void pay() {\n}\n")
    repository.commit(5)
    repository.home.scan()
    assert repository.home.json("blame", "a.c")[1]["agent"] == "claude-code"
    assert repository.home.json("commit") == []


def test_lines_and_files_are_counted_apart(repository):
    repository.write("gone.py", "value = 1\n")
    repository.commit(0)
    repository.claude(1).prompt("go").write("new.py", "name = 2\n").bash("rm gone.py").save()
    repository.git("rm", "-q", "gone.py")
    repository.write("new.py", "name = 2\n")
    repository.commit(2)
    repository.home.scan()
    assert "1 line in 1 file, changed 1 other file" in repository.home.cli("commit").stdout


def test_git_is_asked_no_more_often_for_a_long_range(repository, monkeypatch):
    text = ""
    for n in range(12):
        repository.claude(2 * n, f"s{n}").prompt(f"Add {n}").bash(f"echo line_{n} >> cart.py").save()
        repository.write("cart.py", text := f"{text}line_{n}\n")
        repository.commit(2 * n + 1)
    repository.home.scan()
    calls, run = [], git.run
    monkeypatch.setattr(git, "run", lambda *words, **options: calls.append(words) or run(*words, **options))
    found = credits(repository, "HEAD~12..")
    assert found == [(f"Add {n}", False, {"cart.py": [[n + 1, n + 1]]}) for n in reversed(range(12))]
    assert len(calls) < 12
