import shutil
from pathlib import Path

import brute_force
import minari
import numpy as np
import pytest

from oware_agents import make_agent
from oware_agents.datasets import make_dataset


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.mark.parametrize("flags", [[], ["--mask-in-observation", "--encoding", "planes"]], ids=str)
def test_each_episode_replays_in_the_recovered_environment_with_true_values(oware, flags):
    players = ["--agent", "engine:30nodes", "--opponent", "noisy:0.5:easy", "--opening-moves", 1]
    done = oware("dataset", "lab/tiny-v0", "-g", "awari:seeds=1", "--games", 12, *players, *flags)
    assert (done.status, "12 episodes" in done.out) == (0, True)
    dataset = minari.load_dataset("lab/tiny-v0")
    env, agent = dataset.recover_environment(), make_agent("engine:30nodes", "awari:seeds=1")
    seeds = [each["seed"] for each in dataset.storage.get_episode_metadata(range(12))]
    for episode, seed in zip(dataset, seeds, strict=True):
        seen, info = env.reset(seed=int(seed))
        for step, action in enumerate([*episode.actions, None]):
            stored = episode.observations
            np.testing.assert_equal(
                seen, {k: stored[k][step] for k in stored} if flags else stored[step]
            )
            assert (info["action_mask"] == episode.infos["action_mask"][step]).all()
            state, values = env.unwrapped.position, episode.infos["exact_values"][step]
            known = {a: value for a, value in enumerate(values) if not np.isnan(value)}
            assert known == ({} if state.over else brute_force.move_results(state))
            if action is not None:
                assert action == agent.act(state)
                seen, *outcome, info = env.step(action)
                assert outcome == [episode.rewards[step], episode.terminations[step], False]
        assert state.over


def test_a_seed_repeats_across_batches_and_endless_games_are_cut_short():
    def actions(name, seed):
        options = {"games": 260, "seed": seed, "max_episode_steps": 3}
        dataset = make_dataset(name, "oware:quiet_limit=none", "random", "random", **options)
        assert "exact_values" not in dataset[0].infos
        assert dataset[259].truncations.tolist() == [False, False, True]
        return [episode.actions.tolist() for episode in dataset]

    assert actions("a-v0", 0) == actions("b-v0", 0) != actions("c-v0", 1)


def test_nothing_is_overwritten_and_a_failure_leaves_no_empty_data_set():
    options = {"games": 2, "exact_values": False}
    make_dataset("kept-v0", **options)
    with pytest.raises(ValueError, match="already exists"):
        make_dataset("kept-v0", "kalah", **options)
    with pytest.raises(ValueError, match="needs a name"):
        make_dataset("new-v0", opponent=lambda _, mask: mask.argmax(), **options)
    with pytest.raises(ZeroDivisionError):
        make_dataset("new-v0", agent=lambda *_: 1 // 0, **options)
    with pytest.raises(ValueError, match="ID"):
        make_dataset("no version", **options)
    assert list(minari.list_local_datasets()) == ["kept-v0"]
    assert minari.load_dataset("kept-v0").total_episodes == 2


def test_a_data_set_of_version_1_opens_and_replays(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/formats/dataset-v1", tmp_path / "dataset-v1")
    dataset = minari.load_dataset("dataset-v1")
    assert dataset.storage.metadata["oware_env_format"] == 1
    env, (episode,) = dataset.recover_environment(), dataset
    (saved,) = dataset.storage.get_episode_metadata([0])
    seen = [env.reset(seed=int(saved["seed"]))[0], *(env.step(a)[0] for a in episode.actions)]
    assert len(seen) > 1
    np.testing.assert_array_equal(seen, episode.observations)


def test_a_rule_given_as_a_keyword_counts_and_an_id_needs_its_version():
    players = "oware", "easy", "easy"
    dataset = make_dataset("lab/long-v0", *players, games=1, quiet_limit=None)
    assert dataset.env_spec.max_episode_steps == 1000
    with pytest.raises(ValueError, match="looks like 'oware/expert-v0'"):
        make_dataset("lab/long", *players)
