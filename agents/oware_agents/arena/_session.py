"""One run of the arena: it cuts matches into batches, stores them and adds them up."""

import importlib.metadata
import math
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from oware_agents._search import ends_on_repetition, heeds_history
from oware_agents.arena._match import (
    AGENT_FORFEITED,
    OPPONENT_FORFEITED,
    Match,
    PlayedBatch,
    Summaries,
    half_points,
)
from oware_agents.arena._players import Player, frozen, layers, made_agent, preserved_generators
from oware_agents.arena._results import FORFEIT, MatchResult, SeatResult
from oware_agents.arena._statistics import Floats, mean_score, score_interval
from oware_agents.arena._store import HISTORY_PROTOCOL, PROTOCOL, Audit, Store
from oware_agents.arena._workers import Job, LocalWorkers, RayWorkers
from oware_env import Game, States, Termination, View, make_game
from oware_env._batch.step import ON_ILLEGAL
from oware_env._support.checks import InputTypeError, flag, one_of, shown, unknown, whole_number
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels import bits
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.observe import ENCODINGS
from oware_env.kernels.rng import MOST_OPENING_MOVES, first_seed, new_ids, new_streams

OPENING_MOVES = 4

_SECONDS_A_BATCH = 2.0
_MOST_PAIRS = 2048
_GROWTH = 16
# A network's rounding can depend on the shape of its batch, so a user's batches never vary.
_FIXED_PAIRS = 128

_FORFEITS = AGENT_FORFEITED, OPPONENT_FORFEITED
_ENDINGS = {getattr(bits, reason.name): reason.value for reason in Termination}
_ENDINGS |= dict.fromkeys(_FORFEITS, FORFEIT)


class Options(TypedDict, total=False):
    """The keyword arguments that everything in the arena shares."""

    seed: int
    """The same seed gives the same games. The default is 0."""
    encoding: str
    """What a plain function is shown: "onehot" (the default), "counts" or "planes"."""
    mask_in_observation: bool
    """Whether a plain function's observation is a dict that holds the mask too."""
    on_illegal: str
    """For a wrong move: "forfeit" (the default), "raise", or play a "random" one in its place."""
    store: PathLike | None
    """A file that keeps games as they finish. The same call with the same file resumes."""
    version: str | None
    """Your label for the agents as they are now. A store refuses another, and trusts the same."""
    threads: int | None
    """How many cores to use. The default is all of them."""
    ray: str | None
    """A running Ray cluster to play on: "HOST:PORT", or "auto" for the one on this machine."""
    progress: bool
    """Whether to show progress on stderr. The default is not to."""


def pairs_in(games: int, what: str = "games") -> int:
    games = whole_number(what, games, 2, 10**12)
    if games % 2:
        raise ValueError(
            f"{what} must be even, since each opening is played from both seats, not {games}"
        )
    return games // 2


def usual_opening_moves(game: Game) -> int:
    """Four, or none if every game is over by then."""
    states = States.initial(game, 1)
    for _ in range(OPENING_MOVES):
        states = states.expand()[0]
    return 0 if states.over.all() else OPENING_MOVES


