"""The agents `engine:Nms` and `engine:Nnodes`."""

import functools
import importlib
import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from oware_agents._players.engine.evaluation import POINTS_A_LOGIT, POINTS_A_SEED
from oware_agents._players.engine.memory import (
    MOST_PLIES,
    NODES_A_MILLISECOND,
    PROVEN,
    Search,
    Table,
    Weights,
    expected_nodes,
    has_weights,
    new_workspace,
)
from oware_agents._players.engine.repeats import recall
from oware_agents._players.engine.weights import shipped_weights
from oware_agents._players.random import Random
from oware_agents._search.analysis import Analysis, live
from oware_agents._search.budget import MOST_MILLISECONDS, Budget, split_budget
from oware_agents._search.clock import NEVER, nanoseconds
from oware_agents._search.history import NO_LINE, GameSoFar, line_in, line_to
from oware_agents._search.thinking import Thought, even_if_halted
from oware_env import Agent, Game, State, View
from oware_env._support.checks import shown
from oware_env._support.progress import say
from oware_env._support.threads import NEVER_HALT, Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position, unpack_position

_KERNELS = "oware_agents._players.engine.root"
_SUREST_ESTIMATE = 0.999


class Engine(Agent):
    """Searches as deep as its budget allows. It uses no chance, so seeds do not affect it.

    `weights` and `without`, which names parts to switch off, are for fitting and measuring it.
    """

    compiled = _heeds_history = True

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
            recall(search, line_to(self, state, history))
            work = functools.partial(_deepen, position, deadline, search, table, all_values=True)
            stoppable(work, self._seconds_a_move())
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
                        recall(search, line_in(view, index))
                    _deepen(unpack_position(positions[index]), deadline, search, table, halt)
                    actions[index] = search["best"][0]

        spread(work, len(positions), self._seconds_a_move())
        return actions

    def _think(self, state: State, given: Budget, history: GameSoFar) -> Iterator[Thought]:
        """A time budget gives way to `given`. A node budget is a strength, and stays a cap."""
        budget = self._budget_under(given)
        deadline = _deadline((given or budget).milliseconds)
        deepest = min(given.depth or MOST_PLIES, MOST_PLIES)
        # An endless search reports each depth; the table makes starting again cheap.
        stepwise = given.infinite and budget.nodes is None
        with self._workspace(budget) as (search, table):
            recall(search, line_to(self, state, history))

            def thought(deadline: int, depth: int, halt: Halt) -> Thought | None:
                search["most_depth"], found = depth, search[0]
                _deepen(state.packed, deadline, search, table, halt)
                if stepwise and found["depth"] < depth - 1:
                    return None
                score = 100 * int(found["value"]) // POINTS_A_SEED
                return Thought(int(found["best"]), int(found["depth"]), int(found["nodes"]), score)

            yield from filter(None, [thought(0, 1, NEVER_HALT)])
            for depth in range(2 if stepwise else deepest, deepest + 1):
                yield from even_if_halted(functools.partial(thought, deadline, depth))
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
        anyone.act(start), anyone.act_batch([start])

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
                recall(workspace[0], NO_LINE)
            self._idle.append(workspace)

    def _seconds_a_move(self) -> float:
        return 5e-6 + expected_nodes(self._budget) / NODES_A_MILLISECOND / 1000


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
    importlib.import_module(_KERNELS).deepen(position, all_values, search, table, halt)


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
