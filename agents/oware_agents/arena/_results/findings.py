"""What every arena function finds, and what `evaluate` and `compare` add to it."""

import dataclasses
import importlib.metadata
import json
import platform
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from oware_agents.arena._results.estimates import without_bounds
from oware_agents.arena._results.match import MatchResult

Verdict = Literal["first", "second", "even", "undecided"]

FORMAT_VERSION = 1


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("oware-env", "numpy", "numba")}
    return packages | {"python": platform.python_version()}


@dataclass(frozen=True)
class Findings:
    """The matches of one run."""

    settings: dict[str, Any]
    """All that decides the games."""
    results: tuple[MatchResult, ...]

    @property
    def warnings(self) -> list[str]:
        """Whatever a reader should know before trusting the figures."""
        each = (warning for result in self.results for warning in _warnings(result))
        return [*_illegal_play(self.results), *each]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        head = {"format": f"oware-{self.settings['command']}", "version": FORMAT_VERSION}
        tail = {"warnings": self.warnings, "versions": versions()}
        whole = head | dataclasses.asdict(self) | tail
        return without_bounds(json.loads(json.dumps(whole, allow_nan=False)))


@dataclass(frozen=True)
class Evaluation(Findings):
    """`results` has an entry for each opponent, in order."""


@dataclass(frozen=True)
class Comparison(Findings):
    """`results` has one entry, seen by the first agent.

    That entry's own interval is the one for a fixed number of games. Quote the intervals here,
    which allow for having stopped early.
    """

    verdict: Verdict
    """Who is stronger; "even" if they are within the margin; "undecided" if the games ran out."""
    interval: tuple[float, float]
    """For the first agent's score, at a confidence of 1 - `error_rate`."""
    elo_interval: tuple[float | None, float | None]
    """The same, as the first agent's lead. None is an end that the games do not bound."""

    @property
    def stronger(self) -> str | None:
        """The name of the stronger agent, if the test found one."""
        return self.settings[self.verdict] if self.verdict in ("first", "second") else None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"stronger": self.stronger}


def _illegal_play(results: Iterable[MatchResult]) -> Iterator[str]:
    """One warning for each player at fault, however many it met."""
    forfeits: dict[str, list[tuple[int, int, str, str | None]]] = defaultdict(list)
    replaced = Counter[str]()
    for r in results:
        for name, other, count, first in (
            (r.agent, r.opponent, r.illegal_moves, r.first_illegal_move),
            (r.opponent, r.agent, r.opponent_illegal_moves, r.opponent_first_illegal_move),
        ):
            forfeits[name].append((count, r.games, other, first))
        replaced[r.agent] += r.replaced_moves
        replaced[r.opponent] += r.opponent_replaced_moves
    for name, matches in forfeits.items():
        counts, games, others, firsts = zip(*matches, strict=True)
        if any(counts):
            whom = others[0] if len(met := set(others)) == 1 else f"{len(met)} opponents"
            yield (
                f"{name} forfeited {sum(counts):,} of {sum(games):,} games against {whom} by "
                f"playing illegally. The first time: {next(filter(None, firsts))}"
            )
    for name, count in (+replaced).items():
        yield f"{count:,} illegal moves of {name} were replaced by random ones."


def _warnings(result: MatchResult) -> Iterator[str]:
    agent, opponent = result.agent, result.opponent
    if result.unchecked_games:
        yield (
            f"{result.unchecked_games:,} games of {agent} against {opponent} come from the store "
            "and were not played again, so it cannot tell whether an agent has changed since. "
            "A version label (version= or --agent-version) vouches for them."
        )
    forfeits = result.illegal_moves + result.opponent_illegal_moves  # Early ones all look alike.
    yield from repeats_warning(agent, opponent, result.distinct_games, result.games, forfeits)


def repeats_warning(
    agent: str, opponent: str, distinct: int, games: int, forfeits: int = 0
) -> Iterator[str]:
    """If few games are distinct. An agent against itself rightly plays each game twice."""
    if (complete := games - forfeits) > 4 and distinct <= max(complete // 4, 2):
        yield (
            f"{agent} and {opponent} repeat themselves: only {distinct:,} of {games:,} games are "
            "distinct, so the result speaks for those lines alone. More opening moves would vary "
            "them."
        )
