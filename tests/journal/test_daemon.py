"""The daemon keeps versions by itself, from the disk's events."""

import json
import re
import shlex
import shutil
import subprocess
from datetime import UTC, datetime

from tests.history.conftest import project, repository  # noqa: F401
from tests.support import wait_for


def run(session, project, command):  # noqa: F811
    """On the real clock."""
    session.tick = lambda: datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    session.call("Bash", command=command).save()
    output = subprocess.run(["bash", "-c", command], cwd=project.path, capture_output=True, text=True).stdout
    session.result(output, {"stdout": output, "interrupted": False}).save()


def test_a_persons_work_that_a_reset_destroyed_is_announced_and_comes_back(repository, home):  # noqa: F811
    claude = repository.claude(29).prompt("Tidy up").save()
    home.daemon()
    wait_for(lambda: home.sql("SELECT count(*) FROM watch") == [1])
    repository.write("notes/new/todo.md", "- mine\n")
    repository.write("README", "A shop\nof mine\n")
    wait_for(lambda: home.sql("SELECT count(DISTINCT name) FROM version WHERE hash IS NOT NULL") == [2])
    run(claude, repository, "git reset -q --hard && git clean -qfd")
    wait_for(lambda: "work destroyed" in home.daemon_output())
    (event,) = json.loads(home.run("status", "--json").stdout)["destroyed"]
    assert event["restore"] in home.run("status").stdout
    assert re.search(r"work destroyed.*touchlog undo \w+:1", home.daemon_output())
    assert home.run(*shlex.split(event["restore"])[1:], "--yes").returncode == 0
    assert [(repository.path / name).read_text() for name in ("README", "notes/new/todo.md")] == [
        "A shop\nof mine\n",
        "- mine\n",
    ]


def test_what_a_reset_makes_uncommitted_is_kept_although_no_file_is_written(repository, home):  # noqa: F811
    repository.write("README", "A shop\nof mine\n")
    repository.git("commit", "-qam", "Mine")
    repository.claude(29).prompt("Go").save()
    home.daemon()
    wait_for(lambda: home.sql("SELECT count(*) FROM watch") == [1])
    repository.git("reset", "-q", "HEAD~")
    wait_for(lambda: home.sql("SELECT name FROM version WHERE hash IS NOT NULL") == [b"README"])


def test_a_kill_and_a_removed_work_tree_each_leave_a_gap(repository, home):  # noqa: F811
    def faults():
        return home.sql("SELECT fault FROM watch WHERE fault IS NOT NULL ORDER BY id")

    repository.claude(29).prompt("Go").save()
    daemon = home.daemon()
    wait_for(lambda: home.sql("SELECT count(*) FROM watch") == [1])
    daemon.kill(), daemon.wait()
    home.daemon()
    wait_for(lambda: home.sql("SELECT count(*) FROM watch") == [2])
    shutil.rmtree(repository.path)
    wait_for(lambda: len(faults()) == 2)
    assert faults() == ["the daemon was killed, or the machine stopped", "the work tree was removed"]


def test_with_observe_false_nothing_is_watched(repository, home):  # noqa: F811
    home.configure("observe: false")
    claude = repository.claude(29).prompt("Go").save()
    home.daemon()
    run(claude, repository, "echo more >> README")
    assert "README" in home.run("dirty").stdout
    assert home.sql("SELECT count(*) FROM watch") + home.sql("SELECT count(*) FROM version") == [0, 0]
