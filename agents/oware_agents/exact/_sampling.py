"""Games played for the sake of their positions, which are then judged or labelled."""

from typing import NamedTuple

import numpy as np

from oware_agents.arena._play.kernels import ABANDONED, Games
from oware_agents.arena._play.loop import Boards
from oware_env import Agent, States, View, make_agent
from oware_env._support.jit import inline, kernel
from oware_env.kernels.arrays import ILLEGAL, Flags, Numbers
from oware_env.kernels.bits import Positions, position_at, set_position
from oware_env.kernels.chance import Words, draw, draw_each
from oware_env.kernels.numbering import key_of
from oware_env.kernels.openings import random_opening

MOST_MOVES = 2000  # Oware without a quiet limit can go on for ever.


class Played(NamedTuple):
    """Moves, a row each: in which game, after how many others, from where, and which."""

    game: Numbers
    earlier: Numbers
    states: States
    actions: Numbers


def sample_games(
    agents: tuple[Agent, Agent],
    seats: Numbers,
    streams: Words,
    opening_moves: int,
    exploration: float = 0.0,
) -> tuple[Played, Flags, Games]:
    """A game for each stream, with the first agent in `seats`.

    Gives the moves, which were that agent's, and the games that outlasted their openings. Equal
    streams give equal openings, whose moves are left out. After them, a share `exploration` of the
    moves is random. Each move draws two words: one to choose by, and one for that.
    """
    game = agents[0].game
    boards, anyone = Boards(game, len(streams), opening_moves), make_agent("random", game)
    boards.games["seat"], boards.streams[:] = seats, streams
    _open(boards.games, boards.positions, boards.streams, opening_moves, game.rules)
    nothing = np.empty(0, np.int64)
    turns = [(nothing, nothing, boards.positions[:0], nothing, nothing)]

    def ask(side: int, games: Numbers, view: View) -> Numbers:
        earlier, actions = boards.games["length"][games], np.full(len(games), ILLEGAL)
        if earlier[0] < opening_moves + MOST_MOVES:
            at_random = draw_each(drawn := boards.streams[games]) / 2.0**64 + 0.5 < exploration
            boards.streams[games] = drawn
            asked = ~at_random | agents[side].remembers  # Memory must miss no turn.
            actions[asked] = view[asked].ask(agents[side])
            actions[at_random] = view[at_random].ask(anyone)
            turns.append((games, earlier, view.states.packed, actions, np.full(len(games), side)))
        return actions

    boards.play(ask, in_step=True)
    columns = [np.concatenate(column) for column in zip(*turns, strict=True)]
    order = np.lexsort(columns[:2])
    games, earlier, positions, actions, sides = (column[order] for column in columns)
    played = Played(games, earlier, States.from_packed(game, positions), actions)
    return played, sides == 0, boards.games[np.unique(games)]


@inline
def _first_of_two(streams: Words, index: int) -> int:
    noise = draw(streams, index)
    draw(streams, index)
    return noise


@kernel
def _open(games: Games, positions: Positions, streams: Words, length: int, rules: int) -> None:
    for index in range(len(games)):
        start = position_at(positions, index)
        opened, played = random_opening(start, length, rules, _first_of_two, streams, index)
        set_position(positions, index, opened if played == length else ABANDONED)
        games[index]["length"], games[index]["fingerprint"] = played, key_of(opened)
