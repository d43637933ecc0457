import collections
import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from oware_agents import make_agent
from oware_env import IllegalMoveError


def make(game="oware", **options):
    return gymnasium.make(f"oware_env/{str(game).title()}-v0", **options).unwrapped


def first_legal(_observation, mask):
    return int(np.argmax(mask))


def play_out(env, choose=lambda env: int(env.action_masks().argmax())):
    trail, total, done = [], 0.0, False
    while not done:
        _, reward, done, truncated, _ = env.step(choose(env))
        assert truncated is False
        trail.append(env.position)
        total += reward
    return trail, total


@pytest.mark.parametrize("encoding", ["onehot", "counts"])
def test_gymnasiums_checker_passes_without_warnings(game, encoding, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(game, encoding=encoding))


def test_there_is_an_id_for_every_depth(game):
    for depth in range(1, 26):
        spec = gymnasium.spec(f"oware_env/{game.name.title()}-Minimax{depth}-v0")
        expected = {"game": game.name, "opponent": f"minimax:{depth}", "end_on_repetition": None}
        assert spec.kwargs == expected


@pytest.mark.parametrize(
    ("env_id", "opponent"),
    [("", "minimax:2"), ("-Easy", "minimax:1"), ("-Ruthless", "minimax:6"), ("-Random", "random")],
)
def test_an_id_plays_its_opponent(env_id, opponent):
    envs = gymnasium.make(f"oware_env/Oware{env_id}-v0").unwrapped, make(opponent=opponent)
    for env in envs:
        env.reset(seed=3)
    assert play_out(envs[0]) == play_out(envs[1])


@pytest.mark.parametrize("seat", [0, 1])
def test_the_reward_is_the_learners_from_either_seat(game, seat):
    env = make(game, opponent="random", seat=seat, capture_reward=0.1)
    strong, wins = make_agent("minimax:4", game, seed=0), 0
    for seed in range(20):
        env.reset(seed=seed)
        assert env.position.turn == seat
        before = env.position.stores
        _, total = play_out(env, lambda env: strong.act(env.position))
        after = env.position.stores
        lead = after[seat] - after[1 - seat]
        assert total == pytest.approx(
            np.sign(lead) + 0.1 * (lead - before[seat] + before[1 - seat])
        )
        wins += total > 0
    assert wins >= 17


def test_one_step_covers_the_opponents_chain_of_extra_moves():
    last_legal = lambda _, mask: np.flatnonzero(mask)[-1]  # noqa: E731
    env = make("kalah", opponent=last_legal, seat=0, capture_reward=1.0)
    env.reset(options={"position": "1-1-0-0-0-5-1-1-0-0-2-1-18-18-S"})
    _, reward, done, _, _ = env.step(0)
    assert (str(env.position), reward, done) == ("0-2-0-0-0-5-1-0-1-0-0-0-18-21-S", -3.0, False)


def test_a_game_can_end_on_the_opponents_move():
    env = make(opponent="easy", seat=0)
    env.reset(options={"position": "1-1-0-0-0-4-0-0-0-0-0-2-17-23-S"})
    _, reward, done, _, info = env.step(0)
    assert (reward, done, env.position.stores) == (-1.0, True, (17, 26))
    assert not info["action_mask"].any()
    with pytest.raises(ResetNeeded, match="the game is over"):
        env.step(5)


def test_a_start_that_leaves_the_learner_no_move_is_refused():
    env = make("kalah", seat=1)
    env.reset(seed=0)
    before = env.position
    with pytest.raises(ValueError, match="ends the game before the learner can move"):
        env.reset(options={"position": "0-0-0-0-0-1-5-5-0-0-0-0-19-18-S"})
    assert env.position == before


