import json
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
import torch
from reference import random_states

from oware_agents import make_agent, training
from oware_agents.arena import evaluate
from oware_env import Awari

SAMPLE = Path(__file__).parents[2] / "data" / "formats" / "ppo-run-1"
TINY = ["--n-envs", 16, "--n-steps", 8, "--hidden", 8, "--threads", 1, "--curve-points", 0]


def checkpoint(folder):
    return torch.load(folder / "checkpoint.pt", weights_only=True)["trainer"]


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
def test_after_ctrl_c_and_a_kill_a_run_ends_exactly_as_an_unbroken_one(oware, tmp_path):
    flags = [*TINY[2:], "--n-envs", 240, "--steps", 230_000, "--no-evaluate"]
    flags += ["--curriculum", "--pass-score", 0, "--self-play", 0.5]
    flags += ["--snapshot-steps", 4000, "--pool-size", 2, "--checkpoint-seconds", 0.1]
    broken, saved = tmp_path / "broken", tmp_path / "broken" / "model.zip"
    command = [sys.executable, "-m", "oware_cli", "train"]

    first = subprocess.Popen(
        [*command, *map(str, flags), "--out", broken], stderr=subprocess.PIPE, text=True
    )
    wait_for(saved.exists, first)
    assert "another process is training" in oware("train", "--resume", broken).err
    first.send_signal(signal.SIGINT)
    assert f"--resume {broken}" in first.communicate()[1]
    assert first.returncode == 130

    stamp, second = saved.stat().st_mtime_ns, subprocess.Popen([*command, "--resume", broken])
    wait_for(lambda: saved.stat().st_mtime_ns != stamp, second)
    second.kill()
    second.wait()
    assert 0 < checkpoint(broken)["steps"] < 230_000

    assert oware("train", "--resume", broken, "--no-evaluate").status == 0
    assert oware("train", *flags, "--out", tmp_path / "whole").status == 0
    resumed, whole = checkpoint(broken), checkpoint(tmp_path / "whole")
    league = resumed["league"].pop("state")
    assert league == whole["league"].pop("state")
    assert (resumed["league"]["stage"], len(json.loads(league)["snapshots"])) == (1, 2)
    for state in resumed, whole:
        state["optimizer"] = state["optimizer"]["state"]
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_training_ends_with_a_table_against_each_depth(oware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = oware("train", "--game", "oware:quiet_limit=3", "--steps", 128, "--out", 42, *TINY)
    assert done.status == 0
    assert all(f"minimax:{depth} " in done.out for depth in range(1, 7))
    assert "ppo:./42" in done.out


@pytest.mark.parametrize(
    ("flags", "opponents"),
    [
        ([], "minimax:3, positional:3, positional:4 and its own snapshots"),
        (["--opponents", "minimax:1-2", "--self-play", 0], "minimax:1, minimax:2"),
    ],
)
def test_training_names_its_opponents(oware, tmp_path, flags, opponents):
    done = oware("train", "--steps", 128, "--no-evaluate", "--out", tmp_path, *TINY, *flags)
    assert f"Training against {opponents}\n" in done.out + done.err


def test_a_run_never_overwrites_another(oware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--steps", 128, "--no-evaluate", *TINY]
    for number in 1, 2:
        assert f"runs/oware-ppo-{number}" in oware("train", *flags).out
    before = (tmp_path / "runs/oware-ppo-1/model.zip").read_bytes()
    refused = oware("train", *flags, "--out", "runs/oware-ppo-1")
    assert (refused.status, "never overwrites" in refused.err) == (1, True)
    assert (tmp_path / "runs/oware-ppo-1/model.zip").read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_flags_override_a_toml_file(oware, tmp_path, encoding):
    config = tmp_path / "settings.toml"
    text = '# réglages\r\ngame = "awari"\r\nsteps = 1e5\r\nlearning-rate = 1\r\nhidden = [4, 4]\r\n'
    config.write_bytes(text.encode(encoding))
    flags = ["--learning-rate=3e-4", "--opponents", "easy", "minimax:2-3", "--curriculum"]
    shown = tomllib.loads(oware("train", "--config", config, *flags, "--show-settings").out)
    expected = {"game": "awari", "steps": 100_000, "learning_rate": 3e-4, "hidden": [4, 4]}
    expected |= {"opponents": ["easy", "minimax:2", "minimax:3"], "curriculum": True}
    assert shown == shown | expected


def test_capitals_in_names_and_keywords_do_not_matter(oware, tmp_path):
    (config := tmp_path / "a.toml").write_text('Algo = "PPO"\nSTEPS = 5\nencoding = "OneHot"')
    shown = tomllib.loads(oware("train", "--config", config, "--show-settings").out)
    assert shown == shown | {"algo": "ppo", "steps": 5, "encoding": "onehot"}
    folder = training.train("PPO", tmp_path / "run", steps=4, n_envs=2, n_steps=2, curve_points=0)
    assert json.loads((folder / "settings.json").read_text())["algo"] == "ppo"


def test_a_line_that_is_not_toml_is_shown_with_what_is_invisible(oware, tmp_path):
    (config := tmp_path / "a.toml").write_text("seed = 1\nsteps =\xa05", "utf-8")
    assert "'steps =\\xa05'" in oware("train", "--config", config).err


def test_a_setting_given_twice_in_a_file_is_refused(oware, tmp_path):
    (config := tmp_path / "a.toml").write_text("n-envs = 2\nn_envs = 3")
    assert "gives n_envs twice" in oware("train", "--config", config, "--show-settings").err


@pytest.mark.parametrize("algo", ["ppo", "zero"])
def test_the_shown_settings_are_a_valid_config(oware, tmp_path, algo):
    shown = oware("train", "--algo", algo, "--seed", 9, "--show-settings").out
    (tmp_path / "all.toml").write_text(shown)
    assert oware("train", "--config", tmp_path / "all.toml", "--show-settings").out == shown


@pytest.mark.parametrize("recipe", sorted(Path(__file__).parents[3].glob("scripts/recipes/*.toml")))
def test_each_recipe_is_valid(oware, recipe):
    shown = tomllib.loads(oware("train", "--config", recipe, "--show-settings").out)
    assert recipe.stem.partition("-furthe")[0] == f"{shown['algo']}-{shown['game']}"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--lerning-rate", 1], "unknown setting 'lerning_rate' (did you mean 'learning_rate'?)"),
        (["--steps", 0], "steps cannot be '0': input should be greater than or equal to 1"),
        (["--steps", "lots"], "steps cannot be 'lots'"),
        (["--gamma", 2], "gamma cannot be '2': input should be less than or equal to 1"),
        (["--n-steps", 1], "greater than or equal to 2"),
        (["--algo", "zero", "--reuse", 0], "greater than or equal to 0.01"),
        (["--algo", "dqn"], "unknown algorithm 'dqn'"),
        (["--game", "chess"], "unknown game 'chess'"),
        (["--opponents", "minimax:26"], "from 1 to 25, not 26"),
        (["--curve-opponents", "nobody"], "unknown agent 'nobody'"),
        (["--encoding", "pixels"], "unknown encoding"),
        (["--device", "abacus"], "abacus"),
        (["--config", "missing.toml"], "missing.toml: No such file"),
        (["--resume", "."], "is not a run folder"),
        (["--resume", ".", "--seed", 1], "takes no others"),
        (["awari"], "unexpected argument 'awari'"),
    ],
)
def test_bad_settings_give_one_line_and_no_folder(oware, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    refused = oware("train", *flags)
    assert (refused.status, refused.err.count("\n")) == (1, 1)
    assert message in refused.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("algo", "steps", "moves"),
    [("ppo", 64, "224422223224243252252433"), ("zero", 32, "224522223224241252252435")],
)
def test_a_stored_run_of_format_1_plays_as_it_did_and_resumes(algo, steps, moves, tmp_path):
    folder = shutil.copytree(SAMPLE.with_name(f"{algo}-run-1"), tmp_path / "run")
    played = make_agent(f"{algo}:{folder}", "awari").act_batch(random_states(Awari(), 24))
    assert "".join(map(str, played)) == moves
    assert checkpoint(folder)["steps"] == steps
    training.resume(folder)
    assert checkpoint(folder)["steps"] == 2 * steps


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("ppo-run-1-league", 256),
        ("ppo-run-1-endless", 256),
        ("ppo-run-2", 256),
        ("zero-run-1-endless", 128),
    ],
)
def test_stored_runs_with_a_pool_or_with_no_quiet_limit_resume(name, steps, tmp_path):
    folder = shutil.copytree(SAMPLE.with_name(name), tmp_path / "run")
    assert 0 < checkpoint(folder)["steps"] < steps
    training.resume(folder)
    assert checkpoint(folder)["steps"] == steps


