import itertools

import numpy as np
import pytest

from oware_agents._networks.network import VALUES, Layer, Network, inputs_of


@pytest.fixture
def untrained():
    """Make a network with random weights."""

    def make(game, agent="zero", encoding="slots", activation="relu", hidden=(70, 20)):
        rng, sizes = (
            np.random.default_rng(0),
            [inputs_of(encoding, game).size, *hidden, game.pits + VALUES[agent]],
        )
        layers = [
            Layer(*(rng.normal(0, 0.2, shape).astype(np.float32) for shape in ((m, n), m)))
            for n, m in itertools.pairwise(sizes)
        ]
        return Network(agent, game, encoding, activation, layers)

    return make


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache with no tables. Compiled kernels stay where they were."""
    monkeypatch.setattr("oware_agents._solver.tables.cache_folder", lambda: tmp_path)
    return tmp_path / "tables"
