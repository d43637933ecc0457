"""How a Stable-Baselines3 model is fed: as it was in training."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oware_env._agents.view import View

Parts = dict[str | None, Any]  # The entries of a Dict observation, or a plain one under None.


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
        scaled = (raw - self.running.mean) / self.deviation
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


@dataclass(frozen=True)
class Feed:
    """An encoding, perhaps in a Dict with the mask, normalised before or after any stacking.

    `proven` says that the model's last observations were normalised by these very statistics.
    """

    spaces: Parts
    encoding: str
    frames: int
    statistics: dict[str | None, Statistics]
    proven: bool

    def frame(self, view: View) -> Parts:
        """What goes onto the stack."""
        raw = {
            key: view.masks.astype(np.float32) if is_mask(key) else view.observe(self.encoding)
            for key in self.spaces
        }
        parts = self._normalised(raw)
        if self.frames == 1:
            return parts
        # VecFrameStack keeps frames in the space's type, which cuts a normalised mask to integers.
        return {
            key: part.astype(self.spaces[key].dtype).astype(np.float32)
            for key, part in parts.items()
        }

    def observation(self, stack: Parts) -> Any:
        """What the policy is given."""
        parts = self._normalised(stack) if self.frames > 1 else stack
        return parts.get(None, parts)

    def arrays(self) -> list[Any]:
        parts = self.statistics.values()
        return [a for part in parts for a in (part.running.mean, part.deviation, part.clip)]

    def _normalised(self, parts: Parts) -> Parts:
        """The statistics' shape says whether they are of single frames or of the stack."""
        for key, statistics in self.statistics.items():
            if statistics.running.mean.shape == parts[key].shape[1:]:
                parts = parts | {key: statistics.applied(parts[key])}
        return parts


def parts_of(whole: Any) -> Parts:
    if whole is None:
        return {}
    return dict(whole.items()) if hasattr(whole, "items") else {None: whole}


def is_mask(key: str | None) -> bool:
    return "mask" in (key or "").lower()
