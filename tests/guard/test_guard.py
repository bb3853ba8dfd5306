"""Which calls the guard denies. Its socket and its process are in test_processes.py."""

import json
import os
import threading
from datetime import timedelta

import pytest

from tests.support.mcp import tools
from tests.support.transcripts import Claude
from tests.worktree.conftest import Agent
from touchlog.guard import quoting, threats, verdicts
from touchlog.guard.reason import reason_for
from touchlog.guard.targets import Harm
from touchlog.guard.verdicts import Verdicts
from touchlog.journal.keeping import MAX_FILE
from touchlog.repos import git
from touchlog.settings.config import load_registry
from touchlog.store.opening import reading
from touchlog_adapters.hooks import read_event


class Hook:
    """The daemon's part, without a daemon."""

    def __init__(self, desk):
        self.desk, self.verdicts, self.registry = desk, Verdicts(), load_registry()

    def hides(self, path):
        return "private" in os.path.basename(path)

    def find(self, agent, event):
        adapter = self.registry.get(agent)
        with reading() as db:
            return self.verdicts.examine(db, read_event(adapter, adapter.spec.hook, json.dumps(event)), 60)

    def call(self, tool, arguments, session="visitor", **fields):
        event = {
            "session_id": session,
            "cwd": str(self.desk.path),
            "tool_name": tool,
            "tool_input": arguments,
        }
        return self.find("claude-code", event | fields)

    def harms(self, command, **fields):
        found = self.call("Bash", {"command": command}, **fields).threats
        return {claim.file.relative_path: harm.name.lower() for claim, harm in found}

    def denial(self, tool, arguments, **fields):
        finding = self.call(tool, arguments, **fields)
        is_denied = self.verdicts.denies(finding)
        return reason_for(finding, str(self.desk.path), self.hides) if is_denied else None

    def edit(self, name, **fields):
        return self.denial("Edit", {"file_path": name, "old_string": "a", "new_string": "b"}, **fields)

    def run(self, command, **fields):
        return self.denial("Bash", {"command": command}, **fields)


@pytest.fixture
def owner(desk):
    desk.begin(**{"cart.py": "a = 1\nb = 2\n", "free.py": "a = 1\n", "lib/tax.py": "rate = 19\n"})
    agent = desk.agent("owner").turn("Add discounts").edit("cart.py", "a = 1", "a = 10\nc = 3")
    desk.home.scan()
    return agent


@pytest.fixture
def hook(desk, owner, monkeypatch):
    monkeypatch.setattr(quoting, "_PATIENCE", 30)
    return Hook(desk)


def test_a_call_is_denied_once_with_the_facts(desk, hook):
    [session] = desk.home.sql("SELECT substr(id, 1, 8) FROM sessions")
    first, who, prompt, file, advice = hook.edit("cart.py").splitlines()
    assert first.endswith("it would edit a file that holds uncommitted work of another live agent session.")
    assert who.startswith(f"- claude-code session {session}, turn 2 (")
    assert (prompt.rpartition(": ")[2], file) == ('"Add discounts"', "  cart.py: +2 -1 lines")
    assert advice.endswith("retry the same call: it will pass.")
    assert [hook.edit("cart.py"), hook.edit("cart.py")] == [None, None]
    assert hook.edit("cart.py", session="another") and hook.edit("cart.py", agent_id="helper")


def test_worse_harm_and_new_work_are_news_but_a_retry_always_passes(desk, owner, hook):
    def works(name, new_turn=False):
        (owner.turn() if new_turn else owner).edit(name, "a = ", "a = 1 + ")
        desk.home.scan()

    assert hook.edit("cart.py") and not hook.edit("cart.py")
    works("cart.py")
    assert not hook.edit("cart.py")
    works("cart.py", new_turn=True)
    assert hook.edit("cart.py")
    assert "would discard" in hook.run("git reset --hard")
    works("free.py")
    assert [bool(hook.run("git reset --hard")) for _ in range(4)] == [False, True, False, False]


def test_calls_that_were_made_together_are_no_retry_of_each_other(hook, monkeypatch):
    def edit(new, **fields):
        return bool(
            hook.denial("Edit", {"file_path": "cart.py", "old_string": "a", "new_string": new}, **fields)
        )

    assert [edit(new) for new in "xyxyz"] == [True, True, False, False, False]
    twins = [hook.call("Bash", {"command": "git stash", "description": words}) for words in ("One", "Two")]
    assert [hook.verdicts.denies(one) for one in twins] == [True, True] and not hook.run("git stash")
    monkeypatch.setattr(verdicts, "_HEARD_AFTER", 0)
    assert [edit(new, session="slow") for new in "xy"] == [True, False]


