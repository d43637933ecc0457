import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import brute_force
import minari
import numpy as np
import pytest
from minari.dataset._storages.hdf5_storage import HDF5Storage

from oware_agents import Agent, League, datasets, make_agent
from oware_agents.datasets import make_dataset

SAMPLES = Path(__file__).parents[1] / "data" / "formats"
CHASE = "0-0-0-0-0-1-0-0-0-0-0-1-23-23-S"  # Two seeds that go round for ever.
QUICK = "kalah:seeds=1", "random", "random"
COMMAND = [sys.executable, "-m", "oware_cli", "dataset", "lab/cut-v0", "--no-exact-values"]
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and limits")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(datasets, "_GAMES_AT_ONCE", 4)


def whole_episodes(name):
    """How many episodes a data set lists, having read each. 0 if nothing is under its ID."""
    if name not in minari.list_local_datasets():
        assert not minari.storage.get_dataset_path(name).exists()
        return 0
    dataset, steps = minari.load_dataset(name), 0
    for episode in dataset:
        assert len(episode.observations) == len(episode.infos["action_mask"]) == len(episode) + 1
        assert episode.terminations[-1]
        steps += len(episode)
    assert steps == dataset.total_steps > 0
    return dataset.total_episodes


def hidden_folders(root):
    return [path for path in root.rglob(".*") if path.is_dir()]


def assert_replays(dataset):
    env = dataset.recover_environment()
    stored = dataset.storage.get_episode_metadata(range(len(dataset)))
    for episode, saved in zip(dataset, list(stored), strict=True):
        first = env.reset(seed=saved["seed"])[0]
        seen, rewards, ended, cut, _ = zip(*map(env.step, episode.actions), strict=True)
        np.testing.assert_equal(
            [np.array([first, *seen]), rewards, ended, cut],
            [episode.observations, episode.rewards, episode.terminations, episode.truncations],
        )


@pytest.mark.parametrize("flags", [[], ["--mask-in-observation", "--encoding", "planes"]], ids=str)
def test_each_episode_replays_in_the_recovered_environment_with_true_values(oware, flags):
    players = ["--agent", "engine:30nodes", "--opponent", "noisy:0.5:easy", "--opening-moves", 1]
    done = oware(
        "dataset", "lab/tiny-v0", "-g", "awari:pits=4,seeds=1", "--games", 12, *players, *flags
    )
    assert (done.status, "12 episodes" in done.out) == (0, True)
    dataset = minari.load_dataset("lab/tiny-v0")
    env, agent = dataset.recover_environment(), make_agent("engine:30nodes", "awari:pits=4,seeds=1")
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


@pytest.mark.slow(boundscheck=True)
def test_a_seed_repeats_across_batches_and_a_step_limit_truncates():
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
    assert list(minari.list_local_datasets()) == ["kept-v0"]
    assert minari.load_dataset("kept-v0").total_episodes == 2


@pytest.mark.parametrize("name", ["dataset-v1", "dataset-endless-v1"])
def test_a_data_set_of_version_1_opens_and_replays(tmp_path, name):
    shutil.copytree(SAMPLES / name, tmp_path / name)
    dataset = minari.load_dataset(name)
    assert (dataset.storage.metadata["oware_env_format"], len(dataset)) == (1, 1)
    assert_replays(dataset)


def test_with_no_quiet_limit_a_repetition_ends_an_episode_unless_that_is_turned_off():
    options = {"games": 1, "position": CHASE, "seat": 0}
    ruled = make_dataset("ruled-v0", quiet_limit=None, **options)
    assert ruled[0].terminations.tolist() == [False] * 5 + [True]
    assert ruled.env_spec.kwargs["end_on_repetition"] is True
    assert ruled.env_spec.max_episode_steps is None

    options |= {"game": "oware:quiet_limit=none", "end_on_repetition": False}
    with pytest.raises(ValueError, match="give max_episode_steps"):
        make_dataset("free-v0", **options)
    free = make_dataset("free-v0", max_episode_steps=20, **options)
    assert free[0].truncations.tolist() == [False] * 19 + [True]
    assert free.env_spec.kwargs["end_on_repetition"] is False
    assert_replays(ruled)
    assert_replays(free)


def test_values_of_the_quiet_limit_are_left_out_under_the_repetition_rule():
    dataset = make_dataset("both-v0", games=1, position=CHASE, seat=0, end_on_repetition=True)
    assert (len(dataset[0]), "exact_values" in dataset[0].infos) == (6, False)


