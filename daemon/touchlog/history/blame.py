"""For each line of a file, the session and prompt that wrote it."""

import functools
import os
import stat
from typing import NamedTuple

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.renames import renames_of
from touchlog.lines.text import UNENDED, File, text_start
from touchlog.model import Json, Prompt, Touch
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.reading.changes import project_around
from touchlog.store.reading.touches import touches_by_id
from touchlog.text.plain import byte_size, storable
from touchlog.trees import work_tree_at

MAX_BYTES = 5_000_000


class BlameLine(NamedTuple):
    line: int
    text: str
    touch: Touch | None = None
    """The change that wrote it, if one is known to have."""
    confidence: str | None = None

    def json_fields(self) -> Json:
        return {"line": self.line, "text": self.text, **_author_fields(self.touch, self.confidence)}


@functools.lru_cache(maxsize=1)  # neighbouring lines mostly have one author
def _author_fields(touch: Touch | None, confidence: str | None) -> Json:
    names = ("agent", "agent_session_id", "session_id", "at", "user", "machine", "is_local")
    return (
        {name: touch and getattr(touch, name) for name in names}
        | {"touch_id": touch and touch.id, "confidence": confidence}
        | (touch.prompt if touch else Prompt()).flattened()
    )


def blame_file(db: Store, path: str) -> list[BlameLine]:
    """The lines of the file as it is now."""
    return blame_lines(db, woven_at(db, path))


def woven_at(db: Store, path: str) -> Woven:
    """With all of its recorded history."""
    real = os.path.realpath(path)
    _check_is_text(path)
    tree = work_tree_at(os.path.dirname(real))
    root = (
        tree.real if tree else os.path.realpath(project_around(db, storable(path)) or os.path.dirname(real))
    )
    root = root if real.startswith(f"{root}/") else os.path.dirname(real)
    checkout, name = Checkout(root, is_git=bool(tree and git.program())), os.path.relpath(real, root)
    spelled = path.removesuffix(f"/{name}") if path.endswith(f"/{name}") else root
    name = checkout.spelled(name)
    renamed = renames_of(db, root, [name]) if tree else []
    histories = Histories(db, checkout, Folders(db, checkout, spelled), [name], renamed=renamed)
    if not (file := histories.at(name)):
        raise NotFoundError(f"{path} does not exist")
    return histories.woven(file, lambda _: True)


def blame_lines(db: Store, woven: Woven) -> list[BlameLine]:
    lines = woven.weave.present[text_start(woven.weave.texts) :]
    touches = {touch.id: touch for touch in touches_by_id(db, {line.author for line in lines})}
    authors = {n: (touch, "likely" if woven.is_likely(n) else "confirmed") for n, touch in touches.items()}
    shown = File("", "\n".join(line.text.removesuffix(UNENDED).removesuffix("\r") for line in lines))
    texts = shown.data.decode(errors="replace").split("\n")
    return [BlameLine(n + 1, texts[n], *authors.get(line.author, ())) for n, line in enumerate(lines)]


def _check_is_text(path: str) -> None:
    instead = "`touchlog who` lists the changes to it"
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise TouchlogError(f"{path} is not a regular file", instead)
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise NotFoundError(f"{path} does not exist", f"if it once did, {instead}") from None
    except OSError as error:
        raise TouchlogError(f"cannot read {path}: {error.strerror}", "check its permissions") from None
    if len(content) > MAX_BYTES:
        raise TouchlogError(f"{path} is larger than {byte_size(MAX_BYTES)}", instead)
    if b"\0" in content:
        raise TouchlogError(f"{path} is a binary file", instead)
