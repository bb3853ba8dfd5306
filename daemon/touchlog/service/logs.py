"""The daemon's log: to stderr and to a rotated file. It holds ids, paths and counts, never message text."""

import logging
import os
import sys
from datetime import datetime
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from typing import Any

from touchlog.settings import locations
from touchlog.settings.config import LogSettings
from touchlog.store.clock import now_ms
from touchlog.text.plain import iso_time, safe

# structlog imports these if it can, for features that are never used here. They cost 7 MB.
_HIDDEN = [name for name in ("rich", "greenlet") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_HIDDEN))  # type: ignore[arg-type]
import structlog  # noqa: E402
from structlog.typing import EventDict  # noqa: E402

for _name in _HIDDEN:
    del sys.modules[_name]

log = structlog.get_logger("touchlog")

_SYSLOG_PRIORITY = {"debug": 7, "info": 6, "warning": 4, "error": 3}


class _PrivateFile(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        locations.make_folder(locations.log_file().parent)
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="replace")


def configure_logs(settings: LogSettings) -> None:
    """It may be called again, when the settings change."""
    logging.raiseExceptions = False  # a full disk must not turn every line into a traceback
    logger = logging.getLogger("touchlog")
    for handler in logger.handlers[:]:
        logger.removeHandler(handler)
        handler.close()
    logger.setLevel(settings.level.upper())
    logger.propagate = False
    logging.getLogger("watchfiles").disabled = True
    file = _PrivateFile(
        locations.log_file(), maxBytes=settings.max_bytes, backupCount=settings.backups, delay=True
    )
    colours = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    for handler, render in (
        (logging.StreamHandler(sys.stderr), _for_journal if _stderr_is_journal() else _as_text(colours)),
        (file, _as_text(colours=False)),
    ):
        last = structlog.processors.JSONRenderer() if settings.format == "json" else render
        formatter = structlog.stdlib.ProcessorFormatter
        handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, last]))
        logger.addHandler(handler)
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.stdlib.add_log_level,
            _stamp,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


def _stamp(_logger: object, _method: str, event: EventDict) -> EventDict:
    fields = {key: safe(value) if isinstance(value, str) else value for key, value in event.items()}
    now = iso_time(now_ms())
    return {"timestamp": now} | {key: value for key, value in fields.items() if value is not None}


def _as_text(colours: bool) -> Any:
    # The default formatter of exceptions prints local variables, which hold transcript text.
    renderer = structlog.dev.ConsoleRenderer(
        colors=colours, pad_event_to=16, sort_keys=False, exception_formatter=structlog.dev.plain_traceback
    )

    def render(logger: object, method: str, event: EventDict) -> str:
        if "timestamp" in event:
            event["timestamp"] = (
                f"{datetime.fromisoformat(event['timestamp']).astimezone():%Y-%m-%d %H:%M:%S}"
            )
        return renderer(logger, method, event)

    return render


_plain = _as_text(colours=False)


def _for_journal(logger: object, method: str, event: EventDict) -> str:
    """The journal adds the time itself, and takes the level from a prefix."""
    del event["timestamp"]
    return f"<{_SYSLOG_PRIORITY[event.pop('level')]}>{_plain(logger, method, event)}"


def _stderr_is_journal() -> bool:
    info = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{info.st_dev}:{info.st_ino}"
