"""Whole games of small boards, against brute force."""

import brute_force
import gymnasium
import pytest
from reference import random_states

from oware_agents import exact, make_agent
from oware_env import Awari, Kalah, Oware, make_game

SLAMS = "void", "capture", "forbidden"
SLOW = pytest.mark.slow(boundscheck=True)


@pytest.mark.parametrize(
    ("text", "values"),
    [("pits=2,seeds=3", [0, 0]), ("pits=2", [-1, -1]), ("pits=3,seeds=2", [0, 1, 1])],
)
def test_the_known_values_of_the_first_move(text, values):
    assert list(exact.solve(make_game(f"oware:{text}").initial_state()).values.values()) == values


@pytest.mark.parametrize(
    "game",
    [
        *(pytest.param(Oware(12, pits=3, seeds=2, grand_slam=rule), marks=SLOW) for rule in SLAMS),
        *(Oware(21, pits=2, seeds=3, grand_slam=rule) for rule in SLAMS),
        pytest.param(Oware(11, pits=4, seeds=1, grand_slam="forbidden"), marks=SLOW),
        Awari(3, pits=3),
        pytest.param(Kalah(2, pits=4), marks=SLOW),
        Kalah(5, True, pits=2),
    ],
    ids=str,
)
def test_values_equal_brute_force(game):
    for state in [game.initial_state(), *random_states(game, 80)]:
        assert exact.solve(state).values == brute_force.move_results(state)


@pytest.mark.parametrize("rule", SLAMS)
def test_so_do_six_pit_endgames_under_each_grand_slam_rule(rule):
    for state in brute_force.endgames(Oware(12, grand_slam=rule), 60, [3, 4, 5], range(12)):
        assert exact.solve(state).values == brute_force.move_results(state)


def test_no_table_serves_other_rules(empty_cache):
    games = [Oware(pits=pits, grand_slam=rule) for pits in (3, 4, 6) for rule in SLAMS]
    games += [kind(pits=pits) for kind in (Awari, Kalah) for pits in (4, 6)]
    files = [exact.build_table(game, 6) for game in games]
    assert len({file.read_bytes()[64:] for file in files}) == len(set(files)) == len(games)


def test_a_table_indexes_only_the_pits_in_use(empty_cache):
    assert exact.build_table("oware:pits=2,seeds=3").stat().st_size == 64 + 6 * 1820


def test_a_table_that_cannot_fit_is_refused_before_it_starts(empty_cache):
    with pytest.raises((ValueError, MemoryError), match="table of 60 seeds"):
        exact.build_table("oware:pits=4,seeds=6", 60)
    with pytest.raises(exact.OutOfReachError, match=r"30 seeds.*pits=5,seeds=3 is solved up to 18"):
        exact.solve(make_game("oware:pits=5,seeds=3").initial_state())


def test_perfect_wins_small_oware_from_the_first_move():
    game = make_game("oware:pits=3,seeds=2")
    env = gymnasium.make_vec("oware_env/Oware-v0", 50, game=game, opponent="ruthless", seat=0)
    agent, rewards = make_agent("perfect", game, seed=0), []
    env.reset(seed=0)
    while len(rewards) < 100:
        _, reward, over, _, _ = env.step(agent.act_batch(env))
        rewards += reward[over].tolist()
    assert set(rewards) == {1}


@pytest.mark.slow
def test_mini_oware_is_a_draw_by_one_first_move():
    env = gymnasium.make("oware_env/MiniOware-Perfect-v0", seat=0, exact_values=True)
    assert env.reset(seed=0)[1]["exact_values"].tolist() == [-1, -1, 0, -1]
