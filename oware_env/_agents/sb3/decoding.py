"""From observations back to positions, and so to the games that could have given them."""

from typing import Any

import numpy as np

from oware_env._core.game import MOST_SEEDS_A_PIT, Awari, Game, Kalah, Oware
from oware_env._core.states import States
from oware_env.kernels.observe import AFTER_PITS, PLANE_QUIET, ROW_STORE, SEEDS, layout_of

_TOLERANCE = 1e-5
_QUIET_LIMITS = np.arange(2, 251)


def as_counts(frames: Any, pits: int) -> Any:
    """Observations of any encoding in `counts`: pits, stores, the quiet count and who moves."""
    if frames.ndim == 2:
        return frames[:, -(2 * pits + AFTER_PITS) :]
    seeds = frames[..., SEEDS].reshape(len(frames), -1)
    return np.hstack([seeds, frames[:, :, 0, ROW_STORE], frames[:, 0, 0, PLANE_QUIET:]])


def decoded(frames: Any, encoding: str, game: Game) -> States | None:
    """The positions of `game` that encode to these very observations, if there are such."""
    counts = as_counts(frames, game.pits)
    if not close(counts, counts.clip(0, 1)):
        return None
    seeds = np.rint(counts[:, :-2] * game.total_seeds).astype(int)
    quiet = np.rint(counts[:, -2] * quiet_limit(game)).astype(int)
    try:
        states = States.from_arrays(game, seeds[:, :-2], seeds[:, -2:], 0, quiet)
    except ValueError:
        return None
    return states if close(states.observe(encoding), frames) else None


def gives(game: Game, encoding: str, boards: Any, masks: list[Any]) -> bool:
    """Whether `game` gives these observations and masks, alone or stacked by VecFrameStack."""
    *cells, width = layout_of(encoding, game.pits).shape
    count, rest = divmod(boards.shape[-1], width)
    if rest or list(boards.shape[1:-1]) != cells:
        return False
    frames = np.stack(np.split(boards, count, axis=-1), axis=1)
    # The zeros from before the game began come first.
    played: Any = frames.reshape(len(frames), count, -1).any(axis=2)
    if not played[:, -1].all() or (played[:, :-1] > played[:, 1:]).any():
        return False
    if (states := decoded(frames[played], encoding, game)) is None:
        return False
    # Each later frame is another position, with more seeds captured or a higher quiet count.
    rows = played.nonzero()[0]
    progress = states.stores.sum(axis=1) * (quiet_limit(game) + 1) + states.quiet
    invalid = (np.diff(progress) < 0) | (np.diff(states.keys()) == 0)
    if invalid[rows[1:] == rows[:-1]].any():
        return False
    legal = states.masks[played.sum(axis=1).cumsum() - 1]
    return all(close(mask[:, -game.pits :], legal) for mask in masks)


def rival_games(boards: list[Any], pits: int) -> list[Game]:
    """Games of this width whose observations differ, those with the fewest options first."""
    quiet = np.array([share for rows in boards for share in rows.reshape(len(rows), -1)[:, -2]])
    counts = np.outer(_QUIET_LIMITS, quiet.clip(0, 1))
    fitting = _QUIET_LIMITS[(np.abs(counts - np.rint(counts)) < 1e-3).all(axis=1)]
    limit = int(fitting[0]) if len(fitting) and quiet.any() else None
    games: list[Game] = []
    for seeds in range(1, MOST_SEEDS_A_PIT + 1):
        size: Any = {"seeds": seeds, "pits": pits}
        games += [Oware(**size), Awari(**size), Kalah(**size), Oware(limit, **size)]
    return sorted(games, key=lambda game: len(str(game)))


def quiet_limit(game: Game) -> int:
    """0 for a game whose observations hold no quiet count."""
    return getattr(game, "quiet_limit", None) or 0


def whole(shares: Any, total: int) -> bool:
    return close(shares, np.rint(shares * total) / total)


def close(found: Any, wanted: Any) -> bool:
    return np.allclose(found, wanted, rtol=0, atol=_TOLERANCE)
