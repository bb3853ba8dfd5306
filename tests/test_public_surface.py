"""What other programs may rely on. A line of public-surface.txt that has been released must stay."""

import inspect
import json
import re
import subprocess
import threading
import urllib.request
from datetime import UTC, datetime, timedelta
from itertools import islice

import anyio
import click
import pytest

import touchlog_adapters
from tests.support import PROJECT
from tests.support.transcripts import Claude, Codex
from tests.test_docs import commands, page, settings
from touchlog.errors import TouchlogError
from touchlog.service import client
from touchlog.settings.config import Config
from touchlog.web.app import ROUTES
from touchlog.web.server import Viewer
from touchlog_adapters.spec import AgentSpec

PINNED = (PROJECT / "tests/public-surface.txt").read_text().splitlines()

QUERIES = [
    *("who cart.py", "blame cart.py", "sessions", "show claude-1", "files claude-1", "diff claude-1"),
    *("commit HEAD", "search cart", "conflicts", "scan", "status", "doctor", "agents", "prompt"),
    *("forget claude-1 --dry-run", "check tax.py", "hook status"),
    *(
        "report --by session",
        "repos",
        "dirty",
        "stage claude-1 tax.py --dry-run",
        "undo codex-1 tax.py --dry-run",
    ),
]
REQUESTS = [
    "sessions",
    "sessions/claude-1",
    "touches",
    "conflicts",
    "search?q=cart",
    "status",
    "config/cli-adapter",
]


def assert_pinned(kind, found):
    pinned = {line for line in PINNED if line.startswith(f"{kind} ")}
    found = {f"{kind} {line}" for line in found}
    assert not pinned - found, "released programs rely on these"
    assert not found - pinned, "add to public-surface.txt:\n" + "\n".join(sorted(found - pinned))


def keys(value, prefix=""):
    """Every key with its path. The keys below `tools` are tools' names, which are data."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith("tools."):
        return set()
    return {key for name, item in value.items() for key in (prefix + name, *keys(item, f"{prefix}{name}."))}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...) for p in parameters
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=...")


def test_python_names():
    found = []
    for name in touchlog_adapters.__all__:
        thing = getattr(touchlog_adapters, name)
        found.append(name + (signature(thing) if inspect.isfunction(thing) else ""))
        found += [f"{name}.{field}" for field in getattr(thing, "__struct_fields__", ())]
        for member, value in inspect.getmembers(thing, inspect.isfunction):
            if re.search(rf"`{member}[`(]", page("adapters.md")) or (name, member) == (
                "Registry",
                "__init__",
            ):
                found.append(f"{name}.{member}{signature(value)}")
    assert_pinned("python", found)


def test_commands_and_flags():
    found = []
    for name, command in commands():
        found.append(name)
        found += [f"{name} {flag}" for p in command.params if isinstance(p, click.Option) for flag in p.opts]
    assert_pinned("command", found)


def test_settings():
    assert_pinned("config.yaml", settings(Config))
    assert_pinned("agents.yaml", {"system_tags", *settings(AgentSpec)})


def test_sql_views(home):
    home.scan()
    sql = "SELECT ?1 || '.' || name FROM pragma_table_info(?1)"
    assert_pinned("sql", [column for view in home.public_rows() for column in home.sql(sql, view)])


def test_mcp_tools():
    pytest.importorskip("mcp")
    from touchlog.mcp.server import build_server

    tools = anyio.run(build_server().list_tools)
    assert_pinned(
        "mcp", [f"{tool.name} {name}" for tool in tools for name in tool.input_schema["properties"]]
    )


def test_json_keys_of_commands_socket_and_api(home):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t.invalid", *arguments], check=True)

    start = datetime.now(UTC) - timedelta(minutes=1)
    claude = Claude(home, cwd=home.path, start=start).prompt("A cart").write("cart.py", "items = []\n").save()
    codex = Codex(home, cwd=home.path, start=claude.clock).prompt("More")
    codex.edit("cart.py", "items = []", "cart = []").save()
    home.write("cart.py", "cart = []\n")
    git("init", "-q")
    home.write(".git/info/exclude", "/.*\ndaemon.out\n")
    git("add", "cart.py")
    git("commit", "-qm", "Add the cart")
    claude.clock = datetime.now(UTC) + timedelta(seconds=2)
    claude.write("tax.py", "rate = 1\n").save()
    codex.clock = claude.clock
    codex.edit("tax.py", "rate = 1", "rate = 1\nfee = 2").save()
    home.write("tax.py", "rate = 1\nfee = 2\n")
    home.daemon()
    printed = [(q.split()[0], json.loads(home.cli(*q.split(), "--json").stdout)) for q in QUERIES]
    assert_pinned("json", [f"{command} {key}" for command, answer in printed for key in keys(answer)])

    viewer = Viewer(0)
    thread = threading.Thread(target=viewer.run)
    thread.start()
    try:
        origin, _, token = viewer.url.partition("/?token=")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.addheaders = [("Authorization", f"Bearer {token}")]
        answers = {}
        for request in REQUESTS:
            with opener.open(f"{origin}/api/{request}") as answer:
                answers[request.partition("?")[0].replace("claude-1", "ID")] = json.load(answer)
    finally:
        viewer.stop()
        thread.join()
    assert_pinned("api", [f"{route} {key}" for route, answer in answers.items() for key in keys(answer)])
    assert_pinned("route", [route.path for route in ROUTES])

    with pytest.raises(TouchlogError) as refusal:
        client.request("unknown")
    found = str(refusal.value).rpartition(": ")[2].split(", ")
    found += [f"forget {key}" for key in client.request("forget", before=0)]
    events = client.subscribe()
    found += [f"subscribe {next(events)['event']}"]
    Claude(home, "new").prompt("Go").write("a").save()
    found += [f"subscribe {event['event']} {key}" for event in islice(events, 2) for key in event]
    events.close()
    assert_pinned("socket", found)
