"""Check the set-up. Every finding that is not `ok` comes with its remedy."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from touchlog import __version__
from touchlog.errors import NoDaemonError, StoreError, SyncError, TouchlogError
from touchlog.guard import install as hooks
from touchlog.ingest.catalog import Catalog, load_catalog
from touchlog.service import client, install
from touchlog.service.messages import Status
from touchlog.settings import locations
from touchlog.store import health
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store, damaged, integrity_fault
from touchlog.store.journal import versions
from touchlog.store.journal.pruning import journal_bytes
from touchlog.store.opening import reading
from touchlog.store.places.repositories import checkouts
from touchlog.store.writing.sources import known_sources
from touchlog.team.listing import unmatched_patterns
from touchlog.text.plain import ago, byte_size, counted, duration, iso_time, short_path
from touchlog.trees import interruption, old_copies_in
from touchlog_adapters import AdapterError

_MAX_SOURCES = 5  # per agent and kind of trouble
_LOW_DISK = 200 * 2**20
_WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_NOT_FOUND = "not found"
_INSTALL = "run `touchlog service install`"
_UPGRADE = "upgrade touchlog, which then reads the transcripts again; if it is the newest, report this"
_RECENT_GAPS = 86_400_000
_GAP_REMEDIES = {
    "limit on file watches": "raise fs.inotify.max_user_watches with sysctl; until then, files are polled",
    "home folder": "make each project a repository of its own",
    "is full": "free some space",
    versions.REMOVED: "`touchlog restore FOLDER` still lists the versions of its uncommitted files",
    "": "`touchlog claim` gives a turn the changes that were left without an owner",
}


class Finding(NamedTuple):
    area: str
    level: Literal["ok", "info", "warning", "error"]
    message: str
    remedy: str | None = None


def _failed(area: str, error: TouchlogError, usual_remedy: str) -> Finding:
    return Finding(area, "error", error.cause, error.remedy or usual_remedy)


def examine() -> list[Finding]:
    findings = []
    catalog = None
    try:
        catalog = load_catalog()
        catalog.follow_settings()
    except AdapterError as error:
        findings.append(_failed("config", error, "correct that line"))
    else:
        exists = "" if locations.config_file().exists() else " (absent, so the defaults apply)"
        findings.append(Finding("config", "ok", short_path(str(locations.config_file())) + exists))
        remedy = "upgrade or uninstall the package that provides it"
        findings += [Finding("config", "warning", problem, remedy) for problem in catalog.registry.problems]
    findings += _store()
    findings += _service()
    findings += _daemon(catalog)
    if catalog:
        findings += _agents(catalog)
        findings += _folders_of_this_project(catalog)
        findings += _journal(catalog)
        findings += _guard(catalog)
        findings += _watches(catalog)
        findings += _sync(catalog)
    return findings


def condensed(findings: list[Finding]) -> list[Finding]:
    """Most people use few of the agents, so all that are not found share one finding, at the end."""
    absent = [one for one in findings if one.level == "info" and one.message.startswith(_NOT_FOUND)]
    if len(absent) < 2:
        return findings
    message = f"{_NOT_FOUND}: {', '.join(one.area for one in absent)}"
    remedy = "if you use one of them, `touchlog doctor --all` says where it was looked for"
    return [one for one in findings if one not in absent] + [Finding("agents", "info", message, remedy)]


def _store() -> Iterator[Finding]:
    path = locations.store_file()
    if not path.exists():
        yield Finding(
            "store", "warning", f"{short_path(str(path))} does not exist yet", "run `touchlog scan`"
        )
        return
    try:
        with reading(path) as db:
            if fault := integrity_fault(db):
                raise damaged(path, fault)
            is_erasure_due = health.holds_forgotten_text(db)
    except StoreError as error:
        yield _failed("store", error, "check the file and its permissions")
        return
    yield Finding("store", "ok", f"{short_path(str(path))}, {byte_size(path.stat().st_size)}, intact")
    if is_erasure_due:
        remedy = "close programs that read it, free twice its size on the disk, and run `touchlog scan`"
        yield Finding("store", "warning", "its files may still hold pieces of forgotten text", remedy)
    if path.stat().st_mode & 0o077:
        yield Finding("store", "warning", "other users can read it", f"run `chmod 600 {path}`")
    if (free := shutil.disk_usage(path).free) < _LOW_DISK:
        yield Finding("store", "warning", f"only {byte_size(free)} are free on its disk", "free some space")


def _service() -> Iterator[Finding]:
    manager = install.manager()
    if not manager.path.exists():
        yield Finding("service", "info", "not installed", f"{_INSTALL} to record from every login on")
    elif (state := manager.state()) != "running":
        yield Finding(
            "service", "warning", f"installed, but {state}", f"see `touchlog logs`, then {_INSTALL}"
        )
    else:
        yield Finding("service", "ok", f"running under {manager.name}")


def _daemon(catalog: Catalog | None) -> Iterator[Finding]:
    try:
        status = Status.from_json(client.request("status"))
    except NoDaemonError:
        yield Finding("daemon", "warning", "not running", f"{_INSTALL}, or `touchlog run`")
        return
    except TouchlogError as error:
        yield _failed("daemon", error, "restart it")
        return
    if status.stuck:
        yield _failed("daemon", status.stuck, "restart it")
    else:
        yield Finding("daemon", "ok", f"pid {status.pid}, up {duration(status.uptime_seconds)}")
    if status.version != __version__:
        yield Finding("daemon", "warning", f"it is version {status.version}", "restart it")
    if status.sync and status.sync.cause:
        yield Finding(
            "sync", "warning", f"in the daemon: {status.sync.cause}", status.sync.remedy or "restart it"
        )
    watched = {folder for agent in status.agents for folder in agent.folders}
    expected = (
        [place for agent in catalog.agents for place in catalog.existing_places(agent)] if catalog else []
    )
    for folder in expected:
        if folder not in watched:
            remedy = f"it was started with other settings or variables; restart it, or {_INSTALL}"
            yield Finding("daemon", "warning", f"it does not read {short_path(folder)}", remedy)
    for problem in status.problems:
        message = f"{short_path(problem.subject)}: {problem.cause}"
        if problem.area == "watcher":
            remedy = "remove the cause; until then the folder is polled, and changes come later"
            yield Finding("watches", "warning", message, remedy)
        elif problem.area in ("job", "access"):
            yield Finding("daemon", "warning", message, problem.remedy or "see `touchlog logs`")


def _agents(catalog: Catalog) -> Iterator[Finding]:
    try:
        with reading() as db:
            facts = {agent: health.agent_health(db, agent) for agent in catalog.agents}
            troubled = {agent: health.troubled_sources(db, agent) for agent in catalog.agents}
            read = {source.path for source in known_sources(db) if not source.gone}
    except StoreError:
        return  # the store's own finding says why
    for agent in sorted(catalog.agents, key=lambda agent: not facts[agent].sessions):
        yield from _places(catalog, agent, facts[agent])
        yield from _transcripts(catalog, agent, facts[agent], read)
        yield from _drift(agent, facts[agent], troubled[agent])
    for agent in catalog.registry.ids:
        if agent not in catalog.agents and catalog.registry.reads_transcripts(agent):
            yield Finding(agent, "info", "switched off", f"set agents.{agent}.enabled in config.yaml")


def _places(catalog: Catalog, agent: str, facts: health.AgentHealth) -> Iterator[Finding]:
    found = catalog.existing_places(agent)
    expected = [place.path for place in catalog.places if place.agent == agent]
    settings = catalog.config.agents.get(agent)
    for folder in settings.folders if settings else ():
        if folder not in found:
            yield Finding(agent, "warning", f"{folder} is not a folder", "correct the path in config.yaml")
    blocked: dict[str, OSError] = {}
    catalog.roots(blocked.__setitem__)
    if own := [path for path in expected if path in blocked]:
        message = f"cannot reach {short_path(own[0])}: {blocked[own[0]].strerror}"
        yield Finding(agent, "error", message, "make the folders above it readable")
    elif not found and not facts.sessions:
        remedy = f"if you use it, add its folder under agents.{agent}.folders in config.yaml"
        yield Finding(agent, "info", f"{_NOT_FOUND} in {_listed(expected)}", remedy)
    if facts.sessions:
        sessions = f"{counted(facts.sessions, 'session')}, the last active {ago(facts.last_event)}"
        where = f"in {_listed(found)}" if found else "imported or from a folder that is gone"
        yield Finding(agent, "ok", f"{sessions}, {where}")


def _transcripts(
    catalog: Catalog, agent: str, facts: health.AgentHealth, read: set[str]
) -> Iterator[Finding]:
    if not (where := _listed(catalog.existing_places(agent))):
        return
    unreadable: list[str] = []
    on_disk = {path for path, kind in catalog.single_files().items() if kind.agent == agent}
    for path, root in catalog.roots().items():
        if root.agent == agent:
            on_disk |= {file.path for file in catalog.walk(path, agent, lambda at, _: unreadable.append(at))}
    for folder in unreadable[:_MAX_SOURCES]:
        yield Finding(agent, "error", f"cannot read {short_path(folder)}", "make the folder readable")
    if unread := on_disk - read:
        message = f"{counted(len(unread), 'source')} in {where} not read yet"
        yield Finding(agent, "warning", message, "run `touchlog scan`")
    elif not on_disk and not facts.sessions:
        yield Finding(
            agent, "info", f"no transcripts in {where}", "they appear with the agent's first prompt"
        )
    elif not facts.sessions:
        remedy = "they are empty, forgotten, or of projects under `exclude` in config.yaml, unless said below"
        yield Finding(
            agent, "warning", f"no sessions from {counted(len(on_disk), 'source')} in {where}", remedy
        )


def _drift(agent: str, facts: health.AgentHealth, troubled: list[health.TroubledSource]) -> Iterator[Finding]:
    """The signs that the agent now writes something that its adapter does not know."""
    for unknown in facts.unknown_records:
        records = counted(unknown.count, "record")
        message = f"{records} of the unknown type {unknown.type!r} (version {unknown.version})"
        yield Finding(agent, "warning", message, _UPGRADE)
    check = f"check the file and its permissions; if they are right, {_UPGRADE}"
    crash = f"a few come from an agent's crash; if they mount up, {_UPGRADE}"
    faults, silent, skipped = [], [], []
    for source in troubled:
        path = short_path(source.path)
        if source.fault:
            faults.append(Finding(agent, "error", f"cannot read {path}: {source.fault}", check))
        if source.yields_nothing:
            silent.append(Finding(agent, "warning", f"{path} grows but yields nothing", _UPGRADE))
        if source.skipped:
            message = f"{counted(source.skipped, 'line')} skipped in {path}: {source.skip_reason}"
            skipped.append(Finding(agent, "warning", message, crash))
    for alike in (faults, silent, skipped):
        yield from alike[:_MAX_SOURCES]
        if len(alike) > _MAX_SOURCES:
            yield Finding(agent, "warning", f"and {len(alike) - _MAX_SOURCES} more like these", "as above")


def _listed(paths: list[str]) -> str:
    """Of those that end alike, as an extension's do in each editor, the first stands for all."""
    alike: dict[str, list[str]] = {}
    for path in paths:
        alike.setdefault(path.rpartition("/User/")[2], []).append(short_path(path))
    return ", ".join(
        ", ".join(same)
        if len(same) <= _MAX_SOURCES
        else f"{same[0]} and {len(same) - 1} like it in other editors"
        for same in alike.values()
    )


