"""The agents `minimax:D`, `easy`, `ruthless` and `positional:D`."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from oware_agents._players.minimax import DEEPEST, last_plies
from oware_agents._players.minimax.memory import SHALLOW, Search, Table, new_search
from oware_agents._search.analysis import Analysis, live
from oware_agents._search.budget import Budget
from oware_agents._search.thinking import Thought
from oware_env import Agent, CompiledMove, Game, State, View
from oware_env._support.checks import flag, no_argument, typed_number, whole_number
from oware_env._support.threads import Halt, spread, stoppable
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position

_QUICK_DEPTH = 12  # Beyond it, a stand-in at every depth would double the time of a move.


@functools.cache
def _kernels() -> Any:
    return importlib.import_module("oware_agents._players.minimax.root")


class Minimax(Agent):
    """Looks `depth` moves ahead, and plays at random among those of the best store difference.

    `pruning=False` visits the whole tree, for the same moves. `nodes` is the number of positions
    that the latest `act` or `act_batch` visited.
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
        # That it plays at random among the best moves by the stores, as the JAX form also can.
        self.store_depth = self.depth if self._family == "minimax" else None

    def choose(self, view: View) -> Numbers:
        positions, noise, rules = view.states.packed, view.noise, self.game.rules
        actions, nodes = np.empty(len(view), np.int64), []

        def work(part: slice, halt: Halt) -> None:
            games = positions[part], noise[part], self.depth
            if self._is_shallow:
                nodes.append(last_plies.choose_each(*games, rules, actions[part]))
            else:
                search, table = self._new_search(all_values=False)
                _kernels().choose_each(*games, search, table, halt, actions[part])
                nodes.append(int(search["nodes"][0]))

        spread(work, len(view), self._seconds_a_move())
        self.nodes = sum(nodes)
        return actions

    def compiled_move(self) -> CompiledMove | None:
        if self._is_shallow:
            return CompiledMove(last_plies.compiled_move, [self.depth], self._seconds_a_move())
        if self.depth > SHALLOW or not self.pruning:
            return None
        parameters = self.depth, self._family == "positional"
        return CompiledMove(_kernels().compiled_move, parameters, self._seconds_a_move())

    def choose_one(self, position: Position, noise: int) -> int:
        if self._is_shallow:
            action, self.nodes = last_plies.choose_one(position, noise, self.depth, self.game.rules)
            return action
        action, search = self._search(position, noise, all_values=False)
        self.nodes = int(search["nodes"][0])
        return action

    def analyse(self, state: State) -> Analysis:
        """Every move's exact value at this depth: in seeds, or in the positional score."""
        _, search = self._search(live(self, state).packed, 0, all_values=True)
        values: dict[int, float] = {
            a: int(search["values"][0, a]) for a in self.game.legal_moves(state)
        }
        return Analysis(values, int(search["nodes"][0]), self.depth)

    @property
    def _is_shallow(self) -> bool:
        return self._family == "minimax" and self.pruning and self.depth <= last_plies.DEEPEST

    def _think(self, state: State, budget: Budget) -> Iterator[Thought]:
        """Shallower baselines first, so that there is an answer if its own search is cut."""
        deepest = min(self.depth, budget.depth or self.depth)
        depths = [d for d in range(1, deepest) if d <= _QUICK_DEPTH or (deepest - d) % 2 == 0]
        kind = Minimax if self._family == "minimax" else Positional
        players = [kind(self.game, depth, seed=0) for depth in depths or [1]]
        for player in *players, self if deepest == self.depth else kind(self.game, deepest, 0):
            yield Thought(
                player.act(state), player.depth, player.nodes, stand_in=player is not self
            )

    def _search(self, position: Position, noise: int, all_values: bool) -> tuple[int, Search]:
        search, table = self._new_search(all_values)
        work = functools.partial(_kernels().search_one, position, noise, self.depth, search, table)
        return stoppable(work, self._seconds_a_move()), search

    def _new_search(self, all_values: bool) -> tuple[Search, Table]:
        positional = self._family == "positional"
        return new_search(self.game.rules, self.depth, positional, self.pruning, all_values)

    def _seconds_a_move(self) -> float:
        return (
            (2e-8 if self._is_shallow else 1e-7) * 2.1**self.depth
            if self.pruning
            else 3e-8 * 5.0**self.depth
        )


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
