import os
import signal
import threading
import time

import brute_force
import pytest
import reference

from oware_agents.exact import OutOfReachError, build_table, solve
from oware_env import Awari, Kalah, Oware

SOWING_GAMES = [Awari(), Awari(seeds=1), Awari(seeds=6), Kalah(), Kalah(capture_empty=True)]


@pytest.mark.parametrize("game", SOWING_GAMES, ids=str)
@pytest.mark.parametrize("table_seeds", [0, 4, 7], ids=["search", "both", "table"])
def test_awari_and_kalah_equal_brute_force(game, table_seeds, empty_cache):
    seen = set()
    for state in brute_force.endgames(game, 40, range(2, 8), seed=table_seeds):
        found = solve(state, table_seeds=table_seeds)
        assert found.values == brute_force.move_results(state), state
        seen.add(found.result)
    assert seen == {-1, 0, 1}


@pytest.mark.parametrize("game", [Kalah(), Kalah(seeds=1, capture_empty=True)], ids=str)
@pytest.mark.parametrize("table_seeds", [0, 7])
def test_kalah_margins_equal_brute_force(game, table_seeds, empty_cache):
    for state in brute_force.endgames(game, 40, range(2, 8), seed=table_seeds):
        truth = brute_force.move_margins(game, reference.plain(state))
        best = {action: value for action, value in truth.items() if value == max(truth.values())}
        assert solve(state, margins="best", table_seeds=table_seeds).margins == best, state
        assert solve(state, margins="all", table_seeds=table_seeds).margins == truth, state


@pytest.mark.parametrize(
    ("limit", "seeds", "quiet"),
    [
        (1, range(4, 11), [0]),
        (4, range(4, 9), range(4)),
        (11, [4, 5], range(11)),
        (23, [2, 3, 4], range(23)),
        (60, [4], range(48, 60)),
        (60, [2, 3], range(60)),
        (250, [4], range(238, 250)),
    ],
)
def test_oware_equals_brute_force_at_every_quiet_count(limit, seeds, quiet):
    seen = set()
    for state in brute_force.endgames(Oware(quiet_limit=limit), 40, seeds, quiet):
        found = solve(state)
        assert found.values == brute_force.move_results(state), state
        seen.add(found.result)
    assert len(seen) > 1


def test_each_oware_result_is_the_best_of_the_results_after_it():
    game = Oware()
    for state in brute_force.endgames(game, 60, [8, 9], range(60)):
        for action, value in solve(state, table_seeds=9).values.items():
            assert value == -solve(game.play(state, action), table_seeds=9).result, state


def test_the_quiet_count_can_change_the_result():
    game = Oware()
    assert any(
        solve(state).result != solve(game.position(f"{state}-58")).result
        for state in brute_force.endgames(game, 30, [6])
    )


def solve_irving(seeds):
    return solve(Kalah(seeds=seeds, capture_empty=True).initial_state(), margins="all")


def test_kalah_with_one_and_two_seeds_has_irvings_margins():
    assert [solve_irving(seeds).margin for seeds in (1, 2)] == [2, 10]


@pytest.mark.slow
def test_kalah_with_three_and_four_seeds_has_irvings_margins():
    assert list(solve_irving(3).margins.values()) == [-12, -16, -10, -2, 2, 0]
    assert solve(Kalah(capture_empty=True).initial_state(), margins="best").margin == 10


@pytest.mark.slow
def test_awari_is_won_by_two_openings_and_drawn_by_one():
    assert list(solve(Awari().initial_state()).values.values()) == [-1, -1, -1, 1, 1, 0]


def test_a_finished_game_has_its_result_and_no_moves():
    found = solve(Kalah().position([0] * 12, (20, 28)), margins="all")
    assert (found.result, found.margin, found.values, found.best_moves) == (-1, -8, {}, ())


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        (Oware().initial_state(), "48 seeds are on the board, and oware is solved up to 15"),
        (Kalah(seeds=5).initial_state(), "60 seeds are on the board"),
        (brute_force.endgames(Oware(quiet_limit=None), 1, [3])[0], "without a quiet limit"),
    ],
)
def test_what_is_out_of_reach_is_refused_before_any_table_is_built(state, reason, empty_cache):
    with pytest.raises(OutOfReachError, match=reason):
        solve(state)
    assert not empty_cache.exists()


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="only Kalah has margins"):
        solve(Awari(seeds=1).initial_state(), margins="all")
    with pytest.raises(ValueError, match="table_seeds must be a whole number from 0 to 30"):
        solve(Awari(seeds=1).initial_state(), table_seeds=-1)
    with pytest.raises(TypeError, match="takes a State"):
        solve("awari")


@pytest.mark.parametrize(
    "work",
    [
        lambda: solve(Kalah().initial_state(), margins="all", table_seeds=2),
        lambda: build_table("kalah", 21),
        lambda: build_table("oware", 16),
    ],
    ids=["search", "kalah table", "oware table"],
)
def test_ctrl_c_stops_long_work_and_leaves_nothing_wrong_behind(work, empty_cache):
    small = [*brute_force.endgames(Kalah(), 10, [7]), *brute_force.endgames(Oware(), 1, [2])]
    solve(small[0], table_seeds=2), solve(small[-1])
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    started = time.process_time()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert time.process_time() - started < 0.3 * os.cpu_count() + 1
    assert {path.name for path in empty_cache.rglob("*.table")} == {"2.table"}
    assert all(solve(state).values == brute_force.move_results(state) for state in small)
