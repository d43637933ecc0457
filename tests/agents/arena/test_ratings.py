import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from oware_agents import make_agent
from oware_agents.arena import (
    build_ladder,
    compare,
    load_ladder,
    may_be_saved_over,
    rate,
    tournament,
)
from oware_agents.arena._rate import usual_pairs
from oware_env._support.progress import Progress

FORMATS = Path(__file__).parents[2] / "data" / "formats"


def forfeits(observation, mask):
    return 9


@pytest.fixture(scope="module")
def small():
    return build_ladder("awari:seeds=2", depth=3, games=200)


def test_shipped_ladders_climb_from_random_at_zero_to_depth_14(game):
    rungs = load_ladder(game).rungs
    assert [rung.name for rung in rungs] == ["random", *(f"minimax:{d}" for d in range(1, 15))]
    assert rungs[0].elo == 0
    assert all(low.elo < high.elo for low, high in zip(rungs, rungs[2:], strict=False))
    assert all(rung.interval[0] < rung.elo < rung.interval[1] for rung in rungs[1:])


def test_shipped_ratings_explain_the_points_that_each_rung_took(game):
    ladder = load_ladder(game)
    elos = {rung.name: rung.elo for rung in ladder.rungs}
    surplus = dict.fromkeys(elos, 0.0)
    for match in ladder.matches:
        expected = 1 / (1 + 10 ** ((elos[match.opponent] - elos[match.agent]) / 400))
        points = match.wins + match.draws / 2 - expected * 2 * sum(match.pairs)
        surplus[match.agent] += points
        surplus[match.opponent] -= points
    assert max(map(abs, surplus.values())) < 3  # What rounding to 0.1 Elo can move.


def test_rebuilding_gives_the_shipped_matches(game):
    assert build_ladder(game, depth=1).matches == load_ladder(game).matches[:1]


def test_a_rung_finds_itself(game):
    rating = rate("minimax:3", game, games=600, seed=1)
    assert rating.interval[0] < load_ladder(game).rungs[3].elo < rating.interval[1]
    assert rating.depth == pytest.approx(3, abs=0.5)
    assert sum(result.games for result in rating.results) == 600
    assert "minimax:3" in [result.opponent for result in rating.results]
    assert rating.anchored_interval[0] < rating.interval[0]
    assert f"plays like depth {rating.depth:.1f}" in rating.summary


def test_a_deep_rung_plays_like_its_own_depth_although_it_rates_below_its_rung():
    rating = rate("minimax:10", "kalah", games=3000, seed=1)
    assert rating.interval[1] < load_ladder("kalah").rungs[10].elo
    assert rating.depth == pytest.approx(10, abs=0.6)


def test_a_deep_rung_of_the_small_board_plays_like_its_own_depth():
    game = "oware:pits=4,seeds=3"
    rating = rate("minimax:10", game, games=6000, seed=0)
    assert rating.interval[1] < load_ladder(game).rungs[10].elo
    assert rating.depth_interval[0] < 10 < rating.depth_interval[1]


def test_losing_everything_gives_a_finite_upper_bound():
    rating = rate(forfeits, "awari", games=60)
    assert rating.interval == (None, rating.elo)
    assert -1500 < rating.elo < 0
    assert rating.depth is None
    assert rating.summary.startswith("at most")
    assert rating.to_dict()["interval"][0] is None


def test_winning_everything_gives_a_finite_lower_bound():
    ladder = build_ladder("oware", depth=1, games=200)
    rating = rate("minimax:6", "oware", games=20, ladder=ladder)
    assert rating.interval == (rating.elo, None)
    assert ladder.rungs[1].elo < rating.elo < 2000
    assert rating.summary.startswith("at least")


def test_adding_an_agent_moves_no_rung_and_survives_saving(small, tmp_path):
    rating = rate("minimax:4", small.game, games=60, ladder=small)
    grown = small.with_rating(rating).with_rating(rating)
    assert (grown.rungs, grown.edition) == (small.rungs, small.edition)
    assert [(agent.name, agent.elo) for agent in grown.agents] == [
        ("minimax:4", round(rating.elo, 1))
    ]
    grown.save(tmp_path / "ladder.json")
    assert load_ladder(small.game, tmp_path / "ladder.json") == grown
    with pytest.raises(ValueError, match="was rated on"):
        load_ladder("awari").with_rating(rating)


def test_depth_is_read_off_between_the_rungs():
    ladder = load_ladder("awari")
    elos = [rung.elo for rung in ladder.rungs]
    assert ladder.depth_of(0.7 * elos[5] + 0.3 * elos[6]) == pytest.approx(5.3)
    assert [ladder.depth_of(elo) for elo in (-1, 0, max(elos) + 1)] == [None, 0, None]


def test_other_rules_need_their_own_ladder(small):
    with pytest.raises(ValueError, match="--rebuild"):
        rate("easy", "awari:seeds=2")
    with pytest.raises(ValueError, match="not for awari"):
        rate("easy", "awari", ladder=small)


