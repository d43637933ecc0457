"""A ladder: the rated rungs that define a game's Elo scale, and the file that holds them."""

from __future__ import annotations

import dataclasses
import hashlib
import importlib.resources
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group
from rich.text import Text

from oware_agents.arena import _elo
from oware_agents.arena._findings import as_text, opening_text
from oware_agents.arena._statistics import Z, mean_score
from oware_agents.arena._store import PathLike
from oware_agents.arena._tables import Table, span
from oware_agents.arena._tally import MatchResult
from oware_env._files import replacing
from oware_env._game import GAMES, Game, make_game

if TYPE_CHECKING:
    from oware_agents.arena._rate import Rating

_FORMAT, _VERSION = "oware-ladder", 1


@dataclass(frozen=True)
class Rung:
    """A rated agent. `depth` is the minimax depth that it plays like, None if off the ladder."""

    name: str
    depth: float | None
    elo: float
    interval: tuple[float | None, float | None]
    """95%, for the distance from `random`. After a clean sweep one end is None."""


@dataclass(frozen=True)
class LadderMatch:
    agent: str
    opponent: str
    wins: int
    draws: int
    losses: int
    pairs: tuple[int, ...]

    @classmethod
    def of(cls, result: MatchResult) -> LadderMatch:
        return cls(*(getattr(result, field.name) for field in dataclasses.fields(cls)))


@dataclass(frozen=True)
class Ladder:
    """`rungs` are `random` and the minimax depths; `agents` were rated against them afterwards."""

    settings: dict[str, Any]
    rungs: tuple[Rung, ...]
    matches: tuple[LadderMatch, ...]
    agents: tuple[Rung, ...] = ()
    ratings: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    """For each of `agents`, the settings and matches of its rating."""

    @property
    def game(self) -> Game:
        return make_game(self.settings["game"])

    @property
    def edition(self) -> str:
        """The name to cite. It changes with the rungs, and not when agents are added."""
        scale = [self.settings["opening_moves"], [(rung.name, rung.elo) for rung in self.rungs]]
        return f"{self.game}-{hashlib.sha256(json.dumps(scale).encode()).hexdigest()[:6]}"

    def depth_of(self, elo: float) -> float | None:
        """The depth that plays at `elo`, with `random` as 0. None beyond either end."""
        # Where a rung is no stronger than a shallower one, the shallower one answers.
        elos = np.maximum.accumulate([rung.elo for rung in self.rungs])
        if not elos[0] <= elo <= elos[-1]:
            return None
        above = max(int(np.searchsorted(elos, elo)), 1)
        return float(np.interp(elo, elos[above - 1 : above + 1], [above - 1, above]))

    def with_rating(self, rating: Rating) -> Ladder:
        """This ladder with the rated agent added, or replaced. The rungs do not move."""
        name = rating.settings["agent"]
        if rating.settings["ladder"] != self.edition:
            raise ValueError(f"{name} was rated on {rating.settings['ladder']}, not {self.edition}")
        if name in [rung.name for rung in self.rungs]:
            raise ValueError(f"{name} is already a rung of the ladder")
        low, high = (None if end is None else round(end, 1) for end in rating.anchored_interval)
        depth = None if rating.depth is None else round(rating.depth, 2)
        agents = [agent for agent in self.agents if agent.name != name]
        agents.append(Rung(name, depth, round(rating.elo, 1), (low, high)))
        matches = [dataclasses.asdict(LadderMatch.of(result)) for result in rating.results]
        evidence = json.loads(json.dumps({"settings": rating.settings, "matches": matches}))
        ranked = tuple(sorted(agents, key=lambda agent: agent.elo))
        return dataclasses.replace(self, agents=ranked, ratings=self.ratings | {name: evidence})

    def to_dict(self) -> dict[str, Any]:
        head = {"format": _FORMAT, "version": _VERSION, "edition": self.edition}
        return json.loads(json.dumps(head | dataclasses.asdict(self), allow_nan=False))

    def save(self, path: PathLike) -> None:
        """Write the ladder as JSON, for `load_ladder`."""
        entries = (f" {json.dumps(key)}: {_by_line(part)}" for key, part in self.to_dict().items())
        with replacing(Path(path)) as scratch:
            scratch.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")

    def __str__(self) -> str:
        return as_text(self)

    def __rich__(self) -> Group:
        start = opening_text(self.settings["opening_moves"])
        games = sum(2 * sum(match.pairs) for match in self.matches)
        title = Text(f"Ladder {self.edition}: {games:,} games from {start}", "bold")
        return Group(title, *(part for table in self._tables() for part in ("", table)))

    def _tables(self) -> list[Table]:
        scores = {(match.agent, match.opponent): mean_score(match.pairs) for match in self.matches}
        rows = [[self.rungs[0].name, "0", "", "", ""]]
        for index, rung in enumerate(self.rungs[1:], 1):
            below, weights = self.rungs[index - 1], np.zeros(len(self.rungs))
            weights[index - 1 : index + 1] = -1, 1
            step = f"{rung.elo - below.elo:+.0f} ± {self._margin(weights):.0f}"
            score = f"{scores[rung.name, below.name]:.3f}"
            rows.append([rung.name, f"{rung.elo:,.0f}", span(rung.interval, ",.0f"), step, score])
        header = "Rung", "Elo", "95% interval", "Step", "Score on rung below"
        tables = [Table("Rungs", header, rows)]
        if rows := [self._agent_row(agent) for agent in self.agents]:
            tables.append(Table("Agents", ("Agent", "Elo", "95% interval", "Like depth"), rows))
        return tables

    def _agent_row(self, agent: Rung) -> list[str]:
        beyond = f"over {len(self.rungs) - 1}" if agent.elo > 0 else "under 0"
        depth = beyond if agent.depth is None else f"{agent.depth:.1f}"
        return [agent.name, f"{agent.elo:,.0f}", span(agent.interval, ",.0f"), depth]

    def _margin(self, weights: _elo.Floats) -> float:
        """The 95% margin of a weighted sum of the rungs' ratings, whose weights add up to 0."""
        names = [rung.name for rung in self.rungs]
        _, covariance = _elo.fit(len(names), pairings(names, self.matches))
        return Z * math.sqrt(max(float(weights @ covariance @ weights), 0))


