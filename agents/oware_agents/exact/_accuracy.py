"""How often an agent keeps the true result."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from oware_agents.arena._play.generators import preserved, seed_all
from oware_agents.arena._play.kernels import AGENT_FORFEITED, Games
from oware_agents.arena._play.players import made_agent
from oware_agents.arena._play.session import pairs_in
from oware_agents.arena._results.findings import repeats_warning
from oware_agents.arena._statistics.scores import clustered_interval
from oware_agents.exact._judging import ESTIMATE_NODES, Judge, Mistake
from oware_agents.exact._sampling import MOST_MOVES, Played, sample_games
from oware_env import Agent, Game, make_game
from oware_env._support.checks import flag, whole_number
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.chance import new_streams
from oware_env.kernels.openings import MOST_OPENING_MOVES

PHASES = ("opening", "middlegame", "endgame")
_PAIRS_AT_ONCE = 16


@dataclass(frozen=True)
class Accuracy:
    """Of `moves` judged, `choices` mattered, and `blunders` of those gave away some of the result.

    `accuracy` is the share of choices that kept it and `interval` its 95% interval. Both are None
    if no choice mattered.
    """

    moves: int
    choices: int
    blunders: int
    blunders_per_game: float
    accuracy: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class MistakeReport:
    """`exact` and `estimated` map "all" and each phase to an Accuracy, and are never mixed.

    Either is empty if no move was judged that way. `worst` has exact mistakes first. `games`
    leaves out those that ended within their random openings.
    """

    agent: str
    opponent: str
    game: Game
    games: int
    exact: dict[str, Accuracy]
    estimated: dict[str, Accuracy]
    worst: tuple[Mistake, ...]
    warnings: tuple[str, ...] = ()


def measure_mistakes(
    agent: AgentLike,
    game: Game | str,
    opponent: AgentLike = "minimax:4",
    *,
    games: int = 200,
    opening_moves: int = 4,
    seed: int = 0,
    encoding: str = "onehot",
    worst: int = 5,
    table_seeds: int | None = None,
    estimate_nodes: int = ESTIMATE_NODES,
    progress: bool = False,
) -> MistakeReport:
    """Judge the agent's moves in seat-swapped pairs of games from random openings."""
    game, seed = make_game(game), whole_number("seed", seed, 0)
    games = 2 * pairs_in(games)
    opening_moves = whole_number("opening_moves", opening_moves, 0, MOST_OPENING_MOVES)
    tally = _Tally(Judge(game, table_seeds, estimate_nodes), whole_number("worst", worst, 0))
    with ExitStack() as stack:
        stack.enter_context(preserved())
        player, other = (
            made_agent(stack, each, game, seed, encoding=encoding) for each in (agent, opponent)
        )
        seed_all(seed)
        doing = f"judging {games} games of {player.name}"
        bar = stack.enter_context(Progress(doing, games, "games", flag("progress", progress)))
        for played, pairs, whole in _batches(player, other, games // 2, opening_moves, seed):
            tally.add(played, pairs, whole)
            bar.advance(2 * pairs)
    exact, estimated = tally.accuracies(True), tally.accuracies(False)
    names = player.name, other.name
    warnings = tuple(tally.warnings(names, games))
    return MistakeReport(*names, game, tally.games, exact, estimated, tally.worst, warnings)


def _batches(
    player: Agent, other: Agent, pairs: int, opening_moves: int, seed: int
) -> Iterator[tuple[Played, int, Games]]:
    """The player's moves in some pairs, how many pairs, and their games."""
    # Streams of neighbouring seeds overlap, so the seed is scrambled first.
    streams = new_streams(int(new_streams(seed, 1)[0]), pairs)
    for start in range(0, pairs, _PAIRS_AT_ONCE):
        paired = np.repeat(streams[start : start + _PAIRS_AT_ONCE], 2)
        played, own, whole = sample_games(
            (player, other), np.arange(len(paired)) % 2, paired, opening_moves
        )
        yield Played._make(column[own] for column in played), len(paired) // 2, whole


class _Tally:
    def __init__(self, judge: Judge, most_worst: int) -> None:
        self.worst: tuple[Mistake, ...] = ()
        self.games = self._cut_off = 0
        self._distinct: set[int] = set()
        self._judge, self._most_worst = judge, most_worst
        self._counts: list[Numbers] = []  # By pair, exactness, phase; moves, choices, blunders.

    def add(self, played: Played, pairs: int, games: Games) -> None:
        self.games += len(games)
        self._cut_off += int((games["ending"] >= AGENT_FORFEITED).sum())  # How a game is stopped.
        self._distinct.update(games["fingerprint"].tolist())
        found = self._judge.verdicts(played.states, played.actions)
        thirds: Any = 3 * played.states.boards.sum(1) / self._judge.game.total_seeds
        phase = (thirds <= 2).astype(int) + (thirds < 1)
        counts = np.zeros((pairs, 2, len(PHASES), 3), np.int64)
        events = np.stack([np.ones_like(found.exact), found.mattered, found.mistaken], 1)
        np.add.at(counts, (played.game // 2, found.exact.astype(int), phase), events)
        self._counts.append(counts)
        mistakes = [
            found.mistake(row, played.states[row], played.earlier[row], played.actions[row])
            for row in np.flatnonzero(found.mistaken).tolist()
        ]
        distinct = {(each.state, each.action): each for each in (*self.worst, *mistakes)}
        self.worst = tuple(sorted(distinct.values(), key=_badness)[: self._most_worst])

    def accuracies(self, exact: bool) -> dict[str, Accuracy]:
        counts = np.concatenate(self._counts)[:, int(exact)]
        parts = {"all": counts.sum(1)} | dict(zip(PHASES, counts.swapaxes(0, 1), strict=True))
        return {n: _accuracy(part, self.games) for n, part in parts.items() if counts.any()}

    def warnings(self, names: tuple[str, str], asked: int) -> Iterator[str]:
        if self.games < asked:
            yield (
                f"{asked - self.games:,} of {asked:,} games ended within their random openings, "
                "and are left out. Fewer opening moves would keep them."
            )
        if self._cut_off:
            yield (
                f"{self._cut_off:,} of {self.games:,} games were cut off at {MOST_MOVES:,} moves, "
                "and their loops weigh heavily in the figures. A quiet limit would end them."
            )
        yield from repeats_warning(*names, len(self._distinct), self.games)


def _badness(mistake: Mistake) -> tuple[Any, ...]:
    """Costliest first; then those with the most good moves and the fewest seeds to think about."""
    good = len(mistake.best_moves) / len(mistake.values)
    return not mistake.exact, -mistake.cost, -good, sum(mistake.state.board)


def _accuracy(by_pair: Numbers, games: int) -> Accuracy:
    moves, choices, blunders = by_pair.sum(0).tolist()
    per_game = blunders / games
    if choices == 0:
        return Accuracy(moves, 0, 0, per_game, None, None)
    share = 1 - blunders / choices
    return Accuracy(
        moves,
        choices,
        blunders,
        per_game,
        share,
        clustered_interval(by_pair[:, 1] - by_pair[:, 2], by_pair[:, 1]),
    )
