"""A ladder, the rated rungs that define a game's Elo scale: reading and showing one."""

import dataclasses
import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from oware_agents._players.engine.evaluation import has_weights
from oware_agents._players.noisy import calibration
from oware_agents.arena._panel import Panel
from oware_agents.arena._players import depth_in
from oware_agents.arena._plots import (
    GREY,
    ORANGE,
    POINT_STYLE,
    bound_suffix,
    error_bars,
    new_figure,
    plot_label,
    png,
)
from oware_agents.arena._results import MatchResult
from oware_agents.arena._statistics import (
    Fit,
    Pairing,
    Z,
    bound_of,
    fit,
    mean_score,
    without_bounds,
)
from oware_agents.arena._text import Page, Printed, Table, opening_text, span
from oware_env import Game, make_game
from oware_env._support.checks import flag, shown
from oware_env._support.files import PathLike, check_version, user_path, write_whole
from oware_env._support.outputs import blank_seal

if TYPE_CHECKING:
    from oware_agents.arena._rate import Rating

FORMAT = "oware-ladder"
VERSION = 2  # Version 1 has the same fields, and no wide ladders.

FAMILIES = ("minimax", "positional", "engine")
RATINGS = ("overall", *FAMILIES)  # Those that a wide ladder gives.

_RUNG = re.compile(
    r"random|perfect|(?P<noise>noisy:0\.\d\d?:)?"
    r"(?:(?P<search>minimax|positional):(?P<depth>\d\d?)|engine:(?P<nodes>\d{1,7})nodes)",
    re.ASCII,
)

# These give every edition its weights, and so never change.
_LAST_CHEAP_DEPTH = 8
_THINNING = 0.65  # A depth costs twice the one before, so deep rungs get fewer games.


class NoLadderError(ValueError):
    """None is shipped for these rules."""


@dataclass(frozen=True)
class Rung:
    """A rated agent on a ladder.

    Attributes:
        name: The agent's name.
        depth: The minimax depth that it plays like, or None beyond the ladder.
        elo: Its rating, with `random` at 0.
        interval: 95%, for the distance from `random`. After a clean sweep one end is None.
    """

    name: str
    depth: float | None
    elo: float
    interval: tuple[float | None, float | None]


@dataclass(frozen=True)
class LadderMatch:
    agent: str
    opponent: str
    wins: int
    draws: int
    losses: int
    pairs: tuple[int, ...]

    @classmethod
    def of(cls, result: MatchResult) -> Self:
        return cls(*(getattr(result, field.name) for field in dataclasses.fields(cls)))


