"""Simulated players of known strength. scripts/benchmarks/arena_statistics.py runs many more."""

import runpy
from pathlib import Path

import pytest

from oware_agents.arena._statistics import Performance, running_interval, score_interval

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "scripts/benchmarks/arena_statistics.py"))
Simulation = SCRIPT["Simulation"]
ELOS = [0, 400, 700, 850, 1000, 1100, 1180, 1250, 1300]


@pytest.mark.parametrize("pairing", SCRIPT["PAIRINGS"])
@pytest.mark.parametrize("score", [0.5, 0.8])
def test_score_intervals_cover_95_percent_however_the_games_of_a_pair_are_tied(pairing, score):
    assert 0.93 <= Simulation(pairing).score_coverage(score, 400, 2000) <= 0.97


def test_rating_intervals_cover_95_percent_although_the_rungs_are_chosen():
    # A little more, since chance alone sometimes looks like a misfit and widens the interval.
    assert 0.93 <= Simulation("opening decides").rating_coverage(ELOS, 1000, 700) <= 0.98


def test_tournament_intervals_cover_95_percent():
    coverage = Simulation("drawish").fit_coverage([0, 50, 150, 300, 500], 4, False, 200, 300)
    assert 0.93 <= coverage <= 0.97


def test_the_sequential_test_keeps_its_error_rates():
    equal, _ = Simulation("independent").verdicts(0, 100, margin=50)
    assert equal["even"] >= 95
    apart, _ = Simulation("independent").verdicts(50, 100, margin=50)
    assert apart["first"] >= 95


def test_pairs_that_always_split_are_surer_than_pairs_that_never_do():
    split, swept = score_interval([0, 0, 100, 0, 0]), score_interval([50, 0, 0, 0, 50])
    assert swept[0] < 0.41 < 0.48 < split[0] < 0.5 < split[1]


def test_a_clean_sweep_still_has_an_interval():
    assert score_interval([0, 0, 0, 0, 50]) == (pytest.approx(0.963, abs=0.001), 1)
    assert (
        running_interval([0, 0, 0, 0, 2], 0.05)[0]
        < 0.5
        < running_interval([0, 0, 0, 0, 20], 0.05)[0]
    )


@pytest.mark.parametrize("spread", [50, 150])
def test_ratings_cover_95_percent_for_players_that_no_one_rating_fits(spread):
    elos = list(range(0, 2000, 130))
    assert 0.93 <= Simulation("drawish").misfit_coverage(elos, spread, 500) <= 0.97


def test_scorecards_cover_95_percent_for_players_that_do_better_against_a_family():
    overall, families = Simulation("drawish").family_coverage(100, 400)
    assert 0.93 <= overall <= 0.97
    assert 0.93 <= families <= 0.975


def test_rungs_that_disagree_widen_the_overall_interval_although_the_families_agree():
    elos, families = [1000] * 6, list("aabbcc")
    steady = Performance(elos, [[25, 0, 50, 0, 25]] * 6, families)
    uneven = Performance(elos, [[10, 0, 50, 0, 40], [40, 0, 50, 0, 10]] * 3, families)
    assert uneven.elo == pytest.approx(steady.elo)
    assert uneven.misfit < 0.001 < steady.misfit
    assert uneven.interval[0] < 900 < 970 < steady.interval[0]


@pytest.mark.parametrize(("training", "shared"), [(30, 0), (0, 1)])
def test_a_mean_over_seeds_covers_95_percent_whether_seeds_or_shared_sampling_error_dominate(
    training, shared
):
    assert 0.93 <= Simulation("independent").seed_coverage(3, 1000, training, shared) <= 0.97
