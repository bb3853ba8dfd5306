"""opencode: one SQLite database for all projects, the JSON tree that came before it, and exports."""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.agents.opencode.database import Database
from touchlog_adapters.agents.opencode.documents import Export, MessageFile, PartFile, SessionFile


class Opencode(Adapter):
    version = 2
    parsers = {
        "*.db": Database,
        "session/*/ses_*.json": SessionFile,
        "message/*/msg_*.json": MessageFile,
        "part/*/prt_*.json": PartFile,
        # opencode prints an export and gives it no name. `scan PATH` tells one by its content.
        "exports/*.json": Export,
    }
    ignored_folders = frozenset({"project", "session_diff", "session_share", "share", "todo"})
