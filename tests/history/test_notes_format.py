import hashlib
import json
import random

import pytest

from touchlog.history.noted import NotedSession, NotedTurn
from touchlog.history.notes_format import parse, render
from touchlog.model import Prompt

SHA = "c0ffee" + "0" * 34
EVERY_LINE = range(1, 30)


def record(tool, id_, **more):
    return {"agent_id": {"tool": tool, "id": id_, "model": "m-1"}, **more}


def note(listing, **fields):
    metadata = {"schema_version": "authorship/3.0.0", "base_commit_sha": SHA, "prompts": {}} | fields
    return f"{listing}---\n{json.dumps(metadata, indent=2)}".encode()


MIXED = note(
    'cart.py\n  0123456789abcdef 1-4,9\n  s_1::t_1 3-6\n  h_1 6\n  s_9::t_9 1-20\n"a b.py"\n  abc1234 2\n',
    prompts={
        "0123456789abcdef": record("cursor", "old", messages=[{"type": "user", "text": "---"}]),
        "abc1234": record("amp", "older"),
    },
    sessions={"s_1": record("claude", "new", human_author="dev")},
    humans={"h_1": {"author": "dev"}},
)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_every_form_of_key_is_read_and_the_last_entry_holds(home, ending):
    found = parse(MIXED.replace(b"\n", ending))
    old, new = NotedSession("cursor", "old"), NotedSession("claude-code", "new", "dev")
    authors = found.authors("cart.py", EVERY_LINE)
    assert {n: one.session for n, one in authors.items()} == {1: old, 2: old, 3: new, 4: new, 5: new, 9: old}
    assert found.authors("a b.py", EVERY_LINE) == {2: NotedTurn(NotedSession("amp", "older"), "m-1")}
    assert found.written_for is None


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"Reviewed on Monday\n",
        MIXED[:-20],
        MIXED.replace(b"3.0.0", b"4.0.0"),
        MIXED.replace(b"1-4,9", b"1-" + b"9" * 5000),
        MIXED.replace(b"1-4,9", "\u0661".encode()),
        MIXED.replace(b"cart.py\n", b""),
        MIXED.replace(b"cart", b"\xff"),
        note("", sessions=[]),
        note("", sessions={"s_1": record(7, "new")}),
        note("", touchlog={"turns": {"s_1::t_1": {"agent": "codex", "turn": 10**30}}}),
        b'---\n{"other": ' + b"[" * 200_000,
    ],
    ids=lambda text: str(len(text)),
)
def test_a_damaged_note_is_no_note(home, text):
    assert parse(text) is None


def test_huge_ranges_are_never_expanded(home):
    listing = "a\n" + "  s_1::t_1 0-999999999,7-2\n" * 5000
    found = parse(note(listing, sessions={"s_1": record("codex", "x")}))
    assert sorted(found.authors("a", range(1, 50_001))) == list(range(1, 50_001))


def test_what_is_written_follows_the_standard_and_reads_back(home):
    first = NotedTurn(NotedSession("claude-code", "abc"), "m-1", Prompt(turn=1, text="Add\n---\na cart"))
    second = NotedTurn(first.session, None, Prompt(turn=2))
    files = {name: {1: first, 2: first, 3: second, 9: first} for name in ("---", "a b", '"q"', " é", "plain")}
    text = render(SHA, files, [first, second])
    listing, _, rest = text.decode().partition("\n---\n")
    key = "s_" + hashlib.sha256(b"claude:abc").hexdigest()[:14]
    assert listing.split("\n")[::3] == ['" é"', '""q""', '"---"', '"a b"', "plain"]
    entries = [row.split(" ") for row in listing.split("\n")[-2:]]
    assert [(e[:2], e[2][:20], len(e[2]), e[3]) for e in entries] == [
        (["", ""], f"{key}::t_", 34, ranges) for ranges in ("1-2,9", "3")
    ]
    metadata = json.loads(rest)
    assert metadata["sessions"] == {key: record("claude", "abc")}
    assert (metadata["schema_version"], metadata["prompts"]) == ("authorship/3.0.0", {})
    found = parse(text)
    assert {name: found.authors(name, EVERY_LINE) for name in files} == files
    assert (found.turns, found.written_for) == ([first, second], SHA)


def mutated(chance, text):
    pieces = [b"\n", b"  ", b"-", b",", b'"', b"::", b"---\n", b"\\u001b", b"\\ud800", b"null", b"9", b"\xc3"]
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice([b"", *pieces]) + text[at + chance.choice([0, 0, 1, 8]) :]
    return text


def test_no_change_to_a_note_raises_or_lets_a_control_into_a_name(home):
    turn = NotedTurn(NotedSession("codex", "abc"), "m-1", Prompt(turn=1, text="Add a cart"))
    chance, ours, read = random.Random(1), render(SHA, {"cart.py": {1: turn}}, [turn]), 0
    for _ in range(3000):
        if found := parse(mutated(chance, chance.choice([MIXED, ours]))):
            for author in found.authors("cart.py", EVERY_LINE).values():
                read += 1
                assert f"{author.session.agent}{author.session.agent_session_id}{author.model}".isprintable()
    assert read > 500
