import shutil

import pytest
from reference import random_states
from sb3_contrib import MaskablePPO

from oware_agents import make_agent
from oware_agents.training import train
from oware_env import Kalah

GAME = Kalah(seeds=3)
STATES = random_states(GAME, 500)
BRIEFLY = {"game": str(GAME), "steps": 512, "curve_points": 0, "threads": 1}


@pytest.fixture(scope="module")
def zero_run(tmp_path_factory):
    return train("zero", tmp_path_factory.mktemp("zero") / "run", n_envs=4, hidden=[32], **BRIEFLY)


@pytest.fixture
def run(zero_run, tmp_path):
    return shutil.copytree(zero_run, tmp_path / "my run.1")


def moves(agent):
    return make_agent(agent, GAME).act_batch(STATES).tolist()


@pytest.mark.parametrize("encoding", ["onehot", "counts"])
def test_an_exported_ppo_run_chooses_as_it_does_in_torch(oware, tmp_path, encoding):
    run = train("ppo", tmp_path / "run", n_envs=16, batch_size=64, encoding=encoding, **BRIEFLY)
    assert oware("export", run).status == 0
    in_torch = moves(MaskablePPO.load(run / "model.zip", device="cpu"))
    assert moves(f"ppo:{run}.safetensors") == moves(f"ppo:{run}") == in_torch
    for name in run, run / "model.zip":
        with pytest.raises(ValueError, match="trained for kalah:seeds=3, not for awari"):
            make_agent(f"ppo:{name}", "awari")
    with pytest.raises(ValueError, match="play it as ppo:"):
        make_agent(f"zero:{run}", GAME)


def test_an_exported_zero_run_plays_by_the_name_that_is_printed(oware, run):
    result = oware("export", run)
    assert result.out.endswith(f"It plays kalah:seeds=3 as zero:{run}.safetensors\n")
    assert moves(f"zero:{run}.safetensors") == moves(f"zero:{run}")
    assert moves(f"zero:30:{run}.safetensors") == moves(f"zero:30:{run}") != moves(f"zero:{run}")


def test_a_file_is_replaced_only_by_force(oware, run, tmp_path):
    out = tmp_path / "taken.safetensors"
    out.write_text("mine")
    assert "add --force" in oware("export", run, "--out", out).err
    assert out.read_text() == "mine"
    assert oware("export", run, "--out", out, "--force").status == 0
    assert moves(f"zero:{out}") == moves(f"zero:{run}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "there is no nowhere"),
        (["."], "holds no model.zip"),
        (["my run.1/settings.json"], "is not a weights file"),
        (["my run.1", "--game", "oware"], "trained for kalah:seeds=3, not for oware"),
        (["my run.1", "--out", "no/such.safetensors"], "does not exist"),
        (["my run.1", "--out", "my run.1"], "it is a folder"),
        (["my run.1", "--out", "small.zip"], "end its name in .safetensors"),
        (["my run.1", "--force", "--out", "my run.1/model.safetensors"], "is the model itself"),
    ],
)
def test_a_bad_export_fails_in_one_line(oware, run, monkeypatch, arguments, message):
    monkeypatch.chdir(run.parent)
    result = oware("export", *arguments)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err