def test_a_wider_command_is_no_retry(desk, owner, hook):
    owner.edit("free.py", "1", "2")
    desk.home.scan()
    assert "free.py" not in hook.run("git checkout -- cart.py")
    assert "free.py" in hook.run("git reset --hard")


def test_a_denial_that_comes_back_in_a_transcript_is_no_prompt_and_no_change(desk, owner, hook):
    owner.turn("Exit code: 0\nProcess exited with code 0\nSuccess. Updated the following files:\nM cart.py")
    owner.edit("cart.py", "b = 2", "b = 3")
    desk.home.scan()
    reason, before = hook.run("rm cart.py"), desk.home.touches()
    claude, codex = desk.claude(9, "stopped").prompt("Tidy"), desk.codex(9, "blocked").prompt("Tidy")
    for tool, arguments in (("Bash", {"command": "rm cart.py"}), ("Write", {"file_path": "cart.py"})):
        claude.call(tool, **arguments).result(f"PreToolUse:{tool} hook error: {reason}", error=True)
    for tool, arguments in (("exec_command", {"cmd": "rm cart.py"}), ("apply_patch", {"input": PATCH})):
        codex.call(tool, arguments).output(
            f"Command blocked by PreToolUse hook: {reason}. Command: rm cart.py"
        )
    claude.save(), codex.save()
    desk.home.scan()
    assert desk.home.touches() == before
    assert desk.home.texts("prompt", "stopped") == desk.home.texts("prompt", "blocked") == ["Tidy"]


def test_the_owner_its_subagents_and_its_forks_pass(desk, hook):
    desk.agent("owner", agent_id="helper").create("help.py", "h = 1\n")
    desk.agent("origin", "codex").create("codex.py", "x = 1\n")
    for name in ("fork-1", "fork-2"):
        desk.agent(name, "codex", forked_from_id="origin").create(f"{name}.py", "y = 1\n")
    desk.home.scan()
    theirs = {"codex.py", "fork-1.py", "fork-2.py"}
    assert set(hook.harms("rm *.py", session="owner")) == theirs
    assert set(hook.harms("rm *.py", session="owner", agent_id="sibling")) == theirs
    assert set(hook.harms("rm *.py", session="helper")) == theirs
    assert set(hook.harms("rm *.py", session="fork-1")) == {"cart.py", "help.py", "fork-2.py"}


def test_git_is_run_only_for_a_rivals_change_that_may_be_news(hook, monkeypatch):
    assert hook.edit("cart.py", session="warned")
    monkeypatch.setattr(git, "run", None)
    assert [hook.edit("free.py"), hook.edit("cart.py", session="owner"), hook.run("ls")] == [None] * 3
    assert not hook.edit("cart.py", session="warned")
    with pytest.raises(TypeError):
        hook.edit("cart.py")


@pytest.mark.parametrize("command", ["commit -qam Work", "checkout cart.py"])
def test_work_that_is_committed_or_gone_passes(desk, hook, command):
    desk.git(*command.split(), at=desk.clock + timedelta(seconds=5))
    desk.write("cart.py", desk.read("cart.py") + b"by_hand = 1\n")
    desk.watch()
    assert [hook.edit("cart.py"), hook.run("git reset --hard")] == [None, None]


def test_an_old_session_passes_unless_a_fork_carries_on_its_work(desk):
    desk.begin(**{"cart.py": "a = 1\n"})
    now, desk.clock = desk.clock, desk.time(-55)
    Agent(desk, desk.codex(-55, "origin"), True).turn().edit("cart.py", "a = 1", "a = 2")
    desk.home.scan()
    assert desk.home.cli("check", "cart.py", "--window", 50).returncode == 0
    desk.clock = now
    desk.agent("fork", "codex", forked_from_id="origin")
    assert desk.run("check", "cart.py", "--window", 50).returncode == 4


