"""Build Gemini CLI's transcripts in the shapes that it writes."""

import hashlib

CWD = "/work/shop"
HASH = hashlib.sha256(CWD.encode()).hexdigest()
PROJECT = ".gemini/tmp/shop"
LOG = f"{PROJECT}/chats/session-2026-03-01T10-00-s1.jsonl"
CONTEXT = f"<session_context>\nWorkspace Directories:\n  - {CWD}\n</session_context>"
SUMMARY = "<state_snapshot>Limits raised.</state_snapshot>"


def at(second):
    return f"2026-03-01T10:00:{second:02}.000Z"


def header(session="s1", second=0, **more):
    return {"sessionId": session, "projectHash": HASH, "startTime": at(second)} | more


def message(kind, second, content, **more):
    return {"id": f"{kind}-{second}", "timestamp": at(second), "type": kind, "content": content} | more


def user(second, *texts, **more):
    return message("user", second, [{"text": text} for text in texts], **more)


def gemini(second, text="", *calls, **more):
    return message("gemini", second, text, **{"model": "gemini-pro", "toolCalls": list(calls)} | more)


def copied_reply(second, text):
    return message("gemini", second, [{"text": text}])


def call(call_id, name, args, output="", status="success", **more):
    response = {"output" if status == "success" else "error": output}
    result = [{"functionResponse": {"id": call_id, "name": name, "response": response}}]
    return {"id": call_id, "name": name, "args": args, "result": result, "status": status} | more


def write(call_id, path):
    output = f"Successfully created and wrote to new file: {CWD}/{path}."
    return call(call_id, "write_file", {"file_path": path, "content": "x\n"}, output)


def run(command, output, status="success", **args):
    return call("c1", "run_shell_command", {"command": command} | args, output, status)


def snapshot(*messages):
    return {"$set": {"messages": list(messages)}}


def scan(home, *records):
    home.write(f"{PROJECT}/.project_root", CWD)
    home.write(LOG, [header(), *records])
    home.scan()


def said(home):
    return home.sql("SELECT kind, text FROM messages ORDER BY seq")


def forget_everything(home):
    for file in home.store.parent.glob(f"{home.store.name}*"):
        file.unlink()
