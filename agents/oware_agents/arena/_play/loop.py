"""The match loop: two sides take turns in many games at once."""

from collections.abc import Callable

import numpy as np

from oware_agents.arena._play import kernels
from oware_agents.arena._play.kernels import Moves, Summaries
from oware_env import Game, View
from oware_env._batch.games import Games
from oware_env._batch.setup import Setup
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Positions
from oware_env.kernels.chance import Words

# Given a side, the games that wait for it and their view: its checked actions. ILLEGAL forfeits.
Ask = Callable[[int, Numbers, View], Numbers]


class MatchGames:
    """A batch of games between two sides, with the moves and a summary of each.

    The summaries say which seat side 0 has, and how many `moves` led to the `positions`.
    """

    def __init__(
        self, game: Game, positions: Positions, rngs: Words, summaries: Summaries, moves: Moves
    ) -> None:
        self.games = Games(Setup(game, Games), len(positions))
        self.games.place(positions, rngs)
        self.summaries, self.moves = summaries, moves

    def play(self, ask: Ask, part: slice = slice(None)) -> None:
        """Finish the games of `part`."""
        chosen, records = np.arange(self.games.count)[part], self.games.records
        while len(chosen := chosen[~records["finished"][chosen]]):
            for side in 0, 1:
                rows = np.empty(len(chosen), np.int64)
                rows = rows[: kernels.find_waiting(side, records, self.summaries, chosen, rows)]
                if len(rows):
                    self._advance(side, rows, ask(side, rows, self.games.view(rows)))

    def _advance(self, side: int, rows: Numbers, actions: Numbers) -> None:
        self.games.play(rows, actions)
        records = self.games.records
        longest = kernels.note_moves(side, records, self.summaries, self.moves, rows, actions)
        if longest == self.moves.shape[1]:
            self.moves = np.hstack([self.moves, np.zeros_like(self.moves)])
