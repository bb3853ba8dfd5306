"""Build Copilot CLI's events in the shapes that it writes."""

CWD = "/work/shop"
FIRST = "11111111-1111-4111-8111-111111111111"
FORK = "22222222-2222-4222-8222-222222222222"
LOG = f".copilot/session-state/{FIRST}/events.jsonl"
CONTEXT = {"cwd": CWD, "gitRoot": CWD, "branch": "main"}
TOKENS = (
    "SELECT sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens) FROM usage"
)


def at(second):
    return f"2026-03-01T10:00:{second:02}.000Z"


def event(kind, agent=None, /, **data):
    return {"type": kind, "data": data} | ({"agentId": agent} if agent else {})


def stamped(events, first=1):
    return [e | {"id": f"e{n}", "timestamp": at(n), "parentId": None} for n, e in enumerate(events, first)]


def start(session=FIRST, second=0):
    data = {"sessionId": session, "copilotVersion": "1.0.102", "startTime": at(second), "context": CONTEXT}
    return stamped([event("session.start", selectedModel="sonnet", **data)], second)


def prompt(text, agent=None, **data):
    return event("user.message", agent, content=text, **data)


def begin(call_id, tool, arguments, agent=None, **data):
    return event(
        "tool.execution_start", agent, toolCallId=call_id, toolName=tool, arguments=arguments, **data
    )


def end(call_id, content="", details="", **data):
    result = {"content": content, "detailedContent": details}
    return event("tool.execution_complete", toolCallId=call_id, **{"success": True, "result": result} | data)


def create(call_id, path, agent=None, **data):
    return [begin(call_id, "create", {"path": path, "file_text": "x\n"}, agent, **data), end(call_id, **data)]


def bash(call_id, command, content, **arguments):
    return [begin(call_id, "bash", {"command": command} | arguments), end(call_id, content)]


def usage(sent, output, read=0, written=0):
    return {"inputTokens": sent, "outputTokens": output, "cacheReadTokens": read, "cacheWriteTokens": written}


def shutdown(*counts):
    return event("session.shutdown", modelMetrics={"sonnet": {"usage": usage(*counts)}})


def scan(home, *events):
    """In two goes, so that what the last event needs has to be in the saved state."""
    *earlier, last = start() + stamped(events)
    for records in (earlier, [last]):
        home.append(LOG, records)
        home.scan()


def said(home):
    return home.sql("SELECT kind, text FROM messages ORDER BY seq")


def statuses(home):
    return home.sql("SELECT status FROM tool_calls ORDER BY seq")