def _folders_of_this_project(catalog: Catalog) -> Iterator[Finding]:
    try:
        here = os.getcwd()
    except OSError:
        return
    for named in catalog.named_folders:
        folder = named.of_project(here)
        if folder and folder not in (place.path for place in catalog.places):
            message = (
                f"this project's settings send its transcripts to {short_path(folder)}, which is not read"
            )
            remedy = f"add that folder under agents.{named.agent}.folders in config.yaml"
            yield Finding(named.agent, "warning", message, remedy)


def _journal(catalog: Catalog) -> Iterator[Finding]:
    config = catalog.config
    with suppress(StoreError), reading() as db:  # the store's own finding says why
        if config.observe is False or not config.store_diffs:
            setting = "`observe`" if config.store_diffs else "`store_diffs`"
            yield Finding("journal", "info", "switched off", f"remove {setting} from config.yaml")
        else:
            size, days = byte_size(journal_bytes(db)), counted(config.journal.days, "day")
            yield Finding("journal", "ok", f"{size} of files' versions, each kept for {days}")
        for root in sorted({*versions.journal_roots(db), *(one.root for one in checkouts(db))}):
            yield from _gaps(db, root)
            if halfway := interruption(root):
                yield Finding("journal", "error", f"{short_path(root)}: {halfway[0]}", halfway[1])
            if copies := old_copies_in(root):
                message = f"{short_path(copies)} holds files that an earlier release saved"
                yield Finding("journal", "info", message, "copy out what you need, and remove the folder")


