"""How a Stable-Baselines3 model was fed in training, worked out so that it can be fed the same.

A model keeps the last observations that it saw, in its saved file too. If they are not what an
environment of ours gives, and no statistics explain them, the model is refused.
"""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from oware_env._agents.view import View
from oware_env._core.game import MOST_SEEDS_A_PIT, Game
from oware_env.kernels.observe import (
    AFTER_PITS,
    CHANNELS,
    ENCODINGS,
    OTHER_STORE,
    ROW_STORE,
    SEEDS,
    SLOTS,
    TO_MOVE,
    layout_of,
)

Parts = dict[str | None, Any]  # The entries of a Dict observation, or a plain one under None.

LIBRARIES = ("stable_baselines3.", "sb3_contrib.")
_TOLERANCE = 1e-5
_SEEDS_A_PIT = range(1, MOST_SEEDS_A_PIT + 1)
_OTHERWISE = (
    "feed it yourself, as Policy(function, game) with a function that prepares the observations"
)


@dataclass(frozen=True)
class Statistics:
    """One part's share of a VecNormalize. `running` is SB3's own, and so follows the training."""

    running: Any
    epsilon: float
    clip: float

    @property
    def deviation(self) -> Any:
        return np.sqrt(self.running.var + self.epsilon)

    def applied(self, raw: Any) -> Any:
        return np.clip((raw - self.running.mean) / self.deviation, -self.clip, self.clip).astype(
            np.float32
        )


class Feed:
    """An encoding, perhaps in a Dict with the mask, normalised before or after any stacking."""

    def __init__(self, model: Any, name: str, game: Game) -> None:
        space, pits = model.observation_space, game.pits
        self._pits = pits
        shapes: Parts = {key: part.shape or (0,) for key, part in _parts(space).items()}
        fed, original = (getattr(model, f"_last_{kind}", None) for kind in ("obs", "original_obs"))
        layouts = [
            (encoding, n) for encoding in ENCODINGS if (n := _frames_in(shapes, encoding, pits))
        ]
        if not layouts or getattr(model.action_space, "n", None) != pits:
            sizes = " or ".join(str(layout_of(encoding, pits).shape) for encoding in ENCODINGS)
            raise ValueError(
                f"the model {name} maps {space.shape or space} to {model.action_space}, but "
                f"{game} has observations of shape {sizes}, alone, stacked or in a Dict with a "
                f"mask, and {pits} actions. Otherwise, {_OTHERWISE}"
            )
        self.keys = list(shapes)
        self._types = {key: part.dtype for key, part in _parts(space).items()}
        plain = [layout for layout in layouts if _are_ours(fed, layout[0], pits)]
        inner = [layout for layout in layouts if _are_ours(original, layout[0], pits)]
        self.encoding, self.frames = (plain or inner or layouts)[0]
        if (original is not None and not inner) or (fed is not None and not (plain or inner)):
            raise ValueError(
                f"the model {name} last saw observations that these environments never give, so a "
                f"wrapper changed them: {_OTHERWISE}"
            )
        self._fed = fed
        self.statistics = {} if plain else _statistics(model, fed, original, name)
        for key, part in self.statistics.items():
            if key not in shapes or part.running.mean.shape not in (
                shapes[key],
                _shape(key, self.encoding, self._pits),
            ):
                raise ValueError(f"the statistics given for {name} are of other observations")

    def frame(self, view: View) -> Parts:
        """What goes onto the stack."""
        raw = {
            key: view.masks.astype(np.float32) if _is_mask(key) else view.observe(self.encoding)
            for key in self.keys
        }
        parts = self._normalised(raw, stacked=False)
        if self.frames == 1:
            return parts
        # VecFrameStack keeps frames in the space's type, which cuts a normalised mask to integers.
        return {
            key: part.astype(self._types[key]).astype(np.float32) for key, part in parts.items()
        }

    def observation(self, stack: Parts) -> Any:
        """What the policy is given."""
        parts = self._normalised(stack, stacked=True) if self.frames > 1 else stack
        return parts.get(None, parts)

    def explains_last_observations(self) -> bool:
        """Whether these are the very statistics that the model was saved with."""
        for key, part in self.statistics.items():
            if self._fed is not None and not _is_mask(key):
                newest = _parts(self._fed)[key][..., -part.deviation.shape[-1] :]
                # Undone, the pits and stores that were not clipped are whole seeds again.
                undone = _seeds(_flat(newest * part.deviation + part.running.mean), self._pits)
                shares = undone[np.abs(_seeds(_flat(newest), self._pits)) < part.clip]
                totals = (2 * self._pits * seeds for seeds in _SEEDS_A_PIT)
                return any(_close(shares, np.rint(shares * n) / n).all() for n in totals)
        return False

    def arrays(self) -> list[Any]:
        parts = self.statistics.values()
        return [a for part in parts for a in (part.running.mean, part.deviation, part.clip)]

    def unexplained(self) -> bool:
        """Whether it last saw normalised observations that these statistics do not give."""
        normalised = self._fed is not None and not all(map(_is_mask, self.statistics))
        return normalised and not self.explains_last_observations()

    def _normalised(self, parts: Parts, stacked: bool) -> Parts:
        for key, part in self.statistics.items():
            size = _shape(key, self.encoding, self._pits)[-1] * (self.frames if stacked else 1)
            if part.running.mean.shape[-1] == size:
                parts = parts | {key: part.applied(parts[key])}
        return parts


