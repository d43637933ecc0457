"""How often an agent keeps the true result."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oware_agents._search.history import ends_on_repetition
from oware_agents.arena._play.kernels import AGENT_FORFEITED
from oware_agents.arena._play.match import PlayedBatch
from oware_agents.arena._play.session import Options, Session, pairs_in
from oware_agents.arena._results.findings import Findings
from oware_agents.arena._statistics.scores import clustered_interval
from oware_agents.exact._judging import ESTIMATE_NODES, Judge, Mistake
from oware_env import Game, States, make_game
from oware_env._support.checks import whole_number
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress
from oware_env._support.threads import using_threads
from oware_env.kernels.arrays import ILLEGAL, Numbers, trace

PHASES = ("opening", "middlegame", "endgame")
_GAMES_AT_ONCE = 32  # Even, so that both games of a pair are judged together.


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

    Either is empty if no move was judged that way. `worst` has exact mistakes first. A forfeit
    counts as a blunder, and is not listed there.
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
    mask_in_observation: bool = False,
    on_illegal: str = "forfeit",
    threads: int | None = None,
) -> MistakeReport:
    """Judge the agent's moves in the games that `arena.evaluate` plays with the same arguments."""
    game, pairs = make_game(game), pairs_in(games)
    tally = _Tally(Judge(game, table_seeds, estimate_nodes), whole_number("worst", worst, 0))
    options = Options(
        seed=seed,
        encoding=encoding,
        mask_in_observation=mask_in_observation,
        on_illegal=on_illegal,
        threads=threads,
        progress=progress,
    )
    with Session(game, opening_moves, options) as session:
        player, other = session.player(agent), session.player(opponent)
        settings = session.start("analyse")
        result, batches = session.play_whole(session.match(player, other, other.name), pairs)

    played = _turns_in(batches, game, settings["opening_moves"])
    doing = f"judging {result.games} games of {player.name}"
    with using_threads(threads), Progress(doing, result.games, "games", progress) as bar:
        while some := list(itertools.islice(played, _GAMES_AT_ONCE)):
            tally.add(some)
            bar.advance(len(some))
    return MistakeReport(
        agent=player.name,
        opponent=other.name,
        game=game,
        games=result.games,
        exact=tally.accuracies(exact=True),
        estimated=tally.accuracies(exact=False),
        worst=tally.worst,
        warnings=tuple(Findings(settings, (result,)).warnings),
    )


class _Turn(NamedTuple):
    """One of the agent's moves, after `earlier` others in its game."""

    history: States  # From the end of the opening up to the position in which it moved.
    earlier: int
    action: int  # ILLEGAL if it forfeited.


def _turns_in(batches: list[PlayedBatch], game: Game, opening_moves: int) -> Iterator[list[_Turn]]:
    """The agent's turns in each game."""
    start = game.initial_state().packed
    for batch in batches:
        for played, end in zip(batch.games, batch.games["length"].cumsum(), strict=True):
            actions = list(batch.moves[end - played["length"] : end])
            states = States.from_packed(game, trace(start, actions, game.rules))
            if played["ending"] == AGENT_FORFEITED:
                actions.append(ILLEGAL)
            yield [
                _Turn(states[opening_moves : index + 1], index, actions[index])
                for index in range(opening_moves, len(actions))
                if states.turns[index] == played["seat"]
            ]


class _Tally:
    def __init__(self, judge: Judge, most_worst: int) -> None:
        self.worst: tuple[Mistake, ...] = ()
        self._judge, self._most_worst = judge, most_worst
        self._counts: list[Numbers] = []  # By pair, exactness, phase; moves, choices, blunders.

    def add(self, games: list[list[_Turn]]) -> None:
        game = self._judge.game
        turns = [turn for turns in games for turn in turns]
        states = States([turn.history[-1] for turn in turns], game)
        actions = np.array([turn.action for turn in turns], np.int64)
        histories = [turn.history for turn in turns] if ends_on_repetition(game) else None
        found = self._judge.verdicts(states, actions, histories)

        pair = np.repeat(np.arange(len(games)) // 2, list(map(len, games)))
        thirds: Any = 3 * states.boards.sum(1) / game.total_seeds
        phase = (thirds <= 2).astype(int) + (thirds < 1)
        counts = np.zeros((len(games) // 2, 2, len(PHASES), 3), np.int64)
        events = np.stack([np.ones_like(found.exact), found.mattered, found.mistaken], 1)
        np.add.at(counts, (pair, found.exact.astype(int), phase), events)
        self._counts.append(counts)

        mistakes = [
            found.mistake(row, states[row], turns[row].earlier, turns[row].action)
            for row in np.flatnonzero(found.mistaken & (actions != ILLEGAL)).tolist()
        ]
        distinct = {(each.state, each.action): each for each in (*self.worst, *mistakes)}
        self.worst = tuple(sorted(distinct.values(), key=_badness)[: self._most_worst])

    def accuracies(self, exact: bool) -> dict[str, Accuracy]:
        counts = np.concatenate(self._counts)[:, int(exact)]
        parts = {"all": counts.sum(1)} | dict(zip(PHASES, counts.swapaxes(0, 1), strict=True))
        if not counts.any():
            return {}
        return {name: _accuracy(part) for name, part in parts.items()}


def _badness(mistake: Mistake) -> tuple[Any, ...]:
    """Costliest first; then those with the most good moves and the fewest seeds to think about."""
    good = len(mistake.best_moves) / len(mistake.values)
    return not mistake.exact, -mistake.cost, -good, sum(mistake.state.board)


def _accuracy(by_pair: Numbers) -> Accuracy:
    moves, choices, blunders = by_pair.sum(0).tolist()
    per_game = blunders / (2 * len(by_pair))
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
