"""A compiled move is the move of `choose`, and a step against it is one compiled call."""

import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from oware_env import (
    Agent,
    CompiledMove,
    GameEnv,
    GameVectorEnv,
    IllegalMoveError,
    kernels,
    make_agent,
)
from oware_env._batch import step

SHALLOW = [f"{family}:{depth}" for family in ("minimax", "positional") for depth in range(1, 6)]
COMPILED = ["random", *SHALLOW, "noisy:0.3:minimax:2", "noisy:0.5:noisy:0.2:positional:3"]


class ThroughChoose(Agent):
    def __init__(self, name, game):
        super().__init__(game, name)
        self.agent = make_agent(name, game)

    def choose(self, view):
        return view.ask(self.agent)


def play(env, steps):
    rng, results = np.random.default_rng(0), [env.reset(seed=0)]
    for _ in range(steps):
        masks = results[-1][-1]["action_mask"]
        results.append(env.step((rng.random(masks.shape) * masks).argmax(1)))
    return tuple(results)


@pytest.mark.parametrize("name", COMPILED)
def test_the_games_are_those_played_through_choose(game, name):
    assert make_agent(name, game).compiled_move()
    inside, outside = (
        GameVectorEnv(game, 24, opponent=o) for o in (name, ThroughChoose(name, game))
    )
    assert data_equivalence(play(inside, 80), play(outside, 80), exact=True)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_mix_of_compiled_and_other_opponents_plays_the_same_games(game, mode):
    mixes = ["easy", "random", "minimax:3"], ["easy", ThroughChoose("random", game), "minimax:3"]
    envs = (GameVectorEnv(game, 24, opponent=mix, autoreset_mode=mode) for mix in mixes)
    assert data_equivalence(*(play(env, 80) for env in envs), exact=True)


def test_a_step_against_a_compiled_mix_is_one_call_with_its_restarts(monkeypatch):
    calls, advance = [], step.advance
    monkeypatch.setattr(step, "advance", lambda *given: calls.append(1) or advance(*given))
    env = GameVectorEnv("awari", 16, opponent=["random", "positional:2", "elo:500"])
    assert sum(terminated.sum() for _, _, terminated, *_ in play(env, 60)[1:]) > 16
    assert len(calls) == 1 + 60


@numba.njit
def illegal_once_seeds_are_stored(position, noise, rules, parameters):
    if kernels.seeds_at(position, 0, 6) >= parameters[0]:
        return 9
    return kernels.random_move(position, noise, rules)


class Faulty(Agent):
    def compiled_move(self):
        return CompiledMove(illegal_once_seeds_are_stored, [1])


def test_an_illegal_compiled_move_is_named_and_leaves_every_game_as_it_was():
    options = {"opponent": Faulty("kalah", "faulty"), "seat": 0}
    env, single = GameVectorEnv("kalah", 3, **options), GameEnv("kalah", **options)
    env.reset(seed=0), single.reset(seed=0)
    before = env.snapshot()
    with pytest.raises(IllegalMoveError, match="the agent faulty is illegal in 4-4-4-4-4-0-"):
        env.step([0, 0, 5])
    np.testing.assert_equal(env.snapshot(), before)
    with pytest.raises(IllegalMoveError):
        single.step(5)
    assert single.position == single.game.initial_state()


def test_a_subclass_with_another_choose_loses_the_compiled_move():
    class Mine(type(make_agent("easy", "oware"))):
        def choose(self, view):
            return view.masks.argmax(1)

    assert Mine("oware", 1).compiled_move() is None
    assert make_agent("minimax:6", "oware").compiled_move() is None
    assert make_agent("noisy:0.1:mcts:5", "oware").compiled_move() is None
