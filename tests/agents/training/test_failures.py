"""Training that diverges, fills its disk, or has no locks."""

import signal

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from oware_agents import training

TINY = ["--n-envs", 16, "--n-steps", 8, "--threads", 1, "--curve-points", 0, "--no-evaluate"]


@pytest.mark.parametrize("steps", [128, 12_800])
@pytest.mark.parametrize(
    "flags",
    [
        ["--learning-rate", "3e4"],
        ["--learning-rate", "300"],
        ["--learning-rate", "1e300"],
        ["--capture-reward", "1e30"],
        ["--vf-coef", "1e300"],
    ],
)
def test_a_run_that_diverges_says_so_and_saves_nothing(oware, tmp_path, flags, steps):
    done = oware("train", *TINY, *flags, "--steps", steps, "--out", tmp_path)
    assert (done.status, "training has diverged" in done.err.splitlines()[-1]) == (1, True)
    assert not [*tmp_path.glob("*.pt"), *tmp_path.glob("model.*")]


@pytest.mark.parametrize("algo", ["ppo", "zero"])
def test_the_last_good_checkpoint_outlives_a_divergence(oware, tmp_path, algo):
    def spoil(optimizer, *_):
        if (tmp_path / "checkpoint.pt").exists():
            optimizer.param_groups[0]["params"][0].data.fill_(torch.nan)

    # One update a round, so that no loss is computed from the spoiled weights.
    flags = ["--algo", algo, "--hidden", 8, "--steps", 256, "--checkpoint-seconds", 0]
    flags += ["--n-epochs", 1] * (algo == "ppo")
    with register_optimizer_step_post_hook(spoil):
        done = oware("train", *TINY, *flags, "--out", tmp_path)
    assert "training has diverged" in done.err
    assert "keeps its checkpoint of step 128" in done.err
    assert oware("train", "--resume", tmp_path, "--no-evaluate").status == 0


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="no limit on a file's size")
@pytest.mark.parametrize(
    ("most_bytes", "steps", "file"),
    [(100, 128, "settings.json"), (2000, 2560, "tensorboard"), (50_000, 128, "checkpoint.pt")],
)
def test_a_full_disk_gives_one_line_with_the_path(oware, tmp_path, most_bytes, steps, file):
    import resource

    flags = ["train", *TINY, "--steps", steps, "--out"]
    oware(*flags, tmp_path / "with room")  # So that every import and kernel is at hand.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, before[1]))
    try:
        done = oware(*flags, tmp_path / "run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    [line] = [line for line in done.err.splitlines() if not line.startswith("Training")]
    assert line.startswith(f"oware: {tmp_path / 'run' / file}")
    assert (done.status, line.endswith("File too large")) == (1, True)
    assert [path.name for path in tmp_path.glob("run/.*")] in ([], [".lock"])


def test_a_run_trains_and_resumes_where_there_are_no_locks(tmp_path, no_locks):
    training.train(out=tmp_path, steps=4, n_envs=2, n_steps=2, curve_points=0)
    (tmp_path / "model.zip").unlink()
    assert (training.resume(tmp_path) / "model.zip").exists()
