"""Simulated players of known strength. scripts/benchmarks/arena_statistics.py runs many more."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from oware_agents.arena import load_ladder
from oware_agents.arena._estimates import difference_of, mean_of, share_estimate
from oware_agents.arena._ladder import panel_of
from oware_agents.arena._statistics import median_of, running_interval, score_interval

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "scripts/benchmarks/arena_statistics.py"))
Simulation = SCRIPT["Simulation"]
PANEL = panel_of(load_ladder("oware"), "minimax")


@pytest.mark.parametrize("pairing", SCRIPT["PAIRINGS"])
@pytest.mark.parametrize("score", [0.5, 0.8])
def test_score_intervals_cover_95_percent_however_the_games_of_a_pair_are_tied(pairing, score):
    assert 0.93 <= Simulation(pairing).score_coverage(score, 400, 2000) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize("curve", SCRIPT["CURVES"])
@pytest.mark.parametrize("games", [200, 6000])
def test_rating_intervals_cover_95_percent_whatever_the_curve(curve, games):
    assert 0.93 <= Simulation("drawish").rating_coverage(PANEL, curve, games, 1500) <= 0.97


@pytest.mark.parametrize("curve", SCRIPT["CURVES"])
def test_sixteen_times_the_games_give_a_quarter_of_the_width_where_no_rung_is_skipped(curve):
    scores = 1 / (1 + 10 ** (-SCRIPT["CURVES"][curve](2400 - PANEL.elos) / 400))
    simulation = Simulation("drawish")
    few = [simulation.rated(PANEL, scores, np.zeros((15, 3000))) for _ in range(16)]
    many = simulation.rated(PANEL, scores, np.zeros((15, 48_000)))
    widths = [np.ptp(each.interval) for each in few]
    assert np.mean(widths) / np.ptp(many.interval) == pytest.approx(4, rel=0.1)
    assert many.value == pytest.approx(SCRIPT["true_rating"](PANEL, scores), abs=10)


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


@pytest.mark.slow
@pytest.mark.parametrize(("runs", "spread", "shared", "rounds"), [(3, 0, 0, 5), (5, 30, 0.5, 1)])
def test_means_and_differences_of_methods_cover_95_percent(runs, spread, shared, rounds):
    # Welch's t covers 96.6% for three like runs each, so that case needs many trials to tell.
    simulation = Simulation("drawish")
    each = [simulation.methods(PANEL, 40, runs, spread, shared, 800) for _ in range(rounds)]
    found = {name: np.mean([one[name] for one in each]) for name in each[0]}
    assert 0.93 <= found["mean covers"] <= 0.97
    assert 0.93 <= found["difference covers"] <= 0.97
    if spread == 0:
        assert found["told apart"] >= 0.9


@pytest.mark.parametrize(("runs", "spread"), [(3, 10), (5, 30)])
def test_the_score_between_two_methods_covers_95_percent(runs, spread):
    assert 0.93 <= Simulation("drawish").head_to_head_coverage(runs, spread, 600) <= 0.97


def test_shared_sampling_error_stays_in_a_mean_and_cancels_in_a_difference():
    hits = np.random.default_rng(0).random(1000) < 0.5
    better = hits | (np.arange(1000) < 40)
    one, other = share_estimate("starts", hits), share_estimate("starts", better)
    assert mean_of([one] * 3).interval == pytest.approx(one.interval, abs=0.001)
    gap, (low, high) = difference_of([other] * 3, [one] * 3)
    assert gap == pytest.approx((better.sum() - hits.sum()) / 1000)
    assert 0 < low < high < 2 * gap
    _, (low, high) = difference_of([share_estimate("others", better)], [one])
    assert (high - low) / 2 == pytest.approx(1.96 * (0.5 / 1000) ** 0.5, rel=0.02)


def test_the_runs_own_sampling_error_is_counted_once():
    random = np.random.default_rng(0)
    runs = [share_estimate(str(run), random.random(1000) < 0.5) for run in range(5)]
    student = 2.776 * np.std([run.value for run in runs], ddof=1) / 5**0.5
    assert np.ptp(mean_of(runs).interval) / 2 == pytest.approx(student, rel=0.02)


def test_a_median_is_between_order_statistics_and_only_a_bound_if_most_trials_failed():
    counts = np.arange(1.0, 101)
    found = median_of(counts, 500)
    assert (found.median, found.interval, str(found)) == (50.5, (40, 61), "50 (40-61)")
    assert median_of(np.where(counts > 55, np.inf, counts), 500).interval == (40, None)
    failed = median_of(np.where(counts > 30, np.inf, counts), 500)
    assert (failed.median, failed.interval, str(failed)) == (None, (500, None), "over 500")
