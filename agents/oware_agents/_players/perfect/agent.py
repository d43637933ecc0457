"""The agent `perfect`."""

from typing import Any

from oware_agents._players.perfect.choice import choose
from oware_agents._search.analysis import Analysis, live
from oware_agents._solver.solver import Values, require_reach, solver_for
from oware_agents._solver.tables.cache import most_table_seeds
from oware_env import Agent, Game, State, States, View
from oware_env._support.checks import typed_number
from oware_env.kernels.arrays import Numbers


class Perfect(Agent):
    """Always keeps the true result, and raises OutOfReachError where it cannot know it.

    Its table is built when it is made, so that stepping an environment never builds one.
    """

    compiled = True

    def __init__(self, game: Game, seed: int | None = None, table_seeds: int | None = None) -> None:
        super().__init__(game, "perfect" if table_seeds is None else f"perfect:{table_seeds}", seed)
        self._table_seeds = table_seeds
        self._solver = solver_for(self.game, table_seeds)

    def analyse(self, state: State) -> Analysis:
        """+1, 0 or -1 for each move. The depth is 0: the search has no horizon."""
        before = self._solver.nodes
        return Analysis(self._solver.values(live(self, state)), self._solver.nodes - before, 0)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_solver": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._solver = solver_for(self.game, self._table_seeds)

    def choose(self, view: View) -> Numbers:
        states, reach = view.states, self._solver.reach
        if reach < self.game.total_seeds and not self._solver.within_reach(states.packed).all():
            require_reach(states[states.boards.sum(1).argmax()], reach)
        return choose(self._solver, view)

    def exact_values(self, states: States) -> Values:
        """+1, 0 or -1 for each action of live states: NaN if it is illegal or out of reach."""
        return self._solver.results(States(states, self.game).packed)


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    if argument is None:
        return Perfect(game, seed)
    seeds = typed_number("the table size N of perfect:N", argument, 0, most_table_seeds(game))
    return Perfect(game, seed, seeds)
