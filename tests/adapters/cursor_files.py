"""Builders of Cursor's files."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from hashlib import sha256

START = 1_760_000_000_000  # 2025-10-09T08:53:20Z
TRANSCRIPTS = ".cursor/projects/work-my-app/agent-transcripts"
USER_DATA = ".config/Cursor/User"
KEY_VALUE = "(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"


def query(words, stamp=None):
    time = f"<timestamp>{stamp}</timestamp>\n" if stamp else ""
    return f"{time}<user_query>\n{words}\n</user_query>"


def line(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def use(name, arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def execute(path, sql, rows=((),)):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.executemany(sql, rows) if "?" in sql else db.executescript(sql)


def rows_read_at_once(home, without=()):
    """Throw the store away, and return the public rows of a new one."""
    for file in home.store.parent.glob(f"{home.store.name}*"):
        file.unlink()
    home.scan()
    return home.public_rows(without)


class CliChat:
    """Adds a root with every message, as the CLI does."""

    def __init__(self, home, chat="cli", folder=".cursor/chats/0f0f", context=None, **meta):
        self.path = home.path / folder / chat / "store.db"
        self.meta = {"agentId": chat, "name": "New Agent", "createdAt": START} | meta
        self.ids = []
        execute(
            self.path,
            "CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB);"
            "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)",
        )
        self.add("system", "Be brief.\nWorking directory: /work/app\n" if context is None else context)

    def put(self, data):
        execute(self.path, "INSERT OR IGNORE INTO blobs VALUES (?, ?)", [(sha256(data).hexdigest(), data)])
        return sha256(data).digest()

    def publish(self):
        root = self.put(b"".join(b"\x0a\x20" + name for name in self.ids) + b"\x12\x03abc\x50\x01")
        meta = json.dumps(self.meta | {"latestRootBlobId": root.hex()}).encode().hex()
        execute(self.path, "INSERT OR REPLACE INTO meta VALUES ('0', ?)", [(meta,)])

    def add(self, role, content, **fields):
        self.ids.append(self.put(json.dumps({"role": role, "content": content} | fields).encode()))
        self.publish()

    def ask(self, words):
        self.add("user", [{"type": "text", "text": query(words)}])

    def call(self, call_id, tool, arguments, result=None, **fields):
        names = {"toolCallId": call_id, "toolName": tool}
        self.add("assistant", [{"type": "tool-call", "args": arguments} | names])
        if result is not None:
            self.answer(call_id, result, **fields)

    def answer(self, call_id, result, **fields):
        self.add("tool", [{"type": "tool-result", "toolCallId": call_id, "result": result} | fields])


class Ide:
    def __init__(self, home, folder=USER_DATA):
        self.home = home
        self.path = home.path / folder / "globalStorage/state.vscdb"
        execute(self.path, f"CREATE TABLE ItemTable {KEY_VALUE}; CREATE TABLE cursorDiskKV {KEY_VALUE}")

    def put(self, rows, in_place=False):
        upsert = " ON CONFLICT (key) DO UPDATE SET value = excluded.value" if in_place else ""
        values = [(key, json.dumps(v) if isinstance(v, dict | list) else v) for key, v in rows.items()]
        execute(self.path, f"INSERT INTO cursorDiskKV VALUES (?, ?){upsert}", values)

    def save(self, chat, bubbles, **fields):
        self.put(bubble_rows(chat, bubbles) | composer_row(chat, bubbles, **fields))

    def content(self, text):
        self.put({content_id(text): text})
        return content_id(text)

    def workspace(self, name, folder, chats):
        storage = self.path.parent.parent / "workspaceStorage" / name
        self.home.write(storage / "workspace.json", {"folder": folder})
        execute(storage / "state.vscdb", f"CREATE TABLE ItemTable {KEY_VALUE}")
        listing = json.dumps({"allComposers": [{"composerId": chat} for chat in chats]})
        sql = "INSERT INTO ItemTable VALUES ('composer.composerData', ?)"
        execute(storage / "state.vscdb", sql, [(listing,)])


def content_id(text):
    return f"composer.content.{sha256(text.encode()).hexdigest()}"


def headers(bubbles):
    return [{"bubbleId": b["bubbleId"], "type": b["type"]} for b in bubbles]


def bubble_rows(chat, bubbles):
    return {f"bubbleId:{chat}:{b['bubbleId']}": b for b in bubbles}


def composer_row(chat, bubbles, cwd="/work/app", **fields):
    composer = {"composerId": chat, "createdAt": START, "fullConversationHeadersOnly": headers(bubbles)}
    if cwd:
        composer["workspaceIdentifier"] = {"id": "0f", "uri": {"fsPath": cwd}}
    return {f"composerData:{chat}": composer | fields}


def bubble(second, kind, text, **fields):
    """A bubble that is named after the second in which it was made."""
    created = datetime.fromtimestamp(START / 1000 + second, UTC).isoformat()
    return {"bubbleId": f"b{second}", "type": kind, "text": text, "createdAt": created} | fields


def prompt(second, text, **fields):
    return bubble(second, 1, text, **fields)


def reply(second, text, **fields):
    return bubble(second, 2, text, **fields)


def tool(second, name, params, result=None, status="completed", **fields):
    data = {"name": name, "toolCallId": f"c{second}", "status": status, "params": json.dumps(params)}
    if result is not None:
        data["result"] = json.dumps(result)
    return reply(second, "", toolFormerData=data | fields)


def edit(second, path, result=None, **fields):
    return tool(second, "edit_file_v2", {"relativeWorkspacePath": path}, result, **fields)
