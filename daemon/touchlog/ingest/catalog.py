"""Which files are sources, and whose."""

import glob
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from stat import S_ISDIR
from typing import Any, NamedTuple

import msgspec

from touchlog.errors import StoreError, TouchlogError
from touchlog.ingest.recognize import recognize
from touchlog.settings import locations
from touchlog.settings.config import Config, load_config, load_registry
from touchlog.store.opening import reading
from touchlog.store.places.repositories import checkouts
from touchlog.store.writing.policy import Policy
from touchlog_adapters import Adapter, ConfigError, DatabaseParser, Registry
from touchlog_adapters.parser import Parser
from touchlog_adapters.registry import Place


class Kind(NamedTuple):
    """How a source is read, by names that can be stored and sent to a worker."""

    agent: str
    parser: str
    is_database: bool


class SourceFile(NamedTuple):
    path: str
    kind: Kind


class Root(NamedTuple):
    """One of an agent's folders. With another inode, it is another folder, and must be watched anew."""

    agent: str
    inode: int


class Catalog:
    def __init__(self, registry: Registry, config: Config) -> None:
        self.registry = registry
        self.config = config
        off = {name for name, agent in config.agents.items() if not agent.enabled}
        self.agents = [name for name in registry.ids if registry.reads_transcripts(name) and name not in off]
        added = [Place(name, path, True) for name, agent in config.agents.items() for path in agent.folders]
        self.places = [place for place in registry.places() + added if place.agent in self.agents]
        self._refuse_shared_folders()
        self._fixed_places = self.places
        self.named_folders = [named for named in registry.named_folders() if named.agent in self.agents]
        self.policy = Policy(
            config.store_text,
            config.store_diffs,
            config.max_output_chars,
            config.observe is True,
            (*sorted({*config.exclude}),),
        )
        self._kinds: dict[str, dict[type[Parser[Any]], Kind]] = {}
        self._recipes: dict[str, int] = {}

    def follow_settings(self) -> None:
        """Add to the places those that the agents' own settings name just now."""
        taken = {place.path for place in self._fixed_places}
        self.places = self._fixed_places + [
            Place(named.agent, folder, True)
            for named in self.named_folders
            for folder in named.of_user(_known_projects)
            if folder not in taken
        ]

    def recipe(self, agent: str) -> int:
        """A number that changes when the same records of this agent would give other rows."""
        if agent not in self._recipes:
            self._recipes[agent] = self._recipe(self.registry.get(agent))
        return self._recipes[agent]

    def kinds(self, agent: str) -> dict[type[Parser[Any]], Kind]:
        """An agent's parsers. Its code is loaded only now, and so never if it is not installed."""
        if agent not in self._kinds:
            parsers = self.registry.get(agent).parsers.values() if agent in self.agents else ()
            self._kinds[agent] = {p: Kind(agent, p.__name__, issubclass(p, DatabaseParser)) for p in parsers}
        return self._kinds[agent]

    def parser(self, kind: Kind) -> type[Parser[Any]]:
        return next(parser for parser, its_kind in self.kinds(kind.agent).items() if its_kind == kind)

    def kind_named(self, agent: str, parser: str) -> Kind | None:
        return next((kind for kind in self.kinds(agent).values() if kind.parser == parser), None)

    def kind_of(self, agent: str, path: str) -> Kind | None:
        parser = self.registry.get(agent).parser_for(path)
        return self.kinds(agent)[parser] if parser else None

    def roots(self, unreadable: Callable[[str, OSError], None] = lambda *_: None) -> dict[str, Root]:
        """The agents' folders that exist, with symlinks resolved: each with its agent and its inode."""
        found = {}
        for place in self.places:
            try:
                if place.is_folder and S_ISDIR((info := os.stat(place.path)).st_mode):
                    found[os.path.realpath(place.path)] = Root(place.agent, info.st_ino)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                unreadable(place.path, error)
        return found

    def existing_places(self, agent: str) -> list[str]:
        """The agent's folders and single files that exist, as they were named."""
        places = [place for place in self.places if place.agent == agent]
        folders = [place.path for place in places if place.is_folder and os.path.isdir(place.path)]
        files = [path for place in places if not place.is_folder for path in sorted(glob.glob(place.path))]
        return folders + files

    def single_files(self) -> dict[str, Kind]:
        """The sources that lie among other things, and are polled in place of watching their folder."""
        found = {}
        for place in self.places:
            for path in () if place.is_folder else glob.glob(place.path):
                # A variable can give the agent's database any name.
                databases = (kind for kind in self.kinds(place.agent).values() if kind.is_database)
                if kind := self.kind_of(place.agent, path) or next(databases, None):
                    found[os.path.realpath(path) if kind.is_database else path] = kind
        return found

    def searches(self, root: str, agent: str, folder: str) -> bool:
        return self.registry.get(agent).searches(folder.removeprefix(root).split("/")[1:])

    def walk(
        self, root: str, agent: str, unreadable: Callable[[str, OSError], None], start: str | None = None
    ) -> Iterator[SourceFile]:
        """Yield the sources below a root, or below one folder in it. No folder is entered twice."""
        for path in _files_below(start or root, partial(self.searches, root, agent), unreadable):
            if kind := self.kind_of(agent, path):
                yield SourceFile(path, kind)

    def identify(self, path: str) -> list[SourceFile]:
        """Tell from their content whose transcripts a file or a folder holds."""

        def refuse(name: str, error: OSError) -> None:
            raise TouchlogError(f"cannot read {name}: {error.strerror}", "check the path and its permissions")

        places = [place._replace(path=os.path.realpath(place.path)) for place in self.places]
        own_files = str(locations.store_file())
        try:
            os.stat(path)
            files = list(_files_below(path, _is_not_git, refuse)) if os.path.isdir(path) else [path]
            # Closing a descriptor of the store's own files would drop the writer's locks on them.
            files = [name for name in files if not os.path.realpath(name).startswith(own_files)]
            found = {name: kind for name in files if (kind := self._by_content(name, places))}
        except OSError as error:
            refuse(error.filename or path, error)
        if not found:
            known = ", ".join(self.agents)
            raise TouchlogError(
                f"{path} holds no transcript that touchlog knows", f"it reads those of {known}"
            )
        for agent in {kind.agent for kind in found.values()}:
            for name in files:
                kind = self.kind_of(agent, name)
                if kind and not self.parser(kind).is_transcript:
                    found.setdefault(name, kind)
        return [SourceFile(name, kind) for name, kind in found.items()]

    def _by_content(self, path: str, places: list[Place]) -> Kind | None:
        """Of several agents that write one format, the one in whose folder the file lies, else the first."""
        parser = recognize(path, [parser for agent in self.agents for parser in self.kinds(agent)])
        kinds = [self.kinds(agent)[parser] for agent in self.agents if parser in self.kinds(agent)]
        owner = self.registry.route(path, places) if len(kinds) > 1 else None
        return min(kinds, key=lambda kind: not owner or kind.agent != owner.id, default=None)

    def _refuse_shared_folders(self) -> None:
        """A file's name does not tell two formats apart, so one agent's sessions would go unread."""
        owners: dict[str, str] = {}
        for place in self.places:
            path = os.path.realpath(place.path) if os.path.lexists(place.path) else place.path  # few exist
            first = owners.setdefault(path, place.agent)
            if first != place.agent and type(self.registry.get(first)) is not type(
                self.registry.get(place.agent)
            ):
                raise ConfigError(
                    f"{place.path} is set as a folder of both {first} and {place.agent}",
                    "give each its own subfolder, or import the whole with `touchlog scan PATH`",
                )

    def _recipe(self, adapter: Adapter) -> int:
        spec = adapter.spec
        injected = (spec.system_tags, spec.injected_messages)
        inputs = (adapter.version, spec.format, spec.roles, injected, spec.mcp_prefixes, spec.tools)
        return zlib.crc32(msgspec.json.encode((inputs, ascii(self.policy.exclude), self.policy.observe)))


def load_catalog() -> Catalog:
    """From the user's config.yaml and agents.yaml."""
    config = load_config()
    return Catalog(load_registry(config), config)


def _known_projects() -> list[str]:
    """The work trees that the store knows, and the folder in which touchlog was started."""
    found = set()
    with suppress(OSError):
        found.add(os.getcwd())
    with suppress(StoreError), reading() as db:
        found |= {checkout.root for checkout in checkouts(db)}
    return sorted(found)


def _is_not_git(folder: str) -> bool:
    return os.path.basename(folder) != ".git"


def _files_below(
    top: str, wanted: Callable[[str], bool], unreadable: Callable[[str, OSError], None]
) -> Iterator[str]:
    folders, entered = [top], set()
    while folders:
        folder = folders.pop()
        try:
            info = os.stat(folder)
            if (info.st_dev, info.st_ino) in entered:
                continue
            entered.add((info.st_dev, info.st_ino))
            with os.scandir(folder) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            unreadable(folder, error)
            continue
        for entry in entries:
            if not (os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()):
                yield entry.path
            elif wanted(entry.path):
                folders.append(entry.path)
