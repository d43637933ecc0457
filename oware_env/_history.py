"""Ending a game on a repeated position: the one rule that needs more than the state."""

from oware_env._kernels import bits, single
from oware_env._state import State, trusted_state


class History:
    """The positions of one game since its last capture."""

    def __init__(self, start: State) -> None:
        self._seen: set[tuple[int, int, int]] = set()
        self.visit(start)

    def visit(self, state: State) -> State:
        """Note `state` and return it: finished, each side keeping its row, if it is a repeat."""
        if state.over:
            return state
        if state.quiet == 0:
            self._seen.clear()
        key = (*bits.sides_for(state._position, 0), state.turn)
        if key in self._seen:
            ended = single.ended_by_repetition(state._position)
            return trusted_state(state.game, ended, bits.NO_MOVES)
        self._seen.add(key)
        return state

    def copy(self) -> "History":
        twin = object.__new__(History)
        twin._seen = set(self._seen)
        return twin