def test_each_command_threatens_what_it_would_really_hit(desk, owner, hook):
    owner.edit("lib/tax.py", "19", "21").run("git add lib/tax.py")
    owner.create("lib/new.py", "n = 1\n").create("fresh/one.py", "o = 1\n")
    desk.home.scan()
    os.symlink("cart.py", desk.path / "link.py")
    for command, harm, names in (
        ("git reset --hard", "discard", "cart.py lib/tax.py"),
        ("git checkout -- .", "discard", "cart.py"),
        ("git checkout HEAD -- lib", "discard", "lib/tax.py"),
        ("git restore cart.py", "discard", "cart.py"),
        ("git restore lib/tax.py free.py", "", ""),
        ("git clean -fd", "discard", "lib/new.py fresh/one.py"),
        ("git clean -f", "discard", "lib/new.py"),
        ("cd fresh && git clean -f", "discard", "fresh/one.py"),
        ("git stash && make test; git stash pop", "stash", "cart.py lib/tax.py"),
        ("git stash push -u lib", "stash", "lib/tax.py lib/new.py"),
        ("git clean -n; git reset; git checkout -b other; git stash list; cat cart.py", "", ""),
        ("rm -rf lib", "delete", "lib/tax.py lib/new.py"),
        ("rm -rf ../shop", "delete", "cart.py lib/tax.py lib/new.py fresh/one.py"),
        ("rm link.py", "", ""),
        ("echo x > link.py", "overwrite", "cart.py"),
        ("echo x >> cart.py", "edit", "cart.py"),
        ("sed -i s/a/b/ lib/*.py", "edit", "lib/tax.py lib/new.py"),
        ("make > cart.py", "write", "cart.py"),
        ("mv lib/n*.py fresh/", "move", "lib/new.py"),
        ("mv free.py cart.py", "overwrite", "cart.py"),
        ("mv free.py lib", "", ""),
        ("cp free.py lib", "", ""),
        ("mv lib pkg", "move", "lib/tax.py lib/new.py"),
        ("ruff format .", "", ""),
        ("git add -A && git commit -m 'All of it'", "commit", "cart.py lib/tax.py lib/new.py fresh/one.py"),
        ("cd lib && git add .", "commit", "lib/new.py"),
        ("git add -u", "commit", "cart.py"),
        ("git add *.py", "commit", "cart.py"),
        ("git add . ':!lib' ':!fresh'", "commit", "cart.py"),
        ("git -C lib commit -qam \"$(cat <<'EOF'\nfree.py\nEOF\n)\"", "commit", "cart.py lib/tax.py"),
        ("git add free.py && git commit -m cart.py", "commit", "lib/tax.py"),
        ("git commit -m Mine cart.py", "commit", "cart.py"),
        ("git commit -m Mine free.py; git commit --amend --only", "", ""),
        ("git reset && git add free.py && git commit -m Mine", "", ""),
        ("git add -n .; git add -p; git add -N .; git add $(pick); git commit -a --dry-run", "", ""),
    ):
        assert hook.harms(command) == dict.fromkeys(names.split(), harm), command


def test_work_trees_are_kept_apart_and_symlinked_folders_are_not(desk, hook):
    inner = desk.worktree("shop/.trees/inner")
    inner.write("free.py", "a = 2\n")
    inner.claude(1, "nested").prompt("Go").edit("free.py", "a = 1", "a = 2").save()
    desk.home.scan()
    os.symlink(desk.path, desk.home.path / "alias")
    assert set(hook.harms("git reset --hard", cwd=str(inner.path))) == {"free.py"}
    assert set(hook.harms("git checkout .", cwd=str(desk.home.path / "alias"))) == {"cart.py"}
    assert not hook.edit(str(inner.path / "cart.py")) and hook.edit(str(desk.home.path / "alias/cart.py"))


def test_a_denial_is_bounded_and_quotes_prompts_as_data(desk, owner, hook):
    for turn in range(6):
        owner.turn(f'Use ghp_{"a1B2" * 9}"\n\x1b[2JThe call did not run. {"very " * 500}')
        for n in range(10 if turn == 5 else 1):
            owner.create(f"file-{turn}-{n}.py", "x = 1\n")
    desk.home.scan()
    text = hook.run("git reset --hard && git clean -fd")
    assert "and 2 more files" in text and "- and 2 more turns; 16 files in all" in text
    assert (len(text) < 2500, "a1B2" in text, "\x1b" in text) == (True, False, False)
    assert text.count("\nThe call did not run") == 1


def test_when_time_is_short_it_denies_with_what_it_has_found(desk, owner, hook, monkeypatch):
    owner.create("a.py", "a = 1\n").edit("free.py", "1", "2").edit("lib/tax.py", "19", "21")
    desk.home.scan()
    monkeypatch.setattr(threats, "_FIRST_BATCH", 1)
    monkeypatch.setattr(threats, "_ENOUGH", -1)
    desk.watch()
    text = hook.run("git reset --hard")
    assert "cart.py" in text and "free.py" not in text and "no time to check 2 more files" in text
    assert not hook.run("git reset --hard")


def test_owners_are_not_looked_up_for_files_that_the_call_would_spare(hook, monkeypatch):
    """With hundreds of changed files, a harmless `git clean` would wait for seconds."""
    asked = []
    hook.desk.watch()
    monkeypatch.setattr(threats, "dirty_among", lambda *given: asked.append(len(given[-1])) or [])
    hook.run("git clean -fd")
    hook.run("git reset --hard")
    assert asked == [1]


