"""The match loop: two sides take turns in many games at once."""

from collections.abc import Callable

import numpy as np

from oware_agents.arena._play import kernels
from oware_agents.arena._play.kernels import GAME, Moves
from oware_env import Game, States, View
from oware_env._support.identifiers import new_ids
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.episodes import waiting
from oware_env.kernels.lines import Lines, Replayed, begin_lines, new_lines
from oware_env.kernels.tickets import make_ticket

# Given a side, the games that wait for it and their view: its checked actions. ILLEGAL forfeits.
Ask = Callable[[int, Numbers, View], Numbers]

_FIRST_MOVES = 256  # Room for them doubles whenever a game needs more.


class Boards:
    """Games at the first position. The caller gives each a seat, a stream and an opening."""

    def __init__(self, game: Game, count: int, opening_moves: int) -> None:
        self.games = np.zeros(count, GAME)
        self.moves: Moves = np.zeros((count, opening_moves + _FIRST_MOVES), np.uint8)
        self.positions = States.initial(game, count).packed.copy()
        self.streams = np.zeros(count, np.int64)
        self._game = game
        self._tickets = make_ticket(new_ids() + np.arange(2 * count).reshape(2, count), 0)
        self._lines: Lines | None = None

    def end_on_repetition(self) -> None:
        """From here on, the first repeated position ends a game."""
        self._lines = new_lines(len(self.games))
        begin_lines(self._lines, np.arange(len(self.games)), self.positions)

    def play(self, ask: Ask, part: slice = slice(None)) -> None:
        """Finish the games of `part`."""
        chosen, seats = np.arange(len(self.games))[part], self.games["seat"].astype(np.int64)
        sides = [
            (self.positions, other, self.streams, tickets)
            for other, tickets in zip((1 - seats, seats), self._tickets, strict=True)
        ]
        asked = True
        while asked:
            asked = False
            for side, boards in enumerate(sides):
                games, *shown = waiting(chosen, *boards)
                if len(games):
                    lines = self._lines and Replayed(self._lines, games, self._game.rules)
                    view = View(self._game, *shown, _lines=lines)
                    self._advance(side, games, ask(side, games, view))
                    asked = True

    def _advance(self, side: int, games: Numbers, actions: Numbers) -> None:
        boards = self.games, self.moves, self.positions
        longest = kernels.advance(side, *boards, games, actions, self._game.rules, self._lines)
        if longest == self.moves.shape[1]:
            self.moves = np.hstack([self.moves, np.zeros_like(self.moves)])
        self._lines = self._lines and self._lines.with_room()
