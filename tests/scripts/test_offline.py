"""The recipes that take a data set into d3rlpy and TorchRL."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from oware_agents.datasets import make_dataset

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


@pytest.mark.stacks
@pytest.mark.parametrize(("library", "masked"), [("d3rlpy", False), ("torchrl", True)])
def test_a_library_learns_the_moves_of_a_data_set(library, masked, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    if library == "d3rlpy":  # The Makefile installs it apart.
        monkeypatch.setenv("PYTHONPATH", str(Path(sys.prefix, "d3rlpy")), prepend=os.pathsep)
    options = {"mask_in_observation": masked, "max_episode_steps": 12, "exact_values": False}
    dataset = make_dataset("lab/games-v0", "kalah:seeds=3", games=30, **options)
    assert {episode.terminations[-1] for episode in dataset} == {False, True}

    command = [sys.executable, EXAMPLES / f"offline_{library}.py", "lab/games-v0", "400"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    count, agreement = re.search(r"(\d+) transitions, agreement (\S+)", done.stdout).groups()
    assert int(count) == dataset.total_steps
    assert float(agreement) > 0.9