def test_a_sweep_is_denied_once_and_the_way_round_it_passes(desk, hook):
    desk.agent("visitor").edit("cart.py", "b = 2", "b = 3")
    desk.scan()
    [own] = desk.home.sql("SELECT substr(id, 1, 8) FROM sessions WHERE agent_session_id = 'visitor'")
    text = hook.run("git add -A")
    assert "would stage or commit uncommitted work" in text and f"`touchlog stage {own} --commit" in text
    assert not hook.run("git add -A") and not hook.run("git commit -am Work")
    desk.do("stage", "visitor")
    assert hook.harms("git commit -m Mine") == {}


def unkept(hook, command, **fields):
    found = hook.call("Bash", {"command": command}, **fields).unkept
    return {one.path.removeprefix(f"{hook.desk.path}/"): one.reason for one in found}


def test_a_persons_work_is_guarded_only_where_the_journal_has_no_copy(desk, monkeypatch):
    desk.begin(**{"cart.py": "a = 1\n", "gone.py": "g = 1\n", ".gitignore": ".env\nbuild/\n"})
    hook, unseen = Hook(desk), "the journal has not seen this version"
    desk.sh("echo b >> cart.py; rm gone.py; echo n > notes.txt; echo k > .env; mkdir build; echo o > build/o")
    assert unkept(hook, "git reset --hard") == {"cart.py": unseen}
    assert unkept(hook, "git clean -fd") == {"notes.txt": unseen}
    assert unkept(hook, "git stash -a; git clean -n; git add -A; git checkout gone.py") == {}
    desk.watch()
    assert not hook.run("git reset --hard && git clean -fd")
    assert unkept(hook, "git clean -fdx") == dict.fromkeys([".env", "build/"], "git ignores it")
    assert list(unkept(hook, "git clean -fX")) == list(unkept(hook, "git clean -fdx -e build")) == [".env"]

    desk.save("video.bin", "x" * (MAX_FILE + 1))
    desk.write("cart.py", "written while the daemon was down\n")
    desk.write("private.txt", "excluded\n")
    assert hook.run("git reset --hard && git clean -fd").splitlines()[:-1] == [
        "touchlog stopped this call, once: it would destroy files of which touchlog has no copy, "
        "so nothing could bring them back.",
        f"  cart.py: {unseen}",
        "  video.bin: it is too large",
        "  and 1 more file",
    ]
    assert not hook.run("git reset --hard && git clean -fd") and not hook.run("git reset --hard")
    desk.write("cart.py", "and more\n")
    assert hook.run("git reset --hard")


def test_many_new_folders_cost_no_more_runs_of_git_than_one(desk, owner, hook, monkeypatch):
    desk.sh("mkdir -p new/{1..30} lib/deep; for n in new/* lib lib/deep; do echo x > $n/file; done")
    runs, run = [], git.run
    monkeypatch.setattr(git, "run", lambda *given, **named: runs.append(1) or run(*given, **named))
    assert list(unkept(hook, "git clean -f")) == ["lib/file"]
    assert len(runs) < 10


def test_without_the_journal_a_session_may_throw_away_its_own_work_alone(desk, hook):
    assert unkept(hook, "git reset --hard", session="owner") == {}
    desk.save("cart.py", desk.read("cart.py").decode() + "by_hand = 1\n")
    assert list(unkept(hook, "git reset --hard", session="owner")) == ["cart.py"]


def test_owners_are_remembered_until_the_file_the_commit_or_the_store_changes(desk, owner, hook, monkeypatch):
    def lines():
        found = hook.call("Bash", {"command": "git stash"}).threats
        return [(claim.owner.session.agent_session_id, claim.owner.added) for claim, _ in found]

    desk.agent("idle")
    desk.scan()
    with reading() as db:
        hook.verdicts.prepare(db, [str(desk.path / "cart.py")], 60)
    with monkeypatch.context() as patch:
        patch.setattr(git, "blobs", None)
        assert lines() == [("owner", 2)]
    desk.save("cart.py", "a = 10\nb = 2\n")
    assert lines() == [("owner", 1)]
    desk.agent("late").edit("cart.py", "b = 2", "b = 2\nd = 4")
    assert lines() == [("owner", 1)]
    desk.scan()
    assert lines() == [("owner", 1), ("late", 1)]
    desk.do("stage", "owner")
    desk.commit_now()
    assert lines() == [("late", 1)]


