"""The agent `perfect`."""

from typing import Any

from oware_agents._analysis import Analysis
from oware_agents._exact.choice import choose
from oware_agents._exact.solver import Values, require_reach, solver_for
from oware_agents._exact.tables import MOST_TABLE_SEEDS
from oware_env._agent import Actions, Agent
from oware_env._checks import typed_number
from oware_env._game import Game
from oware_env._kernels.bits import Positions, pack_positions
from oware_env._kernels.chance import Words
from oware_env._state import State


class Perfect(Agent):
    """Always keeps the true result, and raises OutOfReachError where it cannot know it.

    Its table is built when it is made, so that stepping an environment never builds one.
    """

    def __init__(self, game: Game, seed: int | None = None, table_seeds: int | None = None) -> None:
        super().__init__(game, "perfect" if table_seeds is None else f"perfect:{table_seeds}", seed)
        self._table_seeds = table_seeds
        self._solver = solver_for(self.game, table_seeds)

    def analyse(self, state: State) -> Analysis:
        """+1, 0 or -1 for each move. The depth is 0: the search has no horizon."""
        positions, before = pack_positions([self._live(state)]), self._solver.nodes
        require_reach(self.game, self._solver.reach, positions)
        results = self._solver.results(positions)[0]
        values = {action: int(results[action]) for action in self.game.legal_moves(state)}
        return Analysis(dict(values), self._solver.nodes - before, 0)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_solver": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._solver = solver_for(self.game, self._table_seeds)

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        require_reach(self.game, self._solver.reach, positions)
        return choose(self._solver, positions, noise)

    def _exact_values(self, positions: Positions) -> Values:
        return self._solver.results(positions)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    if argument is None:
        return Perfect(game, seed)
    seeds = typed_number("the table size N of perfect:N", argument, 0, MOST_TABLE_SEEDS)
    return Perfect(game, seed, seeds)
