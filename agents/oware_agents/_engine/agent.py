"""The agents `engine:Nms` and `engine:Nnodes`."""

import importlib
import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from oware_agents._analysis import Analysis
from oware_agents._budget import MOST_MILLISECONDS, Budget, read_budget
from oware_agents._clock import NANOSECONDS_A_MILLISECOND, NEVER
from oware_agents._engine.evaluation import POINTS_A_LOGIT, POINTS_A_SEED
from oware_agents._engine.memory import MAX_DEPTH, PROVEN, Search, Table
from oware_agents._engine.weights import Weights, shipped_weights
from oware_agents._engine.workspace import NODES_A_MILLISECOND, expected_nodes, new_workspace
from oware_agents._thinking import Terms, Thought
from oware_env._agent import Actions, Agent
from oware_env._game import Game
from oware_env._kernels.bits import Position, Positions, unpack_position
from oware_env._kernels.chance import Words, draw_one
from oware_env._state import State
from oware_env._threads import HALT, Halt, spread, time_limit

_KERNELS = "oware_agents._engine.root"
_SUREST_ESTIMATE = 0.999


class Engine(Agent):
    """Searches as deep as its budget allows. It uses no chance, so seeds do not affect it.

    `weights` and `without`, which names parts to switch off, are for fitting and measuring it.
    """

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
        self._weights = weights or shipped_weights(self.game.name)
        self._warm_up()

    def analyse(self, state: State) -> Analysis:
        """Every move's expected result for the mover, from -1 to 1, within one move's budget.

        Exactly 1 or -1 is a proven win or loss; anything else is an estimate.
        """
        position, deadline = self._live(state), _deadline(self._budget.milliseconds)
        with self._workspace() as (search, table):

            def work(_part: slice, halt: Halt) -> None:
                _deepen(position, deadline, search, table, halt, all_values=True)

            spread(work, 1, self._seconds_a_move())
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

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        actions = np.empty(len(positions), np.int64)

        def work(part: slice, halt: Halt) -> None:
            with self._workspace() as (search, table):
                for index in range(len(positions))[part]:
                    deadline = _deadline(self._budget.milliseconds)
                    _deepen(unpack_position(positions[index]), deadline, search, table, halt)
                    actions[index] = search["best"][0]

        spread(work, len(positions), self._seconds_a_move())
        return actions

    def _think(self, state: State, terms: Terms) -> Iterator[Thought]:
        """A time budget gives way to the terms. A node budget is a strength, so it stays a cap."""
        position, budget = self._live(state), self._budget_under(terms)
        deadline = _deadline(terms.milliseconds if terms.given else budget.milliseconds)
        deepest = min(terms.depth or MAX_DEPTH, MAX_DEPTH)
        # An endless search reports each depth; the table makes starting again cheap.
        stepwise = terms.infinite and budget.nodes is None
        with self._workspace(budget) as (search, table):

            def work(_part: slice, halt: Halt) -> None:
                _deepen(position, deadline, search, table, halt)

            # Depth 1 takes no time, and is the answer if a stop comes before the search starts.
            _deepen(position, 0, search, table, np.zeros(1, HALT))
            for depth in range(1 if stepwise else deepest, deepest + 1):
                search["most_depth"] = depth
                with suppress(TimeoutError), time_limit(math.inf, terms.stop):
                    spread(work, 1, math.inf)
                found = search[0]
                if stepwise and found["depth"] < depth - 1:
                    return
                score = 100 * int(found["value"]) // POINTS_A_SEED
                yield Thought(int(found["best"]), int(found["depth"]), int(found["nodes"]), score)
                if terms.stop.is_set() or found["depth"] < depth:
                    return

    def _budget_under(self, terms: Terms) -> Budget:
        if self._budget.nodes or terms.nodes:
            return Budget(nodes=min(self._budget.nodes or NEVER, terms.nodes or NEVER))
        return Budget(terms.milliseconds or MOST_MILLISECONDS) if terms.given else self._budget

    def _warm_up(self) -> None:
        """Load the kernels and make a table now, so that the first move keeps its time."""
        draw_one(self._stream.copy(), 0)  # `act` calls it before the search's clock starts.
        self._idle: list[tuple[Search, Table]] = []
        with self._workspace() as (search, table):
            _deepen(self.game.initial_state()._position, 0, search, table, np.zeros(1, HALT))

    @contextmanager
    def _workspace(self, budget: Budget | None = None) -> Iterator[tuple[Search, Table]]:
        """Memory that no other thread is using: kept for later, unless for another budget."""
        if budget and budget != self._budget:
            yield new_workspace(self.game._rules, budget, self._weights, self._without)
            return
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = new_workspace(self.game._rules, self._budget, self._weights, self._without)
        try:
            yield workspace
        finally:
            workspace[0]["most_depth"] = MAX_DEPTH
            self._idle.append(workspace)

    def _seconds_a_move(self) -> float:
        return 5e-6 + expected_nodes(self._budget) / NODES_A_MILLISECOND / 1000


def _deadline(milliseconds: int | None) -> int:
    if milliseconds is None:
        return NEVER
    return time.perf_counter_ns() + milliseconds * NANOSECONDS_A_MILLISECOND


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
    return Engine(game, read_budget("engine", argument), seed)
