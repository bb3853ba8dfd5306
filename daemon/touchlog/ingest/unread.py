"""Whether a scan would find anything, without making one."""

from touchlog.ingest.catalog import load_catalog
from touchlog.ingest.stat import stat_source
from touchlog.store.connection import Store
from touchlog.store.writing.sources import known_sources


def has_unread_sources(db: Store) -> bool:
    """It stops at the first transcript that is new or has changed."""
    catalog = load_catalog()
    signatures = {source.path: source.signature for source in known_sources(db)}
    walks = [catalog.walk(folder, root.agent, lambda *_: None) for folder, root in catalog.roots().items()]
    for path, kind in (source for walk in (catalog.single_files().items(), *walks) for source in walk):
        try:
            if stat_source(path, kind.is_database).signature != signatures.get(path):
                return True
        except OSError:
            continue
    return False
