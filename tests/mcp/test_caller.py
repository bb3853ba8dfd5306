"""`check` leaves out the work of the session that asks."""

import time
from unittest import mock

import anyio
import pytest

from tests.support.mcp import Tools, tools
from touchlog.mcp import caller


@pytest.fixture
def sessions(repository):
    claude = repository.claude(28).prompt("Add a cart").write("cart.py").save()
    codex = repository.codex(28).prompt("Add tax").write("tax.py").save()
    repository.write("cart.py", "x = 1\n")
    repository.write("tax.py", "x = 1\n")
    return claude, codex


def claimants(answer):
    return sorted(claim["agent"] for claim in answer["claims"])


def test_the_transcript_shows_who_waits_for_the_answer(sessions, home):
    claude, codex = sessions
    home.scan()
    unknown = tools.check(["."])
    assert claimants(unknown) == ["claude-code", "codex"] and "your own work" in unknown["note"]
    assert claimants(tools.check(["."], session="codex-1")) == ["claude-code"]

    claude.call("mcp__touchlog__check", paths=["."]).save()
    home.scan()
    assert claimants(tools.check(["."])) == ["codex"] and "note" not in tools.check(["."])
    assert claimants(tools.check(["cart.py"])) == ["claude-code"]

    codex.call("mcp__touchlog__check", {"paths": ["."]}).save()
    home.scan()
    assert claimants(tools.check(["."])) == ["claude-code", "codex"]
    assert claimants(Tools(meta={"toolUseId": claude.last_call}).check(["."])) == ["codex"]


def test_the_requests_metadata_names_the_session(sessions, home):
    mcp = pytest.importorskip("mcp")
    from touchlog.mcp.server import build_server

    async def ask():
        async with mcp.Client(build_server()) as client:
            return await client.call_tool("check", {"paths": ["."]}, meta={"turn": {"session_id": "codex-1"}})

    home.scan()
    assert claimants(anyio.run(ask).structured_content) == ["claude-code"]


def test_a_call_that_reaches_the_transcript_late_is_waited_for(sessions, home):
    claude, _ = sessions
    home.daemon()
    claude.call("mcp__touchlog__check", paths=["."])
    with mock.patch.object(caller, "time", wraps=time) as clock:
        clock.monotonic.side_effect = [0, 0, 0, 0, 9]
        clock.sleep.side_effect = lambda _: claude.save()
        assert claimants(Tools(meta={"id": claude.last_call}).check(["."])) == ["codex"]
