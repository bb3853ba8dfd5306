"""The same records give the same rows, however they are cut into batches and transactions."""

import random
from contextlib import closing
from datetime import timedelta

import pytest

from tests.support.home import jsonl
from tests.support.transcripts import Claude, Codex
from touchlog.store.exact import exact_texts
from touchlog.store.opening import open_for_reading
from touchlog.store.writing.batch import Batch, Cursor, session_rows
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.writer import Writer
from touchlog_adapters.events import (
    Edit,
    ExactText,
    Message,
    SessionFacts,
    Todo,
    TodoUpdate,
    ToolCall,
    ToolResult,
    Touch,
    Usage,
)

POLICY = Policy(observe=True)


def all_rows(db):
    """The public views, and what only the commands show."""
    found = {}
    for view in ("sessions", "messages", "tool_calls", "usage", "touches"):
        names = [column[1] for column in db.execute(f"PRAGMA table_info({view})")]
        columns = ", ".join(name for name in names if (view, name) != ("touches", "id"))
        found[view] = sorted(db.execute(f"SELECT {columns} FROM {view}"), key=repr)
    touches = {row[0]: row[1:] for row in db.execute("SELECT id, session_id, call_id, path, op FROM touches")}
    found["exact"] = {touches[number]: text for number, text in exact_texts(db, touches).items()}
    found["private"] = set(
        db.execute("SELECT session, key, todos, iif(starts_turn, turn, 0) FROM record WHERE NOT hidden")
    )
    return found


def random_events(rng, steps, name):
    """Each step is a function from a session and a seq to an event. Keys repeat, and the clock wanders."""

    def step():
        key, text = f"{name}{rng.randrange(6)}", rng.choice(["", "one", "two", "購物"])
        at = rng.choice([None, *range(1000, 1008)])
        todos = rng.choice([None, TodoUpdate((Todo("1", text),))])
        touches = [
            Touch(path, op, diff=rng.choice([None, f"@@\n+{text}\n"]), via=via, exact=exact)
            for path in rng.sample(["/a", "/b", "/c"], rng.randrange(3))
            for op, via in [(rng.choice(["modify", "write"]), rng.choice(["tool", "tool", "observed"]))]
            for exact in [
                rng.choice([None, ExactText(text, None, (Edit(text, key),)), ExactText(None, text)])
            ]
        ]
        kind, status = rng.choice(["prompt", "reply"]), rng.choice(["pending", "unknown", "ok", "failed"])
        tokens, folder = rng.randrange(4), rng.choice(["/x", "/y", "/z"])
        return rng.choice(
            [
                lambda s, seq: SessionFacts(s, seq, cwd=folder, branch=folder, title=text),
                lambda s, seq: Message(s, key, seq, at, kind, text, kind == "prompt", shared=True),
                lambda s, seq: ToolCall(
                    s, key, key, seq, at, "T", "edit", text, "{}", folder, True, "edit", todos
                ),
                lambda s, seq: ToolResult(s, key, at, status, text, touches, shared=True, todos=todos),
                lambda s, seq: ToolResult(s, key, at, "ok", "", touches, shared=True),
                lambda s, seq: Usage(s, key, seq, at, text, 1, tokens, 0, 2, True, tokens, text, tokens / 4),
            ]
        )

    return [step() for _ in range(steps)]


