"""What the searching agents share: analyses, budgets, a game's history, and anytime search."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeGuard

from oware_env import Agent, Game, IllegalMoveError, State, States, View, make_agent
from oware_env._support.checks import typed_number
from oware_env._support.threads import Halt, stoppable, time_limit
from oware_env.kernels.bits import Positions, new_positions
from oware_env.kernels.history import ends_on_repetition as rule_is_in_force


@dataclass(frozen=True)
class Analysis:
    """What an agent's `analyse(state)` found.

    Attributes:
        values: Each legal action's value for the mover, on the agent's own scale.
        nodes: The positions visited, or the simulations run.
        depth: The depth reached, in moves. It is 0 where there is no search or no horizon.
        probabilities: A network's probability for each legal action, and otherwise None.
        value: A network's expected result for the mover, from -1 to 1, if it has a value head.
    """

    values: dict[int, float]
    nodes: int
    depth: int
    probabilities: dict[int, float] | None = None
    value: float | None = None

    @property
    def best_moves(self) -> tuple[int, ...]:
        """The actions of the highest value."""
        best = max(self.values.values())
        return tuple(action for action, value in self.values.items() if value == best)


def live(agent: Agent, state: State) -> State:
    """`state` under the agent's rules, if there is a move to choose in it."""
    state = States([state], agent.game)[0]
    if state.over:
        raise ValueError(f"{agent.name} has no move to choose: the game is over in {state}")
    return state


# Budgets


MOST_MILLISECONDS = 86_400_000
MOST_NODES = 10**15
_MOST_DEPTH = 1000
_LEADING = re.compile(r"\s*(depth)?(-?[0-9]+) ?(ms|nodes)?\s*(?::(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Budget:
    """A search stops at whichever limit comes first. An `infinite` one waits to be stopped."""

    milliseconds: int | None = None
    nodes: int | None = None
    depth: int | None = None
    infinite: bool = False

    @property
    def seconds(self) -> float:
        return self.milliseconds / 1000 if self.milliseconds else math.inf

    def __bool__(self) -> bool:
        return any((self.milliseconds, self.nodes, self.depth, self.infinite))

    def __str__(self) -> str:
        return f"{self.nodes}nodes" if self.milliseconds is None else f"{self.milliseconds}ms"


def split_budget(
    family: str, text: str | None, units: Collection[str], most_nodes: int = MOST_NODES
) -> tuple[Budget, str | None]:
    """The budget, if any, that opens the argument of an agent's name, and what follows its colon.

    `units` are those allowed: "ms", "nodes", "depth" as in depth12, and "" for a bare node count.
    """
    found = _LEADING.fullmatch(text or "")
    if not found:
        return Budget(), text
    prefix, digits, suffix, rest = found.groups()
    unit = f"{prefix or ''}{suffix or ''}".lower()
    if unit not in units:
        return Budget(), text
    if unit == "depth":
        depth = typed_number(f"the D of {family}:depthD", digits, 1, _MOST_DEPTH)
        return Budget(depth=depth), rest
    what = f"the N of {family}:N{unit}"
    if unit == "ms":
        return Budget(milliseconds=typed_number(what, digits, 1, MOST_MILLISECONDS)), rest
    return Budget(nodes=typed_number(what, digits, 1, most_nodes)), rest


# A game's history, in the form that searches take


NO_LINE = new_positions(0)  # The repetition rule is not in force.
NO_LINE.flags.writeable = False  # As a real line is, so that one compiled kernel serves both.

GameSoFar = Iterable[State] | None


def line_in(view: View, row: int) -> Positions:
    """The packed positions since the last capture, in one game of a view."""
    return NO_LINE if view.history is None else view.history[row].packed


def line_to(agent: Agent, state: State, history: GameSoFar) -> Positions:
    """The checked positions since the last capture, for a `history` that ends with `state`."""
    if history is None:
        return NO_LINE
    # A view checks the history. It is a blank agent's, as the real one's RNG must not advance.
    return line_in(Agent(agent.game, agent.name, 0).view([state], [history]), 0)


def ends_on_repetition(game: Game) -> bool:
    """Whether it does by default: so in matches, analysis and training."""
    return rule_is_in_force(game.rules)


# Anytime search: the best move so far, under someone else's time limit


@dataclass(frozen=True)
class SearchResult:
    """The best action so far. `score` is in hundredths of a seed, for the mover."""

    action: int
    depth: int | None = None
    nodes: int | None = None
    score: int | None = None
    stand_in: bool = False  # It is the move of a shallower baseline.


class SearchAgent(Agent):
    """A built-in agent that searches. Games ask it through `choose`, as they do every agent.

    Attributes:
        heeds_history: Whether its moves depend on the positions since the last capture.
    """

    heeds_history = False

    def think(
        self, state: State, budget: Budget, history: GameSoFar = None
    ) -> Iterator[SearchResult]:
        """Search a live state under a caller's limits, for `oware uci` and `oware serve`.

        Args:
            state: The position to move in.
            budget: The caller's limits. One that sets none leaves the agent its own.
            history: As for `act`.

        Yields:
            The best move so far, each better founded than the last.

        Raises:
            TimeoutError: If the caller's time limit ends the search.
        """
        yield SearchResult(self.act(state, history))


def heeds_history(agent: object) -> bool:
    return isinstance(agent, SearchAgent) and agent.heeds_history


def is_anytime(agent: Agent) -> TypeGuard[SearchAgent]:
    """Whether its `think` has a move at once. A subclass with its own `choose` has not."""
    return isinstance(agent, SearchAgent) and agent.compiled


def think(
    agent: Agent, state: State, budget: Budget, history: GameSoFar = None
) -> Iterator[SearchResult]:
    """`SearchAgent.think` for any agent. One that is not anytime gives just its move."""
    if is_anytime(agent):
        yield from agent.think(state, budget, history)
    else:
        yield SearchResult(agent.act(state, history))


def even_if_halted(work: Callable[[Halt], SearchResult | None]) -> Iterator[SearchResult]:
    """What a search found, and after it the TimeoutError if that is what ended it."""
    found: list[SearchResult | None] = []
    try:
        stoppable(lambda halt: found.append(work(halt)), math.inf)
    finally:
        for result in found:
            if result is not None:
                yield result


def warm_up(agent: Agent, seconds: float = 0.01) -> None:
    """Compile or load the agent's kernels, so that its first move keeps its time."""
    start = agent.game.initial_state()
    if is_anytime(agent):
        next(think(agent, start, Budget(), [start]))
    elif agent.choose_one:
        agent.choose_one(start.packed, 0)
    elif agent.compiled:
        with suppress(TimeoutError, ValueError), time_limit(seconds):
            make_agent("random", agent.game, 0).view([start]).ask(agent)


def remind(agent: Agent, game: Sequence[State], repetition_rule: bool = False) -> None:
    """Take an agent that remembers through its earlier turns, before it is asked about the last."""
    if not agent.remembers:
        return
    for count, state in enumerate(game[:-1], 1):
        if state.turn == game[-1].turn:
            with suppress(IllegalMoveError):  # What it would have played is of no account.
                agent.act(state, game[:count] if repetition_rule else None)