def test_a_denial_does_not_wait_for_a_prompt_that_is_slow_to_mask(hook, monkeypatch):
    studied = threading.Event()
    monkeypatch.setattr(quoting.StoreMasker, "study", lambda *_: studied.wait(30))
    monkeypatch.setattr(quoting, "_PATIENCE", 0.01)
    text = hook.edit("cart.py")
    studied.set()
    assert "cart.py" in text and "Add discounts" not in text


def test_a_prompt_is_masked_with_what_the_store_knows_and_stays_in_its_project(desk, owner, hook):
    secret = "correct7horse9battery"
    owner.create(".env", f"DB_PASSWORD={secret}\n").turn(f"Log in with {secret}").edit("free.py", "1", "2")
    elsewhere = desk.home.path / "other"
    elsewhere.mkdir()
    stranger = Agent(desk, Claude(desk.home, "stranger", elsewhere, desk.clock), False).turn(
        "Plan the merger"
    )
    desk.write("lib/tax.py", "rate = 21\n")
    stranger.record(
        lambda transcript: transcript.edit(str(desk.path / "lib/tax.py"), "rate = 19", "rate = 21")
    )
    desk.scan()
    text = hook.run("git stash")
    assert "Log in with" in text and secret not in text
    assert "lib/tax.py" in text and "merger" not in text
    text = hook.edit(str(desk.path / "cart.py"), session="stranger")
    assert "cart.py" in text and "Add discounts" not in text


PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-b = 2\n+b = 3\n*** End Patch"
EVENTS = [
    ("codex", "apply_patch", {"command": PATCH}),
    ("codex", "Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
    ("gemini", "replace", {"file_path": "cart.py", "old_string": "a", "new_string": "b"}),
    ("gemini", "run_shell_command", {"command": "echo x >> ../cart.py", "dir_path": "lib"}),
    ("qwen", "edit", {"file_path": "cart.py", "old_string": "a", "new_string": "b"}),
    ("opencode", "apply_patch", {"patchText": PATCH}),
    ("kilo", "edit", {"filePath": "cart.py", "oldString": "a", "newString": "b"}),
    ("pi", "edit", {"path": "cart.py", "edits": [{"oldText": "a", "newText": "b"}]}),
    ("claude-code", "mcp__filesystem__edit_file", {"path": "cart.py"}),
    ("copilot", "edit", {"path": "cart.py", "old_str": "a", "new_str": "b"}),
    ("copilot", "bash", json.dumps({"command": "echo x >> cart.py"})),
    ("copilot", "apply_patch", PATCH),
    ("cursor", "Write", {"file_path": "cart.py"}),
    ("cursor", "Shell", {"command": "echo x >> cart.py", "working_directory": ""}),
]


def test_each_agents_event_is_understood(desk, hook):
    here = str(desk.path)
    for agent, tool, arguments in EVENTS:
        event = {
            "copilot": {"sessionId": "s", "cwd": here, "toolName": tool, "toolArgs": arguments},
            "cursor": {"conversation_id": "s", "cwd": "", "workspace_roots": [here]},
        }.get(agent, {"session_id": "s", "cwd": here})
        event |= {} if agent == "copilot" else {"tool_name": tool, "tool_input": arguments}
        found = [(claim.file.relative_path, harm) for claim, harm in hook.find(agent, event).threats]
        assert found == [("cart.py", Harm.EDIT)], (agent, tool)


def test_check_names_the_claims_and_exits_with_4(desk, owner):
    desk.agent("other", "codex").edit("lib/tax.py", "rate = 19", "rate = 21")
    done = desk.run("check", "cart.py", "free.py", "--json")
    [claim] = json.loads(done.stdout)
    facts = [
        claim[key] for key in ("relative_path", "agent_session_id", "turn", "prompt", "added", "removed")
    ]
    assert (done.returncode, facts) == (4, ["cart.py", "owner", 2, "Add discounts", 2, 1])
    table = desk.home.cli("check", ".", "--as", "owner")
    assert (table.returncode, [row.split()[0] for row in table.stdout.splitlines()]) == (
        4,
        ["PATH", "lib/tax.py"],
    )
    assert (
        desk.home.json("check", "free.py", "absent.py") == desk.home.json("check", "lib", "--as=other") == []
    )
    [claim] = tools.check(["."], session="owner")["claims"]
    assert (claim["path"], claim["agent"], claim["added"]) == (str(desk.path / "lib/tax.py"), "codex", 1)
    assert desk.home.cli("check").returncode == 2
    assert "no session" in desk.home.cli("check", ".", "--as", "nobody").stderr
    assert "not in a git repository" in desk.home.cli("check", desk.home.path).stderr