@dataclass(frozen=True)
class Ladder(Printed):
    """The rated rungs that define a game's Elo scale.

    Attributes:
        settings: All that decides the games.
        rungs: The rungs, beginning with `random`.
        matches: The matches to which they were fitted.
        agents: Those that were rated against them afterwards, weakest first.
        ratings: For each of `agents`, the settings, the matches and any warnings of its rating.
    """

    settings: dict[str, Any]
    rungs: tuple[Rung, ...]
    matches: tuple[LadderMatch, ...]
    agents: tuple[Rung, ...] = ()
    ratings: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)

    @property
    def game(self) -> Game:
        """The game that the rungs played."""
        return make_game(self.settings["game"])

    @property
    def is_wide(self) -> bool:
        """Whether it holds the positional and engine families beside the minimax depths."""
        return bool(self.settings.get("wide"))

    @property
    def edition(self) -> str:
        """The name to cite. It changes with the rungs, and not when agents are added."""
        scale = [self.settings["opening_moves"], [(rung.name, rung.elo) for rung in self.rungs]]
        digest = hashlib.sha256(json.dumps(scale).encode()).hexdigest()[:6]
        return f"{self.game}-wide-{digest}" if self.is_wide else f"{self.game}-{digest}"

    @property
    def warnings(self) -> list[str]:
        """The warnings that came with the ratings of `agents`, as sentences."""
        warnings = []
        for name, rating in self.ratings.items():
            warnings += [f"when {name} was rated, {each}" for each in rating.get("warnings", ())]
        earlier = [n for n, rating in self.ratings.items() if "rating" not in rating["settings"]]
        if earlier:
            warnings.append(
                f"ratings from release 0.2 or earlier rest on five rungs, and are not comparable "
                f"with today's: add {', '.join(earlier)} again."
            )
        return warnings

    def depth_of(self, elo: float) -> float | None:
        """Where a rating lies among the minimax rungs.

        `Rating.depth` can differ, as it is read from `Rating.depth_elos`.

        Args:
            elo: A rating on this ladder.

        Returns:
            The depth, interpolated between two rungs, with `random` as 0. None beyond either end.
        """
        return depth_among([rung.elo for rung in by_depth(self)], elo)

    def with_rating(self, rating: "Rating") -> Self:
        """Add a rated agent, or replace the one of its name. The rungs do not move.

        Args:
            rating: What `rate` returned on this ladder.

        Returns:
            A new ladder.

        Raises:
            ValueError: If the rating is from another edition, or is named like a rung.
        """
        name = rating.settings["agent"]
        if rating.settings["ladder"] != self.edition:
            raise ValueError(f"{name} was rated on {rating.settings['ladder']}, not {self.edition}")
        if name in [rung.name for rung in self.rungs]:
            raise ValueError(f"{name} is already a rung of the ladder")
        low, high = (None if end is None else round(end, 1) for end in rating.anchored_interval)
        depth = None if rating.depth is None else round(rating.depth, 2)
        agents = [agent for agent in self.agents if agent.name != name]
        elo = bound_of((low, high)) if None in (low, high) else round(rating.elo, 1)
        agents.append(Rung(name, depth, elo, (low, high)))
        matches = [dataclasses.asdict(LadderMatch.of(result)) for result in rating.results]
        doubts = {"warnings": rating.warnings} if rating.warnings else {}
        evidence = json.loads(
            json.dumps({"settings": rating.settings, "matches": matches} | doubts)
        )
        ranked = tuple(sorted(agents, key=lambda agent: agent.elo))
        return dataclasses.replace(self, agents=ranked, ratings=self.ratings | {name: evidence})

    def with_agents_of(self, other: "Ladder") -> Self:
        """Take in the agents that were added to another ladder.

        Args:
            other: A ladder of the same edition. Its agents replace those of the same names.

        Returns:
            A new ladder, with these rungs and the agents of both.
        """
        by_name = {agent.name: agent for agent in (*self.agents, *other.agents)}
        ranked = tuple(sorted(by_name.values(), key=lambda agent: agent.elo))
        return dataclasses.replace(self, agents=ranked, ratings=self.ratings | other.ratings)

    def to_dict(self) -> dict[str, Any]:
        """The ladder as plain JSON data, which is what `save` writes."""
        head = {"format": FORMAT, "version": VERSION, "edition": self.edition}
        whole = head | dataclasses.asdict(self)
        return without_bounds(json.loads(json.dumps(whole, allow_nan=False)))

    def save(self, path: PathLike) -> None:
        """Write the ladder as JSON, for `load_ladder`.

        Args:
            path: The file. One that is there already is replaced.

        Raises:
            OSError: If the file cannot be written.
        """
        entries = (f" {json.dumps(key)}: {_by_line(part)}" for key, part in self.to_dict().items())
        write_whole(user_path(path), ("{\n" + ",\n".join(entries) + "\n}\n").encode())

    def _page(self) -> Page:
        tables = [_rated_table("Rung", self.rungs[1:], self) if self.is_wide else _steps(self)]
        if self.agents:
            tables.append(_rated_table("Agent", self.agents, self))
        games = sum(2 * sum(match.pairs) for match in self.matches)
        start = opening_text(self.settings["opening_moves"])
        headline = f"Ladder {self.edition}: {games:,} games from {start}"
        remarks = ["The rungs' intervals are those of a Bradley-Terry fit, over pairs of games."]
        if "scale" in self.settings:
            remarks.append(f"The minimax depths keep their ratings on {self.settings['scale']}.")
        return Page(headline, remarks + (engine_remarks(self.game) if self.is_wide else []), tables)


def by_depth(ladder: Ladder) -> list[Rung]:
    """`random` and the minimax depths, in order."""
    plain = (rung for rung in ladder.rungs if depth_in(rung.name) is not None)
    return sorted(plain, key=lambda rung: depth_in(rung.name) or 0)


def depth_among(elos: Sequence[float], elo: float) -> float | None:
    """The depth at `elo`, between those that have these ratings. None beyond either end."""
    rising = np.maximum.accumulate(elos)  # A depth no stronger than a shallower one gives way.
    if not rising[0] <= elo <= rising[-1]:
        return None
    above = max(int(np.searchsorted(rising, elo)), 1)
    return float(np.interp(elo, rising[above - 1 : above + 1], [above - 1, above]))


