"""Add notes to `refs/notes/ai`, all in one commit."""

import time
from contextlib import suppress

from touchlog.errors import GitError
from touchlog.history.notes import REF, Notes
from touchlog.repos.checkout import Checkout

_MESSAGE = b"Notes added by 'touchlog notes write'\n"


def write_notes(notes: Notes, texts: dict[str, bytes]) -> None:
    """`texts` are by the commits' shas. If the ref has moved on since it was read, git changes nothing."""
    checkout = Checkout(notes.root)
    stream = [f"commit {REF}\n".encode(), b"committer %s\n" % _committer(checkout), _data(_MESSAGE)]
    # The first notes of a clone continue the fetched ones, so that they can be pushed.
    ref, parent = next(iter(notes.tips.items()), (REF, None))
    if parent:
        stream.append(f"from {parent}\n".encode())
    for sha, text in texts.items():
        old = notes.files.get(sha)
        path = old.path if old and old.ref == ref else f"{sha[:2]}/{sha[2:]}"
        stream += [f"M 100644 inline {path}\n".encode(), _data(text)]
    try:
        checkout.git("fast-import", "--quiet", "--done", stdin=b"".join([*stream, b"done\n"]))
    except GitError as error:
        raise GitError(f"no note was written: {error.cause}", "run the command again") from None


def _committer(checkout: Checkout) -> bytes:
    with suppress(GitError):  # a machine for CI may have no identity
        return checkout.git("var", "GIT_COMMITTER_IDENT").strip()
    return b"touchlog <> %d +0000" % time.time()


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
