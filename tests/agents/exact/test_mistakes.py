import functools
import random
from pathlib import Path

import brute_force
import numpy as np
import pytest

from oware_agents import exact
from oware_env import Awari, IllegalMoveError, Kalah, Oware, make_game, records

SAMPLES = Path(__file__).parents[2] / "data" / "formats"


def random_record(start, seed, **options):
    rng, game, state, moves = random.Random(seed), start.game, start, []
    while not state.over and len(moves) < 150:
        moves.append(rng.choice(game.legal_moves(state)))
        state = game.play(state, moves[-1])
    return records.Record(game, moves, start, **options)


def test_perfect_makes_no_mistakes():
    report = exact.measure_mistakes("perfect", "awari:seeds=2", games=20)
    overall = report.exact["all"]
    assert (overall.accuracy, overall.blunders, report.worst, report.estimated) == (1, 0, (), {})
    assert overall.choices > 10
    assert overall.interval[0] < 1 == overall.interval[1]


def test_the_report_counts_what_the_agent_really_played():
    game, played = Kalah(seeds=2), []

    class Leftmost:
        def act(self, state):
            played.append((state, game.legal_moves(state)[0]))
            return played[-1][1]

    report = exact.measure_mistakes(Leftmost(), game, games=40, worst=3)
    judged = [(state, exact.solve(state).values, action) for state, action in played]
    phases = {"all": range(25), "opening": range(17, 25), "middlegame": range(8, 17)}
    for phase, seeds in (phases | {"endgame": range(8)}).items():
        moves = [(values, action) for state, values, action in judged if sum(state.board) in seeds]
        choices = sum(len(set(values.values())) > 1 for values, _ in moves)
        blunders = sum(values[action] < max(values.values()) for values, action in moves)
        row = report.exact[phase]
        assert (row.moves, row.choices, row.blunders) == (len(moves), choices, blunders)
        assert row.blunders_per_game == blunders / 40
    overall = report.exact["all"]
    assert overall.interval[0] < overall.accuracy < overall.interval[1]
    assert [mistake.cost for mistake in report.worst] == [2, 2, 2]
    assert all((mistake.state, mistake.action) in played for mistake in report.worst)


def test_a_seed_repeats_the_report():
    def report(seed):
        return exact.measure_mistakes("random", "awari:seeds=2", games=10, seed=seed)

    assert report(1) == report(1) != report(2)


def test_oware_is_exact_in_endgames_and_estimated_before():
    options = {"games": 12, "estimate_nodes": 200}
    report = exact.measure_mistakes("random", "oware", "random", table_seeds=9, **options)
    assert report.exact["all"].moves == report.exact["endgame"].moves > 0
    assert report.estimated["opening"].moves > 0


@pytest.mark.parametrize("game", [Awari(), Kalah(), Oware(quiet_limit=4)], ids=str)
def test_a_records_mistakes_are_those_that_brute_force_finds(game):
    total = 0
    for seed, start in enumerate(brute_force.endgames(game, 15, [7])):
        record = random_record(start, seed)
        truths = [brute_force.move_results(state) for state in record.states()[:-1]]
        expected = [
            (index, truth, True)
            for index, truth in enumerate(truths)
            if truth[record.moves[index]] < max(truth.values())
        ]
        found = exact.find_mistakes(record, table_seeds=7)
        assert [(mistake.index, mistake.values, mistake.exact) for mistake in found] == expected
        total += len(found)
    assert total > 3


def test_a_record_without_a_quiet_limit_gets_estimates_that_say_so():
    record = random_record(Oware(quiet_limit=None).initial_state(), 0)
    found = exact.find_mistakes(record, estimate_nodes=500)
    assert found
    assert all(not mistake.exact and "an estimate" in str(mistake) for mistake in found)
    assert exact.find_mistakes(records.Record(record.game)) == []


def test_annotating_keeps_comments_and_does_not_repeat_itself():
    record = records.Record(Kalah(seeds=2, capture_empty=True), [0], comments={0: "Bold."})
    once = exact.annotated(record, exact.find_mistakes(record))
    assert once.comments[0].startswith("Bold. Mistake: turns a win into a loss; ")
    assert exact.annotated(once, exact.find_mistakes(once)) == once