def depth_ratings(ladder: Ladder) -> tuple[float, ...]:
    """What `rate` gives each minimax depth itself, where that is known, or else its rung's rating.

    A rung was fitted to its neighbours alone, and a rating counts the far rungs too. Where openings
    often decide a game, deep minimax loses some games even to those, and so rates below its rung.
    The calibration of `elo:N` has measured the gaps, which a straight line smooths.
    """
    rungs, game = [rung.elo for rung in by_depth(ladder)], str(ladder.game)
    if calibration()["rungs"].get(game) != rungs:
        return tuple(rungs)
    curves = [curve for curve in calibration()["games"][game] if curve["depth"] < len(rungs)]
    depths = [curve["depth"] for curve in curves]
    gaps = [curve["elos"][0] - rungs[curve["depth"]] for curve in curves]
    slope, intercept = np.polyfit(depths, gaps, 1, w=np.sqrt([curve["games"] for curve in curves]))
    smoothed = (elo + float(intercept + slope * depth) for depth, elo in enumerate(rungs[1:], 1))
    return 0.0, *(round(elo, 1) for elo in smoothed)


def panel_of(ladder: Ladder, *families: str) -> Panel:
    """The rungs of these families, with their weights."""
    rungs = [rung for rung in ladder.rungs if family_of(rung.name) in families]
    rungs.sort(key=lambda rung: rung.elo)
    names, elos = [rung.name for rung in rungs], np.array([rung.elo for rung in rungs])
    return Panel(names, elos, np.array([thinned(cost_of(name)) for name in names]))


def families_of(ladder: Ladder) -> list[str]:
    """Those that a rating on this ladder plays."""
    present = {family_of(rung.name) for rung in ladder.rungs}
    if no_engine_family(ladder.game):
        present.discard("engine")
    return [family for family in FAMILIES if family in present]


def family_of(rung: str) -> str | None:
    """The family in whose panel a rung is. `perfect` and noisy minimax only link the scale."""
    if depth_in(rung) is not None:
        return "minimax"
    found = _RUNG.fullmatch(rung)
    if not found or rung == "perfect" or found["search"] == "minimax":
        return None
    return found["search"] or "engine"


def cost_of(rung: str) -> float:
    """The minimax depth that takes about as long as this rung."""
    found = _RUNG.fullmatch(rung)
    assert found
    if found["nodes"]:
        return max(math.log2(max(int(found["nodes"]), 1)) - 1, 5)
    if found["search"]:
        return int(found["depth"]) + (1 if found["search"] == "positional" else 0)
    return 12 if rung == "perfect" else 0


def thinned(cost: float) -> float:
    """A rung's share of games, beside a cheap one's. In a rating it is the rung's weight too."""
    return _THINNING ** max(cost - _LAST_CHEAP_DEPTH, 0)


def fit_rungs(names: list[str], matches: Sequence[LadderMatch]) -> Fit:
    """The minimax depths from their own matches alone, and any other rungs around them."""
    depths = [name for name in names if depth_in(name) is not None]
    depths.sort(key=lambda name: depth_in(name) or 0)
    order = depths + [name for name in names if name not in depths]
    own = [match for match in matches if {match.agent, match.opponent} <= set(depths)]
    found = fit(len(depths), pairings(order, own))
    if others := [match for match in matches if match not in own]:
        found = fit(len(order), pairings(order, others), known=found)
    places = [order.index(name) for name in names]
    return Fit(found.elos[places], found.covariance[np.ix_(places, places)])


def half_width_of(ladder: Ladder, weights: Mapping[str, float]) -> float:
    """The 95% half-width of a weighted sum of the rungs' ratings."""
    names = [rung.name for rung in ladder.rungs]
    if has_its_own_scale(ladder):
        covariance = fit(len(names), pairings(names, ladder.matches)).covariance
    else:
        covariance = fit_rungs(names, ladder.matches).covariance
    by_rung = np.array([weights.get(name, 0.0) for name in names])
    return Z * math.sqrt(max(float(by_rung @ covariance @ by_rung), 0))


def has_its_own_scale(ladder: Ladder) -> bool:
    """Release 0.2 fitted all the rungs of a wide ladder together."""
    return ladder.is_wide and "scale" not in ladder.settings


def scale_warnings(settings: Mapping[str, Any]) -> list[str]:
    """For a result with these settings, if it was rated on such a ladder."""
    if settings.get("scale") != "its own":
        return []
    return [
        f"{settings['ladder']} has a scale of its own, which is not the minimax ladder's. "
        "Build it again with `oware ladder --rebuild --wide`."
    ]


