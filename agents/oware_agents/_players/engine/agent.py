"""The agents `engine:Nms` and `engine:Nnodes`.

People cite `engine:Nnodes`, so its moves never change. A stronger engine needs a new name.
"""

import functools
import importlib
import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from oware_agents._players.engine import MOST_PLIES, PARTS, PROVEN
from oware_agents._players.engine.evaluation import (
    POINTS_A_LOGIT,
    POINTS_A_SEED,
    WEIGHTS,
    Weights,
    has_weights,
    shipped_weights,
)
from oware_agents._players.random import Random
from oware_agents._search import (
    MOST_MILLISECONDS,
    NO_LINE,
    Analysis,
    Budget,
    GameSoFar,
    SearchAgent,
    SearchResult,
    even_if_halted,
    line_in,
    line_to,
    live,
    split_budget,
)
from oware_env import Agent, Game, State, View
from oware_env._support.checks import shown
from oware_env._support.hardware import NEVER, aligned_zeros, nanoseconds
from oware_env._support.progress import say
from oware_env._support.threads import NEVER_HALT, Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position, unpack_position

Search = Any  # An array of one `SEARCH` record.
Table = Any

NODES_A_MILLISECOND = 10_000  # Roughly: it sizes tables and plans threads, and ends no search.
MOST_ENTRIES = 2**22  # 64 MiB.
_FEWEST_ENTRIES = 2**8
_NODES_AN_ENTRY = 8
# The weights were fitted under the quiet limit, where a full clock means a capture just made. So
# under the repetition rule it runs for this many quiet moves, and then stands. Chosen by self-play.
_MOST_QUIET = 9
_SUREST_ESTIMATE = 0.999


@functools.cache
def _kernels() -> Any:
    return importlib.import_module("oware_agents._players.engine.search")


def expected_nodes(budget: Budget) -> int:
    return budget.nodes or NODES_A_MILLISECOND * (budget.milliseconds or 0)