def _gaps(db: Store, root: str) -> Iterator[Finding]:
    """Those of the last day."""
    since = now_ms() - _RECENT_GAPS
    faults = {watch.fault: watch.until for watch in versions.watches_of(db, root, since) if watch.fault}
    for fault, at in faults.items():
        message = f"a gap in {short_path(root)}, {ago(iso_time(at))}: {fault}"
        remedy = next(text for sign, text in _GAP_REMEDIES.items() if sign in fault)
        yield Finding("journal", "info" if fault == versions.REMOVED else "warning", message, remedy)
    names: dict[str, list[str]] = {}
    for version in versions.gaps_since(db, root, since):
        names.setdefault(version.gap or "", []).append(version.name)
    for gap, (first, *others) in names.items():
        more = f" and {len(others):,} more" if others else ""
        message = f"not kept, because {gap}: {short_path(os.path.join(root, first))}{more}"
        remedy = (
            "raise journal.max_mb in config.yaml" if "full" in gap else "commit it, or have git ignore it"
        )
        yield Finding("journal", "warning", message, remedy)


def _guard(catalog: Catalog) -> Iterator[Finding]:
    """It is optional, so only one that is installed and does not work is a finding."""
    found = []
    for agent in catalog.registry:
        with suppress(TouchlogError):
            found += [hooks.status_of(agent)] if agent.spec.hook else []
    installed = [status for status in found if status.installed]
    for status in installed:
        if status.state == "outdated":
            yield Finding(
                "guard", "warning", str(status.problem), f"run `touchlog hook install {status.agent}`"
            )
        elif status.problem:
            yield Finding("guard", "warning", status.problem, "remove that setting")
    if working := ", ".join(status.agent for status in installed if not status.problem):
        if client.is_running():
            yield Finding("guard", "ok", f"installed for {working}")
        else:
            yield Finding(
                "guard", "warning", f"installed for {working}, but every call passes", "start the daemon"
            )


