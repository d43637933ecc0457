"""Starts that the player to move wins with perfect play."""

import functools
import hashlib
import json
from dataclasses import dataclass

import numpy as np

from oware_agents._solver.solver import (
    OutOfReachError,
    Solver,
    solver_for,
    solves_quickly,
    usual_table_seeds,
)
from oware_agents.arena._ladder import shipped
from oware_agents.arena._session import OPENING_MOVES
from oware_env import Game, States, make_agent
from oware_env._support.files import check_version
from oware_env.kernels.rng import draw_each

FORMAT, VERSION = "oware-starts", 1

_PAIRS = 200
_FEWEST_PAIRS = 50  # While the openings give fewer, they are made longer.
_LONGEST_OPENING = 10
_LATE_SEEDS = 32
_CLOSE = 4  # Seeds. A late position that is won by more tests little.
_SOURCE, _SOURCE_GAMES = "noisy:0.1:minimax:3", 6000


@dataclass(frozen=True)
class Starts:
    """South is to move in the first, North in the second, and so on."""

    states: States

    @property
    def edition(self) -> str:
        digest = hashlib.sha256(" ".join(map(str, self.states)).encode()).hexdigest()
        return f"{self.states.game}-starts-{digest[:6]}"

    def to_json(self) -> str:
        head = {"format": FORMAT, "version": VERSION, "edition": self.edition}
        return json.dumps(head | {"positions": list(map(str, self.states))}, indent=0) + "\n"


@functools.cache
def starts_for(game: Game) -> Starts:
    """The shipped starts, or under other rules those that the same recipe gives."""
    if not (file := shipped("starts", game)).is_file():
        return draw_starts(game)
    data = json.loads(file.read_bytes())
    check_version(file, data["version"], VERSION)
    return Starts(States(map(game.position, data["positions"])))


def table_seeds_for(game: Game) -> int:
    """The endgame table that play from the starts needs."""
    return usual_table_seeds(game, game.total_seeds if solves_quickly(game) else _LATE_SEEDS)


def draw_starts(game: Game) -> Starts:
    """Won openings where whole games are quick to solve, and otherwise close late positions."""
    solver = solver_for(game, table_seeds_for(game))
    won = _won_openings(solver) if solves_quickly(game) else _won_late(solver)
    if not len(paired := _paired(won)):
        raise OutOfReachError(f"no start of {game} was found that is won for each seat")
    return Starts(paired)


def _won_openings(solver: Solver) -> States:
    states, won = States.initial(solver.game, 1), States.initial(solver.game, 0)
    for length in range(1, _LONGEST_OPENING + 1):
        states = _distinct(states.expand()[0])
        states = states[~states.over]
        if length >= OPENING_MOVES:
            won = States.concatenate([won, states[solver.margins(states.packed, 0, 1) > 0]])
            if len(_paired(won)) >= 2 * _FEWEST_PAIRS:
                break
    return won


def _won_late(solver: Solver) -> States:
    game = solver.game
    player, late = make_agent(_SOURCE, game, seed=0), min(_LATE_SEEDS, solver.reach)
    states, found = States.initial(game, _SOURCE_GAMES), []
    while len(states):
        arrived = states.boards.sum(1) <= late
        found.append(states[arrived])
        states = states[~arrived]
        states = states.play(player.act_batch(states))
        states = states[~states.over]
    states = States.concatenate(found)
    margins = solver.margins(states.packed, 0, _CLOSE + 1)
    return states[(margins > 0) & (margins <= _CLOSE)]


def _paired(states: States) -> States:
    """Those still open, shuffled, with the seats in turn."""
    states = _distinct(states[2 * states.stores.max(1, initial=0) <= states.game.total_seeds])
    states = states[np.argsort(draw_each(states.keys().copy()))]
    seats = zip(*(np.flatnonzero(states.turns == seat)[:_PAIRS] for seat in (0, 1)), strict=False)
    return states[np.array(list(seats), np.int64).ravel()]


def _distinct(states: States) -> States:
    return states[np.unique(states.keys(), return_index=True)[1]]