def test_a_version_1_ladder_opens():
    ladder = load_ladder("awari:seeds=2", FORMATS / "ladder-v1.json")
    assert [rung.name for rung in ladder.rungs + ladder.agents][-2:] == ["minimax:2", "ruthless"]


def test_a_version_1_ladder_may_be_saved_over_and_becomes_version_2(tmp_path):
    path = tmp_path / "ladder.json"
    path.write_bytes((FORMATS / "ladder-v1.json").read_bytes())
    ladder = load_ladder("awari:seeds=2", path)
    assert may_be_saved_over(path, ladder, adding=False)
    ladder.save(path)
    assert json.loads(path.read_text())["version"] == 2
    assert load_ladder("awari:seeds=2", path) == ladder


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: data.update(version=3), r"version 3.*upgrade"),
        (lambda data: data.update(version=None), r"damaged: its format version is None$"),
        (lambda data: data.pop("rungs"), "has no 'rungs'"),
        (lambda data: data["rungs"][1].update(name="mine:agent"), "rungs are not random"),
        (lambda data: data["rungs"][1].update(elo=1.0), "not those of the edition"),
    ],
)
def test_a_newer_or_edited_ladder_is_refused(edit, message, tmp_path):
    data = json.loads((FORMATS / "ladder-v1.json").read_text())
    edit(data)
    (tmp_path / "ladder.json").write_text(json.dumps(data))
    with pytest.raises(ValueError, match=message):
        load_ladder("awari:seeds=2", tmp_path / "ladder.json")


def test_a_wide_ladder_is_fitted_around_the_minimax_ladder_and_links_its_families():
    sizes = {"depth": 4, "games": 100}
    built, plain = (build_ladder("awari:seeds=2", wide=wide, **sizes) for wide in (True, False))
    assert set(plain.rungs) < set(built.rungs)
    assert built.settings["scale"] == plain.edition
    elos = {rung.name: rung.elo for rung in built.rungs}
    assert 0 < elos["noisy:0.6:minimax:1"] < elos["positional:2"] < elos["perfect"]
    met = {
        frozenset(re.findall("minimax|positional|engine", f"{m.agent} {m.opponent}"))
        for m in built.matches
    }
    assert sum(len(families) == 2 for families in met) == 3


def test_a_wide_ladder_of_release_0_2_opens_and_a_rating_on_it_says_that_its_scale_is_its_own():
    ladder = load_ladder("awari:seeds=2", FORMATS / "ladder-v2.json")
    assert ladder.edition == json.loads((FORMATS / "ladder-v2.json").read_text())["edition"]
    rating = rate("easy", ladder.game, games=200, ladder=ladder)
    assert rating.anchored_interval[0] < rating.interval[0] < rating.elo
    assert "has a scale of its own" in rating.warnings[-1]


def test_agents_that_an_earlier_release_added_to_a_ladder_are_marked_until_rated_again():
    ladder = load_ladder("awari:seeds=2", FORMATS / "ladder-v1.json")
    assert "add ruthless again" in ladder.warnings[-1]
    assert not ladder.with_rating(rate("ruthless", ladder.game, games=60, ladder=ladder)).warnings


def test_a_wide_ladder_never_names_code_to_run(tmp_path):
    text = (FORMATS / "ladder-v2.json").read_text().replace('"perfect"', '"os:abort"')
    (tmp_path / "ladder.json").write_text(text)
    with pytest.raises(ValueError, match="three families"):
        load_ladder("awari:seeds=2", tmp_path / "ladder.json")


def test_shipped_wide_ladders_keep_the_minimax_ratings(game):
    rungs = load_ladder(game, wide=True).rungs
    assert set(load_ladder(game).rungs) < set(rungs)
    names = {rung.name for rung in rungs}
    assert {"minimax:14", "positional:12", "engine:100000nodes"} <= names
    assert ("perfect" in names) == (game.name == "awari")


@pytest.mark.parametrize(
    ("text", "wide", "edition"),
    [
        ("oware", True, "oware-wide-b31e03"),
        ("awari", True, "awari-wide-36de1d"),
        ("kalah", True, "kalah-wide-f4e399"),
        ("oware:pits=4,seeds=3", True, "oware:pits=4,seeds=3-wide-219716"),
        ("oware:pits=4,seeds=3", False, "oware:pits=4,seeds=3-324768"),
        ("oware:quiet_limit=none", False, "oware:quiet_limit=none-e45dbd"),
    ],
)
def test_the_other_shipped_ladders_keep_their_editions_and_their_first_match(text, wide, edition):
    ladder = load_ladder(text, wide=wide)
    assert ladder.edition == edition
    if not wide:
        assert (
            build_ladder(text, depth=1, games=ladder.settings["games"]).matches
            == ladder.matches[:1]
        )


