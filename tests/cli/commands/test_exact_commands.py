import json
from pathlib import Path

import numpy as np
import pytest

from oware_env import Kalah, records

IRVING = "kalah:seeds=2,capture_empty=true"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def record():
    game = Kalah(seeds=2, capture_empty=True)
    records.write("game.ogn", records.Record(game, [0, 0], tags={"South": "[red]Ama"}))
    return "game.ogn"


def test_solve_gives_kalahs_margins(oware):
    assert "With perfect play South wins by 10." in oware("solve", IRVING).out
    found = json.loads(oware("solve", IRVING, "--json").out)
    assert (found["result"], found["margin"], len(found["margins"])) == (1, 10, 6)
    assert json.loads(oware("solve", IRVING, "--margins=none", "--json").out)["margin"] is None


def test_solve_takes_a_position_live_or_finished(oware):
    out = oware("solve", "oware", "0-0-0-0-0-1-1-0-0-0-0-1-23-22-S-3").out
    assert "South wins. South's moves" in out
    assert out.splitlines()[-1].split() == ["F", "5", "win", "best"]
    assert "over: North wins." in oware("solve", "awari", "1-0-0-0-0-0-1-0-0-0-0-0-14-20-S").out


def test_analyse_reports_on_an_agent(oware):
    arguments = "analyse", "minimax:1", "--game", "awari:seeds=2", "--games", 10
    report, out = json.loads(oware(*arguments, "--json").out), oware(*arguments).out
    assert f"{report['exact']['all']['accuracy']:.1%}" in out
    assert report["worst"][0]["position"] in out
    assert "Estimated" not in out


def test_analyse_labels_estimates(oware):
    arguments = "--games", 2, "--table-seeds", 4, "--estimate-nodes", 300
    assert "Estimated by engine:300nodes, not exact" in oware("analyse", "random", *arguments).out


def test_analyse_annotates_a_file(oware, record):
    out = oware("analyse", record, "-o", "noted.ogn").out
    assert "Mistakes by South ([red]Ama): 1 proven" in out
    assert "Moves judged exactly: 2\n" in out
    assert "turns a win into a loss" in records.read("noted.ogn")[0].comments[0]
    assert json.loads(oware("analyse", record, "--json").out)[0]["mistakes"][0]["index"] == 0


def test_label_writes_a_file_that_numpy_opens(oware):
    assert oware("label", IRVING, "a.npz", "--positions", 20).status == 0
    with np.load("a.npz") as labels:
        assert labels["values"].shape == (20, 6)


def test_table_prints_the_path_of_the_file(oware):
    assert Path(oware("table", "oware:quiet_limit=3", "--table-seeds", 5).out.strip()).is_file()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("solve oware", "out of reach"),
        ("solve awari --margins all", "only Kalah has margins"),
        ("solve kalah 1-2-3", "cannot read the position"),
        ("table oware --table-seeds 99", "from 0 to 30, not 99"),
        ("table oware:quiet_limit=none", "without a quiet limit"),
        ("analyse missing.ogn", "missing.ogn"),
        ("analyse minmax", "did you mean 'minimax'"),
        ("analyse random --games 3", "must be even"),
        ("analyse random -o out.ogn", "--out is for analysing a file"),
        ("analyse game.ogn --games 4", "--games is for analysing an agent"),
        ("analyse game.ogn -o game.ogn --force", "it is an input"),
        ("label awari:seeds=1 a.csv", "ends in .npz"),
        ("label awari:seeds=1 a.npz --exploration 2", "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_line(oware, record, arguments, reason):
    done = oware(*arguments.split())
    assert done.status != 0
    assert reason in done.err
    assert done.err.count("\n") == 1
