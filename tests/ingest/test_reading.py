"""Odd bytes, and files that change under the reader."""

import json
import os
import subprocess
import sys

import pytest
import zstandard

from tests.support.home import jsonl
from tests.support.transcripts import Claude, Codex
from touchlog.errors import TouchlogError
from touchlog.ingest import pool, readers
from touchlog_adapters.agents.claude_code import ClaudeCode
from touchlog_adapters.agents.claude_code.transcript import Transcript

DAMAGE = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n\n"),
    "nuls": lambda data: data.replace(b"\n", b"\0\0\n\0\0\0") + b"\0" * 5000,
    "no last newline": lambda data: data.rstrip(),
    "no newline between": lambda data: data.replace(b"}\n{", b"}{", 1),
    "raw newlines": lambda data: data.replace(b"\\n", b"\n"),
    "raw separators": lambda data: data.replace(b"\\u2028", "\u2028".encode()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_bytes_give_the_clean_result(home, damage):
    chat = Claude(home).prompt("One\u2028two\n\nthree \ud83d").write("a", "1\n2\n").reply("Done\0")
    home.write(chat.path, DAMAGE[damage](jsonl(chat.records)))
    assert home.scan()["skipped"] == 0
    assert home.sql("SELECT text FROM messages ORDER BY seq") == ["One\u2028two\n\nthree \ufffd", "Done"]
    assert home.sql("SELECT added FROM touches") == [2]


@pytest.mark.parametrize(
    "line",
    [
        b"not json\n",
        b"[1, 2]\n",
        b'{"type": "user", "message": {"content": 7}}\n',
        b'{"type": "user", "mess\n',
        b'{"a":' * 100_000 + b"\n",
        b'{"type": "user", "x": ' + b"[" * 5_000_000 + b"]" * 5_000_000 + b"}\n",
    ],
    ids=lambda line: repr(line[:25]),
)
def test_a_bad_line_is_counted_and_the_rest_is_read(home, line):
    chat = Claude(home).prompt("Before").save()
    home.append(chat.path, line)
    chat.prompt("After").save()
    assert home.scan()["skipped"] == 1
    assert home.texts("prompt") == ["Before", "After"]
    assert any("1 line skipped" in finding["message"] for finding in home.json("doctor"))


def test_absurd_values_are_cleaned_before_the_store(home):
    chat = Claude(home).prompt("Go", timestamp="9999-12-31T00:00:00Z").reply("Hm", output_tokens=2**70).save()
    home.scan()
    assert home.sql("SELECT text, at IS NULL FROM messages ORDER BY seq") == [("Go", 1), ("Hm", 0)]
    assert (home.sql("SELECT output_tokens FROM usage"), chat.path.exists()) == ([0], True)


def test_a_record_that_was_cut_and_written_again_on_the_same_line(home):
    chat = Codex(home).save().prompt("Go")
    line = jsonl(chat.records[-1:])
    home.append(chat.path, line[:70] + line)
    assert (home.scan()["skipped"], home.texts("prompt")) == (1, ["Go"])


def test_a_half_written_line_waits_for_its_end(home):
    chat = Claude(home).prompt("Go")
    line = jsonl(chat.records)
    for piece, prompts in ((line[:-9], []), (line[-9:-1], ["Go"]), (b"\n", ["Go"])):
        home.append(chat.path, piece)
        assert (home.scan()["skipped"], home.texts("prompt")) == (0, prompts)


@pytest.mark.parametrize(("kind", "skipped"), [("event_msg", 1), ("compacted", 0)])
def test_an_oversized_line_is_passed_over_even_while_it_grows(home, monkeypatch, kind, skipped):
    monkeypatch.setattr(readers, "MAX_LINE", 1000)
    chat = Codex(home).prompt("Before").save()
    home.append(chat.path, json.dumps({"type": kind, "payload": "x" * 5000})[:-2])
    counted = home.scan()["skipped"]
    home.append(chat.path, '"}\n')
    chat.prompt("After").save()
    assert (counted + home.scan()["skipped"], home.texts("prompt")) == (skipped, ["Before", "After"])


def test_an_append_costs_only_its_own_bytes(home):
    chat = Claude(home).prompt("x" * 200_000).save()
    home.scan()
    assert home.scan()["bytes"] == 0
    chat.reply("Short").save()
    assert home.scan()["bytes"] == len(jsonl(chat.records[-1:]))


def test_a_rewrite_in_the_middle_with_the_same_size_and_mtime_is_seen(home):
    chat = Claude(home).prompt("x" * 100_000).prompt("old").prompt("y" * 100_000).save()
    home.scan()
    before = chat.path.stat()
    with open(chat.path, "r+b") as file:
        file.write(jsonl(chat.records).replace(b'"old"', b'"new"').replace(b"claude-1-1", b"claude-1-9"))
    os.utime(chat.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    home.scan()
    assert {"old", "new"} < set(home.texts("prompt"))


@pytest.mark.parametrize("kept", [0, 1], ids=["from the start", "after the head"])
def test_a_longer_rewrite_in_place_is_seen_and_loses_no_row(home, kept):
    chat = Claude(home).prompt("x" * 100_000).prompt("old").save()
    home.scan()
    chat.prompt("new" * 50_000).prompt("last")
    home.write(chat.path, chat.records[:kept] + chat.records[2:])
    assert home.scan()["skipped"] == 0
    assert [text[:3] for text in home.texts("prompt")] == ["xxx", "old", "new", "las"]


def test_a_deleted_transcript_keeps_its_rows_and_is_marked(home):
    chat = Claude(home).prompt("Go").write("a").save()
    home.scan()
    chat.path.unlink()
    home.scan()
    assert (home.sql("SELECT transcript_gone FROM sessions"), len(home.touches())) == ([1], 1)


def test_odd_entries_harm_nothing_beside_them(home):
    chat = Claude(home).prompt("Plain").save()
    folder = chat.path.parent
    (folder / "loop").symlink_to(folder.parent)
    (folder / "self.jsonl").symlink_to("self.jsonl")
    (folder / "dangling.jsonl").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.jsonl")
    home.write(folder / "bad.jsonl" / "x.txt", "a folder named like a transcript")
    home.write(".codex/sessions/broken.jsonl.zst", b"not zstd")
    home.write("elsewhere/s.jsonl", Claude(home, "linked").prompt("Linked").records)
    (folder.parent / "linked").symlink_to(home.path / "elsewhere")
    problems = {os.path.basename(problem["subject"]) for problem in home.scan()["problems"]}
    assert problems == {"self.jsonl", "pipe.jsonl", "broken.jsonl.zst"}
    assert sorted(home.texts("prompt")) == ["Linked", "Plain"]


def test_workers_give_the_rows_that_one_process_gives(home, monkeypatch):
    for n in range(3):
        chat = Claude(home, f"s{n}").prompt("Go")
        for m in range(12):
            chat.call("Read", file_path="big").result("x" * 400_000).write(f"{n}-{m}")
        chat.save()
    big = Codex(home).prompt("Go").bash("cat big", "y" * 5_000_000).write("z")
    home.write(f"{big.path}.zst", zstandard.compress(jsonl(big.records)))
    hired = []
    monkeypatch.setattr(pool, "Worker", lambda config, real=pool.Worker: hired.append(1) or real(config))
    home.scan()
    with_workers = home.public_rows()
    home.store.unlink()
    monkeypatch.setattr(pool, "_WORTH_A_WORKER", 2**60)
    home.scan()
    assert hired
    assert (len(with_workers["touches"]), with_workers) == (37, home.public_rows())
    home.store.unlink()
    assert home.run("scan").returncode == 0  # a process without other threads forks its workers
    assert home.public_rows() == with_workers


def test_an_adapter_that_throws_is_reported_and_cured_by_reading_again(home, monkeypatch):
    Claude(home).prompt("One").prompt("Poison").prompt("Three").save()
    handle = Transcript.handle

    def throwing(self, record):
        if record.message.content == "Poison":
            raise RuntimeError("with the secret text")
        handle(self, record)

    with monkeypatch.context() as patched:
        patched.setattr(Transcript, "handle", throwing)
        assert [p["reason"] for p in home.scan()["problems"]] == [
            "the claude-code adapter raised RuntimeError"
        ]
    assert home.texts("prompt") == ["One", "Three"]
    assert (home.scan()["problems"], home.texts("prompt")) == ([], ["One", "Poison", "Three"])


def test_a_newer_adapter_corrects_old_rows_and_keeps_those_whose_transcript_is_gone(home, monkeypatch):
    Claude(home, "kept").prompt("Go").write("a").save()
    gone = Claude(home, "gone").prompt("Go").write("b").save()
    with monkeypatch.context() as old:
        old.setattr(ClaudeCode, "version", 0)
        old.setattr("touchlog_adapters.calls.absolute", lambda path, cwd: f"/wrong{path}")
        home.scan()
    gone.path.unlink()
    home.scan()
    assert (home.touches("kept"), home.touches("gone")) == (
        [("create", "/work/shop/a")],
        [("create", "/wrong/work/shop/b")],
    )


def test_a_source_that_grows_but_yields_nothing_is_noticed(home):
    chat = Claude(home)
    for _ in range(30):
        chat.record("user", renamed_message="Go")
    chat.save()
    home.scan()
    assert any("grows but yields nothing" in f["message"] and f["remedy"] for f in home.json("doctor"))


def test_an_import_tells_the_agent_from_the_content(home):
    Claude(home, "not-asked-for").prompt("No").save()
    home.write("dump/one.txt", Claude(home).prompt("A").records)
    home.write("dump/two.zst", zstandard.compress(jsonl(Codex(home).prompt("B").records)))
    notes = home.write("dump/notes.jsonl", [{"type": "user", "text": "no transcript"}])
    home.scan(home.path / "dump")
    assert home.sql("SELECT agent, title FROM sessions ORDER BY 1") == [("claude-code", "A"), ("codex", "B")]
    for path, message in ((notes, "holds no transcript"), (home.path / "missing", "No such file")):
        with pytest.raises(TouchlogError, match=message):
            home.scan(path)


@pytest.mark.parametrize("share", [0.1, 0.7])
def test_an_archive_that_is_cut_short_is_counted(home, share):
    chat = Codex(home).prompt("Go")
    for n in range(600):
        chat.write(f"{n}")
    data = zstandard.compress(jsonl(chat.records))
    home.write(f"{chat.path}.zst", data[: int(len(data) * share)])
    assert home.scan()["skipped"] == 1
    home.write(f"{chat.path}.zst", data)
    assert (home.scan()["skipped"], len(home.touches())) == (0, 600)


def test_an_import_from_an_agents_own_folder_is_that_agents(home):
    home.write(".config/touchlog/agents.yaml", "work: {format: claude-code, folders: [~/work]}")
    home.scan(home.write("work/s.jsonl", Claude(home).prompt("Go").records))
    assert home.sql("SELECT agent FROM sessions") == ["work"]


def test_the_code_of_an_agent_that_is_not_installed_is_never_loaded(home):
    Claude(home).prompt("Go").save()
    program = "import sys, touchlog.cli as c\ntry: c.main()\nfinally: print(*sys.modules)"
    command = [sys.executable, "-c", program, "scan"]
    modules = subprocess.run(command, capture_output=True, text=True).stdout.split()
    loaded = {name.split(".")[2] for name in modules if name.startswith("touchlog_adapters.agents.")}
    assert (loaded, home.texts("prompt")) == ({"claude_code"}, ["Go"])
