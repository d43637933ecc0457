"""What an agent remembers of each game in play."""

from collections import OrderedDict
from typing import Any

import numpy as np

from oware_env._agents.view import View

_FEWEST_MOVES_KEPT = 2**18
_BATCHES_KEPT = 64  # The other player may have many extra moves in a row.


class Memory:
    """An array for each game, which starts as zeros.

    No agent is told that a game has ended. One is taken to have ended when the agent has since
    chosen a great many moves in others.
    """

    def __init__(self) -> None:
        self._games: OrderedDict[int, tuple[int, Any]] = OrderedDict()  # When last seen, and what.
        self._moves = 0
        self._moves_kept = _FEWEST_MOVES_KEPT

    def load(self, view: View, shape: tuple[int, ...]) -> Any:
        rows = np.zeros((len(view), *shape), np.float32)
        games = view.games.tolist()
        for row in np.flatnonzero(~view.first).tolist():
            if games[row] not in self._games:
                raise RuntimeError(
                    f"an agent with memory was asked about {view.states[row]}, in a game that it "
                    f"has not seen in its last {self._moves_kept:,} moves: give an environment "
                    "that waits so long an agent of its own"
                )
            _, rows[row] = self._games[games[row]]
        return rows

    def save(self, view: View, rows: Any) -> None:
        self._moves += len(view)
        self._moves_kept = max(self._moves_kept, _BATCHES_KEPT * len(view))
        for game, row in zip(view.games.tolist(), rows, strict=True):
            self._games[game] = self._moves, row.astype(np.float32)  # A copy frees the batch.
            self._games.move_to_end(game)
        while self._games:
            last_seen, _ = next(iter(self._games.values()))
            if self._moves - last_seen <= self._moves_kept:
                break
            self._games.popitem(last=False)
