import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from oware_agents import Agent, arena, exact, make_agent
from oware_agents.arena._methods import methods_in
from oware_env import make_game, records
from oware_env._support.progress import Progress

GAME = "awari:seeds=2"
FORMATS = Path(__file__).parents[2] / "data" / "formats"
LADDER = FORMATS / "ladder-v2.json"
SMALL = {"games": 60, "starts": 10, "budget": 300, "ladder": LADDER}
RATED = {"games": 60, "ladder": LADDER, "measures": "ratings"}


def leftmost(observation, mask):
    return np.flatnonzero(mask)[0]


@pytest.fixture(scope="module")
def methods():
    runs = {"noisy": [f"noisy:0.{n}:easy" for n in (5, 6, 7)], "deep": "minimax:5-7"}
    return arena.benchmark(runs | {"one": "perfect"}, GAME, **SMALL)


def test_perfect_converts_every_start_makes_no_mistake_and_is_never_exploited(methods):
    card = methods.scorecards[2]
    assert (card.conversion.score, card.mistakes.score, card.exploited.score) == (1, 0, 0)
    assert card.mistakes.trials > card.conversion.trials > 100
    assert card.exploits == ()


def test_the_json_has_each_figure_with_its_interval_at_the_top():
    found = arena.benchmark("minimax:3", GAME, **SMALL | {"games": 900})
    data = json.loads(json.dumps(found.to_dict()))
    own = next(r.elo for r in arena.load_ladder(GAME, LADDER).rungs if r.name == "minimax:3")
    assert list(data["ratings"]) == ["overall", "minimax", "positional", "engine"]
    for rating in data["ratings"].values():
        assert rating["interval"][0] < rating["elo"] < rating["interval"][1]
        assert rating["elo"] == pytest.approx(own, abs=70)
    for name in "conversion", "exploited", "mistakes":
        assert 0 < data[name]["interval"][0] < data[name]["score"] <= data[name]["interval"][1]
    assert sum(data["endings"].values()) == pytest.approx(1)
    assert data["settings"]["ladder"] in data["citation"]
    assert data["settings"]["won_starts"] in data["citation"]


def test_conversion_and_mistakes_are_those_of_the_stored_games(tmp_path):
    found = arena.benchmark("minimax:2", GAME, measures=["conversion"], store=tmp_path / "db")
    arena.write_games(tmp_path / "db", tmp_path / "games.ogn")
    games, (card,) = records.read(tmp_path / "games.ogn"), found.scorecards
    assert np.mean([g.outcome.winner == g.start.turn for g in games]) == card.conversion.score
    mistakes = [m for game in games for m in exact.find_mistakes(game)]
    assert len(mistakes) == round(card.mistakes.score * card.mistakes.trials) > 0
    assert card.ratings is card.exploited is None


def test_a_card_does_not_depend_on_its_company_or_the_threads(methods):
    alone = arena.benchmark("minimax:6", GAME, threads=1, **SMALL).scorecards[0]
    assert alone == methods.scorecards[1].runs[1]


def test_a_method_is_the_mean_of_its_runs_and_methods_are_compared(methods):
    noisy, deep, _ = methods.scorecards
    elos = [run.ratings["overall"].elo for run in deep.runs]
    student = 4.303 * np.std(elos, ddof=1) / 3**0.5
    own = np.mean([np.ptp(run.ratings["overall"].interval) / 2 for run in deep.runs])
    assert deep.ratings["overall"].elo == pytest.approx(np.mean(elos))
    assert student <= np.ptp(deep.ratings["overall"].interval) / 2 < np.hypot(student, own)
    gap = next(d for d in methods.differences if d.measure == "conversion")
    assert (gap.first, gap.second) == ("noisy", "deep")
    assert gap.difference == pytest.approx(noisy.conversion.score - deep.conversion.score)
    assert gap.interval[1] < 0
    measures = [d.measure for d in methods.differences if (d.first, d.second) == ("noisy", "deep")]
    assert measures[:4] + measures[-1:] == [*deep.ratings, "head_to_head"]
    assert noisy.head_to_head["deep"].score == pytest.approx(1 - deep.head_to_head["noisy"].score)
    assert noisy.head_to_head["deep"].interval[1] < 0.5
    assert re.match(
        r"deep is \d+ Elo \(\d+ to \d+\) stronger than noisy overall\. "
        r"Head to head, deep beats noisy, scoring 0\.[6-9]",
        methods.findings[0],
    )


