import functools
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from oware_agents import Agent, Policy, make_agent
from oware_agents.arena import (
    _session,
    _workers,
    benchmark,
    compare,
    evaluate,
    exploit,
    rate,
    tournament,
    write_games,
)
from oware_env import Awari, records

FORMATS = Path(__file__).parents[2] / "data" / "formats"
OLD_SIZES = {"games": 6, "starts": 2, "budget": 50, "ladder": FORMATS / "ladder-v2.json"}
KILLED = """
import os, signal, sys
from oware_agents import Agent, Policy, make_agent
from oware_agents.arena import evaluate
from oware_agents.arena import _store
add = _store.Store.add
def add_until_killed(store, match, batch):
    if match.label == "minimax:2" and batch.first > 0:
        store._db.execute("BEGIN")
        add(store, match, batch)
        os.kill(os.getpid(), signal.SIGKILL)
    add(store, match, batch)
_store.Store.add = add_until_killed
evaluate("minimax:3", "awari", "minimax:1-3", games=200, store=sys.argv[1], threads=1)
"""


@pytest.fixture
def played(monkeypatch):
    """The sizes of the batches played. Setting `stop_after` interrupts the run."""

    class Played(list):
        stop_after = None

    sizes, play_batch = Played(), _workers.play_batch

    def counted(match, pairs):
        if len(sizes) == sizes.stop_after:
            raise KeyboardInterrupt
        sizes.append(2 * len(pairs))
        return play_batch(match, pairs)

    monkeypatch.setattr(_workers, "play_batch", counted)
    return sizes


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def test_a_run_killed_in_mid_write_resumes_to_the_unbroken_result(tmp_path, played):
    store = tmp_path / "run.db"
    assert subprocess.run([sys.executable, "-c", KILLED, store]).returncode == -signal.SIGKILL
    resumed = evaluate("minimax:3", "awari", "minimax:1-3", games=200, store=store)
    assert sum(played) == 600 - 202
    assert resumed == evaluate("minimax:3", "awari", "minimax:1-3", games=200)


@pytest.mark.parametrize(
    "run",
    [
        lambda **options: rate("minimax:2", "awari", games=100, **options),
        lambda **options: tournament("minimax:1-3", "awari", games=40, **options),
        lambda **options: compare("minimax:4", "minimax:3", "awari", **options),
    ],
    ids=["rate", "tournament", "compare"],
)
def test_every_kind_of_run_resumes_without_playing_a_game_twice(run, tmp_path, played):
    unbroken, games = run(), sum(played)
    played.clear()
    played.stop_after = 4
    with pytest.raises(KeyboardInterrupt):
        run(store=tmp_path / "run.db", threads=1)
    played.stop_after = None
    assert run(store=tmp_path / "run.db") == unbroken
    assert sum(played) == games


def test_gaps_left_by_batches_that_finished_out_of_order_are_filled(tmp_path, monkeypatch):
    monkeypatch.setattr(_session, "_MOST_PAIRS", 4)
    whole = evaluate("easy", "awari", "random", games=60, store=tmp_path / "run.db")
    execute(tmp_path / "run.db", "DELETE FROM batches WHERE rowid % 3 = 1")
    monkeypatch.setattr(_session, "_MOST_PAIRS", 7)
    assert evaluate("easy", "awari", "random", games=60, store=tmp_path / "run.db") == whole


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"games": 6}, {"opening_moves": 0}, {"game": "awari:seeds=2"}, {"agent": "easy"}],
)
def test_changed_settings_are_refused_and_the_store_is_untouched(change, tmp_path):
    store = tmp_path / "run.db"
    settings = {"agent": "random", "game": "awari", "opponents": "easy", "games": 4, "store": store}
    evaluate(**settings)
    before = store.read_bytes()
    with pytest.raises(ValueError, match=rf"other settings \({next(iter(change))} was"):
        evaluate(**settings | change)
    assert store.read_bytes() == before


def pick(observation, mask, index=0):
    return np.flatnonzero(mask)[index]


def picker(index):
    return lambda observation, mask: pick(observation, mask, index)


class Picker:
    def __init__(self, index):
        self.index, self.log = np.array(index), []

    def __call__(self, observation, mask):
        self.log.append(mask)
        return pick(observation, mask, self.index)


@pytest.mark.parametrize(
    "make",
    [
        lambda index: [lambda o, m: pick(o, m, 0), lambda o, m: pick(o, m, -1)][index],
        lambda index: functools.partial(pick, index=index),
        picker,
        Picker,
    ],
    ids=["code", "partial", "closure", "object"],
)
def test_another_agent_under_the_same_name_is_refused_and_the_same_one_is_not(make, tmp_path):
    def run(agent):
        return evaluate(agent, "awari", {"x": pick}, games=2, name="x", store=tmp_path / "run.db")

    agent = make(0)
    assert run(agent) == run(agent) == run(make(0))
    with pytest.raises(ValueError, match="code of x have changed"):
        run(make(-1))


