"""Records as OGN text."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from oware_env._core.game import Oware
from oware_env._core.notation import LETTERS
from oware_env._support.checks import InputTypeError, shown
from oware_env._support.files import replacing, user_path
from oware_env.kernels import bits
from oware_env.kernels.arrays import trace
from oware_env.kernels.bits import MOST_SEEDS, Positions
from oware_env.records._record import (
    ROSTER,
    UNFINISHED,
    UNKNOWN,
    Record,
    checked_comments,
    checked_tags,
    first_repetition,
    rule_tags,
    version_for,
)

_GLUE = "\0"  # A space at which a line must not break.
# No line begins with a bracket, which in a comment would look like the next game's tags.
_LINE = re.compile(r"\S.{0,78}(?= [^\[]|$)|\S+(?: \[\S*)*")
_MOVE_TEXT = np.array(
    [
        [[f"{letter}+{n}" if n else letter for n in range(MOST_SEEDS + 1)] for letter in row]
        for row in LETTERS
    ],
    object,
)


def dumps(records: Record | Iterable[Record]) -> str:
    """The OGN text of one record or many. Two such texts can be joined as they are.

    Args:
        records: A `Record`, or an iterable of them.

    Returns:
        Each game's tags and moves, with a blank line after each.

    Raises:
        TypeError: An item is not a `Record`.
        ValueError: A record's tags or comments were edited into what OGN cannot hold.
    """
    return "".join(_texts(records))


def write(path: str | os.PathLike[str], records: Record | Iterable[Record]) -> None:
    """Write one record or many as UTF-8. A failure leaves any earlier file as it was.

    Args:
        path: The file to make or replace.
        records: A `Record`, or an iterable of them.

    Raises:
        OSError: The file cannot be written. The other errors are those of `dumps`.
    """
    with (
        replacing(user_path(path)) as scratch,
        scratch.open("w", encoding="utf-8", newline="\n") as out,
    ):
        out.writelines(_texts(records))


def move_labels(record: Record) -> list[str]:
    """Each move with its number and gain, as "3. B+2" or "3... c".

    Args:
        record: The game.

    Returns:
        A label for each of `record.moves`.
    """
    positions = trace(record.start.packed, record.moves, record.game.rules)
    turns = turns_in(positions)
    moves = zip(move_numbers(turns), turns, _move_texts(record, positions), strict=True)
    return [f"{numbered(number, turn)} {text}" for number, turn, text in moves]


def numbered(number: int, turn: int) -> str:
    """What stands before a move: "3." for South, and "3..." for North."""
    return f"{number}{'...' if turn else '.'}"


def move_numbers(turns: Sequence[int]) -> list[int]:
    """The number of each move, which goes up when the turn comes back to South."""
    return (1 + np.cumsum(np.diff(turns, prepend=turns[:1]) < 0)).tolist()


def _texts(records: Record | Iterable[Record]) -> Iterator[str]:
    for record in records if isinstance(records, Iterable) else [records]:
        if not isinstance(record, Record):
            raise InputTypeError(f"expected a Record, not {shown(record)}")
        tags = checked_tags(record.tags, record.game)  # Again, since the dict can be edited.
        stated = tags.pop("Result", UNFINISHED)
        result = record.result if record.final.over else stated
        words = _move_words(record)
        if result != UNFINISHED:
            words.append(result)
        lines = "\n".join(_LINE.findall(" ".join(words))).replace(_GLUE, " ")
        yield _header(record, tags, result) + (f"\n{lines}\n\n" if lines else "\n")


def _header(record: Record, tags: dict[str, str], result: str) -> str:
    version = {"OwareEnvFormat": str(version_for(tags))}
    rules = rule_tags(record.start, record.end_on_repetition) | version
    roster = {"Variant": "", **dict.fromkeys(ROSTER, UNKNOWN), "Result": result}
    return "".join(f'[{n} "{_escaped(text)}"]\n' for n, text in (roster | rules | tags).items())


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\")
    if '"' not in text:
        return text
    # Aualé would end the tag at a quote before a bracket, even an escaped quote.
    return re.sub(r'("\s*)\]', r"\1\\]", text).replace('"', '\\"')


def _move_words(record: Record) -> list[str]:
    positions = trace(record.start.packed, record.moves, record.game.rules)
    words, turns = _move_texts(record, positions), turns_in(positions)
    number = 0
    for index, turn in enumerate(turns):
        if index == 0 or turn < turns[index - 1]:
            number += 1
            words[index] = numbered(number, turn) + _GLUE + words[index]
    comments = checked_comments(record.comments, len(words))
    if isinstance(record.game, Oware) and (repetition := first_repetition(record.game, positions)):
        _hide_from_other_programs(words, repetition[0], comments)
    for index, comment in comments.items():
        words[index] += f" {{ {comment} }}"
    return words


def _hide_from_other_programs(words: list[str], first: int, comments: dict[int, str]) -> None:
    """Aualé ends a game at a repetition and refuses a file that plays on, so use comments."""
    for index in range(first, len(words)):
        if index == first or index - 1 in comments:
            words[index] = f"{{{_GLUE}[%moves {words[index]}"
        if index == len(words) - 1 or index in comments:
            words[index] += f"]{_GLUE}}}"


def turns_in(positions: Positions) -> list[int]:
    return np.asarray(bits.turn_of(bits.columns(positions[:-1]))).tolist()


def _move_texts(record: Record, positions: Positions) -> list[str]:
    if record.end_on_repetition:
        positions = np.vstack([positions[:-1], record.final.packed])
    before, after = bits.columns(positions[:-1]), bits.columns(positions[1:])
    again = bits.turn_of(before) == bits.turn_of(after)
    stored = np.where(again, bits.store(bits.own_side(after)), bits.store(bits.other_side(after)))
    gains = stored - bits.store(bits.own_side(before))
    actions = np.frombuffer(bytes(record.moves), np.uint8)
    return _MOVE_TEXT[bits.turn_of(before), actions, gains].tolist()
