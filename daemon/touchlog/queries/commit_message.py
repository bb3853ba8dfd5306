"""The message for a commit of one session's or one turn's work."""

import textwrap

from touchlog.model import Work
from touchlog.queries.commits import quotable_sessions
from touchlog.store.connection import Store
from touchlog.store.reading.masker import masker_for
from touchlog.store.reading.turns import SHORT_PROMPT, prompts_of
from touchlog.text.describe import turn_name
from touchlog.text.plain import SHORT_ID, safe, safe_lines, shorten
from touchlog.trees import Tree
from touchlog.worktree.porcelain import CommitMessage

_SUBJECT, _COMMENT = 72, 1000  # characters


def message_for(db: Store, tree: Tree, work: Work) -> CommitMessage:
    """The session's title, or the prompt of a turn if that says more than "yes". All is masked.

    The words of a session that began in another project stand only in the comments, which git drops.
    """
    session, masker = work.session, masker_for(db, [work.session.id])
    prompts = {
        turn_name(session.id, prompt): safe_lines(masker.text(prompt.text)).strip()
        for prompt in prompts_of(db, session.id)
        if prompt.text and (not work.turn or prompt.turn == work.turn.number)
    }
    telling = [text for text in prompts.values() if work.turn and len(text) > SHORT_PROMPT]
    title = safe_lines(masker.data(session.title, "title")).strip()
    unnamed = f"Work of {session.agent} session {session.id[:SHORT_ID]}"
    words = [*telling, title, *prompts.values()] if quotable_sessions(db, tree, [session]) else []
    subject = next(filter(None, words), unnamed).partition("\n")[0]
    comments = [f"What {safe(session.agent)} was asked:"]
    for name, text in prompts.items():
        comments += textwrap.wrap(f"{name}  {shorten(text, _COMMENT)}", _SUBJECT, subsequent_indent="  ")
    return CommitMessage(shorten(safe(subject), _SUBJECT), "\n".join(comments))
