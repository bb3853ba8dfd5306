"""What an agent does in a session, in the proportions of 700 published transcripts."""

from dataclasses import dataclass

from tests.bench.corpus.claude import Claude
from tests.bench.corpus.codex import Codex


@dataclass(frozen=True)
class Habits:
    """Sizes are medians in bytes, chosen so that the shares of bytes come out as in `shape.PUBLISHED`."""

    format: type
    byte_share: float
    file_p50: int
    file_p90: int
    copied_calls: float
    shell_calls: float
    edit_calls: float
    shell_writes_per_edit: float
    thoughts_per_call: float
    replies_per_call: float
    thought_size: int
    reply_size: int
    output_size: int
    edit_size: int


HABITS = (
    Habits(
        format=Claude,
        byte_share=269 / 391,
        file_p50=171_000,
        file_p90=1_600_000,
        copied_calls=0.04,
        shell_calls=0.52,
        edit_calls=0.167,
        shell_writes_per_edit=0.14,
        thoughts_per_call=0.44,
        replies_per_call=0.33,
        thought_size=500,
        reply_size=190,
        output_size=520,
        edit_size=480,
    ),
    Habits(
        format=Codex,
        byte_share=122 / 391,
        file_p50=315_000,
        file_p90=1_500_000,
        copied_calls=0.09,
        shell_calls=0.805,
        edit_calls=0.102,
        shell_writes_per_edit=0.21,
        thoughts_per_call=0.5,
        replies_per_call=0.4,
        thought_size=260,
        reply_size=300,
        output_size=1350,
        edit_size=800,
    ),
)
_FAILED_EDITS = 0.04
_FAILED_COMMANDS = 0.06
_CALLS_PER_TURN = 12

# None of these changes a file, but several look as if they might, as real commands do.
_READING_COMMANDS = (
    "git status --short && git diff --stat",
    "git log --oneline -{d} -- {p}",
    "git diff {h} -- {p} {p} | head -{d}",
    "sed -n '{d},+80p' {p}",
    "nl -ba {p} | sed -n '{d},+60p'",
    'rg -n "{n}|{n}|{n}" {p} {p} {p}',
    'grep -rn "{n}" --include="*.go" . 2>/dev/null | grep -v _test | head -20; echo "--- {s}"; cat {p}',
    "go test ./internal/{w}/... -run 'Test{n}' -count=1 2>&1 | tail -{d}",
    "cd tests && python -m pytest -q {p} -k {n} 2>&1 | tail -30; cd ..",
    "ls -la src/{w} && wc -l {p} {p}",
    'for f in {p} {p} {p}; do echo "== $f"; grep -c "{n}" "$f"; done',
    "gh pr view {d} --json title,body,comments --jq '.comments[] | select(.body | length > {d}) | .body'",
    "git add {p} {p} && git commit -m \"$(cat <<'EOF'\n{s}\n\n{s} {s} {s}.\n{s} {s} {s}.\nEOF\n)\"",
    "python3 -c \"\nimport json\nrows = json.load(open('{p}'))\nprint([r['{n}'] for r in rows][:{d}])\n\"",
)
# The command, and what it does to TARGET. The most frequent kinds come first.
_WRITING_COMMANDS = (
    *[("gofmt -w TARGET && go build ./...", "modify")] * 3,
    *[("rm TARGET", "delete")] * 2,
    *[("cat > TARGET <<'EOF'\nBODYEOF", "write")] * 2,
    ("git show {h}:{p} > TARGET && wc -l TARGET", "write"),
    ("sed -i 's/{n}/{n}/g' TARGET", "modify"),
    ("python3 - <<'EOF'\nopen('TARGET', 'w').write('{s}')\nEOF", "write"),
    ("cp {p} TARGET", "write"),
    ("mv {p} TARGET", "rename"),
    ("git restore TARGET", "modify"),
)


def work(session, habits, files, size):
    """Add turns until the transcript has `size` bytes. It edits `files`, which are relative paths."""
    text, chance = session.text, session.random.random
    while True:
        session.prompt(text.prose(text.size(110, 1.2)))
        while session.size < size:
            if chance() < habits.thoughts_per_call:
                session.think(text.prose(text.size(habits.thought_size)))
            if chance() < habits.replies_per_call:
                session.reply(text.prose(text.size(habits.reply_size, 0.7)))
            _call(session, habits, session.random.choice(files))
            session.bookkeeping()
            if chance() < 1 / _CALLS_PER_TURN:
                break
        session.reply(text.prose(text.size(habits.reply_size * 3, 0.7)), final=True)
        if session.size >= size:
            return


def _call(session, habits, path):
    text, chance = session.text, session.random.random
    kind = chance()
    if kind < habits.edit_calls:
        if chance() < 0.1:
            session.create(text.path(), text.code(text.size(habits.edit_size * 6)))
        else:
            old, new = (text.code(text.size(habits.edit_size * factor)) for factor in (0.7, 1.3))
            session.edit(path, old, new, failed=chance() < _FAILED_EDITS)
    elif kind < habits.edit_calls * (1 + habits.shell_writes_per_edit):
        _shell_write(session, path)
    elif kind < habits.edit_calls + habits.shell_calls:
        command = text.fill(session.random.choice(_READING_COMMANDS))
        output = text.output(text.size(habits.output_size, 1.5, most=40_000))
        session.shell(command, output, failed=chance() < _FAILED_COMMANDS)
    else:
        session.read(path, text.code(text.size(1700, 1.3, most=60_000)))


def _shell_write(session, path):
    text = session.text
    template, op = session.random.choice(_WRITING_COMMANDS)
    if template.startswith("gofmt"):
        path = path.rpartition(".")[0] + ".go"
    command = text.fill(template).replace("TARGET", path).replace("BODY", text.code(text.size(900)))
    session.shell(command, "")
    session.touched(op, path)
