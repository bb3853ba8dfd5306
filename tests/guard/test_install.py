"""`hook install`, `uninstall` and `status`."""

import json
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchlog.guard.json_edits import Document

CLAUDE, GEMINI = ".claude/settings.json", ".gemini/settings.json"
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit // it"}]}
SETTINGS = {"model": "größer", "hooks": {"Stop": [THEIRS], "PreToolUse": [THEIRS]}, "limit": 1.0}


def files(home):
    return {path: path.read_bytes() for path in home.path.rglob("*") if path.is_file()}


def states(home, *agents):
    return {row["agent"]: row["state"] for row in home.json("hook", "status", *agents)}


def test_every_agent_is_installed_once_and_leaves_no_file_behind(home):
    agents = list(states(home))
    assert {"claude-code", "codex", "copilot", "cursor", "gemini", "opencode"} <= set(agents)
    assert "/hooks" in home.cli("hook", "install", *agents).stderr
    installed = files(home)
    assert (len(installed), set(states(home).values())) == (len(agents), {"installed"})
    assert "Installed" not in home.cli("hook", "install", *agents).stderr and files(home) == installed
    for _ in range(2):
        assert (home.cli("hook", "uninstall").returncode, files(home)) == (0, {})


def test_without_a_name_only_the_agents_that_are_here_get_it(home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "found no agent" in home.cli("hook", "install").stderr
    monkeypatch.setenv("CODEX_HOME", str(home.path / "elsewhere"))
    home.write("elsewhere/sessions/a", "")
    home.cli("hook", "install")
    assert [row["path"] for row in home.json("hook", "status") if row["installed"]] == [
        str(home.path / "elsewhere/hooks.json")
    ]
    assert [home.cli("hook", "install", name).returncode for name in ("claud", "antigravity")] == [2, 2]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n"),
        '// mine\n{\n  /* "hooks": { */\n  "a": 1e3, // one\n  "b": [] // two\n}\n',
        '{\n  "hooks": {\n    "PreToolUse": [\n      {"hooks": []} // off\n    ]\n  }\n}',
        '{"hooks": 1, "hooks": {"Stop": []}, "permissions": {"allow": ["Bash(touchlog hook run:*)"]}}',
        "{\n  // nothing yet\n}\n",
    ],
)
def test_all_else_in_the_file_stays_to_the_byte(home, text):
    path = home.write(CLAUDE, text)
    assert home.cli("hook", "install", "claude-code").returncode == 0
    changed = path.read_bytes().decode()
    letters = iter(changed)
    assert all(letter in letters for letter in text), "only insertions"
    assert "touchlog hook run" in Document(changed).data["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]
    home.cli("hook", "uninstall", "claude-code")
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_the_entry_is_laid_out_like_the_rest(home, indent, newline):
    path = home.write(CLAUDE, json.dumps(SETTINGS, indent=indent).replace("\n", newline))
    home.cli("hook", "install", "claude-code")
    text = path.read_bytes().decode()
    assert text == json.dumps(json.loads(text), indent=indent).replace("\n", newline)


def test_a_link_stays_a_link_and_the_permissions_stay(home):
    real, link = home.write("dotfiles/claude.json", "{}\n"), home.path / CLAUDE
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    for action, is_there in (("install", True), ("uninstall", False)):
        home.cli("hook", action, "claude-code")
        assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
        assert ("touchlog" in real.read_text()) == is_there
    assert real.read_text() == "{}\n"


def test_an_older_entry_is_replaced_and_its_neighbour_kept(home, monkeypatch):
    old = {"type": "command", "command": "'/old/touchlog' hook run claude-code"}
    path = home.write(CLAUDE, {"hooks": {"PreToolUse": [THEIRS | {"hooks": [old, *THEIRS["hooks"]]}]}})
    assert states(home, "claude-code") == {"claude-code": "outdated"}
    monkeypatch.setenv("TOUCHLOG_DB", "my store.db")
    home.cli("hook", "install", "claude-code")
    theirs, ours = json.loads(path.read_text())["hooks"]["PreToolUse"]
    assert theirs == THEIRS
    assert ours["hooks"][0]["command"].startswith(f"TOUCHLOG_DB='{home.path}/my store.db' ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": 1,\n}', "line 3"),
        ("[]", "no JSON object"),
        ('{"hooks": []}', "`hooks` is not an object"),
        ('{"hooks": {"BeforeTool": {}}}', "`BeforeTool` is not a list"),
        ("{}".encode("utf-16"), "utf-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_nothing_changes(home, content, cause):
    home.write(CLAUDE, SETTINGS)
    home.write(GEMINI, content)
    before = files(home)
    done = home.cli("hook", "install", "claude-code", "codex", "gemini")
    assert (done.returncode, files(home)) == (1, before)
    assert f"~/{GEMINI}" in done.stderr and cause in done.stderr
    assert states(home, "gemini") == {"gemini": "unreadable"}


def test_a_read_only_file_or_a_strangers_plugin_is_refused(home):
    home.write(GEMINI, "{}").chmod(0o444)
    home.write(".config/opencode/plugins/touchlog.js", "// mine")
    before = files(home)
    assert "read-only" in home.cli("hook", "install", "codex", "gemini").stderr
    assert "did not write it" in home.cli("hook", "install", "opencode").stderr
    assert (home.cli("hook", "uninstall").returncode, files(home)) == (0, before)


def test_a_failure_half_way_puts_the_earlier_files_back(home, monkeypatch):
    def replace(source, target, real=os.replace):
        if target.endswith(GEMINI):
            raise OSError(16, "Device or resource busy", target)
        real(source, target)

    home.write(CLAUDE, SETTINGS)
    before = files(home)
    monkeypatch.setattr(os, "replace", replace)
    assert (home.cli("hook", "install", "claude-code", "codex", "gemini").returncode, files(home)) == (
        1,
        before,
    )


texts = st.text('a/*"\\,}]\n', max_size=4)
values = st.recursive(texts | st.integers(), lambda v: st.lists(v) | st.dictionaries(texts, v), max_leaves=5)


@settings(max_examples=30)
@given(
    st.lists(values, min_size=1, max_size=4), st.sampled_from([None, 0, 2, "\t"]), st.booleans(), st.data()
)
def test_adding_and_removing_agree_with_the_parsed_value(items, indent, has_comments, data):
    text = json.dumps({"list": items}, indent=indent)
    document = Document(text.replace("\n", " // note, ]\n") if has_comments else text)
    document.merge({"list": ["new"], "more": {"a": [1]}})
    position = data.draw(st.integers(0, len(items)))
    document.remove(("list", position))
    expected = [item for n, item in enumerate([*items, "new"]) if n != position]
    assert document.data == {"list": expected, "more": {"a": [1]}}
