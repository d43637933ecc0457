"""The results store: an SQLite file that gains one batch of games a transaction."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from oware_agents.arena._play.kernels import SUMMARY
from oware_agents.arena._play.match import Match, PlayedBatch
from oware_env._support.files import PathLike
from oware_env._support.formats import check_version
from oware_env._support.locks import has_record_locks
from oware_env._support.outputs import STORE_ID

VERSION = 1
PROTOCOL = 1  # Changes whenever the same settings would give other games.
HISTORY_PROTOCOL = 2  # Of a run in which the repetition rule meets a player that heeds history.
_APPLICATION = int.from_bytes(STORE_ID)
_TABLES = (
    "CREATE TABLE run (settings TEXT NOT NULL)",
    """CREATE TABLE batches (
        label TEXT NOT NULL, first_pair INTEGER NOT NULL, games BLOB NOT NULL,
        moves BLOB NOT NULL, details TEXT NOT NULL, PRIMARY KEY (label, first_pair))""",
)
_DETAILS = ("seconds", "moves_timed", "complaints", "corrections", "replaced", "starts")


class Store:
    """An open store. With `settings` it is created, or resumed and locked; without, only read."""

    def __init__(self, path: PathLike, settings: dict[str, Any] | None = None) -> None:
        self.path = Path(path)
        if self.path.is_dir():
            raise IsADirectoryError(f"the store {path} must be a file, but it is a folder")
        if settings is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        elif not self.path.exists():
            raise FileNotFoundError(f"there is no results store at {path}")
        self._has_locks = has_record_locks(self.path.resolve().parent)
        uri = f"file:{quote(os.fsencode(self.path.absolute()))}?nolock={not self._has_locks}"
        with self._explained():
            self._db = sqlite3.connect(uri, timeout=1, isolation_level=None, uri=True)
            try:
                self.settings = self._read() if settings is None else self._claim(settings)
                self._others_writes = self._one("PRAGMA data_version")
            except BaseException:
                self._db.close()
                raise

    def add(self, match: Match, batch: PlayedBatch) -> None:
        details = {name: getattr(batch, name) for name in _DETAILS}
        details["players"] = [player.name for player in match.players]
        blobs = zlib.compress(batch.games.tobytes(), 1), zlib.compress(batch.moves, 1)
        row = match.stored_as, batch.first, *blobs, json.dumps(details)
        with self._explained():
            if self._one("PRAGMA data_version") != self._others_writes:  # Only without locks.
                raise OSError(f"cannot use the store {self.path}: another run is using it")
            self._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?)", row)

    def batches(self, match: Match, pairs: range) -> Iterator[PlayedBatch]:
        """The stored batches that begin among `pairs`, in order."""
        where = "WHERE label = ? AND first_pair >= ? AND first_pair < ? ORDER BY first_pair"
        for _, batch in self._select(where, match.stored_as, pairs.start, pairs.stop):
            yield batch

    def everything(self) -> Iterator[tuple[list[str], PlayedBatch]]:
        """Every batch, with its players' names."""
        return self._select("ORDER BY label, first_pair")

    def close(self) -> None:
        self._db.close()

    def _select(self, clause: str, *values: Any) -> Iterator[tuple[list[str], PlayedBatch]]:
        query = f"SELECT first_pair, games, moves, details FROM batches {clause}"
        with self._explained():
            for first, games, moves, text in self._db.execute(query, values):
                details = json.loads(text)
                records = np.frombuffer(zlib.decompress(games), SUMMARY)
                kept = {name: details[name] for name in _DETAILS if name in details}
                yield (
                    details["players"],
                    PlayedBatch(first, records, zlib.decompress(moves), **kept),
                )

    def _claim(self, settings: dict[str, Any]) -> dict[str, Any]:
        # The lock is the operating system's, so it goes when the process does, however it dies.
        if self._has_locks:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._db.execute("BEGIN EXCLUSIVE")
        if not self._one("SELECT count(*) FROM sqlite_master"):
            self._db.execute(f"PRAGMA application_id = {_APPLICATION}")
            self._db.execute(f"PRAGMA user_version = {VERSION}")
            for table in _TABLES:
                self._db.execute(table)
            self._db.execute("INSERT INTO run VALUES (?)", [json.dumps(settings)])
        stored, wanted = self._read(), json.loads(json.dumps(settings))
        if stored != wanted and not self._one("SELECT count(*) FROM batches"):
            self._db.execute("UPDATE run SET settings = ?", [json.dumps(settings)])
            stored = wanted
        elif _predates_history(stored, wanted):
            raise ValueError(
                f"{self.path} holds games from before the engine, zero and outside engines were "
                "told of repetitions, and they now play otherwise. It can still be read, but "
                "not resumed: choose another store"
            )
        elif difference := _difference(stored, wanted):
            raise ValueError(
                f"{self.path} holds a run with other settings ({difference}): "
                "repeat them to resume it, or choose another store"
            )
        self._db.execute("COMMIT")
        return stored

    def _read(self) -> dict[str, Any]:
        if self._one("PRAGMA application_id") != _APPLICATION:
            raise ValueError(f"{self.path} is not a results store of oware-env")
        check_version(self.path, self._one("PRAGMA user_version"), VERSION)
        return json.loads(self._one("SELECT settings FROM run"))

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            reason = "another run is using it" if busy else error
            raise OSError(f"cannot use the store {self.path}: {reason}") from None
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise ValueError(f"{self.path} is damaged or is not a results store: {error}") from None


def _predates_history(stored: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Whether a run differs in nothing but that its players now heed the game's history."""
    older = stored.get("protocol") != wanted.get("protocol") == HISTORY_PROTOCOL
    return older and not _difference(stored | {"protocol": HISTORY_PROTOCOL}, wanted)


def _difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """What keeps a run from resuming. The release does not: `protocol` says if its games differ."""
    # A store with no version takes any, so that a user can vouch for a run after it was stopped.
    free = {"oware-env", "digests", "players", *({"agent_version"} - stored.keys())}
    for name in wanted | stored:
        if name not in free and stored.get(name) != wanted.get(name):
            return f"{name} was {stored.get(name)!r} and is now {wanted.get(name)!r}"
    for (label, *old), (_, *new) in zip(stored.get("players", ()), wanted["players"], strict=False):
        if old != new:
            renamed = f", from {old[0]} to {new[0]}" * (old[0] != new[0])
            return f"the weights or code of {label} have changed{renamed}"
    return None
