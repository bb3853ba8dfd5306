import pytest

from touchlog.history.conflicts import find_conflicts
from touchlog.store.opening import reading


def conflicts(project, *arguments):
    project.home.scan()
    return {
        conflict["path"].removeprefix(f"{project.path}/"): [
            s["agent_session_id"] for s in conflict["sessions"]
        ]
        for conflict in project.home.json("conflicts", *arguments)
    }


def both_edit(project, name="cart.py"):
    project.claude(0).prompt("Add tax").edit(name, "tax = 1", "tax = 2").save()
    project.codex(10).prompt("Add fees").edit(name, "fee = 1", "fee = 2").save()


def cart(tax, fee, other=1):
    return f"tax = {tax}\nother = {other}\nfee = {fee}\n"


BOTH = {"cart.py": ["claude-1", "codex-1"]}


def test_two_agents_on_one_file_outside_git(project):
    both_edit(project)
    project.claude(11, "claude-2").prompt("go").edit("alone.py").edit("alone.py").save()
    assert conflicts(project) == BOTH
    [conflict] = project.home.json("conflicts")
    assert [(s["agent"], s["title"]) for s in conflict["sessions"]] == [
        ("claude-code", "Add tax"),
        ("codex", "Add fees"),
    ]
    assert conflict["at"] == conflict["sessions"][1]["at"]
    assert [line.split()[0] for line in project.home.cli("conflicts").stdout.splitlines()[1:]] == [
        "~/shop/cart.py"
    ] * 2


def test_a_session_counts_while_it_is_active_however_old_its_change(project):
    claude = project.claude(-600).prompt("go").edit("cart.py").save()
    project.codex(10).prompt("go").edit("cart.py").save()
    assert conflicts(project) == {}
    assert conflicts(project, "--window", 1000) == conflicts(project, "--since", "2d") == BOTH
    claude.clock = project.time(11)
    claude.prompt("more").save()
    assert conflicts(project) == BOTH


def test_filters_and_paths(project):
    both_edit(project)
    for arguments in (["--agent", "codex"], ["--repo", project.path], ["cart.py"], ["."]):
        assert conflicts(project, *arguments) == BOTH
    for arguments in (
        ["--agent", "gemini"],
        ["--repo", "/elsewhere"],
        ["other.py"],
        ["--since", "1m"],
        ["--until", "1h"],
    ):
        assert conflicts(project, *arguments) == {}


@pytest.mark.parametrize("has_reflog", [True, False])
@pytest.mark.parametrize(
    ("minute", "committed", "now", "expected"),
    [
        (5, cart(2, 1), cart(2, 2), {}),
        (15, cart(2, 2), cart(2, 2), {}),
        (15, cart(1, 2), cart(2, 2), {}),
        (5, cart(1, 1, 2), cart(2, 2, 2), BOTH),
        (15, cart(1, 1, 2), cart(2, 2, 2), BOTH),
        (15, cart(1, 1), cart(2, 2), BOTH),
        (15, cart(1, 1), cart(1, 2), {}),
    ],
)
def test_it_lasts_while_both_have_uncommitted_lines(repository, minute, committed, now, expected, has_reflog):
    repository.write("cart.py", cart(1, 1))
    repository.commit(-5)
    both_edit(repository)
    repository.write("cart.py", committed)
    repository.commit(minute)
    repository.write("cart.py", now)
    if not has_reflog:
        (repository.path / ".git/logs/HEAD").unlink()
    marker = repository.booby_trap()
    assert conflicts(repository) == expected
    assert not marker.exists()


def test_without_git_or_diffs_the_touches_decide(repository, hide_git):
    repository.home.configure("store_diffs: false")
    repository.write("cart.py", cart(1, 1))
    repository.commit(-5)
    both_edit(repository)
    repository.write("cart.py", cart(2, 2))
    assert conflicts(repository) == BOTH
    hide_git()
    assert conflicts(repository) == BOTH


def test_a_commit_by_the_call_that_made_the_change(repository):
    claude = repository.claude().prompt("go")
    claude.call("Bash", command="echo x > cart.py && git commit -qam Work && sleep 9")
    repository.write("cart.py", "x\n")
    repository.commit(0, at=claude.clock)
    claude.tick()
    claude.result().save()
    repository.codex(10).prompt("go").edit("cart.py").save()
    assert conflicts(repository) == {}


def test_an_agents_commit_counts_when_the_repository_is_gone(project):
    project.claude().prompt("go").edit("cart.py").bash("git commit -am x", "[main 1a2b3c4] x").save()
    project.codex(10).prompt("go").edit("cart.py").save()
    assert conflicts(project) == {}


def test_separate_work_trees_do_not_conflict_and_do_not_commit_for_each_other(repository):
    other = repository.worktree("topic")
    other.claude(2, "claude-2").prompt("go").edit("cart.py").save()
    other.write("cart.py", "x = 2\n")
    other.commit(5)
    both_edit(repository)
    repository.write("cart.py", cart(2, 2))
    assert conflicts(repository) == BOTH


def test_a_subagent_conflicts_with_its_sibling_but_not_its_parent(project):
    project.claude().prompt("go").edit("cart.py").edit("tax.py").save()
    project.claude(1, agent_id="a1").prompt("one").edit("cart.py").edit("tax.py").save()
    project.claude(2, agent_id="a2").prompt("two").edit("tax.py").save()
    assert list(conflicts(project)) == ["tax.py"]
    assert [session["title"] for session in project.home.json("conflicts")[0]["sessions"]] == ["one", "two"]


def test_a_fork_conflicts_with_its_sibling_but_not_its_origin(project):
    project.codex().prompt("go").edit("cart.py").edit("tax.py").save()
    project.codex(1, "fork-1", forked_from_id="codex-1").prompt("a").edit("cart.py").edit("tax.py").save()
    project.codex(2, "fork-2", forked_from_id="codex-1").prompt("b").edit("tax.py").save()
    assert conflicts(project) == {"tax.py": ["fork-1", "fork-2"]}


@pytest.mark.parametrize("command", ["mv lib/cart.py basket.py", "rm -r lib", "echo x >> link/cart.py"])
def test_moves_removals_and_symlinks_change_the_file_too(project, command):
    (project.path / "link").symlink_to(project.write("lib/cart.py", "").parent)
    project.claude().prompt("go").edit("lib/cart.py").save()
    project.codex(10).prompt("go").bash(command).save()
    assert conflicts(project) == conflicts(project, "lib") == {"lib/cart.py": ["claude-1", "codex-1"]}


def test_scratch_files_outside_the_project_do_not_count(project):
    both_edit(project, "/tmp/notes.txt")
    assert conflicts(project) == {}


def test_with_nothing_recent_the_work_does_not_grow_with_the_store(project):
    for n in range(2):
        session = project.claude(-600, f"old-{n}").prompt("go")
        for _ in range(100):
            session.edit("cart.py")
        session.save()
    project.home.scan()
    steps = []
    with reading() as db:
        db.execute("SELECT 1 FROM session LIMIT 1")
        db.set_progress_handler(lambda: steps.append(1), 1)
        assert find_conflicts(db, 60) == []
    assert len(steps) < 50
