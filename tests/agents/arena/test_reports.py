import csv
import json
from html.parser import HTMLParser

import pytest

from oware_agents.arena import evaluate, rate, tournament

NAMES = ["<script>alert(1)</script>", '=1+1,"x"', "[bold]$\\frac$\x1b[2J", "_Kwabɛna 棋"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def played():
    return tournament(dict.fromkeys(NAMES, "easy"), "awari", games=4)


def test_the_report_stands_alone_and_names_stay_text(played, tmp_path):
    page = Page(played.write_report(tmp_path / "new" / "report"))
    assert "script" not in page.tags
    assert all(name.replace("\x1b", "\\x1b") in page.text for name in NAMES)
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 2
    files = {file.name: file.read_bytes() for file in (tmp_path / "new" / "report").iterdir()}
    assert files["ratings.png"][1:4] == files["cross-table.png"][1:4] == b"PNG"
    assert json.loads(files["results.json"]) == played.to_dict()
    assert b"'=1+1" in files["standings.csv"]


def test_a_spreadsheet_gets_no_formula_and_numbers_stay_numbers(played, tmp_path):
    played.write_csv(tmp_path / "results.csv")
    with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["opponent"] == '\'=1+1,"x"'
    assert [float(row["mean_margin"]) for row in rows] == [r.mean_margin for r in played.results]


def test_the_terminal_gets_no_markup_and_no_control_characters(played):
    assert "[bold]$\\frac$\\x1b[2J" in str(played)
    assert "\x1b" not in str(played)


def test_a_long_name_wraps_and_leaves_the_figures_whole():
    found = evaluate("easy", "awari", {"uci:java -jar " + "x" * 90: "random"}, games=2000)
    (result,), text = found.results, str(found)
    assert max(map(len, text.splitlines())) <= 80
    assert "{:.3f}-{:.3f}".format(*result.interval) in text
    assert text.count("x") == 2 * 90


def test_an_unbounded_rating_can_be_reported(tmp_path):
    page = Page(rate(lambda *_: None, "awari", games=6).write_report(tmp_path))
    assert "having lost every game" in page.text
    assert len(page.links) == 2


def test_the_unmasked_column_leaves_room_for_the_names_of_a_tournament():
    text = str(tournament(["ppo", "unmasked:ppo", "random"], "oware", games=40))
    (header,) = (line for line in text.splitlines() if "Distinct" in line)
    assert header.split()[0] == "Match"
    assert "Unmasked" in header
    assert "Forfeit" in text