def random_sources(rng):
    """A session, and forks of it and of each other: marked, unmarked or subagents."""
    histories = {"s0": random_events(rng, 30, "s0")}
    for name in ("s1", "s2", "s3", "s4"):
        origin = rng.choice(list(histories.values()))
        marks = rng.choice([{}, {}, {"parent": "s0"}, {"may_be_copy": True}, {"copied_until": 1003}])
        copied = origin[: rng.choice([len(origin), rng.randrange(len(origin))])]
        marker = [lambda s, seq, marks=marks: SessionFacts(s, seq, **marks)]
        histories[name] = copied + marker + random_events(rng, rng.choice([0, 12]), name)
    return {
        name: [step(name, 1_000_000 + n // 2 * 200) for n, step in enumerate(steps)]
        for name, steps in histories.items()
    }


def batch_of(name, events, from_start):
    rows = session_rows("agent", 0, events, POLICY)
    return Batch(
        f"/{name}", "agent", "P", from_start=from_start, cursor=Cursor(0, b"", b"", None), sessions=rows
    )


def write_in_pieces(writer, sources, rng):
    left, batches = dict.fromkeys(sources, 0), []
    while left:
        name = rng.choice(list(left))
        start = left[name]
        left[name] += rng.choice([1, 1, 2, 5, 20])
        batches.append(batch_of(name, sources[name][start : left[name]], start == 0))
        if left[name] >= len(sources[name]):
            del left[name]
        if not left or rng.random() < 0.7:
            writer.write(batches)
            batches = []


def new_writer():
    return Writer(open_for_reading(), POLICY)  # which is an empty store in memory


@pytest.mark.parametrize("seed", range(25))
def test_any_events_in_any_pieces_and_order(seed):
    rng = random.Random(seed)
    sources, at_once, in_pieces = random_sources(rng), new_writer(), new_writer()
    with closing(at_once.db), closing(in_pieces.db):
        at_once.write([batch_of(name, events, True) for name, events in sources.items()])
        write_in_pieces(in_pieces, sources, rng)
        assert all_rows(in_pieces.db) == all_rows(at_once.db)
        sql = "SELECT sum(NOT is_copy), count(*) FROM record GROUP BY at, key"
        holders, copies = zip(*in_pieces.db.execute(sql), strict=True)
        assert (set(holders), max(copies) > 1) == ({1}, True)


@pytest.mark.parametrize("vaguer", ["pending", "unknown"])
def test_a_vaguer_result_does_not_undo_the_end_of_a_call(vaguer):
    call = ToolCall("s", "k", "k", 1, 1, "Write", "edit", "a", "{}", "/work")
    ended = ToolResult("s", "k", 2, "ok", touches=[Touch("/work/a", "create")])
    with closing((writer := new_writer()).db):
        writer.write([batch_of("file", [call, ended], True)])
        writer.write([batch_of("file", [call, ToolResult("s", "k", 3, vaguer)], True)])
        sql = "SELECT status, path FROM tool_calls, touches"
        assert writer.db.execute(sql).fetchall() == [("ok", "/work/a")]


def test_reading_again_does_not_give_a_session_to_the_project_that_now_lies_at_its_path():
    with closing((writer := new_writer()).db):
        for name in ("shop", "blog"):
            facts = SessionFacts("s", 1, cwd="/work", repo=f"/{name}")
            writer.write([batch_of("file", [facts, Message("s", "k", 1, 1, "prompt", "Go", True)], True)])
        assert writer.db.execute("SELECT repo FROM sessions").fetchall() == [("/shop",)]


def awkward_transcripts(home):
    claude = Claude(home).prompt("Start")
    claude.clock -= timedelta(seconds=5)
    claude.cwd = "/work/shop/docs"
    claude.reply("Moved").write("a.txt", "one\r\n\ttwo").call("Bash", command="make > log")
    background = claude.last_call
    claude.result("Command running in background", {"backgroundTaskId": "b1"})
    claude.prompt("Go on").call("Edit", file_path="/work/shop/slow", old_string="a", new_string="b")
    slow = claude.last_call
    claude.edit("a.txt", "one", "1").result(call=slow).call("TaskCreate", subject="Test it").result("Task #7")
    claude.prompt(f"<task-notification><tool-use-id>{background}</tool-use-id><status>completed</status>")
    claude.reply("Part", message_id="m", output_tokens=1).reply("Rest", message_id="m", output_tokens=9)
    fork = Claude(home, "fork", start=claude.clock)
    fork.records = [record | {"sessionId": "fork"} for record in claude.records[:6]]
    fork.prompt("Another way").write("b.txt")
    return claude, fork, Codex(home).prompt("Patch").write("c.py").edit("c.py").bash("rm c.py").reply("Done")


@pytest.mark.parametrize("seed", range(2))
def test_transcripts_that_arrive_in_any_pieces(home, seed):
    rng = random.Random(seed)
    waiting = {chat.path: jsonl(chat.records) for chat in awkward_transcripts(home)}
    while waiting:
        path, size = rng.choice(list(waiting)), rng.randrange(1, 1400)
        home.append(path, waiting[path][:size])
        if rest := waiting.pop(path)[size:]:
            waiting[path] = rest
        home.scan()
    with closing(open_for_reading()) as db:
        in_pieces = all_rows(db)
    home.store.unlink()
    home.scan()
    with closing(open_for_reading()) as db:
        assert all_rows(db) == in_pieces
    assert home.sql("SELECT DISTINCT cwd FROM sessions") == ["/work/shop"]
    assert home.sql("SELECT status, output FROM tool_calls WHERE summary = 'make > log'") == [
        ("ok", "Command running in background")
    ]
    assert "one\r\n\ttwo" in [text.after for text in in_pieces["exact"].values()]


def test_a_fork_costs_the_same_however_many_there_are():
    """The cost is counted in SQLite's own steps, which no other load on the machine changes."""
    writer, costs = new_writer(), []
    with closing(writer.db):
        for n in range(60):
            name = f"fork-{n}"
            events = [Message(name, f"k{i}", i, i, "prompt", "x", True, shared=True) for i in range(1, 20)]
            events.append(Message(name, name, 99, 99, "prompt", "own", True, shared=True))
            steps = []
            writer.db.set_progress_handler(lambda steps=steps: steps.append(1), 100)
            writer.write([batch_of(name, events, True)])
            costs.append(len(steps))
        assert writer.db.execute("SELECT count(*) FROM messages").fetchone() == (19 + 60,)
    assert min(costs[-10:]) <= min(costs[5:15]) * 1.1