def test_every_output_says_what_was_found_and_how_the_intervals_were(methods, tmp_path):
    page = methods.write_report(tmp_path).read_text("utf-8")
    latex = re.sub("%.*", "", methods.to_latex().replace(r"\%", ""))
    for text in str(methods), methods.to_markdown(), latex, page, json.dumps(methods.to_dict()):
        words = " ".join(text.split())
        for part in "stronger than noisy", "paired by opening", "two-way", "has a scale of its own":
            assert part in words
    assert "sampling error alone" in (tmp_path / "scorecards.csv").read_text("utf-8-sig")
    for plot in "ratings", "scores", "exact":
        assert (tmp_path / f"{plot}.pdf").read_bytes().startswith(b"%PDF")
        assert b"/Type3" not in (tmp_path / f"{plot}.pdf").read_bytes()


def compared(gap, score, runs=0):
    """A benchmark in which a leads b by `gap` Elo, and has that score against it."""
    head_to_head = {"b": arena.Share(score, (score - 0.05, score + 0.05), 1000)}
    first = arena.Scorecard("a", head_to_head=head_to_head, runs=(arena.Scorecard("r"),) * runs)
    lead = 2 * score - 1
    differences = (
        arena.Difference("a", "b", "overall", gap, (gap - 20, gap + 20)),
        arena.Difference("a", "b", "head_to_head", lead, (lead - 0.1, lead + 0.1)),
    )
    settings = {"command": "benchmark", "game": "oware", "seed": 0}
    return arena.Benchmark(settings, (), (first, arena.Scorecard("b")), differences)


A_LEADS = "a is 50 Elo (30 to 70) stronger than b overall."
B_LEADS = "b is 50 Elo (30 to 70) stronger than a overall."
NEITHER_LEADS = "a and b could not be told apart overall: +10 Elo (-10 to +30)."


@pytest.mark.parametrize(
    ("gap", "score", "overall", "head_to_head"),
    [
        (50, 0.6, A_LEADS, "a beats b, scoring 0.600 (0.550 to 0.650)."),
        (-50, 0.6, B_LEADS, "b loses to a, scoring 0.400 (0.350 to 0.450)."),
        (50, 0.52, A_LEADS, "a could not be told apart from b, scoring 0.520 (0.470 to 0.570)."),
        (10, 0.7, NEITHER_LEADS, "a beats b, scoring 0.700 (0.650 to 0.750)."),
        (10, 0.4, NEITHER_LEADS, "a loses to b, scoring 0.400 (0.350 to 0.450)."),
    ],
)
def test_a_finding_gives_a_verdict_overall_and_one_head_to_head(gap, score, overall, head_to_head):
    assert compared(gap, score).findings == [f"{overall} Head to head, {head_to_head}"]


@pytest.mark.parametrize(
    ("gap", "runs", "advised"), [(10, 3, True), (50, 3, False), (10, 0, False)]
)
def test_more_runs_are_advised_where_methods_could_not_be_told_apart(gap, runs, advised):
    assert ("More runs" in compared(gap, 0.6, runs).to_markdown()) == advised


def test_the_difference_head_to_head_is_explained_beside_its_table():
    text = compared(50, 0.6).to_markdown()
    assert "+0.200" in text
    assert "the first one's score minus the second's" in text


def test_the_progress_knows_its_total_from_the_start(monkeypatch):
    totals, advance = set(), Progress.advance
    monkeypatch.setattr(
        Progress, "advance", lambda bar, n: totals.add(bar.total) or advance(bar, n)
    )
    measures = "ratings,conversion,exploited,head_to_head"
    found = arena.benchmark(["random", "m=minimax:1-2"], GAME, measures=measures, **SMALL)
    assert sum(result.games for result in found.results) == max(totals)
    assert len(totals) == 1


def test_a_stopped_benchmark_resumes_to_the_same_cards(tmp_path):
    class Failing(Agent):
        left = 40

        def choose(self, view):
            self.left -= 1
            assert self.left, "stopped"
            return view.masks.argmax(1)

    agent, options = Failing(make_game(GAME), "mine"), SMALL | {"store": tmp_path / "db"}
    with pytest.raises(AssertionError, match="stopped"):
        arena.benchmark(["easy", agent], GAME, **options)
    whole = arena.benchmark(["easy", agent], GAME, **SMALL).scorecards
    for _ in range(2):
        assert arena.benchmark(["easy", agent], GAME, **options).scorecards == whole


