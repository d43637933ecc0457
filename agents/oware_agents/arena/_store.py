"""The results store: an SQLite file that gains one batch of games a transaction.

Before a run resumes, an audit asks its agents for some stored moves again. A move depends only on
the position and the game's random stream, so an agent that has not changed gives the stored one.
The audit replays an eighth of each batch, and at least 16 games, for up to three seconds a match.

Older stores of version 1 may lack keys. In `run`'s settings, `players` has each label, agent name
and fingerprint; `mask_in_observation`, `on_illegal` and `agent_version` appear only when given. A
batch's `details` are the fields of `PlayedBatch`, and one that is missing takes its default.
"""

import json
import math
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from oware_agents.arena._match import (
    AGENT_FORFEITED,
    OPPONENT_FORFEITED,
    SUMMARY,
    Match,
    PlayedBatch,
    opened,
)
from oware_agents.arena._players import Player, layers, preserved_generators
from oware_env import IllegalMoveError, State, View, make_game, records
from oware_env._support.files import PathLike, check_version, has_record_locks, user_path
from oware_env._support.outputs import STORE_ID, write_ogn
from oware_env.kernels.arrays import ILLEGAL, Numbers
from oware_env.kernels.bits import REPETITION
from oware_env.notation import SIDES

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
_DETAILS = ("seconds", "moves_timed", "complaints", "corrections", "replaced", "starts", "queries")

_FEWEST_PAIRS = 8
_SHARE = 1 / 8
_SECONDS_A_MATCH = 3.0

_LONGEST_NAME = 500
_READ_ONLY = (
    "It cannot be resumed, so choose another store. To read its games, call "
    'oware_agents.arena.write_games(store, "games.ogn")'
)