def pairings(names: list[str], matches: Sequence[LadderMatch | MatchResult]) -> list[Pairing]:
    return [(names.index(m.agent), names.index(m.opponent), m.pairs) for m in matches]


def no_engine_family(game: Game | str) -> str | None:
    """Why the engine's rungs are not a family of their own in this game, if they are not."""
    game = make_game(game)
    if has_weights(game.rules):
        return None
    return f"it has no weights for {game.pits} pits, and plays by the positional score"


def shipped(folder: str, game: Game, suffix: str = "") -> Path:
    """The file for exactly these rules, which need not exist. Windows allows no colon in a name."""
    return Path(__file__).with_name(folder) / f"{re.sub('[:,=]', '-', str(game))}{suffix}.json"


def load_ladder(
    game: Game | str = "oware", path: PathLike | None = None, wide: bool = False
) -> Ladder:
    """Read a shipped ladder, or one of your own.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        path: A file from `Ladder.save`, in place of the shipped ladder.
        wide: Whether to take the shipped wide ladder, and not the minimax one.

    Returns:
        The ladder.

    Raises:
        ValueError: If none is shipped for the game, if the file is damaged or for another game, or
            if both `path` and `wide` are given.
        FileNotFoundError: If there is no file at `path`.
    """
    game, wide = make_game(game), flag("wide", wide)
    if path is not None:
        if wide:
            raise ValueError(f"wide names a shipped ladder and {path} another: give one of them")
        return resolve_ladder(game, _parsed(user_path(path).read_bytes(), path))
    file = shipped("ladders", game, "-wide" if wide else "")
    if not file.is_file():
        kind, flags = ("wide ladder", "--rebuild --wide") if wide else ("ladder", "--rebuild")
        raise NoLadderError(
            f"no {kind} is shipped for {game}: build one with `oware ladder --game {game} {flags} "
            "--out FILE`, and pass it as --ladder FILE or ladder="
        )
    return _parsed(file.read_bytes(), file)


def saved_ladder(path: Path) -> Ladder | None:
    """The ladder in a file, if it holds one."""
    try:
        return _parsed(path.read_bytes(), path) if path.is_file() else None
    except ValueError:
        return None


def may_be_saved_over(path: Path, ladder: Ladder | None, adding: bool) -> bool:
    """Whether the file holds a ladder and nothing that saving `ladder` there would lose.

    None is one that has yet to be built. One that is `adding` takes in the file's agents.
    """
    earlier = saved_ladder(path)
    if earlier is None:
        return False
    in_file = without_bounds(json.loads(path.read_bytes())) | {"version": VERSION}
    if in_file != earlier.to_dict():  # Someone has added to it.
        return False
    if adding and ladder:
        return earlier.edition == ladder.edition
    return not earlier.agents or earlier == ladder


def resolve_ladder(game: Game | str, ladder: Ladder | PathLike | None) -> Ladder:
    if not isinstance(ladder, Ladder):
        return load_ladder(game, ladder)
    if ladder.game != make_game(game):
        raise ValueError(f"the ladder {ladder.edition} is for {ladder.game}, not for {game}")
    return ladder


def _parsed(text: bytes, source: object) -> Ladder:
    try:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise ValueError(f"its format is {data['format']!r}")
        check_version("it", data["version"], VERSION)
        return _from_dict(data)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is not a ladder that can be read: {reason}") from None


def _from_dict(data: dict[str, Any]) -> Ladder:
    rungs, agents = (tuple(map(_rung, data[part])) for part in ("rungs", "agents"))
    matches = tuple(LadderMatch(**m | {"pairs": tuple(m["pairs"])}) for m in data["matches"])
    # The rungs get played, and a name in a file must never choose what code runs.
    names = [rung.name for rung in rungs]
    for name in names:
        if not _RUNG.fullmatch(name):
            raise ValueError(
                f"its rungs are not random and the three families of baselines: "
                f"it has {shown(name)}"
            )
    ladder = Ladder(data["settings"], rungs, matches, agents, data["ratings"])
    depths = [rung.name for rung in by_depth(ladder)] if ladder.is_wide else names
    expected = ["random", *(f"minimax:{depth}" for depth in range(1, len(depths)))]
    if len(depths) < 2 or depths != expected or names[0] != "random":
        raise ValueError("its rungs are not random, minimax:1, minimax:2 and so on")
    met = [(match.agent, match.opponent) for match in matches]
    for name in itertools.chain(*met):
        if name not in names:
            raise ValueError(f"a match names {shown(name)}, which is not one of its rungs")
    for lower, upper in itertools.pairwise(depths):
        if (upper, lower) not in met and not ladder.is_wide:
            raise ValueError(f"it has no match of {upper} against {lower}")
    if ladder.edition != data["edition"]:
        raise ValueError(f"its rungs are not those of the edition {data['edition']!r}")
    return ladder


