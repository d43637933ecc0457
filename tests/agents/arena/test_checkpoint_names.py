"""How a glob's files are grouped into runs and checkpoints."""

import shutil
from pathlib import Path

import pytest

from oware_agents import arena
from oware_agents.arena._methods import methods_in

THREE = [[None]] * 3


@pytest.fixture
def grouped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def steps_of_each_run(names):
        for name in names.split():
            Path("x", name).parent.mkdir(parents=True, exist_ok=True)
            Path("x", f"{name}.zip").touch()
        ((_, runs),) = methods_in("m=x" + "/*" * (1 + names.split()[0].count("/")))
        return [list(run) for run in runs]

    return steps_of_each_run


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        ("ppo_seed1_steps100000 ppo_seed2_steps100000", [[100_000]] * 2),
        ("ppo_seed_1_steps_50 ppo_seed_2_steps_50 ppo_seed_2_steps_99", [[50], [50, 99]]),
        ("run3-step-10 run4-step-10", [[10]] * 2),
        ("s1_steps=5 s2_steps=5", [[5]] * 2),
        ("m_5000_steps_seed1 m_5000_steps_seed2", [[5000]] * 2),
        ("seed1_100_000_steps seed1_200_000_steps", [[100_000, 200_000]]),
        ("seed_1_100_000_steps seed_2_100_000_steps", [[100_000]] * 2),
        ("m_1_000_000_steps m_2_000_000_steps", [[10**6, 2 * 10**6]]),
        ("m_500_000_steps m_1_000_000_steps m_1_500_000_steps", [[500_000, 10**6, 1_500_000]]),
        ("m_steps_1_000_000 m_steps_1_250_000", [[10**6, 1_250_000]]),
        ("m_1,000,000_steps m_50,000_steps", [[50_000, 10**6]]),
        ("m_1_500_steps m_1_1000_steps m_2_500_steps m_2_1000_steps", [[500, 1000]] * 2),
        ("m_5e5_steps m_1e6_steps m_1.5e+06_steps", [[500_000, 10**6, 1_500_000]]),
        ("m_50k_steps m_1M_steps m_1.5M_steps m_2p5m_steps", [[50_000, 10**6, 1.5e6, 2.5e6]]),
        ("m-50Ksteps m-100Ksteps", [[50_000, 100_000]]),
        ("m_100_timesteps m_200_timesteps", [[100, 200]]),
        ("Step_00100 Step_00200", [[100, 200]]),
        ("global_step100 global_step200", [[100, 200]]),
        ("run_500_steps run_1000_steps", [[500, 1000]]),
        ("Oware-v0_500_steps Oware-v0_1000_steps", [[500, 1000]]),
        ("checkpoint-500 checkpoint-1000", [[500, 1000]]),
        ("checkpoint_000001/model checkpoint_000002/model", [[1, 2]]),
        ("seed0/ckpt_1 seed0/ckpt_2 seed1/ckpt_1", [[1, 2], [1]]),
        ("m_1B_steps m_2B_steps", [[10**9, 2 * 10**9]]),
        ("m_it1 m_it2", [[1, 2]]),
        ("m_round1 m_round2", [[1, 2]]),
        ("seed_1_5M_steps seed_2_5M_steps", [[5_000_000]] * 2),
        ("epoch1 epoch2 epoch10", [[1, 2, 10]]),
        ("ppo_1_iter_5 ppo_1_iter_6 ppo_2_iter_5", [[5, 6], [5]]),
        ("ppo_1M_steps/m_10_steps ppo_1M_steps/m_20_steps", [[10, 20]]),
        ("PPO_1/m_10_steps PPO_2/m_20_steps", [[10], [20]]),
        ("n_steps_128_seed1 n_steps_128_seed2 n_steps_128_seed3", THREE),
        ("PPO_1 PPO_2 PPO_3", THREE),
        ("ppo_0 ppo_42 ppo_123", THREE),
        ("seed1000 seed2000 seed3000", THREE),
        ("a/best_model b/best_model c/best_model", THREE),
        ("20260101_1030 20260101_1100 20260102_0900", THREE),
        ("ppo__1__1767225600 ppo__2__1767225611 ppo__3__1767225623", THREE),
    ],
)
def test_names_give_the_runs_and_their_steps(grouped, names, steps):
    assert grouped(names) == steps


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("ppo_1_steps_1000 ppo_2_steps_1000", "after 1 or 1,000 steps"),
        ("m_5000_steps_1 m_5000_steps_2", "after 5,000 or 1 steps"),
        ("m_1_500_000_steps m_2_500_000_steps", "after 1,500,000 or 500,000 steps"),
        ("m_1_5M_steps m_2_5M_steps", "could be a decimal point"),
        ("m_50k_steps m_50000_steps", "the same checkpoint"),
        ("model_1000 model_2000", "two runs or one"),
        ("model_50k model_100k", "two runs or one"),
        ("model_100_000 model_200_000", "two runs or one"),
        ("model_1_000_000 model_2_000_000", "two runs or one"),
        ("model_10 model_20 model_30", "two runs or one"),
        ("seed1/10241 seed1/20483", "two runs or one"),
        ("a/best_model a/final_model", "two runs or one"),
        ("a/best_model a/Oware-v0", "two runs or one"),
        ("seed1_100_steps_r0.53 seed1_200_steps_r0.61", "two runs or one"),
        ("epoch=1-step=100 epoch=2-step=200", "after 1 or 100 steps"),
        ("m_100_steps final", "both checkpoints"),
    ],
)
def test_names_with_two_readings_are_refused(grouped, names, message):
    with pytest.raises(ValueError, match=message):
        grouped(names)


def test_a_run_does_not_count_twice_beside_its_export_and_a_list_settles_a_doubt(grouped):
    Path("x/a").mkdir(parents=True)
    Path("x/a.safetensors").touch()
    with pytest.raises(ValueError, match="two runs or one"):
        methods_in("x/*")
    assert len(methods_in("m=model_1000.zip,model_2000.zip")[0][1]) == 2


def test_the_grouping_is_printed_before_the_games_and_with_the_results(oware, grouped):
    weights = Path(arena.__file__).parents[1] / "_networks/weights/awari-ppo.safetensors"
    for seed in range(1, 6):
        shutil.copy(weights, f"ppo_seed{seed}_steps100000")
    ran = oware("benchmark", "m=ppo:ppo_*", "-g", "awari", "--measures", "ratings", "--games", 6)
    assert ran.err.startswith("m: 5 runs, 1 checkpoint each\n")
    assert "m: 5 runs, 1 checkpoint each." in ran.out
