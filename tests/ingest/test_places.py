import os
import shutil

from touchlog.ingest import places
from touchlog.ingest.catalog import load_catalog
from touchlog.ingest.problems import Problems


def test_folders_and_single_files_are_noticed_as_they_come_and_go(home):
    found = places.Places(load_catalog(), Problems(lambda *_: None))
    found.find()
    for name in (".codex/other", ".codex/sessions/a", ".local/share/opencode/opencode-beta.db"):
        home.write(name, "")
        found.find_if_changed()
    assert [os.path.basename(path) for path in (*found.roots, *found.single_files)] == [
        "sessions",
        "opencode-beta.db",
    ]
    shutil.rmtree(home.path / ".codex")
    found.find_if_changed()
    assert found.roots == {}


def test_agents_that_are_not_installed_share_one_call(home, monkeypatch):
    monkeypatch.setattr(places, "_SAME_TICK", -1)
    found = places.Places(load_catalog(), Problems(lambda *_: None))
    found.find()
    asked = []
    with monkeypatch.context() as patched:
        patched.setattr(os, "stat", lambda path, real=os.stat: asked.append(path) or real(path))
        found.find_if_changed()
    assert asked == [str(home.path)]
