"""Write sessions the way opencode does: step by step, updating rows in place."""

import json
import sqlite3
from itertools import count

CWD = "/home/dev/shop"
DATA = ".local/share/opencode"
START = 1_790_000_000_000

_TIMES = "time_created integer, time_updated integer"
_SESSION = f"""id text PRIMARY KEY, project_id text, parent_id text, directory text, title text,
    version text, {_TIMES}"""
_COMMON = f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0;
    CREATE TABLE IF NOT EXISTS project (id text PRIMARY KEY, worktree text);
    INSERT OR IGNORE INTO project VALUES ('p1', '{CWD}');
    CREATE TABLE IF NOT EXISTS session_message
        (id text PRIMARY KEY, session_id text, type text, seq integer, {_TIMES}, data text);
    CREATE INDEX IF NOT EXISTS by_type ON session_message (session_id, type, seq);
    CREATE INDEX IF NOT EXISTS by_time ON session_message (session_id, time_created, id);"""
_V1 = f"""CREATE TABLE session ({_SESSION});
    CREATE TABLE message (id text PRIMARY KEY, session_id text, {_TIMES}, data text);
    CREATE TABLE part (id text PRIMARY KEY, message_id text, session_id text, {_TIMES}, data text);
    CREATE INDEX message_session_idx ON message (session_id);
    CREATE INDEX part_message_idx ON part (message_id);"""
_LOG = """CREATE TABLE event (id text PRIMARY KEY, aggregate_id text, seq integer, type text, data text);
    CREATE UNIQUE INDEX event_aggregate_seq_idx ON event (aggregate_id, seq);"""
_V2 = f"CREATE TABLE session_v2 ({_SESSION}, fork_session_id text);"
_IDS = ("id", "sessionID", "messageID")

TOKENS = {"total": 135, "input": 100, "output": 20, "reasoning": 5, "cache": {"read": 7, "write": 3}}


def connect(home, name="opencode.db"):
    path = home.path / DATA / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return sqlite3.connect(path, isolation_level=None)


def edit(path, old="a = 1", new="a = 2", hunks="@@ -1,1 +1,1 @@\n-a = 1\n+a = 2\n"):
    """The arguments of `Writer.tool` for an edit that succeeds."""
    patch = f"Index: {path}\n=====\n--- {path}\n+++ {path}\n{hunks}"
    metadata = {"diff": patch, "filediff": {"file": f"{CWD}/{path}", "patch": patch}}
    return "edit", {"filePath": path, "oldString": old, "newString": new}, metadata


def bash(command, code=0):
    return "bash", {"command": command}, {"output": "", "exit": code}


class Writer:
    """opencode 1.x without a place to write: it keeps the last version of every object."""

    def __init__(self):
        self.now = START
        self.objects = {}
        self.after_each_write = lambda: None

    def tick(self):
        self.now += 10
        return self.now

    def new_id(self, prefix):
        return f"{prefix}_{self.tick() % 2**36:09x}001Qx"

    def save(self, item):
        self.tick()
        self.objects[item["id"]] = item
        self.store(item)
        self.after_each_write()
        return item

    def store(self, item):
        pass

    def session(self, name="ses_main", **fields):
        times = {"created": self.tick(), "updated": self.now}
        title = "New session - 2026-09-21T14:13:20.000Z"
        return self.save(
            {"id": name, "directory": CWD, "title": title, "version": "1.18.33", "time": times} | fields
        )

    def retitle(self, session, title):
        session["time"]["updated"] = self.tick()
        self.save(session | {"title": title})

    def message(self, session, role, **fields):
        name = self.new_id("msg")
        info = {"id": name, "sessionID": session["id"], "role": role, "time": {"created": self.now}}
        return self.save(info | fields)

    def part(self, message, kind, **fields):
        ids = {"id": self.new_id("prt"), "sessionID": message["sessionID"], "messageID": message["id"]}
        return self.save(ids | {"type": kind} | fields)

    def prompt(self, session, text, **fields):
        message = self.message(session, "user")
        self.part(message, "text", text=text, **fields)
        return message

    def step(self, session, **fields):
        place = {"cwd": session["directory"], "root": session["directory"]}
        message = self.message(session, "assistant", modelID="coder", path=place, **fields)
        self.part(message, "step-start")
        return message

    def end(self, step, changed=(), **fields):
        self.part(step, "step-finish", tokens=TOKENS)
        if changed:
            self.part(step, "patch", files=[f"{CWD}/{name}" for name in changed])
        step["time"]["completed"] = self.tick()
        step |= {"tokens": TOKENS} | fields
        return self.save(step)

    def say(self, step, text, kind="text"):
        part = self.part(step, kind, text="", time={"start": self.now + 10})
        part |= {"text": text, "time": {"start": self.tick(), "end": self.now}}
        self.save(part)

    def begin(self, step, tool, arguments, call_id=None):
        call_id = call_id or f"call_{self.now - START}"
        part = self.part(step, "tool", tool=tool, callID=call_id, state={"status": "pending", "input": {}})
        part["state"] = {"status": "running", "input": arguments, "time": {"start": self.tick()}}
        return self.save(part)

    def finish(self, part, metadata=None, output="", error=None):
        ending = {"status": "error", "error": error} if error else {"status": "completed", "output": output}
        # The start moves too, as it does whenever a running tool reports.
        times = {"start": self.tick(), "end": self.tick()}
        part["state"] |= ending | {"metadata": metadata or {}, "time": times}
        self.save(part)

    def tool(self, step, tool, arguments, metadata=None, call_id=None, **ending):
        self.finish(self.begin(step, tool, arguments, call_id), metadata, **ending)

    def turn(self, session, prompt, *calls, reply="Done.", changed=()):
        """A prompt and one step. Return both messages."""
        asked, step = self.prompt(session, prompt), self.step(session)
        for call in calls:
            self.tool(step, *call)
        self.say(step, reply)
        return asked, self.end(step, changed)

    def fork(self, session, name):
        history = self.history(session)
        fork = self.session(name, title="Work (fork #1)")
        for message, parts in history:
            copy = self.save(message | {"id": self.new_id("msg"), "sessionID": name})
            for part in parts:
                self.save(part | {"id": self.new_id("prt"), "sessionID": name, "messageID": copy["id"]})
        return fork

    def history(self, session):
        own = [item for item in self.objects.values() if item.get("sessionID") == session["id"]]
        return [(m, [p for p in own if p.get("messageID") == m["id"]]) for m in own if "role" in m]

    def export(self, session):
        messages = [{"info": message, "parts": parts} for message, parts in self.history(session)]
        return {"info": self.objects[session["id"]], "messages": messages}

    def tree(self):
        """The files of the JSON tree, by their path in the home folder."""
        folders = {"ses": "session/p1", "msg": "message/{sessionID}", "prt": "part/{messageID}"}
        return {
            f"{DATA}/storage/{folders[name[:3]].format_map(item)}/{name}.json": item
            for name, item in self.objects.items()
        }


class Database(Writer):
    """The connection stays open, so all rows are in the write-ahead log."""

    def __init__(self, home, log=True, name="opencode.db"):
        super().__init__()
        self.path = home.path / DATA / name
        self.db = connect(home, name)
        self.db.executescript(_COMMON + _V1 + (_LOG if log else ""))
        self._events = count() if log else None

    def store(self, item):
        name, kind = item["id"], item["id"][:3]
        data = json.dumps({key: value for key, value in item.items() if key not in _IDS})
        again = "ON CONFLICT DO UPDATE SET time_updated = excluded.time_updated"
        if kind == "ses":
            row = (item.get("parentID"), item["directory"], item["title"], item["version"])
            sql = f"INSERT INTO session VALUES (?, 'p1', ?, ?, ?, ?, ?, ?) {again}, title = excluded.title"
            self.db.execute(sql, (name, *row, item["time"]["created"], item["time"]["updated"]))
            self.log(name, "session.updated.1", {"info": item})
        elif kind == "msg":
            sql = f"INSERT INTO message VALUES (?, ?, ?, ?, ?) {again}, data = excluded.data"
            self.db.execute(sql, (name, item["sessionID"], item["time"]["created"], self.now, data))
            self.log(item["sessionID"], "message.updated.1", {"info": item})
        else:
            sql = f"INSERT INTO part VALUES (?, ?, ?, ?, ?, ?) {again}, data = excluded.data"
            self.db.execute(sql, (name, item["messageID"], item["sessionID"], self.now, self.now, data))
            self.log(item["sessionID"], "message.part.updated.1", {"part": item, "time": self.now})

    def log(self, session, event_type, data):
        if self._events:
            row = (f"evt_{self.now}_{(seq := next(self._events))}", session, seq, event_type)
            self.db.execute("INSERT INTO event VALUES (?, ?, ?, ?, ?)", (*row, json.dumps(data)))

    def undo(self, *messages):
        for message in messages:
            self.db.execute("DELETE FROM part WHERE message_id = ?", (message["id"],))
            self.db.execute("DELETE FROM message WHERE id = ?", (message["id"],))
            self.log(message["sessionID"], "message.removed.1", {"messageID": message["id"]})


class DatabaseV2:
    def __init__(self, home, name="opencode.db", now=START):
        self.db = connect(home, name)
        self.db.executescript(_COMMON + _V2)
        self.now = now
        self._seq = count()

    def session(self, name="ses_main", created=None, parent=None, forked_from=None, title=None, folder=CWD):
        self.now += 10
        row = (name, parent, folder, title, created or self.now, self.now, forked_from)
        self.db.execute("INSERT INTO session_v2 VALUES (?, 'p1', ?, ?, ?, '2.0.5', ?, ?, ?)", row)

    def add(self, kind, session="ses_main", name=None, created=None, **data):
        self.now += 10
        seq, created = next(self._seq), created or self.now
        name = name or f"msg_{seq}"
        row = (name, session, kind, seq, created, self.now, json.dumps({"time": {"created": created}} | data))
        self.db.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return name

    def update(self, name, **data):
        self.now += 10
        sql = "UPDATE session_message SET data = json_patch(data, ?), time_updated = ? WHERE id = ?"
        self.db.execute(sql, (json.dumps(data), self.now, name))

    def step(self, *content, **fields):
        name = self.add("assistant", model={"id": "coder"}, content=content, **fields)
        tokens = {key: value for key, value in TOKENS.items() if key != "total"}
        self.update(name, time={"completed": self.now + 5}, tokens=tokens)

    def tool(self, name, arguments, text="", call_id=None, **state):
        self.now += 1
        state = {
            "status": "completed",
            "input": arguments,
            "content": [{"type": "text", "text": text}],
        } | state
        times = {"created": self.now + 10, "completed": self.now + 11}
        return {"type": "tool", "id": call_id or f"c{self.now}", "name": name, "state": state, "time": times}
