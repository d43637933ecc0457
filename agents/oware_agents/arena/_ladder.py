"""Ladders: playing the matches behind one, and the files that hold them."""

import importlib.resources
import json
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from oware_agents._players.minimax import MAX_DEPTH
from oware_agents.arena._play.session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._reports import Printed
from oware_agents.arena._results import ladder
from oware_agents.arena._results.ladder import FORMAT, VERSION, LadderMatch, Rung, pairings
from oware_agents.arena._statistics.elo import fit, relative_to
from oware_env import Game, make_game
from oware_env._support.checks import whole_number
from oware_env._support.files import PathLike, write_whole
from oware_env._support.formats import check_version

_REACH = 2  # Each rung plays this many of the rungs below it.
_LAST_CHEAP_DEPTH = 8
_THINNING = 0.65  # A depth costs twice the one before, so deep matches get fewer games.


class Ladder(Printed, ladder.Ladder):
    """`rungs` are `random` and the minimax depths; `agents` were rated against them afterwards."""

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
    **options: Unpack[Options],
) -> Ladder:
    """Calibrate `random` and minimax up to `depth`. The defaults give the shipped ladders' rungs.

    Each rung plays `games` games against each of the two below it; past depth 8, each depth plays
    65% as many as the one before.
    """
    depth, pairs = whole_number("depth", depth, 1, MAX_DEPTH), pairs_in(games)
    names = ["random", *(f"minimax:{d}" for d in range(1, depth + 1))]
    with Session(game, opening_moves, options) as session:
        players = [session.player(name) for name in names]
        settings = session.start("ladder", depth=depth, games=2 * pairs)
        wanted = {}
        for rung, player in enumerate(players):
            share = _THINNING ** max(rung - _LAST_CHEAP_DEPTH, 0)
            for lower in players[max(rung - _REACH, 0) : rung]:
                match = session.match(player, lower, f"ladder: {player.name} v {lower.name}")
                wanted[match] = max(round(pairs * share), 1)
        matches = tuple(map(LadderMatch.of, session.play(wanted)))
    anchor = np.eye(len(names))[0]
    elos, margins = relative_to(anchor, *fit(len(names), pairings(names, matches)))
    rungs = tuple(
        Rung(name, float(rung), round(elo, 1), (round(elo - margin, 1), round(elo + margin, 1)))
        for rung, (name, elo, margin) in enumerate(
            zip(names, elos.tolist(), margins.tolist(), strict=True)
        )
    )
    return Ladder(settings, rungs, matches)


def load_ladder(game: Game | str = "oware", path: PathLike | None = None) -> Ladder:
    """The ladder shipped for `game`, or the one for it that was saved at `path`."""
    game = make_game(game)
    if path is not None:
        return resolve_ladder(game, _parsed(Path(path).read_bytes(), path))
    if game != make_game(game.name):
        raise ValueError(
            f"ladders are shipped for oware, awari, kalah, but not for {game}: build one with "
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
        if data["format"] != FORMAT:
            raise ValueError(f"its format is {data['format']!r}")
        check_version("it", data["version"], VERSION)
        return _from_dict(data)
    except (ValueError, TypeError, KeyError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{source} is not a ladder that can be read: {reason}") from None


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
