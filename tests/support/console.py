"""The `console` blocks of a page: commands after `$ `, each followed by what it prints."""

import re


def examples_in(page):
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    parts = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [tuple(part.split("\n", 1)) for part in parts]


def assert_shows(shown, printed):
    """`…` stands for any text within a line or, alone, for any lines. Blank lines and gaps do not matter."""
    pattern = "".join(
        "(.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in _lines(shown)
    )
    is_same = re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(printed)))
    assert is_same, f"The page shows\n{shown}\nbut it printed\n{printed}"


def _lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
