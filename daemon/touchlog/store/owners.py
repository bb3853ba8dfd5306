"""The stores whose records this one holds, and how far each has been pulled or pushed."""

from typing import NamedTuple

from touchlog.store.connection import Store

THIS_STORE = 1


class Owner(NamedTuple):
    store: str
    """Its random id. Behind that of an import stand an `@` and the machine, as copies share an id."""
    machine: str
    user: str
    is_pulled: int = 0
    epoch: str = ""
    version: int = 0

    def is_one_person_with(self, other: "Owner") -> bool:
        return self.user == other.user or self.store.partition("@")[0] == other.store.partition("@")[0]


_COLUMNS = ", ".join(Owner._fields)


def all_owners(db: Store) -> dict[int, Owner]:
    return {number: Owner(*row) for number, *row in db.execute(f"SELECT id, {_COLUMNS} FROM owner")}


def this_store(db: Store) -> Owner:
    return Owner(*db.execute(f"SELECT {_COLUMNS} FROM owner WHERE id = ?", (THIS_STORE,)).fetchone())


def owner_of(db: Store, session: str) -> tuple[int, Owner] | None:
    sql = f"SELECT id, {_COLUMNS} FROM owner WHERE id = (SELECT owner FROM session WHERE id = ?)"
    return next(((number, Owner(*row)) for number, *row in db.execute(sql, (session,))), None)


def number_of(db: Store, owner: Owner) -> int:
    """One that is new is added, without its cursor."""
    sql = """INSERT INTO owner (store, machine, user, is_pulled) VALUES (?, ?, ?, ?)
        ON CONFLICT (store) DO UPDATE SET machine = excluded.machine, user = excluded.user RETURNING id"""
    return int(db.execute(sql, (owner.store, owner.machine, owner.user, owner.is_pulled)).fetchall()[0][0])


def save_owner(db: Store, number: int, owner: Owner) -> None:
    db.execute(f"UPDATE owner SET ({_COLUMNS}) = (?, ?, ?, ?, ?, ?) WHERE id = ?", (*owner, number))


def known_names(db: Store, column: str) -> list[str]:
    """The values of `user` or `machine`."""
    return [name for (name,) in db.execute(f"SELECT DISTINCT {column} FROM owner ORDER BY 1")]
