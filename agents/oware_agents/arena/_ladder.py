"""Ladders: playing the matches behind one, and the files that hold them."""

import dataclasses
import itertools
import json
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from oware_agents._players.minimax import MAX_DEPTH
from oware_agents.arena._play.calibration import calibrate, chains_of
from oware_agents.arena._play.session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._reports import Printed
from oware_agents.arena._results import ladder
from oware_agents.arena._results.estimates import bound_of, without_bounds
from oware_agents.arena._results.ladder import (
    FORMAT,
    VERSION,
    LadderMatch,
    Rung,
    by_depth,
    pairings,
)
from oware_agents.arena._results.rungs import depth_in, is_rung
from oware_agents.arena._shipped import shipped
from oware_agents.arena._statistics.elo import fit, relative_to
from oware_env import Game, make_game
from oware_env._support.checks import flag, shown, whole_number
from oware_env._support.files import PathLike, write_whole
from oware_env._support.formats import check_version


class NoLadderError(ValueError):
    """None is shipped for these rules."""


class Ladder(Printed, ladder.Ladder):
    """`rungs` begin with `random`; `agents` were rated against them afterwards."""

    def save(self, path: PathLike) -> None:
        """Write the ladder as JSON, for `load_ladder`."""
        entries = (f" {json.dumps(key)}: {_by_line(part)}" for key, part in self.to_dict().items())
        write_whole(Path(path), ("{\n" + ",\n".join(entries) + "\n}\n").encode())


def build_ladder(
    game: Game | str = "oware",
    *,
    depth: int = 14,
    games: int = 4000,
    opening_moves: int = OPENING_MOVES,
    wide: bool = False,
    **options: Unpack[Options],
) -> Ladder:
    """Calibrate `random` and minimax up to `depth`. The defaults give the shipped ladders' rungs.

    Each rung plays `games` games against each of the two below it; past depth 8, each depth plays
    65% as many as the one before. A `wide` ladder adds the positional and engine families.
    """
    depth, pairs = whole_number("depth", depth, 1, MAX_DEPTH), pairs_in(games)
    with Session(game, opening_moves, options) as session:
        chains = chains_of(session.game, depth, flag("wide", wide))
        names = list(dict.fromkeys(name for chain in chains for name in chain))
        players = {name: session.player(name) for name in names}
        kind = {"wide": True} if wide else {}
        settings = session.start("ladder", depth=depth, games=2 * pairs, **kind)
        matches = tuple(calibrate(session, players, chains, pairs))
    anchor = np.eye(len(names))[0]
    elos, margins = relative_to(anchor, *fit(len(names), pairings(names, matches)))
    rungs = [
        Rung(name, None, round(elo, 1), (round(elo - margin, 1), round(elo + margin, 1)))
        for name, elo, margin in zip(names, elos.tolist(), margins.tolist(), strict=True)
    ]
    if wide:
        rungs[1:] = sorted(rungs[1:], key=lambda rung: rung.elo)
    scale = Ladder(settings, tuple(rungs), matches)
    return Ladder(settings, tuple(_with_depth(rung, scale) for rung in rungs), matches)


def _with_depth(rung: Rung, scale: Ladder) -> Rung:
    depth = scale.depth_of(rung.elo) if (own := depth_in(rung.name)) is None else float(own)
    return dataclasses.replace(rung, depth=depth and round(depth, 2))


def load_ladder(
    game: Game | str = "oware", path: PathLike | None = None, wide: bool = False
) -> Ladder:
    """The minimax or the `wide` ladder shipped for `game`, or the one for it saved at `path`."""
    game, wide = make_game(game), flag("wide", wide)
    if path is not None:
        if wide:
            raise ValueError(f"wide names a shipped ladder and {path} another: give one of them")
        return resolve_ladder(game, _parsed(Path(path).read_bytes(), path))
    if not (file := shipped("ladders", game, "-wide" * wide)).is_file():
        raise NoLadderError(
            f"no {'wide ' * wide}ladder is shipped for {game}: build one with `oware ladder "
            f"--game {game} --rebuild {'--wide ' * wide}--out FILE`, and pass it as --ladder FILE "
            "or ladder="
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
    if earlier is None or without_bounds(json.loads(path.read_bytes())) != earlier.to_dict():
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
        if not is_rung(name):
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