@pytest.mark.parametrize(("name", "prioritise"), [("ppo-run-1-league", False), ("ppo-run-2", True)])
def test_a_stored_league_goes_on_under_its_own_settings(name, prioritise, tmp_path):
    folder = shutil.copytree(SAMPLE.with_name(name), tmp_path / "run")
    training.resume(folder)
    league = json.loads(checkpoint(folder)["league"]["state"])
    assert league["settings"]["prioritise"] is prioritise
    stored = json.loads((folder / "settings.json").read_text())["settings"]
    assert [each["name"] for each in league["fixed"]] == stored["opponents"]
    assert league["settings"]["self_play"] == stored["self_play"]
    assert len(league["snapshots"]) == stored["pool_size"]


def test_an_export_inside_a_run_does_not_stand_in_for_its_later_weights(oware, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    for _ in range(2):
        assert oware("export", folder, "--out", folder / "model.safetensors").status == 0
    with pytest.warns(UserWarning, match="model.safetensors .* keeps its older weights"):
        training.resume(folder)
    run, zipped, export = fingerprints(folder)
    assert run == zipped != export


def fingerprints(folder):
    names = "", "model.zip", "model.safetensors"
    return [make_agent(f"ppo:{folder / name}", "awari").fingerprint() for name in names]


@pytest.mark.parametrize("encoding", ["onehot", "counts", "planes"])
def test_a_ppo_run_plays_the_weights_of_its_zip_without_sb3(tmp_path, monkeypatch, encoding):
    tiny = {"steps": 4, "n_envs": 2, "n_steps": 2, "curve_points": 0}
    training.train("ppo", tmp_path, game="awari", encoding=encoding, **tiny)
    run, zipped, weights = fingerprints(tmp_path)
    assert run == zipped == weights
    for module in "torch", "stable_baselines3", "sb3_contrib":
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "oware_env.sb3")
    with pytest.raises(ImportError):
        make_agent(f"ppo:{tmp_path / 'model.zip'}", "awari")
    assert make_agent(f"ppo:{tmp_path}", "awari").fingerprint() == zipped