def new_workspace(
    rules: int, budget: Budget, weights: Weights, without: Collection[str] = ()
) -> tuple[Search, Table]:
    """A search record and an empty table. `without` names `PARTS` to switch off, or "clock"."""
    search = aligned_zeros(1, _kernels().SEARCH)
    for name, *_ in WEIGHTS:
        search[name] = weights[name]
    for part in PARTS:
        search[part] = part not in without
    search["rules"] = rules
    search["most_depth"] = MOST_PLIES
    search["deadline"] = NEVER
    search["positional"] = not has_weights(rules)
    search["most_quiet"] = 0 if "clock" in without else _MOST_QUIET
    search["most_nodes"] = budget.nodes or NEVER
    # To repeat exactly, a search under a node budget must not see what earlier ones found.
    search["forgets"] = budget.nodes is not None
    entries = min(max(expected_nodes(budget) // _NODES_AN_ENTRY, _FEWEST_ENTRIES), MOST_ENTRIES)
    return search, aligned_zeros(entries, _kernels().ENTRY)


class Engine(SearchAgent):
    """Searches as deep as its budget allows. It draws no random numbers, so seeds do not affect it.

    `weights` and `without`, which names parts to switch off, are for fitting and measuring it.
    """

    compiled = heeds_history = True

    def __init__(
        self,
        game: Game,
        budget: Budget,
        seed: int | None = None,
        *,
        weights: Weights | None = None,
        without: Collection[str] = (),
    ) -> None:
        super().__init__(game, f"engine:{budget}", seed)
        self._budget, self._without = budget, without
        self.clocked = budget.milliseconds is not None
        self.seconds_a_move: float = 5e-6 + expected_nodes(budget) / NODES_A_MILLISECOND / 1000
        self._weights = weights or shipped_weights(self.game.name)
        if not has_weights(self.game.rules):
            _say_unfitted(self.game.pits)
        self._warm_up()

    def analyse(self, state: State, history: GameSoFar = None) -> Analysis:
        """Every move's expected result for the mover, from -1 to 1, within one move's budget.

        Exactly 1 or -1 is a proven win or loss; anything else is an estimate. `history` is as
        for `act`.
        """
        position, deadline = live(self, state).packed, _deadline(self._budget.milliseconds)
        with self._workspace() as (search, table):
            _kernels().set_history(search, line_to(self, state, history))
            work = functools.partial(_deepen, position, deadline, search, table, all_values=True)
            stoppable(work, self.seconds_a_move)
            points = search["values"][0].tolist()
            values = {a: _expected_result(points[a]) for a in self.game.legal_moves(state)}
            return Analysis(values, int(search["nodes"][0]), int(search["depth"][0]))

    def close(self) -> None:
        self._idle.clear()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._warm_up()

    def choose(self, view: View) -> Numbers:
        positions, actions = view.states.packed, np.empty(len(view), np.int64)

        def work(part: slice, halt: Halt) -> None:
            with self._workspace() as (search, table):
                for index in range(len(positions))[part]:
                    deadline = _deadline(self._budget.milliseconds)
                    if view.history is not None:
                        _kernels().set_history(search, line_in(view, index))
                    _deepen(unpack_position(positions[index]), deadline, search, table, halt)
                    actions[index] = search["best"][0]

        spread(work, len(positions), self.seconds_a_move)
        return actions

    def think(
        self, state: State, budget: Budget, history: GameSoFar = None
    ) -> Iterator[SearchResult]:
        """A time budget gives way to the caller's. A node budget is a strength, and stays a cap."""
        own = self._budget_under(budget)
        deadline = _deadline((budget or own).milliseconds)
        deepest = min(budget.depth or MOST_PLIES, MOST_PLIES)
        # An endless search reports each depth; the table makes starting again cheap.
        stepwise = budget.infinite and own.nodes is None
        with self._workspace(own) as (search, table):
            _kernels().set_history(search, line_to(self, state, history))

            def search_to(deadline: int, depth: int, halt: Halt) -> SearchResult | None:
                search["most_depth"] = depth
                _deepen(state.packed, deadline, search, table, halt)
                found = search[0]
                if stepwise and found["depth"] < depth - 1:
                    return None
                score = 100 * int(found["value"]) // POINTS_A_SEED
                return SearchResult(
                    int(found["best"]), int(found["depth"]), int(found["nodes"]), score
                )

            if first := search_to(0, 1, NEVER_HALT):
                yield first
            for depth in range(2 if stepwise else deepest, deepest + 1):
                yield from even_if_halted(functools.partial(search_to, deadline, depth))
                if search["depth"][0] < depth:
                    return

    def _budget_under(self, given: Budget) -> Budget:
        if self._budget.nodes or given.nodes:
            return Budget(nodes=min(self._budget.nodes or NEVER, given.nodes or NEVER))
        return Budget(given.milliseconds or MOST_MILLISECONDS) if given else self._budget

    def _warm_up(self) -> None:
        """Load the kernels and make a table now, so that the first move keeps its time."""
        start = self.game.initial_state()
        self._idle: list[tuple[Search, Table]] = []
        with self._workspace() as (search, table):
            _deepen(start.packed, 0, search, table, NEVER_HALT)
        # `act` runs kernels of its own, before the search's clock starts and after it stops.
        anyone = Random(self.game, "random")
        anyone.act(start)
        anyone.act_batch([start])

    @contextmanager
    def _workspace(self, budget: Budget | None = None) -> Iterator[tuple[Search, Table]]:
        """Memory that no other thread is using: kept for later, unless for another budget."""
        if budget and budget != self._budget:
            yield new_workspace(self.game.rules, budget, self._weights, self._without)
            return
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = new_workspace(self.game.rules, self._budget, self._weights, self._without)
        try:
            yield workspace
        finally:
            workspace[0]["most_depth"] = MOST_PLIES
            if workspace[0]["played"][0]:
                _kernels().set_history(workspace[0], NO_LINE)
            self._idle.append(workspace)


@functools.cache
def _say_unfitted(pits: int) -> None:
    say(f"oware-env: the engine has no weights for {pits} pits, so it uses the positional score")


def _deadline(milliseconds: int | None) -> int:
    return time.perf_counter_ns() + nanoseconds(milliseconds)


def _deepen(
    position: Position,
    deadline: int,
    search: Search,
    table: Table,
    halt: Halt,
    all_values: bool = False,
) -> None:
    search["deadline"] = deadline
    _kernels().deepen(position, all_values, search, table, halt)


def _expected_result(points: int) -> float:
    if abs(points) > PROVEN:
        return math.copysign(1, points)
    # Scaled rather than clipped, so that the order of moves survives in a lopsided position.
    return _SUREST_ESTIMATE * math.tanh(points / POINTS_A_LOGIT / 2)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    budget, rest = split_budget("engine", argument, ("ms", "nodes"))
    if not budget or rest is not None:
        given = "" if argument is None else f", not {shown(argument)}"
        raise ValueError(
            "engine needs a budget in whole milliseconds or nodes, "
            f"as in engine:100ms or engine:50000nodes{given}"
        )
    return Engine(game, budget, seed)