def test_the_opponents_ties_follow_the_environments_seed(game):
    def games(seed):
        env = make(game, opponent=make_agent("easy", game), seat="random")
        return [(env.reset(seed=seed + n)[1]["seat"], play_out(env)) for n in range(5)]

    assert games(0) == games(0) != games(50)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_the_random_state(game, clone):
    env = make(game, opponent={"random": 1, "easy": 1})
    env.reset()
    env.step(first_legal(None, env.action_masks()))
    twin = clone(env)
    assert play_out(twin) == play_out(env)
    twin.reset(), env.reset()
    assert play_out(twin) == play_out(env)


def test_a_mix_and_the_seat_are_drawn_for_each_episode():
    env = make(opponent={"random": 3, "easy": 0, first_legal: 1})
    env.reset(seed=0)
    infos = [env.reset()[1] for _ in range(2000)]
    drawn = collections.Counter(info["opponent"] for info in infos)
    assert drawn[1] == 0
    assert drawn[0] / 2000 == pytest.approx(0.75, abs=0.04)
    assert np.mean([info["seat"] for info in infos]) == pytest.approx(0.5, abs=0.04)


def test_a_function_sees_the_board_from_its_own_seat():
    seen = []
    env = make(opponent=lambda *both: seen.append(both) or 5, seat=0, encoding="counts")
    env.reset()
    env.step(5)
    assert seen[0][0][:12] * 48 == pytest.approx([5, 5, 5, 5, 4, 4, 4, 4, 4, 4, 4, 0])
    assert seen[0][1].tolist() == [1] * 6


@pytest.mark.parametrize("answer", [0, 9, 1.0, None])
def test_an_opponent_that_plays_illegally_is_named_and_the_game_is_kept(answer):
    def cheat(_observation, _mask):
        return answer

    env = make(opponent=cheat, seat=0)
    env.reset(options={"position": "4-4-4-4-4-4-0-8-4-4-4-4-0-0-S"})
    before = env.position
    with pytest.raises(IllegalMoveError, match=r"cheat played illegally.*0-5-5-5-5-4-0-8"):
        env.step(0)
    assert env.position == before


def test_an_illegal_move_forfeits():
    env = make(seat=0, position="0-8-4-4-4-4-4-4-4-4-4-4-0-0-S")
    env.reset()
    _, reward, done, _, info = env.step(0)
    assert (reward, done, info["illegal_move"]) == (-1.0, True, True)
    assert env.reset()[1]["illegal_move"] is False


def test_repetition_can_end_the_game():
    env = make(seat=0, end_on_repetition=True, position="0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
    env.reset()
    trail, total = play_out(env)
    assert (len(trail), total, env.game.outcome(env.position).reason) == (6, 0, "repetition")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "minmax:4"}, "unknown agent 'minmax:4'.*minimax"),
        ({"opponent": "minimax:26"}, "from 1 to 25, not 26"),
        ({"opponent": 4}, "an agent must be a name"),
        ({"opponent": {"easy": -1}}, "weight must be .* at least 0, not -1"),
        ({"opponent": []}, "a mix needs an opponent"),
        ({"seat": 2}, "seat must be 0, 1 or 'random', not 2"),
        ({"encoding": "pixels"}, "unknown encoding 'pixels'; choose from onehot, counts"),
        ({"capture_reward": float("nan")}, "finite number, not nan"),
        ({"on_illegal": "skip"}, "forfeit, raise"),
        ({"oponent": "easy"}, "unknown option 'oponent' .did you mean 'opponent'"),
        ({"capture_empty": True}, "unknown option 'capture_empty'.*quiet_limit"),
        ({"position": "3-0-0-0-0-0-0-4-0-0-0-0-25-16-N"}, "the game is over"),
    ],
)
def test_a_bad_option_is_named_with_what_is_allowed(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


def test_step_before_reset_and_bad_resets_are_refused():
    env = make()
    with pytest.raises(ResetNeeded, match="reset"):
        env.step(0)
    with pytest.raises(ValueError, match="did you mean 'position'"):
        env.reset(options={"postion": None})
    with pytest.raises(ValueError, match=r"seed must be .* not -1"):
        env.reset(seed=-1)
