"""The `console` blocks of a page: commands after `$ `, each followed by what it prints."""

import re


def examples_in(page):
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    parts = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [tuple(part.split("\n", 1)) for part in parts]


def assert_shows(shown, printed):
    """`…` stands for any text, and the width of a gap does not matter."""
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("…"))
    assert re.fullmatch(".*".join(pieces), " ".join(printed.split())), (
        f"The page shows\n{shown}\nbut it printed\n{printed}"
    )
