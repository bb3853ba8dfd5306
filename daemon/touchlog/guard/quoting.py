"""The prompts that a denial may quote. They go into another model's context, and so to its vendor."""

import threading
from collections.abc import Collection

from touchlog.model import Prompt
from touchlog.store.connection import Store
from touchlog.store.places.aliases import repository_path
from touchlog.store.reading.masker import StoreMasker
from touchlog.store.reading.scope import sessions_at_home
from touchlog.store.reading.selection import with_subagents
from touchlog.text.describe import describe_prompt
from touchlog.text.plain import storable
from touchlog.trees import work_tree_at


class Quoter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._masker = StoreMasker()

    def study(self, db: Store, sessions: Collection[str]) -> None:
        with self._lock:
            self._masker.study(db, sessions)

    def quotes(self, db: Store, prompts: Collection[Prompt], project: str | None) -> dict[Prompt, str]:
        """Masked, and only of the sessions that began in the same repository as the folder `project`."""
        if not prompts or not (tree := work_tree_at(project or "")):
            return {}
        place = repository_path(db, storable(tree.real))
        at_home = sessions_at_home(db, place and place.repo, map(storable, (tree.real, tree.repo)))
        sessions = {prompt.session_id for prompt in prompts}.intersection(with_subagents(db, list(at_home)))
        with self._lock:
            self._masker.study(db, filter(None, sessions))
            return {
                prompt: self._masker.text(describe_prompt(prompt))
                for prompt in prompts
                if prompt.text and prompt.session_id in sessions
            }
