import re
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from oware_agents import make_agent
from oware_agents._networks.network import load_network, save_network
from oware_env import Kalah, Oware
from oware_env._support.weights import checksum

SAMPLE = Path(__file__).parents[2] / "data" / "formats" / "weights-1.safetensors"


@pytest.fixture
def saved(untrained, tmp_path):
    path = tmp_path / "mine.safetensors"
    save_network(untrained(Kalah(seeds=3), hidden=(2,)), path)
    return path


def rewrite(path, tensors=(), sign=True, **changes):
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() | changes
    tensors = safetensors.numpy.load(path.read_bytes()) | dict(tensors)
    tensors = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    if sign:
        del metadata["sha256"]
        metadata["sha256"] = checksum(metadata, tensors)
    path.write_bytes(safetensors.numpy.save(tensors, metadata))


def test_a_file_states_what_it_is_for(saved):
    with safetensors.safe_open(saved, "numpy") as file:
        metadata = file.metadata()
    assert len(metadata.pop("sha256")) == 64
    assert metadata == {
        "format": "oware-env-weights",
        "version": "2",
        "agent": "zero",
        "game": "kalah",
        "rules": '{"seeds": 3, "capture_empty": false}',
        "encoding": "slots",
        "activation": "relu",
    }


def test_a_network_comes_back_as_it_was_saved(untrained, tmp_path):
    network = untrained(Oware(quiet_limit=None), "ppo", "counts", "tanh")
    save_network(network, tmp_path / "any name")
    loaded = load_network(tmp_path / "any name")
    assert (loaded.game, loaded.encoding, loaded.activation) == (network.game, "counts", "tanh")
    np.testing.assert_equal(loaded.layers, network.layers)


def test_a_file_of_the_first_format_still_plays():
    # Its one layer scores each action by the seeds in that pit.
    game = Kalah(seeds=3)
    agent = make_agent(f"ppo:{SAMPLE}", game)
    assert agent.act(game.position([1, 2, 9, 3, 2, 1] + [3] * 6)) == 2
    assert agent.act(game.position([3] * 6 + [1, 2, 3, 2, 9, 1], turn=1)) == 4


def test_damage_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    places = [*range(0, 500, 3), *range(500, len(whole), 97)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in [b"", b"hello", whole[:100], whole[:-1], whole + b"\0", *flipped]:
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match=re.escape(saved.name)):
            load_network(saved)


def test_relabelled_rules_are_refused(saved):
    rewrite(saved, sign=False, rules='{"seeds": 4}')
    with pytest.raises(ValueError, match="do not match its checksum"):
        load_network(saved)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "3"}, "format version 3.*reads version 2.*upgrade"),
        ({"format": "pt"}, "not a weights file of oware-env"),
        ({"encoding": "pixels"}, "unknown encoding 'pixels'"),
        ({"encoding": "counts"}, "layer 0 .* is given 16 inputs"),
        ({"game": "chess"}, "unknown game 'chess'"),
        ({"rules": "[1]"}, "not a valid weights file"),
        ({"agent": "dqn"}, "unknown kind of network"),
        ({"tensors": {"scaling": np.zeros((3, 600), np.float32)}}, "its scaling is not"),
        ({"tensors": {"layers.1.bias": None}}, "has no 'layers.1.bias'"),
        ({"tensors": {"layers.1.bias": np.full(7, np.nan, np.float32)}}, "not finite"),
        ({"tensors": {"layers.1.bias": np.zeros(7, np.int32)}}, "float32"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused_despite_its_checksum(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=message):
        load_network(saved)


@pytest.mark.parametrize("other", ["awari", "kalah", "kalah:seeds=3,capture_empty=true"])
def test_weights_refuse_another_game_or_other_rules(saved, other):
    with pytest.raises(
        ValueError, match=f"trained for kalah:seeds=3, not for {other}: .*transfer:zero"
    ):
        make_agent(f"zero:{saved}", other)


def test_the_wrong_family_is_told_the_right_one(saved):
    with pytest.raises(ValueError, match="play it as zero:"):
        make_agent(f"ppo:{saved}", "kalah:seeds=3")
    with pytest.raises(ValueError, match="play it as ppo:"):
        make_agent(f"zero:800:{SAMPLE}", "kalah:seeds=3")


@pytest.mark.parametrize("name", ["shared.safetensors", "shared.SafeTensors"])
def test_a_pickled_model_under_a_safe_name_is_never_loaded(name, tmp_path):
    disguised = tmp_path / name
    disguised.write_bytes((SAMPLE.parent / "ppo-run-1" / "model.zip").read_bytes())
    with pytest.raises(ValueError, match="is damaged, or is not a weights file"):
        make_agent(f"ppo:{disguised}", "awari")


def test_a_version_2_file_keeps_its_scaling_and_its_value():
    """Its one layer gives the normalised pits as logits, and a half as the value."""
    agent = make_agent(f"ppo:{SAMPLE.with_name('weights-2.safetensors')}", "oware")
    found = agent.analyse(Oware().position("1-2-3-4-5-9-4-4-4-4-4-4-0-0-S"))
    weights = np.exp([-2, -2, -1, 0, 1, 2])  # Four seeds are the mean, and it clips at two.
    assert list(found.probabilities.values()) == pytest.approx(weights / weights.sum(), abs=1e-5)
    assert found.value == pytest.approx(0.5)
