"""The mistakes of an agent over a match, and those in a game record."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oware_agents._search import ends_on_repetition
from oware_agents.arena._judge import ESTIMATE_NODES, Judge, Verdicts
from oware_agents.arena._match import AGENT_FORFEITED, PlayedBatch
from oware_agents.arena._results import Findings
from oware_agents.arena._session import Options, Session, pairs_in
from oware_agents.arena._statistics import clustered_interval
from oware_env import Game, State, States, make_game
from oware_env._support.checks import InputTypeError, shown, whole_number
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress
from oware_env._support.threads import using_threads
from oware_env.kernels import history as repetition
from oware_env.kernels.arrays import ILLEGAL, Numbers, trace
from oware_env.notation import move_letter
from oware_env.records import Record

PHASES = ("opening", "middlegame", "endgame")
_GAMES_AT_ONCE = 32  # Even, so that both games of a pair are judged together.
RESULT_WORDS = {1: "win", 0: "draw", -1: "loss"}


_EARLIER_NOTE = re.compile(
    r" ?(?:Mistake: turns a \w+ into a \w+; \w(?: or \w)* keeps the \w+"
    r"|Probable mistake \(an estimate\): the expected result falls from [-+.\d]+ to [-+.\d]+; "
    r"\w(?: or \w)* looks best)\."
)


@dataclass(frozen=True)
class Mistake:
    """A move that gave away part of the result.

    Attributes:
        state: The position in which it was played.
        index: How many moves of its game came before it.
        action: The move.
        values: Each legal action's value for the mover, from -1 to 1.
        exact: Whether those are true results, and not the engine's estimates.
    """

    state: State
    index: int
    action: int
    values: dict[int, float]
    exact: bool

    @property
    def best_moves(self) -> tuple[int, ...]:
        """The actions of the highest value."""
        best = max(self.values.values())
        return tuple(action for action, value in self.values.items() if value == best)

    @property
    def cost(self) -> float:
        """The value given away: 2 for turning a win into a loss."""
        return max(self.values.values()) - self.values[self.action]

    def __str__(self) -> str:
        before, after = max(self.values.values()), self.values[self.action]
        better = " or ".join(move_letter(self.state.turn, action) for action in self.best_moves)
        if self.exact:
            was, now = RESULT_WORDS[int(before)], RESULT_WORDS[int(after)]
            return f"Mistake: turns a {was} into a {now}; {better} keeps the {was}."
        return (
            f"Probable mistake (an estimate): the expected result falls from {before:+z.2f} to "
            f"{after:+z.2f}; {better} looks best."
        )


@dataclass(frozen=True)
class Accuracy:
    """How often an agent kept the result in its own games.

    These depend on the opponent, unlike the fixed positions of a scorecard's `accuracy`.

    Attributes:
        moves: How many were judged.
        choices: Those in critical positions, where the legal moves differ in result.
        blunders: Those of the choices that gave away some of the result.
        blunders_per_game: The same, divided by the games.
        accuracy: The share of choices that kept the result, or None if there were none.
        interval: A 95% interval for it, or None.
    """

    moves: int
    choices: int
    blunders: int
    blunders_per_game: float
    accuracy: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class MistakeReport:
    """What `measure_mistakes` returns.

    Attributes:
        agent: The name of the agent that was judged.
        opponent: Its opponent's name.
        game: The game that they played.
        games: How many times.
        exact: The accuracy of moves that the solver judged, for "all" and for each phase. It is
            empty if there were none.
        estimated: The same for moves that the engine judged. The two are never mixed.
        worst: The costliest mistakes, exact ones first. A forfeit is a blunder, but is not listed.
        warnings: Whatever a reader should know before trusting the figures.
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
    """Judge an agent's moves in the games that `arena.evaluate` plays with the same arguments.

    The phases are "opening", with over two thirds of the seeds on the board, "middlegame", and
    "endgame", with under a third. Beyond the solver's reach, a mistake is a fall of 0.5 or more in
    the engine's value.

    Args:
        agent: An agent's name, a model or its path, a function, or an `Agent`.
        game: A game, or its text such as "awari:seeds=3".
        opponent: The agent that it plays against.
        games: An even number of games.
        opening_moves: How many random moves begin each pair of games.
        seed: The same seed gives the same games.
        encoding: What a plain function is shown.
        worst: How many of the worst mistakes to list.
        table_seeds: The size of the endgame table, in seeds on the board, in place of the usual
            one.
        estimate_nodes: The engine's budget for each position beyond the solver's reach.
        progress: Whether to show progress on stderr.
        mask_in_observation: Whether a plain function is shown a dict that holds the mask too.
        on_illegal: For an illegal move: "forfeit", "raise", or play a "random" one in its place.
        threads: How many cores to use. The default is all.

    Returns:
        Its accuracy by phase, and its worst mistakes.

    Raises:
        ValueError: If an argument is out of range.
    """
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
        on_board = states.boards.sum(1) / game.total_seeds
        phase = np.select([on_board > 2 / 3, on_board >= 1 / 3], [0, 1], 2)  # Indexes PHASES.
        counts = np.zeros((len(games) // 2, 2, len(PHASES), 3), np.int64)
        events = np.stack([np.ones_like(found.exact), found.critical, found.mistaken], 1)
        np.add.at(counts, (pair, found.exact.astype(int), phase), events)
        self._counts.append(counts)

        mistakes = [
            _mistake(found, row, states[row], turns[row].earlier, turns[row].action)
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


def find_mistakes(
    record: Record, *, table_seeds: int | None = None, estimate_nodes: int = ESTIMATE_NODES
) -> list[Mistake]:
    """Judge every move of a game record.

    Args:
        record: The game.
        table_seeds: The size of the endgame table, in seeds on the board, in place of the usual
            one.
        estimate_nodes: The engine's budget for each position beyond the solver's reach.

    Returns:
        Both players' mistakes, in order. Those beyond the solver's reach are estimates, as are all
        in another program's Oware, which has no quiet limit.

    Raises:
        TypeError: If `record` is not a `Record`.
    """
    judge, states = _judge_and_states(record, table_seeds, estimate_nodes)
    histories = [states[: row + 1] for row in range(len(states))] if _repeats(record) else None
    found = judge.verdicts(states, np.array(record.moves, np.int64), histories)
    rows = np.flatnonzero(found.mistaken).tolist()
    return [_mistake(found, row, states[row], row, record.moves[row]) for row in rows]


def exactly_judged(record: Record, table_seeds: int | None) -> int:
    """How many of the record's moves are within the solver's reach."""
    judge, states = _judge_and_states(record, table_seeds, ESTIMATE_NODES)
    return int(judge.is_exact(states).sum())


def annotated(record: Record, mistakes: Iterable[Mistake]) -> Record:
    """Note each mistake in a record, after any comment that its move already has.

    Args:
        record: The game. Notes from an earlier call are dropped.
        mistakes: What `find_mistakes` returned for it.

    Returns:
        A new record.
    """
    comments = {index: _EARLIER_NOTE.sub("", text) for index, text in record.comments.items()}
    for mistake in mistakes:
        comments[mistake.index] = f"{comments.get(mistake.index, '')} {mistake}".strip()
    return Record(
        record.game,
        record.moves,
        record.start,
        record.tags,
        {index: text for index, text in comments.items() if text},
        end_on_repetition=record.end_on_repetition,
    )


def _judge_and_states(
    record: Record, table_seeds: int | None, estimate_nodes: int
) -> tuple[Judge, States]:
    if not isinstance(record, Record):
        raise InputTypeError(f"expected a Record, not {shown(record)}")
    states = States(record.states()[:-1], record.game)
    return Judge(record.game, table_seeds, estimate_nodes, not _repeats(record)), states


def _repeats(record: Record) -> bool:
    """Whether values depend on the game so far."""
    return repetition.ends_on_repetition(record.game.rules, record.end_on_repetition)


def _mistake(found: Verdicts, row: int, state: State, index: int, action: int) -> Mistake:
    number = int if found.exact[row] else float
    values: Any = {a: number(found.values[row, a]) for a in state.game.legal_moves(state)}
    return Mistake(state, int(index), int(action), values, bool(found.exact[row]))
