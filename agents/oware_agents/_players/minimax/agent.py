"""The agents `minimax:D`, `easy`, `ruthless` and `positional:D`."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from oware_agents._players.minimax import DEEPEST, shallow
from oware_agents._search import Analysis, Budget, GameSoFar, SearchAgent, SearchResult, live
from oware_env import Agent, CompiledMove, Game, State, View
from oware_env._support.checks import flag, no_argument, typed_number, whole_number
from oware_env._support.threads import Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position

_QUICK_DEPTH = 12  # Beyond it, a stand-in at every depth would double the time of a move.


@functools.cache
def _kernels() -> Any:
    return importlib.import_module("oware_agents._players.minimax.deep")


class Minimax(SearchAgent):
    """Looks `depth` moves ahead, and plays at random among those of the best store difference.

    Args:
        game: The game to play.
        depth: The moves to look ahead, from 1 to 25. An extra move counts as one.
        seed: Seeds the choice among equal moves in `act` and `act_batch`.
        pruning: False visits the whole tree, for the same moves.

    Attributes:
        nodes: The positions that the latest `act` or `act_batch` visited.

    Raises:
        ValueError: If `depth` is out of range.
    """

    compiled = True
    _family = "minimax"

    def __init__(
        self, game: Game, depth: int, seed: int | None = None, *, pruning: bool = True
    ) -> None:
        self.depth = whole_number(f"the {self._family} depth", depth, 1, DEEPEST[self._family])
        self.pruning = flag("pruning", pruning)
        self.nodes = 0
        super().__init__(game, f"{self._family}:{self.depth}", seed)
        self.seconds_a_move: float = self._estimated_seconds()
        # The JAX form has this search too, and plays it in the graph for an agent with this.
        self.minimax_depth = self.depth if self._family == "minimax" else None

    def choose(self, view: View) -> Numbers:
        """A best action for each game of the view."""
        positions, noise, rules = view.states.packed, view.noise, self.game.rules
        actions, nodes = np.empty(len(view), np.int64), []

        def work(part: slice, halt: Halt) -> None:
            games = positions[part], noise[part], self.depth
            if self._is_shallow:
                nodes.append(shallow.choose_each(*games, rules, actions[part]))
            else:
                search, table = self._new_search(all_values=False)
                _kernels().choose_each(*games, search, table, halt, actions[part])
                nodes.append(int(search["nodes"][0]))

        spread(work, len(view), self.seconds_a_move)
        self.nodes = sum(nodes)
        return actions

    def compiled_move(self) -> CompiledMove | None:
        """The same move as a kernel, or None if the search needs a table or does not prune."""
        if self._is_shallow:
            return CompiledMove(shallow.compiled_move, [self.depth], self.seconds_a_move)
        if self.depth > shallow.DEEPEST_WITHOUT_TABLE or not self.pruning:
            return None
        parameters = self.depth, self._family == "positional"
        return CompiledMove(_kernels().compiled_move, parameters, self.seconds_a_move)

    def choose_one(self, position: Position, noise: int) -> int:
        """`choose` for one packed position and its random bits."""
        if self._is_shallow:
            action, self.nodes = shallow.choose_one(position, noise, self.depth, self.game.rules)
            return action
        action, search = self._search(position, noise, all_values=False)
        self.nodes = int(search["nodes"][0])
        return action

    def analyse(self, state: State) -> Analysis:
        """Value every legal move.

        Args:
            state: A position of the agent's game.

        Returns:
            Each move's exact value at this depth: in seeds, or in the positional score.

        Raises:
            ValueError: If the game is over, or the state is of another game.
        """
        _, search = self._search(live(self, state).packed, 0, all_values=True)
        values: dict[int, float] = {
            a: int(search["values"][0, a]) for a in self.game.legal_moves(state)
        }
        return Analysis(values, int(search["nodes"][0]), self.depth)

    def think(
        self, state: State, budget: Budget, history: GameSoFar = None
    ) -> Iterator[SearchResult]:
        """As `SearchAgent.think`. Shallower baselines move first, in case its own search is cut."""
        kind = Minimax if self._family == "minimax" else Positional
        deepest = min(self.depth, budget.depth or self.depth)
        depths = [d for d in range(1, deepest) if d <= _QUICK_DEPTH or (deepest - d) % 2 == 0]
        players: list[Minimax] = [kind(self.game, depth, seed=0) for depth in depths or [1]]
        players.append(self if deepest == self.depth else kind(self.game, deepest, seed=0))
        for player in players:
            action = player.act(state)
            yield SearchResult(action, player.depth, player.nodes, stand_in=player is not self)

    @property
    def _is_shallow(self) -> bool:
        return self._family == "minimax" and self.pruning and self.depth <= shallow.LAST_PLIES

    def _search(self, position: Position, noise: int, all_values: bool) -> tuple[int, Any]:
        search, table = self._new_search(all_values)
        work = functools.partial(_kernels().search_one, position, noise, self.depth, search, table)
        return stoppable(work, self.seconds_a_move), search

    def _new_search(self, all_values: bool) -> tuple[Any, Any]:
        positional = self._family == "positional"
        return _kernels().new_search(
            self.game.rules, self.depth, positional, self.pruning, all_values
        )

    def _estimated_seconds(self) -> float:
        if not self.pruning:
            return 3e-8 * 5.0**self.depth
        seconds_a_node = 2e-8 if self._is_shallow else 1e-7
        return seconds_a_node * 2.1**self.depth


class Positional(Minimax):
    """The same search, with a score that also counts the seeds and pits in each row."""

    _family = "positional"


def from_name(argument: str | None, game: Game, seed: int | None) -> Agent:
    return Minimax(game, _depth("minimax", argument), seed)


def positional(argument: str | None, game: Game, seed: int | None) -> Agent:
    return Positional(game, _depth("positional", argument), seed)


def _depth(family: str, argument: str | None) -> int:
    return typed_number(f"the depth D of {family}:D", argument, 1, DEEPEST[family])


def easy(argument: str | None, game: Game, seed: int | None) -> Agent:
    return _nicknamed("easy", 1, argument, game, seed)


def ruthless(argument: str | None, game: Game, seed: int | None) -> Agent:
    return _nicknamed("ruthless", 6, argument, game, seed)


def _nicknamed(name: str, depth: int, argument: str | None, game: Game, seed: int | None) -> Agent:
    no_argument(name, argument)
    agent = Minimax(game, depth, seed)
    agent.name = name
    return agent