@pytest.mark.filterwarnings("error:.*repeat themselves")
def test_agents_without_chance_play_distinct_games_by_default():
    dataset = make_dataset("nets-v0", "oware", "ppo", "zero", games=40, exact_values=False)
    assert len({episode.observations.tobytes() for episode in dataset}) > 35
    assert_replays(dataset)


def test_the_function_and_the_command_warn_of_repeats(oware):
    players = "oware", "ppo", "zero"
    with pytest.warns(UserWarning, match="only 2 of 20 games are distinct"):
        make_dataset("same-v0", *players, games=20, exact_values=False, opening_moves=0)
    flags = "--agent ppo --opponent zero --games 20 --opening-moves 0 --no-exact-values --threads 1"
    done = oware("dataset", "same-v1", *flags.split())
    assert done.status == 0
    assert done.err.splitlines()[-1].startswith("oware: warning: ppo and zero repeat themselves")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a/b-v0", "two characters or more before the /"),
        ("lab/long", "must end with a version"),
        ("my lab/b-v0", "only letters, digits"),
        ("lab/b.1-v0", "only letters, digits"),
        ("../b-v0", "only letters, digits"),
        ("/lab/b-v0", "only letters, digits"),
        ("lab//two/b-v0", "only letters, digits"),
        ("data/b-v0", "keeps the folder name 'data'"),
        ("lab/old-v0/b-v0", "inside the data set"),
    ],
)
def test_a_bad_id_is_refused_with_its_cause(oware, name, cause):
    make_dataset("lab/old-v0", *QUICK, games=1)
    done = oware("dataset", name)
    assert (done.status, cause in done.err, done.err.count("\n")) == (1, True, 1)
    assert list(minari.list_local_datasets()) == ["lab/old-v0"]
    assert minari.namespace.list_local_namespaces() == ["lab"]


@posix
@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("write", [1, 2])
def test_a_signal_during_a_write_keeps_and_counts_its_games(
    oware, monkeypatch, tmp_path, number, write
):
    update, writes = HDF5Storage.update_episodes, []

    def signalled(episodes):
        for episode in episodes:
            yield episode
            if len(writes) == write:
                signal.raise_signal(number)

    def counted(storage, episodes):
        writes.append(episodes)
        update(storage, signalled(episodes))

    monkeypatch.setattr(HDF5Storage, "update_episodes", counted)
    done = oware("dataset", "cut-v0", "-g", QUICK[0], "--games", 20)
    assert done.status == 128 + number
    assert f"kept {4 * write} of 20 episodes in cut-v0" in done.err
    assert (whole_episodes("cut-v0"), hidden_folders(tmp_path)) == (4 * write, [])


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ZeroDivisionError])
def test_games_that_finished_in_an_unfinished_batch_are_kept(stop, capsys):
    class Stopping(Agent):
        steps = 0

        def choose(self, view):
            return view.masks.argmax(1)

        def act_batch(self, env):
            self.steps += 1
            if self.steps > self.last_step:
                raise stop
            return super().act_batch(env)

    def run(name, last_step):
        agent = Stopping("kalah:seeds=1", "stopping")
        agent.last_step = last_step
        return make_dataset(name, agent.game, agent, "random", games=30)

    short = sum(len(episode) <= 4 for episode in run("all-v0", 99))
    with pytest.raises(stop) as stopped:
        run("cut-v0", 4)
    assert 0 < whole_episodes("cut-v0") == short < 30
    told = [capsys.readouterr().err, *getattr(stopped.value, "__notes__", [])]
    assert f"kept {short} of 30 episodes" in told[-1]
    assert_replays(minari.load_dataset("cut-v0"))


