"""A record of a new type reaches `doctor`, by its name."""

import pytest

NEW = "hologram"
SOURCES = {
    ".pi/agent/sessions/p/t_s.jsonl": [{"type": NEW}],
    ".qwen/projects/p/chats/s.jsonl": [{"type": "system", "subtype": NEW, "uuid": "u", "sessionId": "s"}],
    ".kimi-code/sessions/wd_p/s/agents/main/wire.jsonl": [{"type": NEW}],
    ".cline/data/sessions/s/s.messages.json": {"messages": [{"role": "user", "content": [{"type": NEW}]}]},
    ".gemini/antigravity/brain/s/.system_generated/logs/transcript.jsonl": [
        {"type": NEW, "source": "SYSTEM"}
    ],
    ".config/Code/User/workspaceStorage/w/chatSessions/s.json": {"requests": [{"response": [{"kind": NEW}]}]},
}


@pytest.mark.parametrize("path", SOURCES)
def test_doctor_names_a_type_that_no_adapter_knows(home, path):
    home.write(path, SOURCES[path])
    home.scan()
    [warning] = [line for line in home.cli("doctor").stdout.splitlines() if "unknown type" in line]
    assert NEW in warning
