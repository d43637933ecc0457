"""One move taken apart, for showing to people. Every step is asked of the rule kernels."""

from dataclasses import dataclass

from oware_env import State
from oware_env.kernels import bits, rules, sowing
from oware_env.kernels.options import OWARE, kind_of


@dataclass(frozen=True)
class Trace:
    """What a move did, in order. The holes are the pits, and then the players' stores."""

    origin: int
    path: tuple[int, ...]  # The hole into which each seed fell.
    captured: dict[int, int]  # The seeds that went from each pit to the mover's store.
    spared: dict[int, int]  # The seeds that a grand slam left in each pit.
    swept: dict[int, int]  # The seeds that went from each pit to its owner's store at the end.
    after: State


def trace(state: State, action: int) -> Trace:
    """Raises IllegalMoveError, as `Game.play` does."""
    after = state.game.play(state, action)
    mover, game = state.turn, state.game.rules
    own, other = bits.sides_for(state.packed, mover)
    # The nth seed falls where the last would, if the pit held n.
    places = [
        _sow(bits.add_seeds(0, action, seeds), 0, action, game)[2]
        for seeds in range(1, bits.seeds_in(own, action) + 1)
    ]
    own, other, last = _sow(own, other, action, game)
    sown = _board(own, other, state)
    if kind_of(game) == OWARE:
        threatened = _board(own, rules.capture_chain(other, last)[0], state)
        left = _board(own, rules.oware_capture(other, last, game)[0], state)
    else:
        left = threatened = _board(*rules.kalah_capture(own, other, last, game), state)
    return Trace(
        origin=_hole(action, state),
        path=tuple(_hole(place, state) for place in places),
        captured=_lifted(sown, left),
        spared=_lifted(left, threatened),
        swept=_lifted(left, after.board),
        after=after,
    )


def _sow(own: int, other: int, pit: int, game: int) -> tuple[int, int, int]:
    own, other, last = map(int, sowing.sow(own, other, pit, game))
    return own, other, last


def _hole(place: int, state: State) -> int:
    side, pit = divmod(place, sowing.OTHER_ROW)
    owner, pits = state.turn ^ side, state.game.pits
    return 2 * pits + owner if pit == bits.STORE else pits * owner + pit


def _board(own: int, other: int, state: State) -> tuple[int, ...]:
    south, north = (other, own) if state.turn else (own, other)
    return bits.unpack_row(south, state.game.pits) + bits.unpack_row(north, state.game.pits)


def _lifted(before: tuple[int, ...], after: tuple[int, ...]) -> dict[int, int]:
    pits = enumerate(zip(before, after, strict=True))
    return {pit: held - kept for pit, (held, kept) in pits if held != kept}
