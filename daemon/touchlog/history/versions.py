"""The texts of the journal's versions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from touchlog.errors import GitError
from touchlog.lines.rewrites import gists_of
from touchlog.lines.text import File
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.repos.git import Entry, TreeChange
from touchlog.repos.heads import HeadTimeline
from touchlog.store.connection import Store
from touchlog.store.journal.versions import Version, stored_data, version_before, watches_of


def version_file(db: Store, checkout: Checkout, version: Version) -> File | None:
    """None if the file was gone, or its text is not kept."""
    if version.blob and checkout.is_git:
        with suppress(UnusableFileError, GitError):
            return checkout.file(version.name, Entry(version.mode, version.blob), File("", ""))
    data = stored_data(db, version) if version.hash else None
    mode = version.mode if checkout.keeps_modes else version.mode & ~0o111
    return None if data is None else File.of(version.name, data, mode)


def kept_file(db: Store, checkout: Checkout, version: Version) -> File | None:
    """None if the file was gone. Raises UnusableFileError if its text is not kept."""
    if not (file := version_file(db, checkout, version)) and version.mode:
        raise UnusableFileError(f"its text was not kept, because {version.gap or 'only git had it'}")
    return file


def file_before(db: Store, checkout: Checkout, version: Version) -> File | None:
    """The file just before a version that `follows`. Raises UnusableFileError if its text is not kept."""
    last = version_before(db, checkout.root, version.name, version.at, version.id)
    if last and not _is_outdated(db, checkout.root, last, version.at):
        return kept_file(db, checkout, last)
    return committed_at(checkout, version.name, version.at)


def committed_at(checkout: Checkout, name: str, moment: int) -> File | None:
    """As HEAD had it then. A file of which a watch has no version was just like that."""
    entry = entries_at(checkout, {name: moment}).get(name)
    return checkout.file(name, entry, checkout.on_disk(name)) if entry else None


def entries_at(checkout: Checkout, moments: Mapping[str, int]) -> dict[str, Entry]:
    """What HEAD had of each file at its time. Their texts are read all at once."""
    heads = checkout.heads_between(min(moments.values()), max(moments.values())) if moments else []
    timeline = HeadTimeline(checkout.root, heads, moments)
    entries = (
        (name, timeline.entry(name, max(timeline.number_at(at - 1), 0))) for name, at in moments.items()
    )
    found = {name: entry for name, entry in entries if entry}
    checkout.load(entry.blob for entry in found.values())
    checkout.expected.update(found)
    return found


def committed_gists(checkout: Checkout, moments: Mapping[str, int]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {name: set() for name in moments}
    for name, entry in entries_at(checkout, moments).items():
        with suppress(UnusableFileError):
            found[name] = gists_of(checkout.file(name, entry, File("", "")))
    return found


def changes_since(checkout: Checkout, names: Iterable[str], moment: int) -> list[TreeChange]:
    """How HEAD differs from what it was then, in these files and folders or in all."""
    pairs = [f"{checkout.head} {head.sha}" for head in checkout.heads_between(moment, moment)]
    return git.changes_between(checkout.root, pairs, *git.pathspecs(names))[0] if pairs else []


def held_by_git(checkout: Checkout, files: Iterable[File]) -> set[File]:
    """Those whose text git has among its objects, as after a commit, `git add` or a stash."""
    like = checkout.head or "0" * 40
    blobs = [(blob_id(data, like), file) for file in files for data in stored_forms(file)]
    held = git.blobs(checkout.root, {blob for blob, _ in blobs}, 2**31) if blobs else {}
    return {file for blob, file in blobs if blob in held}


def stored_forms(file: File) -> set[bytes]:
    """git may have converted its line endings."""
    return {file.data, file.data.replace(b"\r\n", b"\n")}


def blob_id(data: bytes, like: str) -> str:
    """As git names it in the repository that has the object id `like`."""
    import hashlib

    return hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0" % len(data) + data).hexdigest()


def _is_outdated(db: Store, root: str, last: Version, moment: int) -> bool:
    """A watch has begun since, and found the file as it was committed."""
    return any(
        last.at < watch.since <= moment
        for watch in watches_of(db, root, last.at)
        if watch.until > watch.since
    )
