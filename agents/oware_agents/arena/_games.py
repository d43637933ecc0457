"""The games in a results store, as records."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from oware_agents.arena._play.kernels import AGENT_FORFEITED, OPPONENT_FORFEITED
from oware_agents.arena._play.match import PlayedBatch
from oware_agents.arena._play.store import Store
from oware_env import IllegalMoveError, State, make_game, records
from oware_env._support.files import PathLike
from oware_env._support.seals import write_ogn
from oware_env.kernels.bits import REPETITION
from oware_env.notation import SIDES

_LONGEST_NAME = 500


def write_games(store: PathLike, path: PathLike) -> None:
    """Write every game in a results store to `path` as OGN, those of an unfinished run too."""
    if Path(store).resolve() == Path(path).resolve():
        raise ValueError(f"the games would overwrite their store, {store}: choose another file")
    with closing(Store(store)) as opened:
        batches = opened.everything()
        games = (game for each in batches for game in records_of(opened.settings, *each))
        write_ogn(Path(path), "games", map(records.dumps, games))


def records_of(
    settings: dict[str, Any], names: list[str], batch: PlayedBatch
) -> Iterator[records.Record]:
    game, end = make_game(settings["game"]), 0
    event = f"oware {settings['command']}, seed {settings['seed']}"
    shared = {"Event": event, "OpeningMoves": 0 if batch.starts else settings["opening_moves"]}
    for index, played in enumerate(batch.games):
        begin, end = end, end + int(played["length"])
        tags = shared | {"Round": f"{batch.first + index // 2 + 1}.{index % 2 + 1}"}
        start = game.position(batch.starts[index]) if batch.starts else game.initial_state()
        yield _record(start, played, list(batch.moves[begin:end]), names, tags)


def _record(
    start: State, played: Any, moves: list[int], names: list[str], tags: dict[str, Any]
) -> records.Record:
    game = start.game
    seats = SIDES if played["seat"] == 0 else SIDES[::-1]
    tags = tags | {seat: name[:_LONGEST_NAME] for seat, name in zip(seats, names, strict=True)}
    if played["ending"] in (AGENT_FORFEITED, OPPONENT_FORFEITED):
        offender = seats[int(played["ending"] == OPPONENT_FORFEITED)]
        tags["Termination"] = f"{offender} forfeits by an illegal move"
    repeated = bool(played["ending"] == REPETITION)
    try:
        return records.Record(game, moves, start, tags, end_on_repetition=repeated)
    except IllegalMoveError:
        # The arena counts repeats from the end of the opening, so this game must start there.
        opening = tags["OpeningMoves"]
        start = records.Record(game, moves[:opening], end_on_repetition=False).final
        tags = tags | {"OpeningMoves": 0}
        return records.Record(game, moves[opening:], start, tags, end_on_repetition=repeated)