def test_globs_group_runs_and_steps_in_their_names_make_curves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = Path(arena.__file__).parents[1] / "_networks/weights/awari-zero.safetensors"
    for seed, steps in [(0, 900), (0, 1000), (0, 80), (1, 1000), (1, 900)]:
        (tmp_path / f"seed={seed}").mkdir(exist_ok=True)
        (tmp_path / f"seed={seed}/m_{steps}_steps.safetensors").write_bytes(weights.read_bytes())
    found = arena.benchmark("mine=transfer:zero:seed*/*.safetensors", GAME, **RATED)
    (card,) = found.scorecards
    assert (card.name, [run.steps for run in card.runs]) == ("mine", [1000, 1000])
    assert [point.steps for point in card.curve] == [900, 1000]
    found.write_report("report")
    assert Path("report/curves.png").stat().st_size > 5000
    with Path("report/scorecards.csv").open(encoding="utf-8-sig") as file:
        assert sorted(int(row["steps"]) for row in csv.DictReader(file)) == [
            80,
            900,
            900,
            1000,
            1000,
        ]


def test_files_are_grouped_as_trainers_leave_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, ("lr=1", "lr=2")):
        folder.mkdir()
        for name in "m_5_steps.zip", "m_10_steps.zip", "m_vecnormalize_5_steps.pkl", "best.zip":
            (folder / name).touch()
    ((name, runs),) = methods_in("lr=[1,2]/m_*")
    assert (name, [list(run) for run in runs]) == ("lr=[1,2]/m_*", [[5, 10], [5, 10]])
    assert methods_in({"m": {5: Path("lr=1/best.zip")}}) == [("m", [{5: "lr=1/best.zip"}])]
    with pytest.raises(ValueError, match=r"both checkpoints.*best\.zip"):
        methods_in("lr=*/*.zip")


def test_a_forfeit_is_a_mistake_and_runs_that_agree_are_not_certain():
    (card,) = arena.benchmark(lambda *_: 9, GAME, measures="conversion").scorecards
    assert (card.conversion.score, card.mistakes.score) == (0, 1)
    (card,) = arena.benchmark({"m": [leftmost] * 3}, GAME, **RATED).scorecards
    for family, rating in card.ratings.items():
        own = card.runs[0].ratings[family]
        assert np.ptp(rating.interval) == pytest.approx(np.ptp(own.interval), rel=0.05)


def test_runs_that_nearly_agree_are_hardly_surer_than_one_of_them():
    runs = [f"noisy:0.00{n}:minimax:2" for n in range(1, 6)]
    (card,) = arena.benchmark({"m": runs}, GAME, **RATED).scorecards
    widths = [np.ptp(each.ratings["overall"].interval) for each in (card, *card.runs)]
    assert widths[0] == pytest.approx(np.mean(widths[1:]), rel=0.05)


def test_against_minimax_is_what_rate_gives():
    (card,) = arena.benchmark("easy", "oware", measures="ratings", games=400, seed=3).scorecards
    rating = arena.rate("easy", "oware", games=400, seed=3)
    assert card.ratings["minimax"] == arena.Elo(rating.elo, rating.interval)
    assert [card.scores[r.opponent] for r in rating.results] == [r.score for r in rating.results]


def test_the_citation_says_what_a_function_was_shown():
    found = arena.benchmark(leftmost, GAME, encoding="counts", mask_in_observation=True, **RATED)
    assert "encoding=counts, mask_in_observation=True, seed 0" in found.citation
    assert "encoding" not in arena.benchmark("easy", GAME, **RATED).citation


def test_checkpoints_can_be_objects():
    run = {0: "random", 10: leftmost, 20: make_agent("ruthless", GAME)}
    (card,) = arena.benchmark({"mine": run}, GAME, **RATED).scorecards
    assert [point.steps for point in card.curve] == [0, 10, 20]
    assert card.ratings == card.curve[-1].ratings != card.curve[0].ratings


def test_a_run_that_loses_everything_leaves_its_method_only_a_bound():
    (card,) = arena.benchmark({"m": [lambda *_: 9, "easy"]}, GAME, **RATED).scorecards
    assert card.ratings["overall"].interval == (None, card.ratings["overall"].elo)


def test_what_is_out_of_reach_is_left_out_with_the_reason(tmp_path):
    found = arena.benchmark("easy", "awari:seeds=1", starts=2, budget=10)
    assert "--rebuild --wide" in found.to_dict()["left_out"]["ratings"]
    assert found.to_dict()["ratings"] is None
    for text in found.write_report(tmp_path).read_text(), found.to_markdown(), found.to_latex():
        assert "Left out, ratings" in text


def test_a_benchmark_that_measures_nothing_is_an_error():
    reasons = "nothing can be measured.*--rebuild --wide.*has no exact values.*repetition rule"
    with pytest.raises(ValueError, match=reasons):
        arena.benchmark("easy", "oware:quiet_limit=none")
    with pytest.raises(ValueError, match="under a clock"):
        arena.benchmark("engine:1ms", GAME, measures="exploited")


