"""Scorecards: several measures of an agent, which no one blind spot can flatter."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Unpack

from oware_agents.arena._ladder import Ladder, resolve_ladder
from oware_agents.arena._play.lineup import told_apart
from oware_agents.arena._play.players import Player
from oware_agents.arena._play.session import Options, Session, pairs_in, usual_opening_moves
from oware_agents.arena._reports import Reported, markup
from oware_agents.arena._reports.scorecards import grouping, remarks_on, summary_tables
from oware_agents.arena._reports.spreadsheet import scorecard_row, write_rows
from oware_agents.arena._results import scorecard
from oware_agents.arena._results.scorecard import Scorecard, agents_in
from oware_agents.arena._scorecard.measures import MEASURES, Examiner, nothing_measured
from oware_agents.arena._scorecard.methods import Method, methods_in
from oware_agents.arena._scorecard.summaries import differences, summary
from oware_env import Game, make_game
from oware_env._support.checks import one_of, whole_number
from oware_env._support.files import PathLike
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import say
from oware_env._support.seals import write_markup, write_ogn
from oware_env._support.text import printable

STARTS, BUDGET = 100, 20_000
_MOST_BUDGET, _MOST_STARTS = 10**7, 10**5


class Benchmark(Reported, scorecard.Benchmark):
    """What `benchmark` and `exploit` return."""

    def to_markdown(self) -> str:
        return markup.markdown(summary_tables(self), self._notes())

    def to_latex(self) -> str:
        """The same tables for LaTeX. They need the package booktabs. The notes are comments."""
        return markup.latex(summary_tables(self), self._notes())

    def write_exploits(self, path: PathLike) -> None:
        """The games that the adversary found, as OGN."""
        games = (game for each in self._agents() for game in each.exploits)
        write_ogn(Path(path), "exploits", games)

    def write_csv(self, path: PathLike) -> None:
        """A row for each agent: every run and checkpoint."""
        rows = [scorecard_row(card.name, a) for card in self.scorecards for a in agents_in(card)]
        write_rows(Path(path), rows)

    def _write_tables(self, folder: Path) -> None:
        super()._write_tables(folder)
        write_markup(folder / "scorecards.md", "markdown", self.to_markdown())
        write_markup(folder / "scorecards.tex", "latex", self.to_latex())
        self.write_csv(folder / "scorecards.csv")
        if "budget" in self.settings:
            self.write_exploits(folder / "exploits.ogn")

    def _notes(self) -> list[str]:
        return [*(f"Warning: {warning}" for warning in self.warnings), *remarks_on(self)]

    def _agents(self) -> list[Scorecard]:
        return [each for card in self.scorecards for each in agents_in(card)]


def benchmark(
    agents: Any,
    game: Game | str = "oware",
    *,
    measures: Collection[str] = MEASURES,
    games: int = 1200,
    starts: int = STARTS,
    budget: int = BUDGET,
    ladder: Ladder | PathLike | None = None,
    **options: Unpack[Options],
) -> Benchmark:
    """A scorecard for an agent, for each of a list, or for each method of a mapping from names.

    A method is an agent, or its runs as a list or a glob. A run is an agent, or a mapping from
    steps to checkpoints. `games` are for each rating; `starts` and `budget` are as in `exploit`.
    Raises ValueError if files can be grouped in two ways, or if no measure is within reach.
    """
    listed = measures.split(",") if isinstance(measures, str) else measures
    if not (wanted := [one_of("measure", str(name).strip(), MEASURES) for name in listed]):
        raise ValueError(f"measures must name at least one of {', '.join(MEASURES)}")
    if (ladder := None if ladder is None else resolve_ladder(game, ladder)) and not ladder.is_wide:
        raise ValueError(f"{ladder.edition} has only minimax: build a ladder with --wide")
    methods, pairs, search = methods_in(agents), pairs_in(games), _search(starts, budget)
    return _run("benchmark", methods, game, options, wanted, ladder, pairs, search)


def exploit(
    agent: AgentLike,
    game: Game | str = "oware",
    *,
    starts: int = STARTS,
    budget: int = BUDGET,
    **options: Unpack[Options],
) -> Benchmark:
    """Search each of `starts` for a line that beats the agent, asking it up to `budget` questions.

    The result is a benchmark of the one measure. ValueError says why it is out of reach, if it is.
    """
    methods: list[Method] = [(None, [{None: agent}])]
    return _run("exploit", methods, game, options, ["exploited"], None, 0, _search(starts, budget))


def _search(starts: int, budget: int) -> tuple[int, int]:
    """The pairs of starts to search, and the budget of each."""
    pairs = pairs_in(whole_number("starts", starts, 2, _MOST_STARTS), "starts")
    return pairs, whole_number("budget", budget, 1, _MOST_BUDGET)


def _run(
    command: str,
    methods: list[Method],
    game: Game | str,
    options: Options,
    measures: list[str],
    ladder: Ladder | None,
    pairs: int,
    search: tuple[int, int],
) -> Benchmark:
    opening_moves = (
        ladder.settings["opening_moves"] if ladder else usual_opening_moves(make_game(game))
    )
    with Session(game, opening_moves, options) as session:
        entered = [_players(session, *method) for method in methods]
        told_apart([player for runs in entered for run in runs for player in run.values()])
        names = [
            name if name and not _is_one_agent(runs) else next(iter(runs[0].values())).name
            for (name, _), runs in zip(methods, entered, strict=True)
        ]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two methods are named {twice[0]}: give each a name of its own")
        for name, (given, runs) in zip(names, methods, strict=True):
            if options.get("progress") and runs != [{None: given}] and given is not None:
                say(printable(f"{name}: {grouping([len(run) for run in runs])}"))
        examiner = Examiner(session, measures, ladder, pairs, *search)
        agents = [player.name for runs in entered for run in runs for player in run.values()]
        examiner.settings = session.start(command, agents=agents, **examiner.settings)
        cards = [
            summary(name, [[examiner.examine(run[n], n) for n in run] for run in runs])
            for name, runs in zip(names, entered, strict=True)
        ]
    if not (results := tuple(examiner.results)):
        raise nothing_measured(cards[0].left_out)
    return Benchmark(examiner.settings, results, tuple(cards), tuple(differences(cards)))


def _is_one_agent(runs: list[Any]) -> bool:
    return len(runs) == len(runs[0]) == 1


def _players(session: Session, method: str | None, runs: list[Any]) -> list[dict[Any, Player]]:
    def name(agent: AgentLike, run: int, steps: int | None) -> str | None:
        if _is_one_agent(runs):
            return method
        if isinstance(agent, str):
            return None
        return f"{method}, run {run}" + ("" if steps is None else f", step {steps}")

    return [
        {steps: session.player(agent, name(agent, number, steps)) for steps, agent in run.items()}
        for number, run in enumerate(runs, 1)
    ]