class Store:
    """An open store. With `settings` it is created, or resumed and locked; without, only read."""

    def __init__(self, path: PathLike, settings: dict[str, Any] | None = None) -> None:
        self.path = user_path(path)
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
                summaries = np.frombuffer(zlib.decompress(games), SUMMARY)
                kept = {name: details[name] for name in _DETAILS if name in details}
                yield (
                    details["players"],
                    PlayedBatch(first, summaries, zlib.decompress(moves), **kept),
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
                f"told of repetitions, and they now play otherwise. {_READ_ONLY}"
            )
        elif "ladder" in stored and "rating" not in stored:
            raise ValueError(
                f"{self.path} holds a rating from release 0.2 or earlier, which played other "
                f"rungs than a rating does now. {_READ_ONLY}"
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
    if wanted.get("protocol") != HISTORY_PROTOCOL or stored.get("protocol") == HISTORY_PROTOCOL:
        return False
    return not _difference(stored | {"protocol": HISTORY_PROTOCOL}, wanted)


def _difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """What keeps a run from resuming. The release does not: `protocol` says if its games differ."""
    # A store with no version takes any, so that a user can vouch for a run after it was stopped.
    free = {"oware-env", "digests", "players", *({"agent_version"} - stored.keys())}
    for name in wanted | stored:
        if name not in free and stored.get(name) != wanted.get(name):
            return f"{name} was {stored.get(name)!r} and is now {wanted.get(name)!r}"
    for (label, *old), (_, *new) in zip(stored.get("players", ()), wanted["players"], strict=False):
        if old != new:
            renamed = f", from {old[0]} to {new[0]}" if old[0] != new[0] else ""
            return f"the weights or code of {label} have changed{renamed}"
    return None


class Deviation(NamedTuple):
    """A move that a player no longer makes."""

    side: int
    description: str


class Audit:
    """The check of one match's stored batches. `vouched` is whether the user gave a version."""

    def __init__(self, match: Match, store: object, vouched: bool, names_known: bool) -> None:
        self._match, self._store, self._vouched = match, store, vouched
        self._asked = [side for side in match.judged if not match.players[side].agent.clocked]
        self._strangers = [p.agent for p in match.players if not _is_known(p, names_known)]
        self._names_known = names_known
        self._pairs, self._seconds = 0, 0.0

    def unchecked_games(self, batch: PlayedBatch) -> int:
        """Check part of a batch, and count the games left in doubt. A stranger's are refused."""
        pairs, stored, started = 0, len(batch.pairs), time.monotonic()
        if self._asked and self._seconds < _SECONDS_A_MATCH:
            pairs = min(max(_FEWEST_PAIRS - self._pairs, math.ceil(_SHARE * stored)), stored)
            # A network's rounding can depend on the rest of its batch, so ask again in full.
            if self._difference(batch, pairs):
                self._judge(batch)
                pairs = stored
        self._pairs += pairs
        self._seconds += time.monotonic() - started
        if self._vouched or not self._strangers:
            return 0
        return 2 * (stored if any(agent.clocked for agent in self._strangers) else stored - pairs)

    def _judge(self, batch: PlayedBatch) -> None:
        answers: tuple[list[bytes], ...] = [], []
        found = self._difference(batch, len(batch.pairs), answers[0])
        self._difference(batch, len(batch.pairs), answers[1])  # Does it answer alike twice?
        if found is None:
            return
        player = self._match.players[found.side]
        name = player.name
        if answers[0] == answers[1]:
            why = ""
            if player.agent.fingerprint() and not self._names_known:
                why = " Release 0.1 played some Stable-Baselines3 models unmasked or unnormalised."
            raise ValueError(
                f"{self._store} holds another agent's games: the weights or code of {name} have "
                f"changed, as {found.description}.{why} Choose another store"
            )
        if not self._vouched:
            raise ValueError(
                f"cannot tell whether {self._store} holds the games of {name}, which does not "
                "answer alike when it is asked twice. Let it draw from view.random, or vouch "
                "that it has not changed with version= or --agent-version"
            )
        self._asked = []

    def _difference(
        self, batch: PlayedBatch, pairs: int, heard: list[bytes] | None = None
    ) -> Deviation | None:
        """Replay the first pairs by their stored moves, asking the players at every turn."""
        boards, found = opened(self._match, batch.pairs[:pairs]), list[Deviation]()
        lengths, moves = batch.games["length"], np.frombuffer(batch.moves + b"\0", np.uint8)
        starts = lengths.cumsum() - lengths

        def ask(side: int, games: Numbers, view: View) -> Numbers:
            played = boards.summaries["length"][games]
            stored = moves[starts[games] + played].astype(np.int64)
            # A game that stops short was forfeited there, and an illegal move would be damage.
            legal = (view.masks & (np.arange(view.masks.shape[1]) == stored[:, None])).any(1)
            legal &= played < lengths[games]
            stored[~legal] = ILLEGAL
            if side in self._asked:
                answers = self._match.players[side].choose(view)[0]
                if heard is not None:
                    heard.append(answers.tobytes())
                differs = answers != stored
                if differs.any():
                    row = int(differs.argmax())
                    now, then = _move_text(answers[row]), _move_text(stored[row])
                    description = f"it now plays {now}, not {then}, in {view.states[row]}"
                    found.append(Deviation(side, description))
            return stored

        with preserved_generators():
            boards.play(ask)
        return found[0] if found else None


def _is_known(player: Player, names_known: bool) -> bool:
    """Whether the store's settings say in full who this is. The oldest stores hold only labels."""
    agent = player.agent
    if agent.fingerprint():
        return names_known
    ours = all(type(part).__module__.startswith("oware_agents.") for part in layers(agent))
    return ours and agent.compiled and (names_known or player.name == agent.name)


def _move_text(action: int) -> str:
    return "illegally" if action == ILLEGAL else str(action)


def write_games(store: PathLike, path: PathLike) -> None:
    """Write every game in a results store as OGN, those of an unfinished run too.

    Args:
        store: The file that was given as `store=`.
        path: The file to write.

    Raises:
        FileNotFoundError: If there is no such store.
        ValueError: If the store is damaged, or `path` is the store itself.
    """
    if user_path(store).resolve() == user_path(path).resolve():
        raise ValueError(f"the games would overwrite their store, {store}: choose another file")
    with closing(Store(store)) as opened:
        batches = opened.everything()
        games = (game for each in batches for game in records_of(opened.settings, *each))
        write_ogn(user_path(path), "games", map(records.dumps, games))


def records_of(
    settings: dict[str, Any], names: list[str], batch: PlayedBatch
) -> Iterator[records.Record]:
    game, end = make_game(settings["game"]), 0
    event = f"oware {settings['command']}, seed {settings['seed']}"
    shared = {"Event": event, "OpeningMoves": 0 if batch.starts else settings["opening_moves"]}
    for index, played in enumerate(batch.games):
        begin, end = end, end + int(played["length"])
        tags = shared | {"Round": f"{batch.first + index // 2 + 1}.{index % 2 + 1}"}
        start = game.position(batch.starts[index]) if batch.starts else game.initial_state()
        yield _record(start, played, list(batch.moves[begin:end]), names, tags)


def _record(
    start: State, played: Any, moves: list[int], names: list[str], tags: dict[str, Any]
) -> records.Record:
    game = start.game
    seats = SIDES if played["seat"] == 0 else SIDES[::-1]
    tags = tags | {seat: name[:_LONGEST_NAME] for seat, name in zip(seats, names, strict=True)}
    if played["ending"] in (AGENT_FORFEITED, OPPONENT_FORFEITED):
        offender = seats[int(played["ending"] == OPPONENT_FORFEITED)]
        tags["Termination"] = f"{offender} forfeits by an illegal move"
    repeated = bool(played["ending"] == REPETITION)
    try:
        return records.Record(game, moves, start, tags, end_on_repetition=repeated)
    except IllegalMoveError:
        # The arena counts repeats from the end of the opening, so this game must start there.
        opening = tags["OpeningMoves"]
        start = records.Record(game, moves[:opening], end_on_repetition=False).final
        tags = tags | {"OpeningMoves": 0}
        return records.Record(game, moves[opening:], start, tags, end_on_repetition=repeated)