@pytest.mark.slow(boundscheck=True)
@posix
@pytest.mark.parametrize(("limit", "kept"), [(500, 0), (10**6, 0), (25 * 10**6, 256)])
def test_a_full_disk_is_one_line_and_keeps_the_episodes_that_fit(tmp_path, limit, kept):
    import resource

    make_dataset("warm-v0", *QUICK, games=1)  # The kernels' cache cannot be written later.
    flags = ["-g", QUICK[0], "--agent", "random", "--opponent", "random"]
    done = subprocess.run(
        [*COMMAND, *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("oware-env: "))
    assert (done.returncode, "cut-v0: File too large" in line) == (1, True)
    assert (f"kept {kept} of 1,000 episodes" in line) == (kept > 0)
    assert (whole_episodes("lab/cut-v0"), hidden_folders(tmp_path)) == (kept, [])


@pytest.mark.parametrize("encoding", ["counts", "onehot", "planes"])
@pytest.mark.parametrize("steps", [1, 129])
def test_a_write_fits_in_the_room_that_it_reserved(monkeypatch, encoding, steps):
    reserve, reserved = datasets._reserve, []

    def noted(path, size, room):
        reserved.append(size + room)
        reserve(path, size, room)

    monkeypatch.setattr(datasets, "_reserve", noted)
    options = {"encoding": encoding, "mask_in_observation": True, "max_episode_steps": steps}
    options |= {"position": CHASE, "quiet_limit": None, "end_on_repetition": False}
    dataset = make_dataset("room-v0", games=2, **options)
    assert (dataset.storage.data_path / "main_data.hdf5").stat().st_size < reserved[0]


def calling_after_the_first_write(action):
    """An agent that calls `action` once, when its data set has appeared."""
    due = [action]

    def agent(_observation, mask):
        if due and "one-v0" in minari.list_local_datasets():
            due.pop()()
        return mask.argmax()

    return agent


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("locks", [True, False])
def test_a_second_run_is_refused_the_id_and_disturbs_nothing(monkeypatch, tmp_path, locks):
    if not locks:
        monkeypatch.setattr(datasets, "lock", lambda *_: contextlib.nullcontext())

    def other_runs():
        with pytest.raises(ValueError, match="another run is writing one-v0"):
            make_dataset("one-v0", *QUICK, games=1)
        make_dataset("two-v0", *QUICK, games=2)

    make_dataset("one-v0", QUICK[0], calling_after_the_first_write(other_runs), games=10)
    assert [whole_episodes("one-v0"), whole_episodes("two-v0")] == [10, 2]
    assert hidden_folders(tmp_path) == []


@pytest.mark.usefixtures("small_batches")
def test_a_write_waits_for_a_program_that_is_reading(monkeypatch, tmp_path):
    code = "import h5py, sys; file = h5py.File(sys.argv[1]); print(flush=True); sys.stdin.read()"
    readers = []

    def read():
        command = [sys.executable, "-c", code, tmp_path / "one-v0/data/main_data.hdf5"]
        readers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        readers[0].stdout.readline()

    monkeypatch.setattr(datasets, "say", lambda _waiting: readers[0].communicate())
    make_dataset("one-v0", QUICK[0], calling_after_the_first_write(read), games=10)
    assert (readers[0].returncode, whole_episodes("one-v0")) == (0, 10)


def test_an_id_that_another_program_takes_meanwhile_costs_neither_its_data(tmp_path):
    def agent(_observation, mask):
        (tmp_path / "one-v0").mkdir(exist_ok=True)
        (tmp_path / "one-v0" / "theirs").touch()
        return mask.argmax()

    with pytest.raises(ValueError, match="another program has made one-v0") as refused:
        make_dataset("one-v0", QUICK[0], agent, games=3)
    (spare,) = hidden_folders(tmp_path)
    assert str(spare) in str(refused.value)
    assert len(list(minari.MinariDataset(spare / "data"))) == 3
    assert (tmp_path / "one-v0" / "theirs").exists()


@posix
@pytest.mark.slow
@pytest.mark.filterwarnings("error:Misconfigured dataset")
def test_after_each_of_twenty_kills_every_listed_episode_reads_or_the_id_is_free(tmp_path):
    path, work = tmp_path / "lab" / "cut-v0", tmp_path / "lab" / ".cut-v0.oware-work"
    rng, outcomes = random.Random(0), []

    def wait_until(condition):
        while not condition():
            assert run.poll() is None
            time.sleep(0.002)

    for kill in range(20):
        command = [*COMMAND, "--games", "100000", "--agent", "minimax:7", "--threads", "1"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
            while b"playing" not in run.stderr.readline():
                assert run.poll() is None
            # In turn: the first batch, the second batch's games, its write, and any time after.
            if kill % 4 > 0:
                wait_until(path.exists)
            if kill % 4 == 2:
                wait_until(lambda: not path.exists())
            time.sleep(rng.uniform(0, [2, 0.3, 0.5, 4][kill % 4]))
            run.kill()
        outcomes.append(whole_episodes("lab/cut-v0"))
        assert hidden_folders(tmp_path) == [work]
        if outcomes[-1]:
            minari.delete_dataset("lab/cut-v0")
    print("Episodes after each kill:", outcomes)
    assert 0 < outcomes.count(0) < 20
    make_dataset("other-v0", *QUICK, games=1)
    assert hidden_folders(tmp_path) == []


def test_a_league_is_refused_as_the_opponent():
    with pytest.raises(ValueError, match="a league changes as it plays"):
        make_dataset("league-v0", "awari", "easy", League("awari"), games=2)
