"""What `benchmark` and `exploit` find."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from oware_agents.arena._results.estimates import Elo, Share
from oware_agents.arena._results.findings import Findings, versions
from oware_agents.arena._results.rating import MISFIT_CHANCE

SHARES = ("conversion", "exploited", "mistakes")
FEW_RUNS = 5


@dataclass(frozen=True)
class Scorecard:
    """One agent's figures, or their means over the `runs` of a method. None was not measured."""

    name: str
    ratings: dict[str, Elo] | None = None
    """On the wide ladder: "overall", and against "minimax", "positional" and "engine" alone."""
    conversion: Share | None = None
    """Of the won starts, those that it wins against the perfect defender."""
    exploited: Share | None = None
    """Of the starts searched, those at which the adversary succeeded: a lower bound."""
    mistakes: Share | None = None
    """In the conversion games, of its choices that mattered, those that lowered the true result."""
    endings: dict[str, float] | None = None
    """The shares of its rated games that ended in each way."""
    exploits: tuple[str, ...] = ()
    """The games that the adversary found, as OGN."""
    repeatable: int | None = None
    """In how many of those the agent makes the same moves when its chance is drawn afresh."""
    left_out: dict[str, str] = field(default_factory=dict)
    """For each measure that is out of reach, the reason."""
    steps: int | None = None
    """How far a checkpoint had been trained."""
    runs: tuple["Scorecard", ...] = ()
    """For a method of several runs, each one's last checkpoint, with its own `curve`."""
    curve: tuple["Scorecard", ...] = ()
    """Given checkpoints, a scorecard for each number of `steps` that all the runs have."""
    misfit: float | None = None
    """For one agent, the chance that one rating would give scores as scattered as these."""

    def figure(self, measure: str) -> Elo | Share | None:
        """A share by its name, or a rating by its key."""
        return getattr(self, measure) if measure in SHARES else (self.ratings or {}).get(measure)


@dataclass(frozen=True)
class Difference:
    """The first method's mean of a measure, less the second's."""

    first: str
    second: str
    measure: str
    difference: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Benchmark(Findings):
    """`results` has every match behind the scorecards, scouting aside."""

    scorecards: tuple[Scorecard, ...]
    """One for each agent or method, in order."""
    differences: tuple[Difference, ...]
    """Between each method of several runs and each other scorecard."""

    @property
    def citation(self) -> str:
        """All that another person needs to get the same figures."""
        settings, parts = self.settings, []
        if "ladder" in settings:
            parts.append("{games:,} games on {ladder}".format_map(settings))
        if "won_starts" in settings:
            parts.append(f"won starts {settings['won_starts']}")
        if "budget" in settings:
            parts.append(
                "{starts:,} starts searched with {budget:,} questions".format_map(settings)
            )
        usual = {"encoding": "onehot", "mask_in_observation": False, "on_illegal": "forfeit"}
        parts += [
            f"{name}={settings[name]}"
            for name in usual
            if settings.get(name, usual[name]) != usual[name]
        ]
        release = f"oware-env {versions()['oware-env']} {settings['command']}"
        return f"{release} at {settings['game']}: {', '.join([*parts, ''])}seed {settings['seed']}"

    @property
    def warnings(self) -> list[str]:
        return super().warnings + [line for card in self.scorecards for line in _warnings(card)]

    def to_dict(self) -> dict[str, Any]:
        """The first scorecard's figures stand at the top too."""
        whole = super().to_dict()
        figures = ("ratings", *SHARES, "endings", "left_out")
        return whole | {n: whole["scorecards"][0][n] for n in figures} | {"citation": self.citation}


def agents_in(card: Scorecard) -> Iterator[Scorecard]:
    """The cards of single agents: every checkpoint of every run."""
    for run in card.runs or [card]:
        yield from run.curve or [run]


def _warnings(card: Scorecard) -> Iterator[str]:
    finals = card.runs or [card]
    if odd := [run.name for run in finals if run.misfit is not None and run.misfit < MISFIT_CHANCE]:
        yield (
            f"no one rating explains the scores of {', '.join(odd)}: they are better against some "
            "opponents than others would suggest. The overall interval is widened to match."
        )
    if 0 < len(card.runs) < FEW_RUNS:
        yield (
            f"{card.name} has only {len(card.runs)} runs, so its intervals rest on their being "
            f"normally distributed. {FEW_RUNS} or more would be safer."
        )
    if any(None in rating.interval for run in card.runs for rating in (run.ratings or {}).values()):
        yield (
            f"a run of {card.name} won or lost every game against a family. A mean with that run "
            "has only a bound, and is not compared."
        )
    if len(lengths := {run.steps for run in card.runs}) > 1:
        steps = ", ".join(sorted(f"{n:,}" if n is not None else "unknown" for n in lengths))
        yield f"the runs of {card.name} end at different steps: {steps}."