@pytest.fixture(scope="module")
def uneven():
    """It does better against deep minimax, and worse against shallow, than one curve predicts."""
    return rate("noisy:0.1:ppo", "awari", games=2000)


def test_a_rating_is_the_elo_that_predicts_the_weighted_score_against_every_depth(uneven):
    weights = [1] * 9 + [0.65**n for n in range(1, 7)]
    expected = 1 / (1 + 10 ** ((np.array(uneven.rung_elos) - uneven.elo) / 400))
    scores = [result.score for result in uneven.results]
    assert np.dot(weights, scores - expected) == pytest.approx(0, abs=1e-9)
    assert uneven.expected_scores == pytest.approx(expected)
    games = np.array([result.games for result in uneven.results])
    assert games == pytest.approx(2000 * np.divide(weights, sum(weights)), abs=4)


def test_scores_off_the_curve_are_a_finding_and_leave_the_interval_alone(uneven):
    assert uneven.misfit < 0.001
    assert "do not follow one Elo curve" in str(uneven)
    assert uneven.warnings == []
    assert np.ptp(uneven.interval) / 2 < 22


def test_rungs_far_above_are_skipped_and_the_progress_keeps_its_total(monkeypatch):
    seen = []
    monkeypatch.setattr(Progress, "advance", counting(Progress.advance, seen))
    rating = rate("random", "oware", games=1000)
    assert 3 < len(rating.results) < 8
    assert [result.score for result in rating.results[-2:]] == [0, 0]
    assert sum(result.games for result in rating.results) == 1000
    assert rating.interval[0] < 0 < rating.interval[1]
    assert ({total for _, total in seen}, seen[-1][0]) == ({1000}, 1000)


def counting(advance, seen):
    def counted(bar, amount):
        advance(bar, amount)
        seen.append((bar.done, bar.total))

    return counted


@pytest.mark.parametrize(
    ("agent", "games"),
    [
        ("ppo", 6000),
        ("minimax:8", 6000),
        (forfeits, 2000),
        ("mcts:1000", 2000),
        ("noisy:0.1:minimax:14", 600),
        ("engine:1000000nodes", 200),
        ("engine:1ms", 200),
    ],
)
def test_a_slow_agent_gets_fewer_games_by_default(agent, games):
    assert 2 * usual_pairs(make_agent(agent, "oware")) == games


def test_a_tournament_ranks_by_strength_and_its_table_adds_up():
    found = tournament(["easy", "minimax:4", "random"], "kalah", games=100)
    assert [standing.agent for standing in found.standings] == ["minimax:4", "easy", "random"]
    assert sum(standing.elo for standing in found.standings) == pytest.approx(0, abs=1e-6)
    for standing in found.standings:
        assert standing.wins + standing.draws + standing.losses == 200
        scores = found.cross_table[standing.agent].values()
        assert np.mean(list(scores)) == pytest.approx(standing.score)


def test_a_tournament_with_a_clean_sweep_stays_finite_and_says_so():
    found = tournament({"a": "easy", "b": "random", "c": forfeits}, "awari", games=40)
    assert all(math.isfinite(end) for standing in found.standings for end in standing.interval)
    assert "took 0 points" in found.warnings[-1]


def test_a_tournament_warns_of_a_near_sweep_but_not_of_a_contest():
    near = tournament(["random", "minimax:3"], "awari", games=100)
    assert 0 < near.results[0].score < 0.05
    assert "too few to measure" in near.warnings[0]
    assert tournament("minimax:2-3", "awari", games=100).warnings == []


def test_a_wide_gap_is_found_in_few_games_from_either_side():
    for first, second, verdict in ("ruthless", "easy", "first"), ("easy", "ruthless", "second"):
        found = compare(first, second, "awari")
        assert (found.verdict, found.stronger) == (verdict, "ruthless")
        assert found.results[0].games < 100


def test_equal_agents_are_even_or_undecided_when_the_games_run_out():
    assert compare("easy", "easy", "awari", margin=40).verdict == "even"
    short = compare("easy", "minimax:1", "awari", max_games=50)
    assert (short.verdict, short.stronger, short.results[0].games) == ("undecided", None, 50)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"opponent": "random"', '"opponent": "RANDOM"', "a match names 'RANDOM'"),
        ('"agent": "minimax:2"', '"agent": "mine:play"', "a match names 'mine:play'"),
        ('"name": "random"', '"name": "RANDOM"', "it has 'RANDOM'"),
        ('"opponent": "minimax:13"', '"opponent": "random"', "no match of minimax:14 against"),
    ],
)
def test_a_ladder_file_that_names_an_unknown_agent_is_refused(tmp_path, old, new, cause):
    load_ladder("awari").save(file := tmp_path / "l.json")
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=rf"l\.json is not a ladder that can be read: .*{cause}"):
        load_ladder("awari", file)
