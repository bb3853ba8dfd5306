"""A command's globs and folders, resolved against the disk. Only the formatters are stood in for."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import wait_for
from touchlog.config import load_registry
from touchlog.provenance import reached
from touchlog.provenance.reached import Resolver
from touchlog.provenance.versions import Versions
from touchlog.service.observer import SETTLE
from touchlog.store.calls import call_of
from touchlog.store.connection import open_for_writing, reading
from touchlog.store.policy import Policy
from touchlog.store.writer import Writer
from touchlog_adapters import diffs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs GNU sed")

FILES = {"src/a.py": "x=old\n", "src/b.py": "y = 1\n", "src/deep/c.py": "z=old\r\n", "notes.txt": "old\n"}
FORMAT = "sed -i 's/=o/ = o/' src/a.py src/deep/c.py"


def at_this_moment(session):
    """A record takes the next second."""
    session.clock = datetime.now(UTC) - timedelta(seconds=1)
    return session


@contextmanager
def reading_call(scene):
    home = scene.project.home
    home.cli("scan") if home.processes else home.scan()
    [key] = home.sql("SELECT session, key FROM record WHERE tool = 'Bash' AND text != 'ls'")
    with reading() as db:
        yield db, call_of(db, *key)


class Scene:
    def __init__(self, project):
        self.project, self.seen = project, Versions()
        for name, text in {**FILES, ".gitignore": "build/\n", "build/d.py": "old\n"}.items():
            project.write(name, text)
        project.commit(0)
        self.session = project.claude(1).prompt("go")
        at_this_moment(self.session).call("Bash", command="ls")
        at_this_moment(self.session).result()

    def bash(self, script):
        subprocess.run(["bash", "-c", script], cwd=self.project.path, check=True)

    def watch(self):
        for name in FILES:
            self.seen.look_at(str(self.project.path / name))

    def run(self, command, effect=None, output="", hides=lambda path: False):
        """Return the touches by their names. `effect` is what happens on disk, if not the command itself."""
        time.sleep(0.025)  # so that earlier writes lie some ticks of the file system's clock before the call
        at_this_moment(self.session).call("Bash", command=command)
        effect() if callable(effect) else self.bash(effect or command)
        at_this_moment(self.session).result(output).save()
        resolver = Resolver(load_registry(), self.seen, hides)
        with reading_call(self) as (db, call):
            finding = resolver.look(db, call)
            touches = resolver.unrivalled(db, finding) if finding else []
        assert all((touch.via, touch.confidence) == ("shell", "likely") for touch in touches)
        return {os.path.relpath(touch.path, self.project.path): touch for touch in touches}


@pytest.fixture
def scene(repository, monkeypatch):
    monkeypatch.setattr(reached, "_GAP", 60_000)  # a busy machine may pause a test
    return Scene(repository)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -i s/old/new/ src/*.py", ["src/a.py"]),
        ('cd src; for f in *.py; do sed -i s/old/new/ "$f"; done', ["src/a.py"]),
        ("find . -name '*.py' -exec sed -i s/old/new/ {} +", ["src/a.py", "src/deep/c.py"]),
        ("grep -rl old src notes.txt | xargs sed -i s/old/new/g", ["notes.txt", "src/a.py", "src/deep/c.py"]),
    ],
)
def test_an_editor_gets_the_files_that_its_edit_changed(scene, command, expected):
    found = scene.run(command)

    assert list(found) == expected
    for name, touch in found.items():
        assert touch.exact.before is None
        assert (
            diffs.applied(FILES[name], touch.exact.edits).encode() == (scene.project.path / name).read_bytes()
        )


def test_globs_that_are_copied_moved_and_removed(scene):
    found = scene.run("mkdir lib; cp *.txt lib/; mv src/deep/*.py lib/; rm src/*.py")

    assert {name: touch.op for name, touch in found.items()} == {
        "lib/notes.txt": "write",
        "lib/c.py": "rename",
        "src/a.py": "delete",
        "src/b.py": "delete",
    }
    assert found["lib/c.py"].from_path == str(scene.project.path / "src/deep/c.py")


def test_a_formatter_has_text_only_for_a_file_that_was_seen_just_before(scene):
    scene.seen.look_at(str(scene.project.path / "src/deep/c.py"))

    found = scene.run("ruff format", f"{FORMAT}; echo mine > notes.txt; echo x > build/d.py")

    assert list(found) == ["src/a.py", "src/deep/c.py"]
    assert (found["src/a.py"].diff, found["src/a.py"].exact) == (None, None)
    assert (found["src/deep/c.py"].exact.before, found["src/deep/c.py"].exact.after) == (
        "z=old\r\n",
        "z = old\r\n",
    )


def test_a_file_that_was_seen_too_long_ago_may_have_been_saved_since(scene, monkeypatch):
    monkeypatch.setattr(reached, "_GAP", 0)
    scene.watch()

    assert scene.run("ruff format .", FORMAT)["src/a.py"].exact is None


def test_files_are_read_when_a_call_is_seen_to_begin(scene):
    def slow_start():
        scene.session.save()
        with reading_call(scene) as (_, call):
            Resolver(load_registry(), scene.seen, lambda path: False).prepare(call)
        scene.bash(FORMAT)

    assert scene.run("uvx ruff format", slow_start)["src/a.py"].exact.before == "x=old\n"


def test_a_save_during_the_call_is_not_the_formatters(scene):
    scene.watch()

    assert list(
        scene.run("black src && pytest", f"{FORMAT}; echo 'mine = 1' | tee -a src/a.py src/b.py")
    ) == ["src/deep/c.py"]


def test_a_second_version_is_not_the_fixers(scene):
    def fix_and_save():
        scene.bash(FORMAT)
        scene.watch()
        scene.bash("echo mine >> src/a.py")

    scene.watch()

    found = scene.run("ruff check --fix && pytest", fix_and_save)

    assert found["src/a.py"].exact is None
    assert found["src/deep/c.py"].diff == "@@ -1 +1 @@\n-z=old\r\n+z = old\r\n"


@pytest.mark.parametrize("output", ["3 files left unchanged", "1 file reformatted, 2 files left unchanged"])
def test_more_changes_than_the_formatter_counted_are_not_credited(scene, output):
    assert scene.run("ruff format .", FORMAT, output) == {}


def test_a_named_file_gets_its_text_or_is_known_to_be_unchanged(scene):
    scene.watch()

    found = scene.run("yapf -i src/a.py src/b.py", FORMAT)

    assert {name: touch.diff for name, touch in found.items()} == {
        "src/a.py": "@@ -1 +1 @@\n-x=old\n+x = old\n",
        "src/b.py": "",
    }


def test_the_command_itself_can_say_what_a_file_held(scene):
    found = scene.run("echo a=1 > n.py; ruff format", "echo 'a = 1' > n.py")

    assert (found["n.py"].exact.before, found["n.py"].exact.after) == ("a=1\n", "a = 1\n")


def test_another_sessions_edit_and_an_excluded_folder_are_left_out(scene):
    def also_edited():
        scene.bash(f"{FORMAT}; touch src/b.py")
        at_this_moment(scene.project.claude(1, "claude-2").prompt("go")).edit("src/a.py").save()

    assert list(scene.run("ruff format .", also_edited, hides=lambda path: "deep" in path)) == ["src/b.py"]


def test_nothing_is_resolved_around_a_stash(scene):
    assert scene.run("git stash -q; ruff format .", FORMAT) == {}


def test_a_second_reading_of_the_transcript_keeps_what_was_seen(scene, home):
    scene.watch()
    found = scene.run("yapf -i src/a.py src/deep", FORMAT)
    with reading_call(scene) as (_, call), closing(open_for_writing(home.store)) as db:
        Writer(db, Policy()).add_touches(call.session_id, call.key, list(found.values()), call.ended_at)

    home.configure("exclude: [/elsewhere]")
    home.scan()

    assert home.sql("SELECT diff FROM touches ORDER BY path") == [touch.diff for touch in found.values()]
    assert all(touch.exact.before for touch in found.values())


@pytest.mark.parametrize(("setting", "count"), [("", 2), ("observe: false", 0)])
def test_the_daemon_resolves_unless_it_is_told_not_to(scene, home, setting, count):
    home.configure(setting)
    scene.session.save()
    home.daemon()

    scene.run("ruff format .", FORMAT)

    wait_for(lambda: "via=shell" in home.daemon_output()) if count else time.sleep(SETTLE + 0.2)
    assert home.sql("SELECT via, confidence FROM touches") == [("shell", "likely")] * count