def test_an_engine_without_weights_is_no_family_of_its_own(tmp_path):
    found = arena.benchmark(["easy", "random"], "minioware", measures="ratings", games=6)
    assert list(found.to_dict()["ratings"]) == ["overall", "minimax", "positional"]
    rating = arena.rate(
        "easy", "minioware", games=6, ladder=arena.load_ladder("minioware", wide=True)
    )
    assert list(rating.families) == ["minimax", "positional"]
    page = found.write_report(tmp_path).read_text("utf-8")
    for text in page, found.to_markdown(), found.to_latex(), str(found), str(rating):
        assert "no weights for 4 pits" in " ".join(text.split())
        assert "Engine" not in text


@pytest.mark.parametrize(
    "name", ["a|b", r"a\|b", "*a* _b_ `c`", "[x](y) <b>&amp;", "~~a~~ $x$ www.a.org http://a.b"]
)
def test_names_stay_text_in_markdown(name):
    text = arena.benchmark({name: "easy"}, GAME, **RATED).to_markdown()
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    cell = tokens[[token.type for token in tokens].index("td_open") + 1]
    assert [(part.type, part.content) for part in cell.children] == [("text", name)]


def test_names_stay_text_in_latex():
    text = arena.benchmark({"[a]\n\\input{x} 5% & $_--": "easy"}, GAME, **RATED).to_latex()
    assert r"{[}a{]} \textbackslash{}input\{x\} 5\% \& \$\_-{}-}" in text.replace(r"\\", " ")
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert [len(re.findall(r"(?<!\\)&", row)) for row in rows[:2]] == [1, 1]


def with_long_names(found):
    """The same benchmark, with names as long as paths."""
    name = "runs/learning_rate-0.0003/hidden_256/{}".format
    cards = [
        replace(
            card,
            name=name(card.name),
            head_to_head={name(other): share for other, share in card.head_to_head.items()},
        )
        for card in found.scorecards
    ]
    gaps = [replace(g, first=name(g.first), second=name(g.second)) for g in found.differences]
    return replace(found, scorecards=cards, differences=gaps)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_of_three_cards_fits_the_page_of_an_article(methods, tmp_path):
    def log_of(found):
        (tmp_path / "paper.tex").write_text(
            r"\documentclass{article}\usepackage{booktabs}\begin{document}\begin{table}\centering"
            + f"\n{found.to_latex()}"
            + r"\caption{Scores}\end{table}\end{document}"
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout

    assert not re.search(b"Overfull|too large", log_of(methods))
    assert b"Overfull" not in log_of(with_long_names(methods))


def test_a_legend_of_long_names_stays_inside_its_plot(methods):
    for figure in with_long_names(methods)._plots().values():
        figure.draw_without_rendering()
        assert figure.legends[0].get_window_extent().width <= figure.bbox.width


def test_a_citation_of_games_head_to_head_gives_their_number():
    found = arena.benchmark(["easy", "random"], GAME, measures="head_to_head", games=12)
    assert "12 games head to head" in found.citation


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        ([], {}, "at least one agent"),
        ("nowhere/*", {}, "no file or folder matches nowhere/"),
        ("mine=", {}, "no run"),
        (["a=easy,random", "a=minimax:2-3"], {}, "two methods are named a"),
        ("easy", {"measures": "ratings,exploit"}, "exploited"),
        ("easy", {"measures": []}, "at least one of"),
        ("easy", {"starts": 3}, "starts must be even"),
        ("easy", {"budget": 10**8}, "budget"),
        ("easy", {"measures": "head_to_head"}, "only one agent"),
        ("easy", {"ladder": FORMATS / "ladder-v1.json"}, "has only minimax"),
    ],
)
def test_bad_input_is_refused_with_the_cause(agents, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        arena.benchmark(agents, GAME, **options)


def test_a_forfeit_in_a_lost_position_is_a_mistake_too():
    class Resigns(Agent):
        """Plays its lowest pit until it is lost, and then forfeits."""

        def choose(self, view):
            lost = [exact.solve(state).result < 0 for state in view.states]
            return np.where(lost, 9, view.masks.argmax(1))

    found = arena.benchmark(Resigns(make_game(GAME), "resigns"), GAME, measures="conversion")
    mistakes, forfeits = found.scorecards[0].mistakes, found.results[0].illegal_moves
    # Each forfeit follows the mistake that lost the game.
    assert round(mistakes.score * mistakes.trials) >= 2 * forfeits > 0