def refuse_unknown_wrappers(model: Any, feed: Feed, name: str) -> None:
    """A live model's environment can show changes that its last observations would not."""
    env, frames, normalised = getattr(model, "env", None), 1, True
    while hasattr(env, "venv"):
        normalised = normalised and "norm_obs" not in vars(env)
        # Statistics may just have moved on, so only a user's wrapper around them is blamed.
        if normalised and not type(env).__module__.startswith(LIBRARIES) and feed.unexplained():
            raise _changed(env, "what the model {} sees", name)
        stack = vars(env).get("stacked_obs")
        frames, env = frames * getattr(stack, "n_stack", 1), env.venv  # type: ignore[union-attr]
    if env is not None and frames != feed.frames:
        raise ValueError(
            f"the frames of the model {name} were not stacked by VecFrameStack: {_OTHERWISE}"
        )
    wrapper = next(iter(getattr(env, "envs", ())), None)
    while isinstance(wrapper, gymnasium.Wrapper):
        inner, outer = wrapper.env.observation_space, wrapper.observation_space
        if isinstance(wrapper, gymnasium.ObservationWrapper) and inner.shape and outer.shape:
            probe = np.linspace(0, 1, math.prod(inner.shape), dtype=np.float32).reshape(inner.shape)
            if not np.array_equal(np.ravel(wrapper.observation(probe.copy())), probe.ravel()):
                raise _changed(wrapper, "what the model {} sees", name)
        if isinstance(wrapper, gymnasium.ActionWrapper) and _renumbers(wrapper):
            raise _changed(wrapper, "the actions of the model {}", name)
        wrapper = wrapper.env


def _renumbers(wrapper: Any) -> bool:
    """One that only mends illegal actions leaves the legal ones alone."""
    try:
        legal = np.flatnonzero(wrapper.unwrapped.action_masks())
    except (AttributeError, RuntimeError, gymnasium.error.ResetNeeded):
        legal = np.arange(wrapper.env.action_space.n)
    return any(wrapper.action(action) != action for action in legal)


def _changed(wrapper: Any, what: str, name: str) -> ValueError:
    return ValueError(f"{type(wrapper).__name__} changes {what.format(name)}: {_OTHERWISE}")


def _parts(whole: Any) -> Parts:
    return dict(whole.items()) if hasattr(whole, "items") else {None: whole}


def _is_mask(key: str | None) -> bool:
    return "mask" in (key or "").lower()


def _shape(key: str | None, encoding: str, pits: int) -> tuple[int, ...]:
    """That of one frame. Frames are stacked along the last axis."""
    return (pits,) if _is_mask(key) else layout_of(encoding, pits).shape


def _seeds(flat: Any, pits: int) -> Any:
    """The columns of the pits and the stores."""
    return flat[:, -AFTER_PITS - 2 * pits : OTHER_STORE + 1 - AFTER_PITS]


