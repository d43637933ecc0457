import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
import safetensors.numpy

from oware_agents._players.engine import evaluation
from oware_agents._players.engine.agent import Engine
from oware_agents._players.engine.evaluation import (
    FEATURES,
    MOST_POINTS,
    OUTPUT_SCALE,
    POINTS_A_LOGIT,
    ROW_SCALE,
    ROWS,
    WEIGHTS,
    describe,
    phase_of,
)
from oware_agents._search import Budget
from oware_env import Oware

PROJECT = Path(__file__).parents[4]
SAMPLE = PROJECT / "tests" / "data" / "formats" / "engine-weights-1.safetensors"


def features_of(state):
    features = np.zeros(FEATURES, np.uint16)
    with np.errstate(over="ignore"):  # Kernels wrap on purpose; only uncompiled do they warn.
        describe(state.packed, state.game.rules, features)
    return features


def plain_value(state, fitted):
    """The network in floating point, as an expected result."""
    hidden = np.maximum((fitted["rows"][features_of(state)] / ROW_SCALE).sum(axis=0), 0)
    phase, lead = phase_of(state.packed), state.stores[state.turn] - state.stores[1 - state.turn]
    logit = hidden @ fitted["outputs"][phase] / OUTPUT_SCALE
    logit += int(fitted["seed_values"][phase]) * lead / POINTS_A_LOGIT
    return math.tanh(np.clip(logit, *np.array([-1, 1]) * MOST_POINTS / POINTS_A_LOGIT) / 2)


def largest_weights(sign):
    filled = {name: np.full(shape, evaluation.LARGEST[name], kind) for name, kind, shape in WEIGHTS}
    return filled | {"outputs": sign * filled["outputs"], "seed_values": 0 * filled["seed_values"]}


@pytest.mark.parametrize("extreme", [None, 1, -1])
def test_the_compiled_evaluation_is_the_network_and_cannot_overflow(game, extreme):
    fitted = largest_weights(extreme) if extreme else evaluation.shipped_weights(game.name)
    engine, compared = Engine(game, Budget(nodes=1), weights=fitted), 0
    for state in reference.random_states(game, 40):
        for action, value in ({} if state.over else engine.analyse(state).values).items():
            child = game.play(state, action)
            if not child.over and 2 * max(child.stores) <= game.total_seeds:
                sign = 1 if child.turn == state.turn else -1
                assert value == pytest.approx(sign * plain_value(child, fitted), abs=0.004)
                compared += 1
    assert compared > 20


@pytest.mark.parametrize("game", [g for g in reference.VARIANTS if g.pits == 6], ids=str)
def test_features_name_distinct_rows_even_with_every_seed_in_one_place(game):
    heap = game.position([game.total_seeds - 1] + [0] * 10 + [1])
    for state in heap, *reference.random_states(game, 50):
        features = features_of(state)
        assert len(set(features)) == FEATURES
        assert features.max() < ROWS


def test_the_first_version_of_the_weights_file_still_opens_and_plays():
    engine = Engine(Oware(), Budget(nodes=100), weights=evaluation.read_weights(SAMPLE))
    assert len(set(engine.analyse(Oware().initial_state()).values.values())) > 1


@pytest.mark.parametrize(
    ("change", "metadata", "complaint"),
    [
        ({}, {"version": "2"}, "format version 2, .* reads version 1"),
        ({}, {"format": "something else"}, "does not hold"),
        ({"rows": np.zeros((3, 64), np.int16)}, {}, "rows must be int16 of shape"),
        ({"seed_values": np.full(12, 30_000, np.int16)}, {}, "must be within"),
    ],
)
def test_other_weights_files_are_refused(tmp_path, change, metadata, complaint):
    metadata = {"format": evaluation.FORMAT, "version": "1"} | metadata
    safetensors.numpy.save_file(evaluation.read_weights(SAMPLE) | change, tmp_path / "w", metadata)
    with pytest.raises(ValueError, match=complaint):
        evaluation.read_weights(tmp_path / "w")


def test_a_cut_weights_file_is_refused(tmp_path):
    (tmp_path / "w").write_bytes(SAMPLE.read_bytes()[:5000])
    with pytest.raises(ValueError, match="damaged"):
        evaluation.read_weights(tmp_path / "w")


@pytest.mark.slow(boundscheck=True)
def test_the_fitting_script_learns_to_beat_a_count_of_captures(tmp_path):
    from oware_agents.arena import evaluate

    script, output = PROJECT / "scripts" / "tuning" / "fit_engine.py", tmp_path / "w.safetensors"
    options = ["--rounds", "3", "--positions", "40000", "--nodes", "50", "--epochs", "6"]
    subprocess.run([sys.executable, script, "oware", output, *options], check=True)
    fitted = Engine(Oware(), Budget(nodes=100), weights=evaluation.read_weights(output))
    counting = Engine(Oware(), Budget(nodes=100), without=["network"])
    assert evaluate(fitted, "oware", {"counting": counting}, games=200).results[0].score > 0.6
