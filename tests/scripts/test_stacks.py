"""The examples for other trainers. Their environments raise on any illegal move."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


@pytest.mark.stacks
@pytest.mark.parametrize(("stack", "rounds"), [("rllib", 2), ("tianshou", 5), ("torchrl", 20)])
def test_a_trainer_takes_steps_with_no_illegal_move(stack, rounds, tmp_path, ray_environment):
    script = EXAMPLES / f"with_{stack}.py"
    assert 'on_illegal="raise"' in script.read_text()
    done = subprocess.run(
        [sys.executable, script, str(rounds)],
        env=os.environ | ray_environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "IllegalMoveError" not in done.stdout + done.stderr
    progress = re.findall(r"^(\d+) steps, loss (\S+)$", done.stdout, re.MULTILINE)
    assert len(progress) == rounds
    assert int(progress[-1][0]) > 500
    assert all(math.isfinite(float(loss)) for _, loss in progress)
