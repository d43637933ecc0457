"""An agent in a package of its own. Once installed, "hoarder" works wherever a name does."""

from oware_env import Game, State


class Hoarder:
    """Captures what it can, and otherwise keeps seeds on its own side."""

    def __init__(self, game: Game, keep: float) -> None:
        self.game, self.keep = game, keep

    def act(self, state: State) -> int:
        def worth(action: int) -> float:
            after, me = self.game.play(state, action), state.turn
            return after.stores[me] + self.keep * sum(after.board[6 * me : 6 * me + 6])

        return max(self.game.legal_moves(state), key=worth)


def make(argument: str | None, game: Game, seed: int | None) -> Hoarder:
    """The entry point. For "hoarder:0.3" the argument is "0.3"; for "hoarder" it is None."""
    return Hoarder(game, float(argument or 0.1))