def pairings(names: list[str], matches: Sequence[LadderMatch | MatchResult]) -> list[_elo.Pairing]:
    return [(names.index(m.agent), names.index(m.opponent), m.pairs) for m in matches]


def load_ladder(game: Game | str = "oware", path: PathLike | None = None) -> Ladder:
    """The ladder shipped for `game`, or the one for it that was saved at `path`."""
    game = make_game(game)
    if path is not None:
        return resolve_ladder(game, _parsed(Path(path).read_bytes(), path))
    if str(game) not in GAMES:
        raise ValueError(
            f"ladders are shipped for {', '.join(GAMES)}, but not for {game}: build one with "
            f"`oware ladder --game {game} --rebuild --out FILE` and pass it as the ladder"
        )
    shipped = importlib.resources.files("oware_agents.arena") / "ladders" / f"{game}.json"
    return _parsed(shipped.read_bytes(), shipped)


def resolve_ladder(game: Game | str, ladder: Ladder | PathLike | None) -> Ladder:
    if not isinstance(ladder, Ladder):
        return load_ladder(game, ladder)
    if ladder.game != make_game(game):
        raise ValueError(f"the ladder {ladder.edition} is for {ladder.game}, not for {game}")
    return ladder


def _parsed(text: bytes, source: object) -> Ladder:
    try:
        data = json.loads(text)
        if data["format"] != _FORMAT:
            raise ValueError(f"its format is {data['format']!r}")
        if data["version"] <= _VERSION:
            return _from_dict(data)
    except (ValueError, TypeError, KeyError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is not a ladder of oware-env: {reason}") from None
    raise ValueError(
        f"{source} is a ladder of version {data['version']}, but this oware-env reads up to "
        f"version {_VERSION}: upgrade oware-env"
    )


def _from_dict(data: dict[str, Any]) -> Ladder:
    rungs, agents = (
        tuple(Rung(**rung | {"interval": tuple(rung["interval"])}) for rung in data[part])
        for part in ("rungs", "agents")
    )
    matches = tuple(LadderMatch(**m | {"pairs": tuple(m["pairs"])}) for m in data["matches"])
    # The rungs get played, and a name in a file must never choose what code runs.
    names = [rung.name for rung in rungs]
    if len(names) < 2 or names != ["random", *(f"minimax:{d}" for d in range(1, len(names)))]:
        raise ValueError("its rungs are not random, minimax:1, minimax:2 and so on")
    ladder = Ladder(data["settings"], rungs, matches, agents, data["ratings"])
    if ladder.edition != data["edition"]:
        raise ValueError(f"its rungs are not those of the edition {data['edition']!r}")
    return ladder


def _by_line(part: Any) -> str:
    """JSON with an entry a line, so that a change to a ladder reads well in a diff."""
    if isinstance(part, list) and part:
        return "[\n" + ",\n".join(f"  {json.dumps(entry)}" for entry in part) + "\n ]"
    if isinstance(part, dict) and part:
        lines = (f"  {json.dumps(key)}: {json.dumps(entry)}" for key, entry in part.items())
        return "{\n" + ",\n".join(lines) + "\n }"
    return json.dumps(part)
