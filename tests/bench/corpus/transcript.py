"""What the writers of both agents' formats share."""

from datetime import UTC, datetime

import msgspec

ID_MARK = "5eedc0de"
"""Every id ends in this, so that one replacement turns a transcript into a new one."""


def renumbered(data, copy):
    return data.replace(ID_MARK.encode(), f"{copy:08x}".encode())


class Transcript:
    """A session's records, and the touches that a correct reader finds in them.

    A format adds `name` (its file, under the home folder), `prompt`, `think`, `reply`, `shell`, `edit`,
    `create`, `read`, `bookkeeping` and `copy_history`.
    """

    def __init__(self, text, cwd, clock, pace=8.0):
        self.text, self.random, self.cwd = text, text.random, str(cwd)
        self.clock = clock
        self.pace = pace
        """The most seconds between two records."""
        self.id = self.new_uuid()
        self.lines = []
        self.size = 0
        self.calls = 0
        self.messages = 0
        """Prompts and replies, without a fork's copies."""
        self.touches = []
        """Each as (op, path), without a fork's copies."""

    def new_uuid(self):
        """Version 7, as Codex's are: ids sort by time, which is how a fork's copies are recognized."""
        digits = f"{int(self.clock * 1000):012x}7{self.random.getrandbits(12):03x}"
        digits += f"8{self.random.getrandbits(28):07x}{ID_MARK}"
        return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))

    def new_id(self, prefix):
        return f"{prefix}_{self.random.getrandbits(64):016x}{ID_MARK}"

    def tick(self):
        self.clock += self.random.uniform(0.002, self.pace)
        moment = datetime.fromtimestamp(self.clock, UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def add(self, record):
        self.lines.append(msgspec.json.encode(record) + b"\n")
        self.size += len(self.lines[-1])

    def records(self):
        return map(msgspec.json.decode, self.lines)

    def touched(self, op, path):
        self.touches.append((op, path if path.startswith("/") else f"{self.cwd}/{path}"))

    def take(self):
        """The lines that were added since the last call."""
        lines, self.lines = self.lines, []
        return lines


def hunk_lines(old, new, before="", after=""):
    parts = ((" ", before), ("-", old), ("+", new), (" ", after))
    return [sign + line for sign, part in parts for line in part.splitlines()]
