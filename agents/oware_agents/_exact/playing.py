"""Playing games in a batch, to collect the positions and moves that are then judged."""

from typing import Any, NamedTuple

import numpy as np

from oware_agents._exact.moves import Numbers, moves_from
from oware_agents._random import Random
from oware_env._agent import Agent
from oware_env._kernels.bits import LIVE, Positions, columns, ending_of, pack_positions, turn_of
from oware_env._kernels.chance import Words, draw_each

MOST_MOVES = 2000  # Oware without a quiet limit can go on for ever.


class Played(NamedTuple):
    """Moves, a row each: in which game, after how many others, from where, by whom, and which."""

    game: Numbers
    earlier: Numbers
    positions: Positions
    by_first: Any
    actions: Numbers


def play_games(
    first: Agent,
    second: Agent,
    seats: Numbers,
    streams: Words,
    opening_moves: int,
    exploration: float = 0.0,
) -> Played:
    """A game for each stream, with `first` in `seats`. Equal streams give equal openings.

    The random opening moves are left out. After them, a share `exploration` of moves is random.
    """
    game, streams, played = first.game, streams.copy(), []
    anyone = Random(game, "random", 0)
    positions = pack_positions([game.initial_state()._position] * len(streams))
    numbers = np.arange(len(streams))
    for index in range(opening_moves + MOST_MOVES):
        noise, whim = draw_each(streams)[numbers], draw_each(streams)[numbers] / 2.0**64 + 0.5
        at_random = (whim < exploration) | (index < opening_moves)
        by_first = turn_of(columns(positions)) == seats[numbers]
        actions = np.empty(len(numbers), np.int64)
        turns = (
            (anyone, at_random),
            (first, by_first & ~at_random),
            (second, ~by_first & ~at_random),
        )
        for agent, to_move in turns:
            if to_move.any():
                actions[to_move] = agent._choose(positions[to_move], noise[to_move])
        played.append(Played(numbers, np.full_like(numbers, index), positions, by_first, actions))
        positions = moves_from(positions, game._rules).after[np.arange(len(numbers)), actions]
        live = np.equal(ending_of(columns(positions)), LIVE)
        positions, numbers = positions[live], numbers[live]
        if not live.any():
            break
    moves = Played(*map(np.concatenate, zip(*played, strict=True)))
    return Played(*(column[moves.earlier >= opening_moves] for column in moves))
