"""A game and its options in one word, which every kernel calls `rules`."""

from oware_env._support.jit import inline
from oware_env.kernels.bits import MOST_PITS

OWARE, AWARI, KALAH = range(3)
KINDS = {"oware": OWARE, "awari": AWARI, "kalah": KALAH}
NO_QUIET_LIMIT = 0
GRAND_SLAMS = ("void", "capture", "forbidden")
VOID, CAPTURE, FORBIDDEN = range(len(GRAND_SLAMS))


def pack_rules(
    name: str,
    total_seeds: int,
    pits: int,
    quiet_limit: int | None = None,
    capture_empty: bool = False,
    grand_slam: str = "void",
) -> int:
    """Each option of a game is a parameter here, and has a byte."""
    options = [KINDS[name], total_seeds, quiet_limit or NO_QUIET_LIMIT, capture_empty]
    options += [MOST_PITS - pits, GRAND_SLAMS.index(grand_slam)]
    return int.from_bytes(bytes(options), "little")


def with_total_seeds(rules: int, seeds: int) -> int:
    return rules & ~(0xFF << 8) | seeds << 8


def without_quiet_limit(rules: int) -> int:
    return rules & ~(0xFF << 16)


@inline
def kind_of(rules: int) -> int:
    return rules & 0xFF


@inline
def total_seeds(rules: int) -> int:
    return (rules >> 8) & 0xFF


@inline
def quiet_limit(rules: int) -> int:
    return (rules >> 16) & 0xFF


@inline
def captures_empty(rules: int) -> bool:
    return (rules >> 24) & 0xFF != 0


@inline
def missing_pits(rules: int) -> int:
    """How many fewer than six a side has."""
    return (rules >> 32) & 0xFF


@inline
def pits_of(rules: int) -> int:
    return MOST_PITS - missing_pits(rules)


@inline
def grand_slam_rule(rules: int) -> int:
    return (rules >> 40) & 0xFF