def _flat(observations: Any) -> Any:
    """The newest of some planes as `onehot` has it, and the other encodings as they are."""
    if observations.ndim == 2:
        return observations
    cells = observations[..., -CHANNELS:]
    parts = (
        cells[..., :SLOTS],
        cells[..., SEEDS],
        cells[:, :, 0, ROW_STORE],
        cells[:, 0, 0, ROW_STORE + 1 :],
    )
    return np.hstack([part.reshape(len(cells), -1) for part in parts])


def _frames_in(shapes: Parts, encoding: str, pits: int) -> int:
    """How many frames of this encoding the shapes hold, or 0 if they cannot be of it."""
    counts = {
        shape[-1] / one[-1] if shape[:-1] == (one := _shape(key, encoding, pits))[:-1] else 0.0
        for key, shape in shapes.items()
    }
    frames, boards = counts.pop(), sum(not _is_mask(key) for key in shapes)
    return int(frames) if boards == 1 and not counts and frames.is_integer() else 0


def _statistics(model: Any, fed: Any, original: Any, name: str) -> dict[str | None, Statistics]:
    """For a model whose last observations, if it has any, were not plain ones."""
    normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    if normaliser is not None and normaliser.norm_obs:
        parts = _parts(normaliser.obs_rms)
        # A trained model that was loaded beside a new VecNormalize has lost its statistics.
        if not model.num_timesteps or all(running.count >= 1 for running in parts.values()):
            terms = normaliser.epsilon, normaliser.clip_obs
            return {key: Statistics(running, *terms) for key, running in parts.items()}
    # An off-policy model keeps an original observation whether or not it was normalised.
    elif fed is None and (normaliser or original is None or hasattr(model, "buffer_size")):
        return {}
    raise ValueError(
        f"the model {name} was trained under VecNormalize, and its statistics are missing: pass "
        "them, as Algorithm.load(MODEL, env=VecNormalize.load(STATISTICS, env)) or by the name "
        "ppo:MODEL.zip+STATISTICS.pkl"
    )


def _are_ours(observations: Any, encoding: str, pits: int) -> bool:
    """Whether the newest frame of each row is one that some game of ours could give."""
    if observations is None:
        return False
    for key, part in _parts(observations).items():
        size, part = _shape(key, encoding, pits)[-1], np.asarray(part, np.float64)
        if part.shape[-1] % size:
            return False
        frames = np.stack([_flat(f) for f in np.split(part, part.shape[-1] // size, -1)], 1)
        newest = frames[:, -1]
        # VecFrameStack pads with zeros. Other stacks repeat the first frame, as no game does.
        repeats = (frames[:, 1:] == frames[:, :-1]).all(2) & frames[:, 1:].any(2)
        if repeats.any() and not _is_mask(key):
            return False
        if not (_are_masks(newest, observations) if _is_mask(key) else _are_frames(newest, pits)):
            return False
    return True


def _are_masks(masks: Any, observations: Any) -> bool:
    """Each allows a move, and none from an empty pit, as a mask of the illegal ones would."""
    board = next(part for key, part in observations.items() if not _is_mask(key))
    pits = masks.shape[1]
    legal, empty = masks > 0.5, _seeds(_flat(np.asarray(board)), pits)[:, :pits] == 0
    return bool(_close(masks, legal).all() and legal.any(1).all() and not (legal & empty).any())


def _are_frames(frames: Any, pits: int) -> bool:
    slots, shares = frames[:, : -AFTER_PITS - 2 * pits], _seeds(frames, pits)
    to_move = frames[:, TO_MOVE - AFTER_PITS]
    for total in (2 * pits * seeds for seeds in _SEEDS_A_PIT):
        seeds = np.rint(shares * total).clip(0, total).astype(int)
        hot = np.eye(SLOTS)[seeds[:, : 2 * pits].clip(max=SLOTS - 1)].reshape(len(frames), -1)
        whole = _close(shares, seeds / total).all() and (seeds.sum(1) == total).all()
        if (
            whole
            and _close(to_move, to_move > 0.5).all()
            and _close(slots, hot[:, : slots.shape[1]]).all()
        ):
            return True
    return False


def _close(found: Any, wanted: Any) -> Any:
    return np.abs(found - wanted) < _TOLERANCE
