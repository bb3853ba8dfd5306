import os
from datetime import timedelta

import pytest

from touchlog.config import load_registry
from touchlog.provenance import observed
from touchlog.store.calls import call_of
from touchlog.store.connection import reading


def run(project, command="make", session=None):
    """A call that lasts from minute 1 to minute 3."""
    claude = session or project.claude(1).prompt("go")
    claude.call("Bash", command=command)
    claude.clock = project.time(3)
    return claude.result().save()


def save(project, name, minute=2):
    moment = project.time(minute).timestamp()
    os.utime(project.write(name, "x\n"), (moment, moment))


def seen(project):
    project.home.scan()
    sql = """SELECT session, key FROM record r JOIN session s ON s.id = r.session
        WHERE tool IN ('Bash', 'exec_command') AND agent_session_id != 'claude-2'"""
    [key], registry = project.home.sql(sql), load_registry()
    with reading() as db:
        sighting = observed.look(db, registry, call_of(db, *key))
        touches = observed.unexplained(db, registry, sighting) if sighting else []
    assert all((touch.via, touch.confidence) == ("observed", "likely") for touch in touches)
    return [os.path.relpath(touch.path, project.path) for touch in touches]


def test_unignored_files_modified_during_the_call_and_not_named_by_it(repository):
    repository.write(".gitignore", "build/\n")
    for name in ("README", "lib/généré.py", "build/out.o", "log.txt", "copy/a.py"):
        save(repository, name)
    save(repository, "before.py", 0)
    save(repository, "after.py", 4)
    run(repository, "make > log.txt; mv lib2 copy")
    marker, index = repository.booby_trap(), (repository.path / ".git/index").stat()
    assert seen(repository) == ["README", "lib/généré.py"]
    assert not marker.exists()
    assert (repository.path / ".git/index").stat().st_mtime_ns == index.st_mtime_ns


@pytest.mark.parametrize("command", ["cat README | wc -l", "git switch topic && make", "cd /; make"])
def test_not_for_a_call_that_only_reads_or_switches_branch_or_works_elsewhere(repository, command):
    save(repository, "made.py")
    run(repository, command)
    assert seen(repository) == []


def test_not_outside_git(project):
    save(project, "made.py")
    run(project)
    assert seen(project) == []


def test_not_when_the_person_switched_branch_meanwhile(repository):
    repository.git("checkout", "-q", "-b", "topic", at=repository.time(2))
    save(repository, "made.py")
    run(repository)
    assert seen(repository) == []


@pytest.mark.parametrize(
    ("command", "seconds", "expected"),
    [("./generate", 20, ["later.py"]), ("./generate", None, []), ("ls", 20, ["later.py", "made.py"])],
)
def test_not_what_another_sessions_command_could_explain(repository, command, seconds, expected):
    save(repository, "made.py", 2)
    save(repository, "later.py", 2.8)
    other = repository.claude(1.9, "claude-2").prompt("go").call("Bash", command=command)
    if seconds:
        other.clock += timedelta(seconds=seconds)
        other.result()
    other.save()
    run(repository)
    assert seen(repository) == expected


def test_not_what_another_sessions_edit_explains(repository):
    other = (
        repository.codex(1.9).prompt("go").call("apply_patch", "*** Begin Patch\n*** Add File: theirs.py\n+x")
    )
    other.clock = repository.time(2.1)
    other.output("Success. Updated the following files:\n").save()
    save(repository, "theirs.py")
    save(repository, "made.py")
    run(repository)
    assert seen(repository) == ["made.py"]


def test_a_command_in_another_work_tree_explains_nothing(repository):
    repository.worktree("topic").claude(1, "claude-2").prompt("go").call("Bash", command="make").save()
    save(repository, "made.py")
    run(repository)
    assert seen(repository) == ["made.py"]


def test_a_command_recorded_only_as_it_ends_began_with_the_script_that_ran_it(repository):
    codex = repository.codex(1).prompt("go").call("exec", "await tools.exec_command({cmd: 'make'})")
    codex.clock = repository.time(3)
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["make"], "exit_code": 0}
    codex.event("item_completed", item=item).output("Script completed").save()
    save(repository, "before.py", 0)
    save(repository, "made.py")
    assert seen(repository) == ["made.py"]
