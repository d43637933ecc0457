"""What it takes to fit Gymnasium's interface: its errors, specs, generator and checker."""

from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from oware_env._envs.specs import plain, predates_repetition_default


class GymnasiumForm:
    _spec: EnvSpec | None = None
    _given_generator: np.random.Generator | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            spec.kwargs = {name: plain(name, value) for name, value in spec.kwargs.items()}
            if predates_repetition_default(spec):
                self._play_past_repetitions()
        self._spec = spec

    def _play_past_repetitions(self) -> None:
        raise NotImplementedError

    @property
    def np_random(self) -> np.random.Generator:
        """Once one has been assigned, each `reset` with no seed draws its games from it."""
        return super().np_random  # type: ignore[misc]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._given_generator = self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for a seed that is not known.

    def _seed_for_games(self, seed: Any) -> Any:
        if seed is not None:
            self._given_generator = None
        return seed if self._given_generator is None else int(self._given_generator.integers(2**63))
