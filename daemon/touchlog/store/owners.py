"""The stores whose records this one holds, and how far each has been pulled or pushed."""

from typing import NamedTuple

from touchlog.store.connection import Store

THIS_STORE = 1


class StoreOwner(NamedTuple):
    store: str
    """Its random id. Behind that of an import stand an `@` and the machine, as copies share an id."""
    machine: str
    user: str
    is_pulled: int = 0
    epoch: str = ""
    version: int = 0

    def is_one_person_with(self, other: "StoreOwner") -> bool:
        return self.user == other.user or self.store.partition("@")[0] == other.store.partition("@")[0]


_COLUMNS = ", ".join(StoreOwner._fields)


def all_owners(db: Store) -> dict[int, StoreOwner]:
    return {number: StoreOwner(*row) for number, *row in db.execute(f"SELECT id, {_COLUMNS} FROM owner")}


def this_store(db: Store) -> StoreOwner:
    return StoreOwner(*db.execute(f"SELECT {_COLUMNS} FROM owner WHERE id = ?", (THIS_STORE,)).fetchone())


def owner_of(db: Store, session: str) -> tuple[int, StoreOwner] | None:
    sql = f"SELECT id, {_COLUMNS} FROM owner WHERE id = (SELECT owner FROM session WHERE id = ?)"
    return next(((number, StoreOwner(*row)) for number, *row in db.execute(sql, (session,))), None)


def number_of(db: Store, owner: StoreOwner) -> int:
    """One that is new is added, without its cursor."""
    sql = """INSERT INTO owner (store, machine, user, is_pulled) VALUES (?, ?, ?, ?)
        ON CONFLICT (store) DO UPDATE SET machine = excluded.machine, user = excluded.user RETURNING id"""
    return int(db.execute(sql, (owner.store, owner.machine, owner.user, owner.is_pulled)).fetchall()[0][0])


def save_owner(db: Store, number: int, owner: StoreOwner) -> None:
    db.execute(f"UPDATE owner SET ({_COLUMNS}) = (?, ?, ?, ?, ?, ?) WHERE id = ?", (*owner, number))


def known_names(db: Store, column: str) -> list[str]:
    """The values of `user` or `machine`."""
    return [name for (name,) in db.execute(f"SELECT DISTINCT {column} FROM owner ORDER BY 1")]
