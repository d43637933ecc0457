"""Ladders, and the files that hold them."""

import importlib.resources
import json
from pathlib import Path
from typing import Any

from oware_agents.arena._reports import Printed
from oware_agents.arena._results import ladders
from oware_agents.arena._results.ladders import FORMAT, VERSION, LadderMatch, Rung
from oware_env import Game, make_game
from oware_env._support.files import PathLike, write_whole
from oware_env._support.formats import check_version


class Ladder(Printed, ladders.Ladder):
    """`rungs` are `random` and the minimax depths; `agents` were rated against them afterwards."""

    def save(self, path: PathLike) -> None:
        """Write the ladder as JSON, for `load_ladder`."""
        entries = (f" {json.dumps(key)}: {_by_line(part)}" for key, part in self.to_dict().items())
        write_whole(Path(path), ("{\n" + ",\n".join(entries) + "\n}\n").encode())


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
