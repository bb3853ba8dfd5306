"""The corpora. Each function fills a folder that is shaped like a home, and returns what it holds."""

import math
import os
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from statistics import NormalDist

from tests.bench.corpus.claude import Claude
from tests.bench.corpus.codex import Codex
from tests.bench.corpus.text import Text
from tests.bench.corpus.transcript import ID_MARK, renumbered
from tests.bench.corpus.work import HABITS, work

_START = datetime(2025, 1, 6, tzinfo=UTC)
_SPAN = timedelta(days=90).total_seconds()
_LARGEST_FILE = 4 * 2**20  # the published sample has no larger ones
_FILES_PER_PATCH = 5


def typical_sessions(size, seed):
    """Yield sessions of both agents that add up to about `size` bytes."""
    text = Text(seed, pool_size=min(max(size // 50, 200_000), 6_000_000))
    projects = {f"/home/dev/{text.words(2, '-')}": [text.path() for _ in range(150)] for _ in range(30)}
    for habits in HABITS:
        previous, calls, copied = None, 0, 0
        for file_size in _file_sizes(habits, size * habits.byte_share, text.random):
            owed = habits.copied_calls * calls - copied
            if previous and 0 < previous.calls <= owed and previous.size < file_size:
                session = habits.format(text, previous.cwd, previous.clock + 60)
                session.copy_history(previous)
                copied += previous.calls
                calls += previous.calls
                previous = None
            else:
                previous = session = habits.format(text, text.random.choice(list(projects)), _some_time(text))
            work(session, habits, projects[session.cwd], file_size)
            calls += session.calls
            yield session


def typical(folder, size, seed):
    return save(folder, typical_sessions(size, seed))


def repeated(folder, source, totals, times):
    """The corpus in `source`, which holds `totals`, several times over under new ids."""
    for path in sorted(source.rglob("*.jsonl")):
        data, name = path.read_bytes(), os.fsencode(path.relative_to(source))
        for copy in range(times):
            _write(folder / os.fsdecode(renumbered(name, copy)), renumbered(data, copy), path.stat().st_mtime)
    return {name: count * times for name, count in totals.items()}


def one_transcript(folder, size, seed):
    """One Claude Code session: a day of work, repeated on the following days under new ids."""
    text = Text(seed, pool_size=min(max(size // 50, 200_000), 2_000_000))
    session = Claude(text, "/home/dev/monolith", _START.timestamp(), pace=4)
    session.id = session.id.replace(ID_MARK, "f" * len(ID_MARK))  # the one id that stays
    work(session, HABITS[0], [text.path() for _ in range(1000)], min(size, 20_000_000))
    day, days = b"".join(session.lines), math.ceil(size / session.size)
    path = folder / session.name
    path.parent.mkdir(parents=True)
    with open(path, "wb") as file:
        for number in range(days):
            dates = (f'"{_START + timedelta(days=offset):%Y-%m-%d}T'.encode() for offset in (0, number))
            file.write(renumbered(day, number).replace(*dates))
    os.utime(path, (session.clock, session.clock))
    return {name: count * days for name, count in _totals(session).items()} | {"files": 1}


def many_transcripts(folder, count, seed):
    """Short sessions, since it is their number that an idle daemon pays for."""
    text = Text(seed, pool_size=1_000_000)
    projects = [f"/home/dev/{text.words(2, '-')}" for _ in range(max(1, count // 100))]

    def session():
        format = Claude if text.random.random() < 502 / 701 else Codex
        short = format(text, text.random.choice(projects), _some_time(text))
        short.prompt(text.prose(100))
        short.edit(text.path(), text.code(80), text.code(120))
        short.reply(text.prose(200), final=True)
        return short

    return save(folder, (session() for _ in range(count)))


def many_touches(folder, count, seed):
    """Small patches to several files each, all in the one repository `project`, the worst case for `who`."""
    text = Text(seed, pool_size=1_000_000)
    files = sorted({text.path() for _ in range(2000)})
    project = folder / "project"
    for name in files:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).with_name(".keep").touch()
    subprocess.run(["git", "init", "-q", project], check=True, capture_output=True)
    (project / ".git" / "info" / "exclude").write_text(".keep\n")  # no file contradicts the sessions
    # This shows that the repository is older than its sessions, and no other project at their path.
    os.utime(project / ".git" / "description", (_START.timestamp(),) * 2)

    def session(turns):
        busy = Codex(text, project, _some_time(text))
        for _ in range(turns):
            busy.prompt(text.prose(100))
            for _ in range(10):
                paths = text.random.sample(files, _FILES_PER_PATCH)
                busy.edit_files({path: (text.code(20), text.code(40)) for path in paths})
                busy.bookkeeping()
            busy.reply(text.prose(200), final=True)
        return busy

    usual = math.ceil(count / (100 * _FILES_PER_PATCH))
    # One of them is as long as twelve, for the page of a long session.
    return save(folder, map(session, [120] + [10] * (usual - 12) if usual > 12 else [10] * usual))


def edited_file(project, lines, touches, seed):
    """Write a file as a series of sessions left it. Return its path, them, and each line's author."""
    text = Text(seed, pool_size=1_000_000)

    def new_lines(count):
        return [text.fill("    {n} = {w}.{n}({w}, {d})\n") for _ in range(count)]

    sessions = [Claude(text, project, _START.timestamp() + day * 86_400) for day in range(10)]
    for session in sessions:
        session.prompt(text.prose(100))
    content, authors = new_lines(lines), [sessions[0].id] * lines
    sessions[0].create("module.py", "".join(content))
    for number in range(1, touches):
        session = sessions[number * len(sessions) // touches]
        count = text.random.randint(1, 8)
        start = text.random.randrange(lines - count)
        end, new = start + count, new_lines(count)
        around = "".join(content[:start]), "".join(content[end:])
        session.edit("module.py", "".join(content[start:end]), "".join(new), around=around)
        content[start:end], authors[start:end] = new, [session.id] * count
    _write(project / "module.py", "".join(content).encode(), sessions[-1].clock)
    return project / "module.py", sessions, authors


def committed_work(project, commits, seed, lines=500):
    """Return sessions, and a stream for `git fast-import` that commits each of their turns.

    A commit's subject ends in the id of its session. One file is in every commit, as a busy one is.
    """
    text = Text(seed, pool_size=1_000_000)

    def new_lines(count):
        return [text.fill("    {n} = {w}.{n}({w}, {d})\n") for _ in range(count)]

    def commit(subject, at, names):
        def data(content):
            return f"data {len(content.encode())}\n{content}\n"

        head = f"commit refs/heads/main\ncommitter bench <bench@example.invalid> {int(at)} +0000\n"
        changes = "".join(f"M 100644 inline {name}\n{data(''.join(files[name]))}" for name in names)
        return (head + data(subject) + changes).encode()

    files = {f"module{number}.py": new_lines(lines) for number in range(20)}
    busy, *others = files
    sessions, stream = [], [commit("Start", _START.timestamp() - 86_400, files)]
    for number in range(commits):
        if number % 5 == 0:
            sessions.append(Claude(text, project, _START.timestamp() + len(sessions) * 86_400))
        session, names = sessions[-1], [busy, *text.random.sample(others, 2)]
        session.prompt(text.prose(100))
        for name in names * 2:
            content, count = files[name], text.random.randint(1, 8)
            start = text.random.randrange(len(content) - count)
            end, new = start + count, new_lines(count)
            around = "".join(content[:start]), "".join(content[end:])
            session.edit(name, "".join(content[start:end]), "".join(new), around=around)
            content[start:end] = new
        stream.append(commit(f"Step {number} of {session.id}", session.clock + 60, names))
        session.clock += 120
    return sessions, b"".join(stream)


def save(folder, sessions):
    totals = Counter()
    for session in sessions:
        _write(folder / session.name, b"".join(session.lines), session.clock)
        totals.update(_totals(session))
    return dict(totals)


def _totals(session):
    return {"files": 1, "bytes": session.size, "messages": session.messages, "touches": len(session.touches)}


def _write(path, data, modified):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    # With today's date, history would pass for live sessions.
    os.utime(path, (modified, modified))


def _some_time(text):
    return _START.timestamp() + text.random.uniform(0, _SPAN)


def _file_sizes(habits, total, random):
    """Evenly spaced quantiles, because a few hundred random draws would often miss the distribution."""
    spread = math.log(habits.file_p90 / habits.file_p50) / NormalDist().inv_cdf(0.9)
    logarithms, sizes = NormalDist(math.log(habits.file_p50), spread), []
    while sum(sizes) < total:
        count = len(sizes) + 1
        sizes = [min(math.exp(logarithms.inv_cdf((n + 0.5) / count)), _LARGEST_FILE) for n in range(count)]
    random.shuffle(sizes)
    return sizes