class Session:
    """Make the players, `start` with the settings that decide the result, then `play`.

    With `freezes`, a torch MLP plays as its compiled copy.
    """

    def __init__(
        self, game: Game | str, opening_moves: int, options: Options, freezes: bool = False
    ) -> None:
        for name in options:
            if name not in Options.__annotations__:
                raise InputTypeError(unknown("option", name, Options.__annotations__))
        self.game = make_game(game)
        self._opening_moves = whole_number("opening_moves", opening_moves, 0, MOST_OPENING_MOVES)
        self._seed = whole_number("seed", options.get("seed", 0), 0)
        self._encoding = one_of("encoding", options.get("encoding", "onehot"), ENCODINGS)
        self._in_dict = flag("mask_in_observation", options.get("mask_in_observation", False))
        self._on_illegal = one_of("on_illegal", options.get("on_illegal", "forfeit"), ON_ILLEGAL)
        self._threads = checked_threads(options.get("threads"))
        self._shows_progress = flag("progress", options.get("progress", False))
        self._bar, self._counts_positions = Progress("", 0, "games", self._shows_progress), False
        self._store_path, self._ray = options.get("store"), options.get("ray")
        # For "" or "local", Ray would start a cluster, which opens ports that nobody asked for.
        if self._ray is not None and (not isinstance(self._ray, str) or self._ray in ("", "local")):
            raise ValueError(
                f'ray must be the HOST:PORT of a running cluster or "auto", not {shown(self._ray)}'
            )
        self._version = options.get("version")
        if self._version is not None and not (isinstance(self._version, str) and self._version):
            raise InputTypeError(
                f'version must be text such as "run-3", not {shown(self._version)}'
            )
        self._freezes = freezes
        self._stack = ExitStack()
        self._players: list[Player] = []
        self._tallies: dict[Match, Tally] = {}
        self._audits: dict[Match, Audit] = {}
        self._kept: dict[Match, list[PlayedBatch]] = {}
        self._pace: dict[Match, int] = {}
        self._store: Store | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        if kind is None and self._bar.total:
            self._bar.log(f"played {self._bar}")

    def player(self, agent: AgentLike, name: str | None = None) -> Player:
        form = {"encoding": self._encoding, "mask_in_observation": self._in_dict}
        made = made_agent(self._stack, agent, self.game, self._seed, **form)
        if self._freezes:
            made = frozen(made)
        self._players.append(Player(made, made.name if name is None else name, self._on_illegal))
        return self._players[-1]

    def match(
        self, agent: Player, opponent: Player, label: str, kind: type[Match] = Match, **more: Any
    ) -> Match:
        return kind(agent, opponent, label, self._seed, self._opening_moves, **more)

    def start(self, command: str, **settings: Any) -> dict[str, Any]:
        """Open the store and the workers, and return all of the run's settings."""
        settings = {"command": command, "game": str(self.game), **settings}
        settings |= {"opening_moves": self._opening_moves, "seed": self._seed}
        settings |= {"encoding": self._encoding, "protocol": self._protocol()}
        # Left out at their defaults, as they are in older stores.
        if self._in_dict:
            settings["mask_in_observation"] = True
        if self._on_illegal != "forfeit":
            settings["on_illegal"] = self._on_illegal
        if self._version is not None:
            settings["agent_version"] = self._version
        # Lists, since an agent and its opponent may share a name.
        agents = [[p.name, p.agent.name, p.agent.fingerprint()] for p in self._players]
        settings["digests"] = [f"{name} {found}" for name, _, found in agents if found]
        if self._store_path is not None:
            kept = {"players": agents, "oware-env": importlib.metadata.version("oware-env")}
            self._store = self._closed_later(Store(self._store_path, settings | kept))
        self._fingerprints = self._closed_later(Fingerprints())
        self._workers: LocalWorkers | RayWorkers = self._closed_later(
            RayWorkers(self._ray) if self._ray else LocalWorkers(self._threads)
        )
        self._stack.enter_context(self._bar)
        self.settings = settings
        return settings

    def expect(self, games: int) -> None:
        """Tell the progress bar of games that later calls of `play` will ask for."""
        self._bar.total += games

    def expect_positions(self, positions: int) -> None:
        """For a run that plays no games, before `start`: count what `ask` is given instead."""
        self._bar = Progress("", positions, "positions", self._shows_progress)
        self._counts_positions = True

    def play(self, wanted: Mapping[Match, int]) -> list[MatchResult]:
        """Bring each match up to its number of pairs, and return the results so far."""
        new = {}
        for match, count in wanted.items():
            tally = self._tallies.setdefault(match, Tally(match, self._fingerprints))
            new[match] = range(tally.pairs_played, count)
        self._bar.total = max(self._bar.total, self._bar.done + 2 * sum(map(len, new.values())))
        missing: list[Job] = []
        for match, pairs in new.items():
            with using_threads(self._threads):
                missing += [(match, gap) for gap in self._recall(match, pairs) if gap]
        for match, batch in self._workers.play(self._cut(missing)):
            if self._store:
                self._store.add(match, batch)
            self._count(match, batch)
            affordable = len(batch.pairs) * _SECONDS_A_BATCH / max(sum(batch.seconds), 1e-6)
            grown = _GROWTH * max(len(batch.pairs), self._pace.get(match, 1) // _GROWTH)
            self._pace[match] = max(1, int(min(affordable, grown, _MOST_PAIRS)))
        return [self._tallies[match].result() for match in wanted]

    def pair_scores(self, match: Match) -> Floats:
        """The agent's score in each pair of the match so far, in the order of the openings."""
        return self._tallies[match].pair_scores()

    def play_whole(self, match: Match, pairs: int) -> tuple[MatchResult, list[PlayedBatch]]:
        """Play a short match, and give its games too."""
        batches = self._kept[match] = []
        return self.play({match: pairs})[0], sorted(batches, key=lambda batch: batch.first)

    def ask(self, player: Player, states: States) -> Numbers:
        """The move of a player with no memory in each position, outside any game.

        An illegal one is ILLEGAL, and is not replaced. Nothing is stored.
        """
        player = Player(
            player.agent, player.name, "raise" if self._on_illegal == "raise" else "forfeit"
        )
        count, answers = len(states), []
        noise, episodes = new_streams(first_seed(self._seed), count), new_ids() + np.arange(count)
        view = View(self.game, states.packed, noise, episodes, np.ones(count, np.bool_))
        with using_threads(self._threads), preserved_generators():
            for start in range(0, count, 2 * _FIXED_PAIRS):
                answers.append(player.choose(view[start : start + 2 * _FIXED_PAIRS])[0])
                self._bar.doing = f"{player.name[-28:]} in solved positions"
                self._bar.advance(len(answers[-1]) if self._counts_positions else 0)
        return np.concatenate(answers)

    def _protocol(self) -> int:
        """Only the runs that history changes have a protocol apart, so that all others resume."""
        heeded = any(heeds_history(part) for p in self._players for part in layers(p.agent))
        return HISTORY_PROTOCOL if heeded and ends_on_repetition(self.game) else PROTOCOL

    def _recall(self, match: Match, pairs: range) -> Iterator[range]:
        """Count the stored games among `pairs`, and yield the gaps between them."""
        start = pairs.start
        for batch in self._store.batches(match, pairs) if self._store else ():
            yield range(start, batch.first)
            self._tallies[match].unchecked_games += self._audit(match).unchecked_games(batch)
            self._count(match, batch)
            start = batch.pairs.stop
        yield range(start, pairs.stop)

    def _audit(self, match: Match) -> Audit:
        if match not in self._audits:
            assert self._store
            vouched, known = self._version is not None, "players" in self._store.settings
            self._audits[match] = Audit(match, self._store.path, vouched, known)
        return self._audits[match]

    def _count(self, match: Match, batch: PlayedBatch) -> None:
        self._tallies[match].add(batch)
        if match in self._kept:
            self._kept[match].append(batch)
        owner = match.owner if len(match.owner) <= 28 else f"...{match.owner[-28:]}"
        self._bar.doing = f"{owner} against {match.opponent.name[:28]}".lstrip()
        self._bar.advance(len(batch.games))

    def _cut(self, missing: list[Job]) -> Iterator[Job]:
        """Batches of about two seconds, sized as late as possible from the pace so far."""
        for match, pairs in missing:
            share = math.ceil(len(pairs) / self._workers.slots)
            # Threads share out a batch's positions, which helps compiled agents only.
            in_python = [player.agent for player in match.players if not player.agent.compiled]
            least = 1 if in_python else self._workers.threads
            while pairs:
                if match.is_clocked:
                    size = 1
                elif any(agent.batched for agent in in_python):
                    size = _FIXED_PAIRS
                else:
                    size = min(max(self._pace.get(match, 1), least), share)
                yield match, pairs[:size]
                pairs = pairs[size:]

    def _closed_later(self, resource: Any) -> Any:
        return self._stack.enter_context(closing(resource))


class Fingerprints:
    """Counts distinct games exactly, in a temporary database that spills to disk."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE seen (tally, game, PRIMARY KEY (tally, game)) WITHOUT ROWID")

    def count_new(self, tally: int, games: Summaries) -> int:
        rows = ((tally, game) for game in np.sort(games["fingerprint"]).tolist())
        return self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows).rowcount

    def close(self) -> None:
        self._db.close()


class Tally:
    """The batches may come in any order."""

    def __init__(self, match: Match, fingerprints: Fingerprints) -> None:
        self._match, self._fingerprints = match, fingerprints
        self._pairs = np.zeros(5, np.int64)
        self._half_points: dict[int, NDArray[np.uint8]] = {}  # Of each pair, by batch.
        self._by_seat = np.zeros((2, 3), np.int64)
        self._endings: Counter[int] = Counter()
        self._margin = self._length = self._distinct = 0
        self._seconds, self._moves_timed = np.zeros(2), np.zeros(2, np.int64)
        self._corrections = np.zeros((2, 2), np.int64)
        self._replaced = np.zeros(2, np.int64)
        self.unchecked_games = 0
        self._complaints: dict[int, tuple[int, str]] = {}

    @property
    def pairs_played(self) -> int:
        return int(self._pairs.sum())

    def add(self, batch: PlayedBatch) -> None:
        games = batch.games
        points = half_points(games).reshape(-1, 2)
        self._pairs += np.bincount(points.sum(axis=1), minlength=5)
        self._half_points[batch.first] = points.sum(axis=1).astype(np.uint8)
        self._by_seat += [np.bincount(seat, minlength=3) for seat in points.T]
        self._endings.update(games["ending"].tolist())
        complete = games[~np.isin(games["ending"], _FORFEITS)]
        self._margin += int(complete["agent_seeds"].sum()) - int(complete["opponent_seeds"].sum())
        self._length += int(games["length"].sum())
        self._distinct += self._fingerprints.count_new(id(self), games)
        self._seconds += batch.seconds
        self._replaced += batch.replaced
        self._corrections += batch.corrections
        self._moves_timed += batch.moves_timed
        for side, complaint in enumerate(batch.complaints):
            if complaint is not None:
                found = batch.first, complaint
                self._complaints[side] = min(found, self._complaints.get(side, found))

    def pair_scores(self) -> Floats:
        return np.concatenate([self._half_points[n] for n in sorted(self._half_points)]) / 4

    def result(self) -> MatchResult:
        games, pairs = 2 * self.pairs_played, tuple(self._pairs.tolist())
        total, first, second = map(_seat_result, (self._by_seat.sum(axis=0), *self._by_seat))
        illegal = [self._endings[code] for code in _FORFEITS]
        complaints = [self._complaints.get(side, (0, None))[1] for side in (0, 1)]
        seconds = (self._seconds / np.maximum(self._moves_timed, 1)).tolist()
        shares = [
            illegal / moves if moves else None for illegal, moves in self._corrections.tolist()
        ]
        endings: Counter[str] = Counter()
        for code, count in sorted(self._endings.items()):
            endings[_ENDINGS[code]] += count
        return MatchResult(
            agent=self._match.agent.name,
            opponent=self._match.opponent.name,
            games=games,
            wins=total.wins,
            draws=total.draws,
            losses=total.losses,
            score=mean_score(pairs),
            interval=score_interval(pairs),
            pairs=pairs,
            seats=(first, second),
            mean_margin=self._margin / (games - sum(illegal)) if games > sum(illegal) else None,
            mean_length=self._length / games,
            endings=dict(endings.most_common()),
            distinct_games=self._distinct,
            illegal_moves=illegal[0],
            opponent_illegal_moves=illegal[1],
            first_illegal_move=complaints[0],
            opponent_first_illegal_move=complaints[1],
            seconds_per_move=seconds[0],
            opponent_seconds_per_move=seconds[1],
            unmasked_illegal=shares[0],
            opponent_unmasked_illegal=shares[1],
            unchecked_games=self.unchecked_games,
            replaced_moves=int(self._replaced[0]),
            opponent_replaced_moves=int(self._replaced[1]),
        )


def _seat_result(counts: NDArray[np.int64]) -> SeatResult:
    losses, draws, wins = counts.tolist()
    return SeatResult(wins, draws, losses, (wins + draws / 2) / (wins + draws + losses))