def _watches(catalog: Catalog) -> Iterator[Finding]:
    """Linux needs a watch for each folder, out of an allowance that all the user's programs share."""
    if not _WATCH_LIMIT.exists():
        return
    limit = int(_WATCH_LIMIT.read_text())
    needed = sum(1 for root in catalog.roots() for _ in os.walk(root))
    message = f"{counted(needed, 'folder')} to watch, of {limit:,} allowed"
    if needed > limit / 2:
        yield Finding(
            "watches", "warning", message, f"run `sudo sysctl fs.inotify.max_user_watches={needed * 4}`"
        )
    else:
        yield Finding("watches", "ok", message)


def _sync(catalog: Catalog) -> Iterator[Finding]:
    if not (settings := catalog.config.sync):
        return
    try:
        from touchlog.team.inspecting import reach

        server, role = reach(settings)
        yield Finding("sync", "ok", f"{server}, as {role}, sharing {settings.share}")
        with reading() as db:
            unmatched = unmatched_patterns(db, settings.repos)
    except SyncError as error:
        yield _failed("sync", error, "check `sync` in config.yaml")
        return
    except StoreError:
        return
    for pattern in unmatched:
        remedy = "compare it with the remotes that `touchlog repos` lists"
        yield Finding("sync", "warning", f"no known repository matches {pattern!r}", remedy)