def test_after_a_kill_between_its_two_models_a_run_plays_the_later(tmp_path, monkeypatch):
    from oware_agents.training._ppo.trainer import PpoTrainer

    def die_after_the_second_zip(trainer, folder, digests):
        second = (folder / "model.zip").exists()
        save_zip(trainer, folder, digests)
        if second:
            raise SystemExit

    save_zip = PpoTrainer._save_zip
    tiny = {"steps": 8, "n_envs": 2, "n_steps": 2, "curve_points": 0, "checkpoint_seconds": 0}
    with monkeypatch.context() as patch:
        patch.setattr(PpoTrainer, "_save_zip", die_after_the_second_zip)
        with pytest.raises(SystemExit):
            training.train("ppo", tmp_path, game="awari", **tiny)
    run, zipped, weights = fingerprints(tmp_path)
    assert run == zipped != weights
    training.resume(tmp_path)
    assert fingerprints(tmp_path) == [zipped] * 3


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return training.train("ppo", folder, game="awari", steps=4, n_envs=2, n_steps=2, curve_points=0)


@pytest.mark.parametrize("source", ["", "model.zip", "model.safetensors"])
@pytest.mark.parametrize("name", ["model.zip", "model.safetensors"])
def test_no_export_replaces_a_model_of_its_run(oware, tiny_run, tmp_path, source, name):
    shutil.copytree(tiny_run, tmp_path, dirs_exist_ok=True)
    before = (tmp_path / name).read_bytes()
    done = oware("export", tmp_path / source, "--out", tmp_path / name, "--force")
    if (source, name) == ("model.zip", "model.safetensors"):
        assert (done.status, "holds these weights already" in done.out) == (0, True)
    else:
        assert done.status == 1
    assert (tmp_path / name).read_bytes() == before


def test_a_tilde_is_the_home_folder_in_outputs_as_in_agents(oware, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.chdir(tmp_path)
    home.mkdir()
    training.train("ppo", "~/run", game="awari", steps=4, n_envs=2, n_steps=2, curve_points=0)
    options = ["--game=awari", "--opponents=random", "--games=2"]
    outputs = ["--csv=~/a.csv", "--store", "~/a.db", "--report=~/report"]
    assert oware("evaluate", "ppo:~/run", *options, *outputs).status == 0
    result = evaluate("ppo:~/run", "awari", "random", games=2, store="~/b.db")
    result.write_csv("~/b.csv")
    assert {"run", "a.csv", "a.db", "report", "b.db", "b.csv"} <= {p.name for p in home.iterdir()}
    assert not (tmp_path / "~").exists()
    result.write_csv("~draft.csv")
    assert (tmp_path / "~draft.csv").is_file()


def test_a_damaged_or_newer_run_is_refused(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "checkpoint.pt").write_bytes((folder / "checkpoint.pt").read_bytes()[:999])
    with pytest.raises(ValueError, match=r"checkpoint\.pt is damaged"):
        training.resume(folder)
    (folder / "checkpoint.pt").unlink()
    with pytest.raises(FileNotFoundError, match="starting again would replace"):
        training.resume(folder)
    (folder / "settings.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="has format version 3"):
        training.resume(folder)
