"""The prompts that a denial may quote. They go into another model's context, and so to its vendor."""

from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from touchlog.model import Prompt
from touchlog.store.connection import Store
from touchlog.store.opening import open_for_reading
from touchlog.store.places.aliases import repository_path
from touchlog.store.reading.masker import StoreMasker
from touchlog.store.reading.scope import sessions_at_home
from touchlog.store.reading.selection import with_subagents
from touchlog.text.describe import describe_prompt
from touchlog.text.plain import storable
from touchlog.trees import work_tree_at

_PATIENCE = 0.5  # seconds


class Quoter:
    """Learning a long session's secrets takes seconds. It goes on in a thread, and a denial does without."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "quoting")
        self._masker = StoreMasker()
        self._db: Store | None = None

    def study(self, prompts: Collection[Prompt]) -> Future[dict[Prompt, str]]:
        return self._thread.submit(self._masked, prompts)

    def quotes(self, db: Store, prompts: Collection[Prompt], project: str | None) -> dict[Prompt, str]:
        """Masked, and only of the sessions that began in the same repository as the folder `project`."""
        if not prompts or not (tree := work_tree_at(project or "")):
            return {}
        place = repository_path(db, storable(tree.real))
        at_home = sessions_at_home(db, place and place.repo, map(storable, (tree.real, tree.repo)))
        sessions = set(with_subagents(db, list(at_home)))
        with suppress(TimeoutError):
            return self.study([one for one in prompts if one.text and one.session_id in sessions]).result(
                _PATIENCE
            )
        return {}

    def _masked(self, prompts: Collection[Prompt]) -> dict[Prompt, str]:
        db = self._db = self._db or open_for_reading()
        db.execute("BEGIN")
        with db:
            self._masker.study(db, filter(None, {prompt.session_id for prompt in prompts}))
        return {prompt: self._masker.text(describe_prompt(prompt)) for prompt in prompts}
