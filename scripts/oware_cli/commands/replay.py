"""`oware replay`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oware_cli.errors import warn
from oware_cli.options import ForceOption, JsonOption

if TYPE_CHECKING:
    from oware_env.records import Record


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An OGN file, or - for standard input.")
    ],
    number: Annotated[
        int | None, typer.Option("--number", "-n", min=1, help="Only this game, counting from 1.")
    ] = None,
    final: Annotated[bool, typer.Option("--final", help="Show only the last board.")] = False,
    as_json: JsonOption = False,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the game as an animated GIF.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=0.02, max=60, help="How long the GIF shows each move.")
    ] = 0.8,
    no_size_limit: Annotated[
        bool, typer.Option("--no-size-limit", help="Read a file of any size that memory allows.")
    ] = False,
    force: ForceOption = False,
) -> None:
    """Show saved games (OGN) as boards, JSON or a GIF."""

    games = list(enumerate(_read(file, no_size_limit), 1))
    if not (total := len(games)):
        raise ValueError(f"{file} holds no game")
    if number is not None:
        if number > total:
            raise ValueError(f"--number must be from 1 to {total} for {file}, not {number}")
        games = [games[number - 1]]
    if gif is not None:
        if len(games) > 1:
            raise ValueError(f"{file} holds {total} games: choose one for the GIF with --number")
        _write_gif(gif, file, games[0][1], seconds, force)
    if as_json:
        print(json.dumps([_as_json(record) for _, record in games], indent=2))
    elif gif is None:
        for place, record in games:
            _show(record, f"Game {place} of {total}", final)


def _read(file: Path, unlimited: bool) -> list["Record"]:
    from oware_env import records

    limits = {"max_bytes": sys.maxsize, "max_games": sys.maxsize} if unlimited else {}
    if str(file) != "-":
        return records.read(file, on_warning=warn, **limits)
    data = sys.stdin.buffer.read(-1 if unlimited else records.MOST_BYTES + 1)
    return records.loads(data, on_warning=warn, **limits)


def _write_gif(path: Path, source: Path, record: "Record", seconds: float, force: bool) -> None:
    from oware_env._support.outputs import Output, check_outputs
    from oware_env.pictures import write_gif

    if path.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a name that ends in .gif, not {path}")
    output = Output(path, "gif")
    check_outputs([output], {source: "an input, the record"}, force)
    with output.claimed() as file:
        write_gif(file, record, seconds=seconds)
    print(f"Wrote {file}.", file=sys.stderr)


def _as_json(record: "Record") -> dict[str, Any]:
    from oware_env.notation import move_letter, portable_text

    outcome, turns = record.outcome, [state.turn for state in record.states()]
    return {
        "game": str(record.game),
        "tags": record.tags,
        "start": portable_text(record.start),
        "moves": "".join(map(move_letter, turns, record.moves)),
        "comments": record.comments,
        "position": portable_text(record.final),
        "quiet": record.final.quiet,
        "over": record.final.over,
        "result": record.result,
        "winner": outcome and outcome.winner,
        "reason": outcome and outcome.reason,
    }


def _show(record: "Record", title: str, only_final: bool) -> None:
    from oware_cli.narration import narrate, situation
    from oware_env._support.text import printable
    from oware_env.notation import SIDES
    from oware_env.pictures import text as board_text
    from oware_env.records import move_labels

    def board(state: Any) -> None:
        print("", board_text(state, names), "", sep="\n")

    names = [record.tags.get(side, side) for side in SIDES]
    print(f"{title}: {record.game}, {len(record.moves)} moves, result {record.result}")
    for name, text in record.tags.items():
        print(f"  {name}: {printable(text)}")
    states = record.states()
    for index, label in enumerate([] if only_final else move_labels(record)):
        board(states[index])
        sentences = narrate(states[index], record.moves[index], SIDES)
        if record.end_on_repetition and index + 1 == len(record.moves):
            sentences = list(dict.fromkeys(sentences + situation(record.final, SIDES)))
        if index in record.comments:
            sentences.append(f"{{ {printable(record.comments[index])} }}")
        print(label, *sentences, sep="\n  ")
    board(record.final)