def test_a_network_is_known_by_its_weights(tmp_path):
    from oware_agents._networks.network import Layer, Network
    from oware_agents._players.network import NetworkAgent

    def run(bias):
        weight = np.zeros((6, 16), np.float32)
        layers = [Layer(weight, np.full(6, bias, np.float32))]
        agent = NetworkAgent(Network("ppo", Awari(), "counts", "relu", layers), "ppo:m", 0)
        return evaluate(agent, "awari", "easy", games=2, store=tmp_path / "run.db")

    assert run(0) == run(0)
    with pytest.raises(ValueError, match="weights or code of ppo:m have changed"):
        run(1)


class Holder:
    def __init__(self, index):
        self.net = SimpleNamespace(w={"index": [index]})

    def act(self, state):
        return state.game.legal_moves(state)[self.net.w["index"][0]]


class Wrapper(Agent):
    def __init__(self, index):
        super().__init__(Awari(), "wrapper")
        self.inner = make_agent(["easy", "minimax:3"][index], Awari())

    def choose(self, view):
        return view.ask(self.inner)


def late_change(index):
    """The two differ only once few seeds are left."""
    return lambda observation, mask: pick(0, mask, index if observation[-16:-4].sum() < 0.3 else 0)


def tilted(index):
    return Policy(lambda seen: seen[:, :6] * (index + 0.5), "awari", temperature=1)


@pytest.mark.parametrize(
    "make", [Holder, Wrapper, late_change, tilted, ["random", "minimax:6"].__getitem__]
)
def test_a_store_never_answers_for_another_agent_under_one_label(make, tmp_path):
    def run(index):
        return evaluate("random", "awari", {"boss": make(index)}, games=300, store=store)

    store = tmp_path / "run.db"
    first, before = run(0), store.read_bytes()
    with pytest.raises(ValueError, match="code of boss have changed"):
        run(-1)
    assert store.read_bytes() == before
    assert run(0) == first


def test_games_that_were_not_played_again_are_owned_up_to_unless_vouched_for(tmp_path):
    def run(agent, store, **options):
        return evaluate(agent, "awari", "easy", games=400, store=tmp_path / store, **options)

    assert run(pick, "a").warnings == []
    (result,) = (resumed := run(pick, "a")).results
    assert 200 < result.unchecked_games < 400
    assert "cannot tell whether an agent has changed" in resumed.warnings[0]
    assert run(pick, "a", version="1").warnings == []
    assert [run("minimax:2", "b").warnings for _ in range(2)] == [[], []]
    assert [run(pick, "c", version="1").warnings for _ in range(2)] == [[], []]
    for other in {"version": "2"}, {}:
        with pytest.raises(ValueError, match="agent_version was '1'"):
            run(pick, "c", **other)
    with pytest.raises(ValueError, match="code of pick have changed"):
        run(picker(-1), "c", version="1", name="pick")


def test_declaring_itself_compiled_does_not_vouch_for_a_users_agent(tmp_path):
    class Quick(Agent):
        compiled = True

        def choose(self, view):
            return view.masks.argmax(1)

    agents = Quick(Awari(), "quick"), "elo:300"
    for _ in range(2):
        found = [
            evaluate(agent, "awari", "random", games=400, store=tmp_path / f"{n}.db").results[0]
            for n, agent in enumerate(agents)
        ]
    assert [result.unchecked_games > 0 for result in found] == [True, False]


def test_a_policy_is_known_by_its_temperature_and_a_subclass_not_by_weights_alone(tmp_path):
    import torch

    class Own(Policy):
        def scores(self, view):
            return -super().scores(view)

    network, store = torch.nn.Linear(208, 6), tmp_path / "run.db"
    evaluate(Policy(network, "awari"), "awari", "random", games=4, store=store)
    for other in Policy(network, "awari", temperature=1e-9), Own(network, "awari"):
        with pytest.raises(ValueError, match=r"other settings.*code of Linear"):
            evaluate(other, "awari", "random", games=4, store=store)


def test_a_store_that_kept_no_fingerprints_owns_up_to_a_networks_unchecked_games(tmp_path):
    store = tmp_path / "run.db"
    evaluate("ppo", "awari", "random", games=400, store=store)
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE run SET settings = json_remove(settings, '$.players')")
    assert "cannot tell" in evaluate("ppo", "awari", "random", games=400, store=store).warnings[0]


def test_an_agent_with_chance_of_its_own_resumes_only_when_vouched_for(tmp_path):
    def moody(observation, mask, generator=np.random.default_rng(0)):  # noqa: B008
        return generator.choice(np.flatnonzero(mask))

    run = functools.partial(evaluate, moody, "awari", "easy", games=40, store=tmp_path / "run.db")
    first = run()
    with pytest.raises(ValueError, match=r"cannot tell whether.*version="):
        run()
    assert run(version="as before").results == first.results


def test_beside_a_clock_the_other_agent_is_still_asked_again(tmp_path):
    def run(index, clocked="engine:1ms"):
        opponents = {"clock": clocked}
        return evaluate(picker(index), "awari", opponents, games=2, store=tmp_path / "run.db")

    assert run(0) == run(0)
    with pytest.raises(ValueError, match="it now plays"):
        run(-1)
    with pytest.raises(ValueError, match="from engine:1ms to engine:2ms"):
        run(0, "engine:2ms")