@pytest.mark.parametrize("game", ["awari:seeds=2", "oware:quiet_limit=20"])
def test_labels_are_distinct_positions_with_their_true_values(game, tmp_path):
    options = {"agent": "random", "encoding": "counts", "table_seeds": 8}
    for name in "ab":
        exact.export_labels(tmp_path / f"{name}.npz", game, 50, **options)
    labels, again = (exact.load_labels(tmp_path / f"{name}.npz") for name in "ab")
    assert np.array_equal(labels["observations"], again["observations"])
    assert len(np.unique(labels["observations"], axis=0)) == 50
    assert_true_labels(labels)


def assert_true_labels(labels):
    game = make_game(labels["game"])
    assert np.array_equal(np.isnan(labels["values"]), labels["masks"] == 0)
    for row, values in enumerate(labels["values"]):
        parts = (labels[name][row] for name in ("boards", "stores", "turns", "quiet"))
        found = exact.solve(game.position(*parts))
        assert {action: values[action] for action in found.values} == found.values
        assert labels["results"][row] == found.result


def test_the_stored_sample_of_labels_still_opens_and_a_newer_one_is_refused(tmp_path):
    labels = exact.load_labels(SAMPLES / "labels-v1.npz")
    assert_true_labels(labels)
    np.savez(tmp_path / "newer.npz", **labels | {"version": 2})
    with pytest.raises(ValueError, match="format version 2, and this release reads version 1"):
        exact.load_labels(tmp_path / "newer.npz")
    (tmp_path / "cut.npz").write_bytes((SAMPLES / "labels-v1.npz").read_bytes()[:500])
    with pytest.raises(ValueError, match="is damaged"):
        exact.load_labels(tmp_path / "cut.npz")


def test_asking_for_more_positions_than_there_are_writes_nothing(tmp_path):
    def leftmost(observation, mask):
        return mask.argmax()

    with pytest.raises(ValueError, match=r"reach only \d+ distinct positions"):
        exact.export_labels(tmp_path / "a.npz", "awari:seeds=1", agent=leftmost, exploration=0)
    assert list(tmp_path.iterdir()) == []


def test_annotating_again_keeps_what_a_person_added():
    record = records.Record("kalah:seeds=2,capture_empty=true", [0, 0])
    mistakes = exact.find_mistakes(record)
    edited = records.Record(
        record.game, record.moves, comments={0: f"{mistakes[0]} Short of time."}
    )
    assert exact.annotated(edited, mistakes).comments[0] == f"Short of time. {mistakes[0]}"


def test_a_function_is_shown_the_encoding_that_was_asked_for():
    sizes = set()

    def first(observation, mask):
        sizes.add(len(observation))
        return mask.argmax()

    exact.measure_mistakes(first, "awari:seeds=2", games=2, encoding="counts")
    assert sizes == {16}


def test_a_forfeit_is_a_blunder_and_the_other_ways_with_illegal_moves_work():
    def stubborn(observation, _mask):
        assert observation.keys() == {"observation", "action_mask"}
        return 9

    measure = functools.partial(
        exact.measure_mistakes, stubborn, "awari:seeds=2", games=10, mask_in_observation=True
    )
    forfeits, replaced = measure(), measure(on_illegal="random", threads=1)
    overall = forfeits.exact["all"]
    assert (overall.moves, overall.blunders, overall.accuracy, forfeits.worst) == (10, 10, 0, ())
    assert "forfeited 10 of 10 games" in forfeits.warnings[0]
    assert f"{replaced.exact['all'].moves} illegal moves" in replaced.warnings[0]
    with pytest.raises(IllegalMoveError):
        measure(on_illegal="raise")


def test_players_that_repeat_one_line_get_a_warning():
    players = "engine:50nodes", "awari:seeds=2", "engine:20nodes"
    assert exact.measure_mistakes(*players, games=40).warnings == ()
    (warning,) = exact.measure_mistakes(*players, games=40, opening_moves=0).warnings
    assert "only 2 of 40 games are distinct" in warning
