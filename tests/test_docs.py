"""The docs say all that there is, and their examples work."""

import os
import re
import shlex
import sqlite3
import subprocess
import sys
import tomllib
import typing
from contextlib import closing

import click
import msgspec
import pytest

import touchlog_adapters
from tests.support import PROJECT
from tests.support.console import assert_shows, examples_in
from touchlog.cli.group import touchlog
from touchlog.settings import locations
from touchlog.settings.config import Config, load_config, load_registry
from touchlog_adapters.spec import AgentSpec, ToolSpec

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def page(name):
    return (PROJECT / "docs" / name).read_text(encoding="utf-8")


def block(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def commands(group=touchlog, name="touchlog"):
    for child in group.list_commands(None):
        command = group.get_command(None, child)
        is_group = isinstance(command, click.Group)
        if not is_group or command.invoke_without_command:
            yield f"{name} {child}", command
        if is_group:
            yield from commands(command, f"{name} {child}")


def settings(shape):
    for field in msgspec.structs.fields(shape):
        nested = [t for t in (field.type, *typing.get_args(field.type)) if hasattr(t, "__struct_fields__")]
        yield from settings(nested[0]) if nested else [field.name]


def test_every_command_is_documented_with_its_options():
    lines = page("commands.md").splitlines()
    for name, command in commands():
        row = next(line for line in lines if re.match(rf"\| `{name}[ `]", line))
        common = ["--json"] + (
            ["--agent", "--repo", "--since", "--until", "--limit", "--user", "--machine"]
            if "*List.*" in row
            else []
        )
        for option in command.params:
            if isinstance(option, click.Option):
                assert option.opts[0] in row or option.opts[0] in common, (name, option.opts)


def test_every_setting_is_documented():
    keys = "".join(
        line.split("|")[1] for line in page("configuration.md").splitlines() if line.startswith("|")
    )
    assert [name for name in settings(Config) if not re.search(rf"[`.]{name}`", keys)] == []
    text = page("agents.md") + page("launch.md") + page("prompt-commands.md") + page("guard.md")
    assert [
        name for name in AgentSpec.__struct_fields__ + ToolSpec.__struct_fields__ if f"`{name}`" not in text
    ] == []


def test_every_public_name_and_column_is_documented(home):
    assert [name for name in touchlog_adapters.__all__ if f"`{name}`" not in page("adapters.md")] == []
    home.scan()
    for view in home.public_rows():
        section = page("sql.md").split(f"## {view}\n")[1].split("\n## ")[0]
        assert [
            name
            for name in home.sql("SELECT name FROM pragma_table_info(?)", view)
            if f"`{name}`" not in section
        ] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_lists_every_page(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    assert path.name == "README.md" or f"(docs/{path.name})" in PAGES[0].read_text(encoding="utf-8")


def test_the_tutorial_prints_what_it_shows(home):
    examples = examples_in(PROJECT / "docs" / "tutorial.md")
    python = shlex.quote(sys.executable)
    script = ["set -e", f'python3() {{ {python} "$@"; }}', 'touchlog() { python3 -m touchlog "$@"; }']
    script += [f"{command}\nprintf '\\0'" for command, _ in examples]
    done = subprocess.run(
        ["sh", "-c", "\n".join(script)],
        cwd=PROJECT,
        env=os.environ | {"COLUMNS": "120"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    for (_, shown), printed in zip(examples, done.stdout.split("\0")[:-1], strict=True):
        assert_shows(shown, printed)
    assert len(examples) > 10 and list(home.path.iterdir()) == []


def test_the_examples_of_search_and_report_print_what_they_show(home, monkeypatch):
    subprocess.run([sys.executable, PROJECT / "demo/play.py", "--into", "tour"], check=True)
    monkeypatch.chdir("tour/teashop")
    home.configure(block("reports.md", "yaml"))
    home.scan(home.path / "tour/.claude", home.path / "tour/.codex")
    subprocess.run("git checkout -qb topic && git add . && git commit -qm Work", shell=True, check=True)
    examples = examples_in(PROJECT / "docs/search.md") + examples_in(PROJECT / "docs/reports.md")
    for command, shown in examples:
        assert_shows(shown, home.cli(*shlex.split(command)[1:]).stdout)
    assert len(examples) == 5


def test_the_example_settings_load(home):
    home.configure(block("configuration.md", "yaml"))
    home.write(locations.agents_file(), block("agents.md", "yaml"))
    assert load_registry(load_config()).get("work-claude").tool_icon("mcp__filesystem__write_file") == "edit"


def test_the_example_adapter_works_beside_one_that_fails_to_load(home, monkeypatch):
    ((name, target),) = tomllib.loads(block("adapters.md", "toml"))["project"]["entry-points"][
        "touchlog.adapters"
    ].items()
    code = re.findall(r"```python\n(.*?)```", page("adapters.md"), re.DOTALL)
    home.write("site/touchlog_quill.py", "".join([*code, 'Quill.parsers["usage.db"] = Requests']))
    used = '{"in": 5, "out": 7, "time": "2026-03-02T09:00:02Z", "model": "m"}'
    with closing(sqlite3.connect(home.write(".quill/usage.db", b""), isolation_level=None)) as db:
        db.execute("CREATE TABLE request (session, data)")
        db.execute("INSERT INTO request VALUES ('q-7', 'damaged'), ('q-7', ?)", [used])
    home.write("site/touchlog_quill-1.0.dist-info/METADATA", "Name: touchlog-quill\nVersion: 1.0\n")
    home.write(
        "site/touchlog_quill-1.0.dist-info/entry_points.txt",
        f"[touchlog.adapters]\nbroken = no_such_module:Adapter\n{name} = {target}\n",
    )
    monkeypatch.setenv("PYTHONPATH", str(home.path / "site"))
    home.write(".quill/q-7.log", block("adapters.md", "jsonl"))
    done = home.run("scan")
    assert (done.returncode, "adapter broken failed to load" in done.stderr) == (0, True)
    assert [(t["agent"], t["op"], t["path"], t["prompt"]) for t in home.json("files", "q-7")] == [
        ("quill", "write", "/work/shop/LICENSE", "Add a licence"),
        ("quill", "delete", "/work/shop/COPYING", "Add a licence"),
    ]
    assert home.sql("SELECT input_tokens, output_tokens FROM usage") == [(5, 7)]
