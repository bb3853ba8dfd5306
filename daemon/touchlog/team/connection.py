"""Reach the team's server, check its schema, and put its errors into words that hold no password."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from touchlog.errors import SyncError, how_to_add_extra
from touchlog.text.plain import safe

try:
    import psycopg
    from psycopg import errors
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError:
    raise SyncError("syncing needs the extra `team`", how_to_add_extra("team")) from None

Connection = psycopg.Connection[tuple[Any, ...]]

SCHEMA = 1
"""The number of the last `schema_N.sql`."""

_OLDEST_SERVER = 140_000
_INIT_LOCK = 0x74636C67
# A connection whose other end has vanished is given up after about a minute. The URL can overrule each.
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
    "fallback_application_name": "touchlog",
}
# A client that has vanished in the middle of a push must not keep its store's row locked for long.
# They are LOCAL because a pooler would hand any other setting on to its next client.
_SETTINGS = """SET LOCAL idle_in_transaction_session_timeout = '2min';
    SET LOCAL lock_timeout = '150s'; SET LOCAL jit = off"""
_ESCAPING = "write postgresql://USER@HOST/DATABASE, and put the password in ~/.pgpass"


class Address:
    def __init__(self, url: str) -> None:
        """libpq quotes what it cannot parse, and reads the rest of an unescaped password as a host."""
        try:
            self._parts: dict[str, Any] = conninfo_to_dict(url.strip())
        except (psycopg.Error, ValueError):
            raise SyncError("`sync.url` is not a PostgreSQL URL", _ESCAPING) from None
        if re.match(r"\s*\w+://[^/@]*:[^@]*[/@?].*@", url) and not re.match(r"\s*\w+://[^/@]*@[^@]*\?", url):
            raise SyncError(
                "`sync.url` has an `@`, `/` or `?` that is not written as %40, %2F or %3F", _ESCAPING
            )

    def __str__(self) -> str:
        host, port, name = (self._parts.get(part) for part in ("host", "port", "dbname"))
        named = f"{host or ''}{f':{port}' if port else ''}{f'/{name}' if name else ''}"
        return self._without_passwords(named or self._parts.get("service") or "the default server")

    def connect(self, check_schema: bool = True) -> Connection:
        with self.explained():
            _point_to_system_certificates()
            given = _DEFAULTS | self._parts | {"client_encoding": "utf8"}
            if self._names_no_authority():
                given["sslrootcert"] = "system"
            # Behind a pooler, the next transaction may run where a statement was never prepared.
            connection = psycopg.connect(make_conninfo(**given), autocommit=True, prepare_threshold=None)
            try:
                if connection.info.server_version < _OLDEST_SERVER:
                    raise SyncError(f"the server at {self} is too old", "use PostgreSQL 14 or later")
                if check_schema:
                    require_schema(connection)
            except BaseException:
                connection.close()
                raise
        return connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # The details would quote the row, and with it a prompt.
            words = error.diag.message_primary or str(error).strip().partition("\n")[0]
            cause = f"cannot sync with {self}: {safe(self._without_passwords(words))}"
            raise SyncError(cause, _remedy(error)) from None

    def _names_no_authority(self) -> bool:
        """The server is to be verified, and libpq would find no certificate to verify it with."""

        def option(name: str) -> str | None:
            return self._parts.get(name) or os.environ.get(f"PG{name.upper()}")

        has_own = option("sslrootcert") or os.path.exists(os.path.expanduser("~/.postgresql/root.crt"))
        return option("sslmode") == "verify-full" and not has_own and not option("service")

    def _without_passwords(self, text: str) -> str:
        passwords = (
            self._parts.get("password"),
            self._parts.get("sslpassword"),
            os.environ.get("PGPASSWORD"),
        )
        for password in filter(None, passwords):
            text = text.replace(password, "…")
        return text


def _point_to_system_certificates() -> None:
    """psycopg's wheel has an OpenSSL of its own, which looks for them where it was built."""
    paths = ssl.get_default_verify_paths()
    for name, path in (("SSL_CERT_FILE", paths.cafile), ("SSL_CERT_DIR", paths.capath)):
        if path:
            os.environ.setdefault(name, path)


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    with connection.transaction():
        connection.execute(_SETTINGS)
        yield


def require_schema(connection: Connection) -> None:
    version = _schema_version(connection)
    if version < SCHEMA:
        has = f"version {version} of touchlog's schema, and this release needs {SCHEMA}"
        cause = f"the server has {has if version else 'no schema for touchlog yet'}"
        raise SyncError(cause, "have the database's owner run `touchlog sync init`")
    _refuse_newer(version)


def initialize(connection: Connection) -> int:
    """Create or upgrade the schema in one transaction. Return the version that it had."""
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        remedy = "make one with `createdb --encoding UTF8 --template template0`"
        raise SyncError(f"the database's encoding is {encoding}, which cannot hold all text", remedy)
    with transaction(connection):
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_INIT_LOCK,))
        version = _schema_version(connection)
        _refuse_newer(version)
        for step in range(version + 1, SCHEMA + 1):
            connection.execute(Path(__file__).with_name(f"schema_{step}.sql").read_bytes())
            connection.execute("UPDATE touchlog.schema_version SET version = %s", (step,))
    return version


def _schema_version(connection: Connection) -> int:
    if connection.execute("SELECT to_regclass('touchlog.schema_version')").fetchall() == [(None,)]:
        return 0
    return int(connection.execute("SELECT max(version) FROM touchlog.schema_version").fetchall()[0][0] or 0)


def _refuse_newer(version: int) -> None:
    if version > SCHEMA:
        cause = f"the server has version {version} of touchlog's schema, and this release knows only {SCHEMA}"
        raise SyncError(cause, "upgrade touchlog")


def _remedy(error: psycopg.Error) -> str:
    if isinstance(error, errors.InsufficientPrivilege):
        if "schema" in str(error):
            return "have the database's owner run `GRANT USAGE ON SCHEMA touchlog TO` your role"
        return "`sync init` needs the database's owner, and `sync` a member's role"
    if "certificate" in str(error):
        return "check the host's name, or give the certificate's authority as `sslrootcert` in `sync.url`"
    if "password" in str(error):
        return "check the role and its password, which can stand in ~/.pgpass"
    return "check `sync.url` and the server; recording goes on, and nothing is lost"