def _rung(fields: dict[str, Any]) -> Rung:
    low, high = fields["interval"]
    elo = bound_of((low, high)) if fields["elo"] is None else fields["elo"]
    return Rung(fields["name"], fields["depth"], elo, (low, high))


def _by_line(part: Any) -> str:
    """JSON with an entry a line, so that a change to a ladder reads well in a diff."""
    if isinstance(part, list) and part:
        return "[\n" + ",\n".join(f"  {json.dumps(entry)}" for entry in part) + "\n ]"
    if isinstance(part, dict) and part:
        lines = (f"  {json.dumps(key)}: {json.dumps(entry)}" for key, entry in part.items())
        return "{\n" + ",\n".join(lines) + "\n }"
    return json.dumps(part)


def _steps(ladder: Ladder) -> Table:
    scores = {(match.agent, match.opponent): mean_score(match.pairs) for match in ladder.matches}
    rows = [[ladder.rungs[0].name, "0", "", "", ""]]
    for below, rung in itertools.pairwise(ladder.rungs):
        half_width = half_width_of(ladder, {rung.name: 1, below.name: -1})
        step = f"{rung.elo - below.elo:+.0f} ± {half_width:.0f}"
        rows.append([*_rated(rung), step, f"{scores[rung.name, below.name]:.3f}"])
    return Table("Rungs", ("Rung", "Elo", "95% interval", "Step", "Score on rung below"), rows)


def engine_remarks(game: Game | str) -> list[str]:
    reason = no_engine_family(game)
    return [f"There is no rating against the engine: {reason}."] if reason else []


def _rated_table(kind: str, rated: Sequence[Rung], ladder: Ladder) -> Table:
    rows = [[*_rated(each), _like_depth(each, ladder)] for each in rated]
    return Table(f"{kind}s", (kind, "Elo", "95% interval", "Like depth"), rows)


def _rated(rung: Rung) -> list[str]:
    return [
        rung.name,
        "-" if None in rung.interval else f"{rung.elo:z,.0f}",
        span(rung.interval, "z,.0f"),
    ]


def _like_depth(agent: Rung, ladder: Ladder) -> str:
    if None in agent.interval:  # After a clean sweep, its `elo` is only a bound.
        return "-"
    beyond = f"over {len(by_depth(ladder)) - 1}" if agent.elo > 0 else "under 0"
    return beyond if agent.depth is None else f"{agent.depth:.1f}"


def ladder_png(ladders: Sequence[Ladder]) -> bytes:
    """The ladders side by side, each on its own scale, with its added agents in the margin."""
    figure, panels = new_figure(max(6.5, 4 * len(ladders)), 4, len(ladders))
    for axes, ladder in zip(panels, ladders, strict=True):
        depths, elos = range(len(by_depth(ladder))), [rung.elo for rung in by_depth(ladder)]
        errors = error_bars(elos, [rung.interval for rung in by_depth(ladder)])
        axes.errorbar(
            depths, elos, errors, **POINT_STYLE | {"fmt": "o-", "markersize": 3, "label": "Rungs"}
        )
        if (own := list(depth_ratings(ladder))) != elos:
            axes.plot(depths, own, "--", color=GREY, label="Each depth's own rating")
            axes.legend(loc="lower right", frameon=False, fontsize=8)
        others = [r for r in ladder.rungs if depth_in(r.name) is None and "noisy" not in r.name]
        top = 1.06 * max(rung.elo for rung in ladder.rungs + ladder.agents)
        end, height = len(depths) - 0.5, np.inf
        for agent in sorted([*others, *ladder.agents], key=lambda agent: -agent.elo):
            height = min(agent.elo, height - 0.045 * top)  # Labels give way to those above.
            line = [-0.5, end, end + 0.7], [agent.elo, agent.elo, height]
            axes.plot(*line, color=ORANGE, linewidth=0.7, clip_on=False, zorder=1)
            text = plot_label(agent.name) + bound_suffix(agent.interval)
            axes.text(end + 0.9, height, text, va="center", size=8, color=ORANGE)
        axes.set(title=str(ladder.game).capitalize(), xlim=(-0.5, end))
        axes.set(xticks=depths[::2], xlabel="Minimax depth (0 is random)")
    panels[0].set_ylabel("Elo")
    return png(figure, blank_seal("plot"))
