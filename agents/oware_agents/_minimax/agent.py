"""The agents `minimax:D`, `easy` and `ruthless`."""

import importlib

import numpy as np

from oware_agents._analysis import Analysis
from oware_agents._minimax.memory import Search, new_search
from oware_env._agent import Actions, Agent
from oware_env._checks import flag, typed_number, whole_number
from oware_env._game import Game
from oware_env._kernels.bits import Position, Positions
from oware_env._kernels.chance import Words
from oware_env._names import no_argument
from oware_env._state import State
from oware_env._threads import Halt, spread

MAX_DEPTH = 25
_KERNELS = "oware_agents._minimax.root"


class Minimax(Agent):
    """Looks `depth` moves ahead, and plays at random among those of the best store difference.

    `pruning=False` visits the whole tree, for the same moves. `nodes` is the number of positions
    that the latest `act` or `act_batch` visited.
    """

    def __init__(
        self, game: Game, depth: int, seed: int | None = None, *, pruning: bool = True
    ) -> None:
        self.depth = whole_number("the minimax depth", depth, 1, MAX_DEPTH)
        self.pruning = flag("pruning", pruning)
        self.nodes = 0
        super().__init__(game, f"minimax:{self.depth}", seed)

    def analyse(self, state: State) -> Analysis:
        """Every move's exact value at this depth, in seeds."""
        _, search = self._search(self._live(state), 0, all_values=True)
        values = {a: int(search["values"][0, a]) for a in self.game.legal_moves(state)}
        return Analysis(dict(values), int(search["nodes"][0]), self.depth)

    def _choose_one(self, position: Position, noise: int) -> int:
        action, search = self._search(position, noise, all_values=False)
        self.nodes = int(search["nodes"][0])
        return action

    def _search(self, position: Position, noise: int, all_values: bool) -> tuple[int, Search]:
        search_one = importlib.import_module(_KERNELS).search_one
        search, table = new_search(self.game._rules, self.depth, self.pruning, all_values)
        found = []

        def work(_part: slice, halt: Halt) -> None:
            found.append(search_one(position, noise, self.depth, search, table, halt))

        spread(work, 1, self._seconds_a_move())
        return found[0], search

    def _choose(self, positions: Positions, noise: Words) -> Actions:
        choose_each = importlib.import_module(_KERNELS).choose_each
        actions, nodes = np.empty(len(positions), np.int64), []

        def work(part: slice, halt: Halt) -> None:
            search, table = new_search(self.game._rules, self.depth, self.pruning, False)
            choose_each(
                positions[part], noise[part], self.depth, search, table, halt, actions[part]
            )
            nodes.append(int(search["nodes"][0]))

        spread(work, len(positions), self._seconds_a_move())
        self.nodes = sum(nodes)
        return actions

    def _seconds_a_move(self) -> float:
        return 1.5e-7 * 2.1**self.depth if self.pruning else 3e-8 * 5.0**self.depth


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    return Minimax(game, typed_number("the depth D of minimax:D", argument, 1, MAX_DEPTH), seed)


def easy(argument: str | None, game: Game, seed: int | None) -> Agent:
    return _nicknamed("easy", 1, argument, game, seed)


def ruthless(argument: str | None, game: Game, seed: int | None) -> Agent:
    return _nicknamed("ruthless", 6, argument, game, seed)


def _nicknamed(name: str, depth: int, argument: str | None, game: Game, seed: int | None) -> Agent:
    no_argument(name, argument)
    agent = Minimax(game, depth, seed)
    agent.name = name
    return agent
