"""`set_opponent` applies from each game's next episode, and snapshots know whom games face."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from safetensors.numpy import load, save

from oware_env import Agent, GameEnv, GameVectorEnv

MIX = ["random", "minimax:3"]


class Noting(Agent):
    """Plays its first legal move, and notes the episodes that it is asked about."""

    def __init__(self, name):
        super().__init__("kalah", name)
        self.began, self.played, self.closed = set(), set(), 0

    def choose(self, view):
        assert not self.closed
        self.began.update(view.games[view.first].tolist())
        self.played.update(view.games.tolist())
        return view.masks.argmax(1)

    def close(self):
        self.closed += 1


def play(env, steps, every_step=lambda _step: None):
    rng, results = np.random.default_rng(0), []
    for step in range(steps):
        every_step(step)
        masks = np.array(env.unwrapped.action_masks())
        results.append(env.step((rng.random(masks.shape) * masks).argmax(1)))
    return tuple(results)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_setting_the_same_mix_again_changes_no_game(game, mode):
    steady, reset = (GameVectorEnv(game, 64, opponent=MIX, autoreset_mode=mode) for _ in range(2))
    steady.reset(seed=0), reset.reset(seed=0)
    found = play(reset, 100, lambda step: step % 16 or reset.set_opponent(MIX))
    assert data_equivalence(found, play(steady, 100), exact=True)


def test_a_game_keeps_its_opponent_and_its_entry_to_its_end():
    old, new = [Noting("a"), Noting("b"), Noting("c")], Noting("d")
    env = GameVectorEnv("kalah", 60, opponent=old, seat=1)
    first = env.reset(seed=0)[1]["opponent"]
    env.set_opponent(new)
    ended = np.zeros(60, bool)
    for _, _, terminated, _, info in play(env, 80):
        assert (info["opponent"] == np.where(ended, 0, first)).all()
        ended |= terminated
    assert ended.all()
    assert [len(agent.played) for agent in old] == np.bincount(first).tolist()
    assert new.played == new.began
    assert len(new.played) > 60
    assert not new.played & set().union(*(agent.played for agent in old))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_batch_changes_opponents_as_single_environments_do(mode):
    mixes = [MIX, "easy", ["mcts:5", "easy", "random"]]
    ours = GameVectorEnv("kalah", 8, autoreset_mode=mode)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: GameEnv("kalah")] * 8, autoreset_mode=mode)
    ours.reset(seed=list(range(8))), theirs.reset(seed=0)
    for step in range(120):
        if step % 7 == 0:
            ours.set_opponent(mixes[step % 3]), theirs.call("set_opponent", mixes[step % 3])
        actions = ours.action_masks().argmax(1)
        (*_, info), (*_, expected) = ours.step(actions), theirs.step(actions)
        assert ours.positions == theirs.get_attr("position")
        assert (info["opponent"] == expected["opponent"]).all()


@pytest.mark.parametrize("count", [None, 5])
def test_a_named_opponent_is_closed_once_its_last_game_has_ended(count, monkeypatch):
    made = {}

    def make_agent(name, *_arguments, **_options):
        made[name] = Noting(name)
        return made[name]

    monkeypatch.setattr("oware_env._batch.opponents.make_agent", make_agent)
    options = {"opponent": "first", "seat": 0}
    env = GameVectorEnv("kalah", count, **options) if count else GameEnv("kalah", **options)
    env.reset(seed=0)
    env.set_opponent("unused")
    env.set_opponent("last")
    env.step([0] * count if count else 0)
    assert [agent.closed for agent in made.values()] == [0, 1, 0]
    env.reset()
    env.step([0] * count if count else 0)
    assert [agent.closed for agent in made.values()] == [1, 1, 0]
    env.close()
    assert [agent.closed for agent in made.values()] == [1, 1, 1]


def test_changing_the_opponent_at_every_step_holds_only_those_in_play():
    env = GameVectorEnv("kalah", 4)
    env.reset(seed=0)
    play(env, 300, lambda _step: env.set_opponent(MIX))
    assert len(json.loads(env.snapshot()["settings"].tobytes())["earlier_opponents"]) <= 4


def test_a_snapshot_in_mid_change_restores_exactly_with_built_in_opponents():
    env = GameVectorEnv("oware", 32, opponent=["noisy:0.2:minimax:2", "positional:2"])
    env.reset(seed=0)
    play(env, 30)
    env.set_opponent(MIX)
    play(env, 20)
    snapshot, expected = load(save(env.snapshot())), play(env, 150)
    for other in GameVectorEnv("oware", 32, opponent=MIX), env:
        other.restore(snapshot)
        assert data_equivalence(play(other, 150), expected, exact=True)


@pytest.mark.parametrize("name", ["mine", "ppo"])
def test_an_earlier_opponent_of_ones_own_must_be_passed(name):
    env, fresh = GameVectorEnv("kalah", 8, opponent=Noting(name)), GameVectorEnv("kalah", 8)
    env.reset(seed=0)
    env.set_opponent("minimax:2")
    snapshot, expected = env.snapshot(), play(env, 60)
    with pytest.raises(ValueError, match=f"against {name}, .* earlier_opponents"):
        fresh.restore(snapshot)
    fresh.restore(snapshot, earlier_opponents=[Noting(name)])
    assert data_equivalence(play(fresh, 60), expected, exact=True)


@pytest.mark.parametrize("name", ["uci:program", "module:function", "noisy:0:ppo:model.zip"])
def test_a_snapshot_cannot_have_a_file_or_a_program_run(name):
    env = GameVectorEnv("kalah", 2, opponent="easy")
    env.reset(seed=0)
    env.set_opponent("random")
    snapshot = env.snapshot()
    settings = json.loads(snapshot["settings"].tobytes()) | {"earlier_opponents": [[name, 0, True]]}
    with pytest.raises(ValueError, match="pass that agent in earlier_opponents"):
        env.restore(snapshot | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "kalah"}, "game='oware', but this environment has game='kalah'"),
        ({"quiet_limit": 30}, "has game='oware:quiet_limit=30'"),
        ({"end_on_repetition": True}, "taken with end_on_repetition=False"),
        ({"seat": 0}, "seat='random', but this environment has seat=0"),
        ({"opponent": "random"}, "opponents=.*minimax:3"),
        ({"opponent": MIX[::-1]}, "opponents="),
        ({"opponent": [*MIX, "easy"]}, "opponents="),
        ({"opponent": {"random": 1, "minimax:3": 2}}, "opponents="),
    ],
)
def test_a_snapshot_of_another_environment_is_refused_and_changes_nothing(options, message):
    taken = GameVectorEnv("oware", 4, opponent=MIX)
    other = GameVectorEnv(**{"game": "oware", "num_envs": 4, "opponent": MIX} | options)
    taken.reset(seed=0), other.reset(seed=1)
    before = other.snapshot()
    with pytest.raises(ValueError, match=message):
        other.restore(taken.snapshot())
    np.testing.assert_equal(other.snapshot(), before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": np.array(3)}, "format version 3"),
        ({"settings": np.zeros(3, np.uint8)}, "settings cannot be read"),
        ({"facing": np.array([0, 2])}, "a mix of 3 opponents or more"),
        ({"facing": np.array([0, -1])}, "is damaged"),
        ({"marks": np.zeros((2, 33 + 8), np.uint16)}, "histories are damaged"),
        ({"marks": np.zeros(2, np.uint16)}, "histories are damaged"),
    ],
)
def test_a_newer_or_damaged_snapshot_is_refused(change, message):
    env = GameVectorEnv("oware:quiet_limit=none", 2, opponent=MIX)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.restore(env.snapshot() | change)
