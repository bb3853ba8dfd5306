"""Replace several of the user's files, all or none."""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.settings import locations
from touchlog.text.plain import short_path


class Rewrite(NamedTuple):
    """None stands for a file that does not exist."""

    path: str
    before: str | None
    after: str | None

    @property
    def changes(self) -> bool:
        return self.before != self.after


def read_text(path: str) -> str | None:
    """Line endings and a byte order mark are kept. Raises ValueError unless it is UTF-8."""
    try:
        return Path(path).read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise TouchlogError(
            f"cannot read {short_path(path)}: {error.strerror}", "nothing was changed"
        ) from None


def apply_all(rewrites: list[Rewrite]) -> None:
    """Every new text is on the disk before the first file is replaced, so a full disk changes nothing."""
    with ExitStack() as cleanup:
        drafts = [_draft(rewrite.path, rewrite.after, cleanup) for rewrite in rewrites]
        with ExitStack() as rollback:
            for rewrite, draft in zip(rewrites, drafts, strict=True):
                if read_text(rewrite.path) != rewrite.before:
                    raise TouchlogError(f"{short_path(rewrite.path)} changed meanwhile", "try again")
                original = _draft(rewrite.path, rewrite.before, cleanup)
                _put(draft, rewrite.path)
                rollback.callback(_put, original, rewrite.path)
            rollback.pop_all()


def _draft(path: str, text: str | None, cleanup: ExitStack) -> str | None:
    """A file beside the one that `path` leads to, with its permissions and its owner."""
    if text is None:
        return None
    real = Path(os.path.realpath(path))
    try:
        if real.exists() and not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
            raise TouchlogError(f"{short_path(path)} is read-only", "nothing was changed")
        locations.make_folder(real.parent)
        descriptor, draft = tempfile.mkstemp(prefix=".touchlog-", dir=real.parent)
        cleanup.callback(Path(draft).unlink, missing_ok=True)
        with open(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        if real.exists():
            with suppress(PermissionError):
                os.chown(draft, real.stat().st_uid, real.stat().st_gid)
            shutil.copymode(real, draft)
    except OSError as error:
        raise TouchlogError(
            f"cannot write {short_path(path)}: {error.strerror}", "nothing was changed"
        ) from None
    return draft


def _put(draft: str | None, path: str) -> None:
    if draft:
        os.replace(draft, os.path.realpath(path))
    else:
        os.unlink(os.path.realpath(path))
