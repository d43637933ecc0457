"""The match loop: two sides take turns in many games at once."""

from collections.abc import Callable

import numpy as np

from oware_agents.arena._play import kernels
from oware_agents.arena._play.kernels import GAME, Moves
from oware_env import Game, States, View
from oware_env._support.identifiers import new_ids
from oware_env.kernels.arrays import ILLEGAL, Numbers
from oware_env.kernels.bits import new_positions, set_position, unpack_position
from oware_env.kernels.repetition import History

# Given a side, the games that wait for it and their view: its checked actions. ILLEGAL forfeits.
Ask = Callable[[int, Numbers, View], Numbers]


class Boards:
    """Games at the first position. The caller gives each a seat, a stream and an opening."""

    def __init__(self, game: Game, count: int, opening_moves: int) -> None:
        self.games = np.zeros(count, GAME)
        self.moves: Moves = np.zeros((count, opening_moves + 256), np.uint8)
        self.positions = States.initial(game, count).packed.copy()
        self.streams = np.zeros(count, np.int64)
        self._game, self._ids = game, new_ids() + np.arange(2 * count).reshape(2, count)
        self._first = np.ones((2, count), np.bool_)
        self._histories: list[History] = []

    def end_on_repetition(self) -> None:
        """From here on, the first repeated position ends a game."""
        self._histories = [History(unpack_position(words)) for words in self.positions]

    def play(self, ask: Ask, part: range | None = None, in_step: bool = False) -> None:
        """Finish the games of `part`. With `in_step`, no game gets a move ahead of another."""
        bounds, moved = (part.start, part.stop) if part else (0, len(self.games)), True
        while moved:
            moved, turns = False, filter(None, (self._waiting(side, bounds) for side in (0, 1)))
            for side, games, view in list(turns) if in_step else turns:
                self._advance(side, games, ask(side, games, view))
                moved = True

    def _waiting(self, side: int, bounds: tuple[int, int]) -> tuple[int, Numbers, View] | None:
        gathered, words = new_positions(len(self.games)), np.empty((2, len(self.games)), np.int64)
        boards = self.games, self.positions, self.streams
        if not (count := kernels.waiting_for(side, bounds, *boards, gathered, words)):
            return None
        games, states = words[0, :count], States.from_packed(self._game, gathered[:count])
        view = View(states, words[1, :count], self._ids[side][games], self._first[side][games])
        self._first[side][games] = False
        return side, games, view

    def _advance(self, side: int, games: Numbers, actions: Numbers) -> None:
        boards = self.games, self.moves, self.positions
        if kernels.advance(side, *boards, games, actions, self._game.rules) == self.moves.shape[1]:
            self.moves = np.hstack([self.moves, np.zeros_like(self.moves)])
        for index in games[actions != ILLEGAL].tolist() if self._histories else ():
            position = self._histories[index].visit(unpack_position(self.positions[index]))
            set_position(self.positions, index, position)
            kernels.note_position(self.games[index], position)