def test_forfeited_games_resume(tmp_path):
    def run():
        return evaluate(lambda *_: 0, "awari", "random", games=12, store=tmp_path / "run.db")

    assert run() == run()
    assert run().results[0].illegal_moves > 0


def test_an_unfinished_version_1_store_resumes_in_a_later_release(tmp_path, played, monkeypatch):
    store = shutil.copy(FORMATS / "arena-store-v1-unfinished.db", tmp_path)
    monkeypatch.setattr("importlib.metadata.version", lambda _name: "9.0")

    def run(agent=pick, boss="random", **options):
        return evaluate(
            agent, "awari", {"net": "ppo", "boss": boss}, games=60, name="mine", **options
        )

    for change, name in ({"agent": picker(-1)}, "mine"), ({"boss": "minimax:6"}, "boss"):
        with pytest.raises(ValueError, match=f"code of {name} have changed"):
            run(**change, store=store)
    resumed = run(store=store)
    assert sum(played) == 26
    assert resumed == run()


def test_a_store_in_use_is_refused(tmp_path):
    def nested(observation, mask):
        evaluate("easy", "awari", "easy", games=2, store=tmp_path / "run.db")

    with pytest.raises(OSError, match="another run is using it"):
        evaluate(nested, "awari", "easy", games=2, store=tmp_path / "run.db")


def test_other_files_are_refused_and_left_as_they_were(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes\n" * 100)
    execute(tmp_path / "other.db", "CREATE TABLE mine (x)")
    for file in tmp_path.iterdir():
        before = file.read_bytes()
        with pytest.raises(ValueError, match="not a results store"):
            evaluate("easy", "awari", "easy", games=2, store=file)
        assert file.read_bytes() == before


def test_a_version_1_store_opens_and_its_games_are_those_of_protocol_1(tmp_path):
    write_games(FORMATS / "arena-store-v1.db", tmp_path / "old.ogn")
    evaluate("minimax:2", "oware", "easy", games=6, store=tmp_path / "new.db")
    write_games(tmp_path / "new.db", tmp_path / "new.ogn")
    assert len(records.read(tmp_path / "old.ogn")) == 6
    assert records.read(tmp_path / "old.ogn") == records.read(tmp_path / "new.ogn")


@pytest.mark.parametrize(
    ("name", "resume"),
    [
        ("rate", lambda store: rate("easy", "awari", games=10, store=store)),
        ("benchmark", lambda store: benchmark("easy", "awari:seeds=2", store=store, **OLD_SIZES)),
    ],
)
def test_a_rating_of_release_0_2_is_refused_untouched_and_gives_its_games(name, resume, tmp_path):
    sample = FORMATS / f"{name}-store-v1.db"
    store = Path(shutil.copy(sample, tmp_path))
    with pytest.raises(ValueError, match=r"release 0\.2.*write_games"):
        resume(store)
    assert store.read_bytes() == sample.read_bytes()
    write_games(store, tmp_path / "games.ogn")
    assert len(records.read(tmp_path / "games.ogn")) > 10


def test_an_exploit_store_of_release_0_2_resumes_without_its_queries(tmp_path):
    store = shutil.copy(FORMATS / "exploit-store-v1.db", tmp_path)
    (card,) = exploit("easy", "awari:seeds=2", starts=4, budget=50, store=store).scorecards
    assert (card.exploited.score, card.queries) == (0.75, None)
    assert "did not count them" in card.left_out["queries"]


def test_a_newer_store_is_refused(tmp_path):
    store = shutil.copy(FORMATS / "arena-store-v1.db", tmp_path)
    execute(store, "PRAGMA user_version = 2")
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        evaluate("minimax:2", "oware", "easy", games=6, store=store)


@pytest.mark.parametrize(
    ("agent", "game", "resumes"),
    [
        ("engine:50nodes", "oware:quiet_limit=none", False),
        ("noisy:0.5:engine:1ms", "oware:quiet_limit=none", False),
        ("transfer:zero:8", "oware:quiet_limit=none", False),
        ("transfer:zero", "oware:quiet_limit=none", True),
        ("minimax:2", "oware:quiet_limit=none", True),
        ("engine:50nodes", "oware", True),
    ],
)
def test_a_store_from_before_history_resumes_unless_history_changes_its_games(
    tmp_path, agent, game, resumes
):
    def run():
        return evaluate("easy", game, agent, games=4, store=tmp_path / "run.db").results[0].score

    score = run()
    assert run() == score
    execute(tmp_path / "run.db", "UPDATE run SET settings = json_set(settings, '$.protocol', 1)")
    if resumes:
        assert run() == score
    else:
        with pytest.raises(ValueError, match=r"told of repetitions.*choose another store"):
            run()
    write_games(tmp_path / "run.db", tmp_path / "games.ogn")
    assert len(records.read(tmp_path / "games.ogn")) == 4
