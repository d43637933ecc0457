"""After a clean sweep a rating has only a bound, which no output gives as its Elo."""

import csv
import json
import re

import pytest

from oware_agents import arena


def forfeits(*_):
    return 9


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("agent", "missing"), [(forfeits, 0), ("engine:3000nodes", 1)])
def test_a_sweep_has_no_elo_in_a_rating_or_a_saved_ladder(agent, missing, tmp_path):
    ladder = arena.build_ladder("oware", depth=1, games=100)
    rating = arena.rate(agent, "oware", games=10, ladder=ladder, name="swept")
    data = rating.to_dict()
    assert data["elo"] is data["interval"][missing] is None
    assert data["interval"][1 - missing] is not None
    assert set(data["expected_scores"]) == {None}
    grown = ladder.with_rating(rating)
    grown.save(tmp_path / "l.json")
    assert json.loads((tmp_path / "l.json").read_text())["agents"][0]["elo"] is None
    assert arena.load_ladder("oware", tmp_path / "l.json") == grown


def test_a_sweep_has_no_elo_in_a_scorecard_or_its_methods_mean(tmp_path):
    found = arena.benchmark({"m": [forfeits, "easy"]}, "awari", measures="ratings", games=60)
    (method,) = found.to_dict()["scorecards"]
    for card in method, method["runs"][0]:
        assert {rating["elo"] for rating in card["ratings"].values()} == {None}
    found.write_csv(tmp_path / "r.csv")
    swept, easy = rows_of(tmp_path / "r.csv")
    assert (swept["elo_overall"], swept["elo_minimax"], swept["elo_overall_low"]) == ("", "", "")
    assert float(swept["elo_overall_high"]) < float(easy["elo_overall"])


def test_a_sweep_has_no_elo_in_a_tournament(tmp_path):
    found = arena.tournament({"a": "ruthless", "b": "random", "c": forfeits}, "oware", games=10)
    best, middle, worst = found.to_dict()["standings"]
    assert best["elo"] is best["interval"][1] is worst["elo"] is worst["interval"][0] is None
    assert middle["interval"][0] < middle["elo"] < middle["interval"][1]
    assert re.search(r"^3\. c +- +\S+ or less", str(found), re.MULTILINE)
    found.write_report(tmp_path)
    assert [row["elo"] == "" for row in rows_of(tmp_path / "standings.csv")] == [True, False, True]
