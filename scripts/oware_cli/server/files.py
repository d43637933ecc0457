"""Records going to and from the page."""

from oware_cli.server.messages import MOST_MOVES, RecordRequest
from oware_cli.server.views import Json
from oware_env import records

MOST_GAMES = 2000
_MOST_WARNINGS = 3


def write(asked: RecordRequest) -> Json:
    return {"text": records.dumps(asked.record(asked.tags, asked.comments))}


def read(data: bytes) -> Json:
    warnings: list[str] = []
    found = records.loads(data, on_warning=warnings.append, max_games=MOST_GAMES)
    if not found:
        raise ValueError("it holds no game")
    for number, record in enumerate(found, 1):
        if len(record.moves) > MOST_MOVES:
            raise ValueError(f"game {number} passes the page's limit of {MOST_MOVES:,} moves")
    if (more := len(warnings) - _MOST_WARNINGS) > 1:
        warnings[_MOST_WARNINGS:] = [f"and {more} more warnings"]
    return {"records": [_for_the_page(record) for record in found], "warnings": warnings}


def _for_the_page(record: records.Record) -> Json:
    return {
        "game": str(record.game),
        "start": None if record.start == record.game.initial_state() else str(record.start),
        "moves": record.moves,
        "end_on_repetition": record.end_on_repetition,
        "comments": record.comments,
        "tags": {"South": "?", "North": "?"} | record.tags,
        "turn": None if record.final.over else record.final.turn,
    }
