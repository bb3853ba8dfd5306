"""Whether the journal could bring a file back as it is now."""

import math
import os
import stat
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from touchlog.history.memo import stamp_of
from touchlog.history.versions import blob_id
from touchlog.journal.keeping import MAX_FILE
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.exact import digest
from touchlog.store.journal.versions import version_before

NOT_SEEN = "the journal has not seen this version"


class Unkept(NamedTuple):
    path: str
    """That of an ignored folder ends with a slash."""
    reason: str

    @property
    def fact(self) -> Hashable:
        """Each new text is news, but not each build in an ignored folder."""
        return self.path, None if self.path.endswith("/") else stamp_of(self.path)


def ignored_files(checkout: Checkout) -> dict[str, str]:
    """As in `Checkout.status`. A folder in which all is ignored stands for its files."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
    return dict.fromkeys(git.fields(checkout.git("ls-files", "-z", *options)), "!!")


def why_unkept(db: Store, checkout: Checkout, name: str, code: str) -> str | None:
    """None if it is kept, or holds nothing to lose. git spares a repository within this one."""
    if code == "!!":
        return "git ignores it"
    with suppress(OSError, UnusableFileError):
        info = os.lstat(checkout.path(name))
        if stat.S_ISDIR(info.st_mode) or not info.st_size:
            return None
        if info.st_size > MAX_FILE:
            return "it is too large"
        last = version_before(db, checkout.root, name, math.inf)
        if not last or last.gap:
            return last.gap if last else NOT_SEEN
        data = file.data if (file := checkout.read(name)) else b""
        is_kept = last.blob == blob_id(data, last.blob) if last.blob else last.hash == digest(data)
        return None if is_kept else NOT_SEEN
    return "it cannot be read" if os.path.lexists(checkout.path(name)) else None
