"""One move taken apart, for showing to people. Every step is asked of the rule kernels."""

from dataclasses import dataclass

from oware_env import State
from oware_env.kernels import bits, rules, sowing
from oware_env.kernels.bits import PITS


@dataclass(frozen=True)
class Trace:
    """What a move did, in order. Holes 0-11 are the pits; 12 and 13 are the players' stores."""

    origin: int
    path: tuple[int, ...]  # The hole into which each seed fell.
    captured: dict[int, int]  # The seeds that went from each pit to the mover's store.
    spared: dict[int, int]  # The seeds that a grand slam left in each pit.
    swept: dict[int, int]  # The seeds that went from each pit to its owner's store at the end.
    after: State


def trace(state: State, action: int) -> Trace:
    """Raises IllegalMoveError, as `Game.play` does."""
    after = state.game.play(state, action)
    mover, kind = state.turn, bits.kind_of(state.game.rules)
    own, other = bits.sides_for(state.packed, mover)
    # The nth seed falls where the last would, if the pit held n.
    places = [
        _sow(bits.add_seeds(0, action, seeds), 0, action, kind)[2]
        for seeds in range(1, bits.seeds_in(own, action) + 1)
    ]
    own, other, last = _sow(own, other, action, kind)
    sown = _board(own, other, mover)
    if kind == bits.OWARE:
        threatened = _board(own, rules.capture_chain(other, last)[0], mover)
        left = _board(own, rules.oware_capture(other, last)[0], mover)
    else:
        left = threatened = _board(*rules.kalah_capture(own, other, last, state.game.rules), mover)
    return Trace(
        origin=_hole(action, mover),
        path=tuple(_hole(place, mover) for place in places),
        captured=_lifted(sown, left),
        spared=_lifted(left, threatened),
        swept=_lifted(left, after.board),
        after=after,
    )


def _sow(own: int, other: int, pit: int, kind: int) -> tuple[int, int, int]:
    own, other, last = map(int, sowing.sow(own, other, pit, kind))
    return own, other, last


def _hole(place: int, mover: int) -> int:
    side, pit = divmod(place, sowing.OTHER_ROW)
    owner = 1 - mover if side else mover
    return 2 * PITS + owner if pit == bits.STORE else PITS * owner + pit


def _board(own: int, other: int, mover: int) -> tuple[int, ...]:
    south, north = (other, own) if mover else (own, other)
    return bits.unpack_row(south) + bits.unpack_row(north)


def _lifted(before: tuple[int, ...], after: tuple[int, ...]) -> dict[int, int]:
    pits = enumerate(zip(before, after, strict=True))
    return {pit: held - kept for pit, (held, kept) in pits if held != kept}
