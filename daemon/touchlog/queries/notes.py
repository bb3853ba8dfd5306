"""Put what the store knows of commits into their notes."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.errors import InputError
from touchlog.history.commits import Credit, commits_named, credits_behind, numbers_in
from touchlog.history.noted import NotedFiles, NotedSession, NotedTurn
from touchlog.history.notes import NotedCommit, Notes
from touchlog.history.notes_format import MAX_PROMPT, can_hold, parse, render
from touchlog.model import Filters, Prompt, Session
from touchlog.queries.commits import main_turn, quotable_sessions, work_tree
from touchlog.queries.inputs import absolute
from touchlog.repos import git
from touchlog.repos.branches import range_of
from touchlog.store.connection import Store
from touchlog.store.reading.masker import masker_for
from touchlog.store.reading.overview import first_activity
from touchlog.text.plain import shorten
from touchlog.trees import Tree
from touchlog.worktree.notes import write_notes


class NoteOutcome(NamedTuple):
    """What became of one commit in which agents wrote lines."""

    commit: str
    subject: str
    status: str
    """`written`, `unchanged`, or `foreign` where another tool's note or a damaged one was left alone."""
    lines: int
    likely_lines: int
    """They are left out, since the format has no mark for doubt."""
    prompts: int


class _Work(NamedTuple):
    """A credit, under the turn that the person started."""

    credit: Credit
    session: Session
    prompt: Prompt


def record_commits(
    db: Store, revisions: str | None, repo: str | None, with_prompts: bool
) -> list[NoteOutcome]:
    """The newest comes first. Without `revisions`, the current branch's own commits are meant."""
    tree = work_tree(db, repo or absolute("."))
    commits = commits_named(tree, _range(tree, revisions), Filters())
    since = first_activity(db)
    commits = [commit for commit in commits if since is not None and commit.at + git.ROUNDING >= since]
    work = {
        found.commit.sha: [_Work(one, *main_turn(db, one)) for one in found.credits if one.lines]
        for found in credits_behind(db, tree, commits)
    }
    commits = [commit for commit in commits if work[commit.sha]]
    words = _words(db, tree, (one for some in work.values() for one in some)) if with_prompts else {}
    notes = Notes(tree.real)
    ours = {sha: note for sha, note in notes.read(commit.sha for commit in commits) if note.written_for}
    before = notes.of_commits([commit for commit in commits if commit.sha in ours])
    outcomes, texts = [], {}
    for commit in commits:
        sha = commit.sha
        files, turns = _merged(before.get(sha, NotedCommit({}, [])), work[sha], words)
        status = "unchanged"
        if sha in notes.files and sha not in ours:
            status, files, turns = "foreign", {}, []
        elif turns and parse(text := render(sha, files, turns)) != ours.get(sha):
            status, texts[sha] = "written", text
        likely = sum(one.credit.likely_lines for one in work[sha])
        prompts = len({(turn.session, turn.prompt) for turn in turns if turn.prompt.text})
        outcomes.append(
            NoteOutcome(sha, commit.subject, status, sum(map(len, files.values())), likely, prompts)
        )
    if texts:
        write_notes(notes, texts)
    return outcomes


def _range(tree: Tree, revisions: str | None) -> str:
    branch = git.run(tree.real, "symbolic-ref", "--quiet", "HEAD", says_no=True).strip()
    if not revisions and not branch:
        raise InputError("no branch is checked out", "give a range, such as main..HEAD")
    return range_of(tree.real, revisions or os.fsdecode(branch))


def _words(db: Store, tree: Tree, work: Iterable[_Work]) -> dict[Prompt, Prompt]:
    """The prompts that may be published, each with its masked form. A teammate's are for them to publish."""
    turns = {(one.session, one.prompt) for one in work if one.session.is_local}
    quotable = quotable_sessions(db, tree, {session for session, _ in turns})
    masker = masker_for(db, quotable)
    words = {}
    for session, prompt in turns:
        if session.id in quotable and prompt.text:
            masked = masker.data(prompt)
            text = shorten(masked.text, MAX_PROMPT)
            words[prompt] = Prompt(turn=prompt.turn, text=text, in_reply_to=masked.in_reply_to)
    return words


def _merged(before: NotedCommit, work: list[_Work], words: dict[Prompt, Prompt]) -> NotedCommit:
    """A note loses nothing: its other lines may be a teammate's, and its prompts are there on purpose."""
    files: NotedFiles = {path: dict(lines) for path, lines in before.files.items() if lines}
    published = {(turn.session, turn.prompt.turn): turn.prompt for turn in before.turns}
    turns = list(before.turns)
    for credit, stored, prompt in sorted(work, key=lambda one: (one.prompt.at or "", one.session.id)):
        session = NotedSession(stored.agent, stored.agent_session_id)
        shown = words.get(prompt) or published.get((session, prompt.turn)) or Prompt(turn=prompt.turn)
        turns.append(turn := NotedTurn(session, credit.model, shown))
        for file in credit.files:
            if can_hold(file.path) and (sure := numbers_in(file.ranges) - numbers_in(file.likely_ranges)):
                files.setdefault(file.path, {}).update(dict.fromkeys(sure, turn))
    authors = {turn for lines in files.values() for turn in lines.values()}
    # Ours keep their order among themselves, whichever of them the note held before.
    latest_first = dict.fromkeys(turn for turn in reversed(turns) if turn in authors)
    return NotedCommit(files, list(reversed(latest_first)))
