"""Records from OGN text and files."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator

from oware_env._core.notation import MOVES, read_move
from oware_env._core.state import IllegalMoveError, State
from oware_env._support.checks import InputTypeError, shown, whole_number
from oware_env._support.files import user_path
from oware_env._support.text import decoded
from oware_env.kernels.arrays import trace
from oware_env.kernels.bits import Positions
from oware_env.records._record import (
    ABOUT_MOVES,
    MOST_BYTES,
    MOST_GAMES,
    UNFINISHED,
    UNKNOWN,
    Record,
    RecordError,
    RecordWarning,
    Warn,
    first_repetition,
    plain_result,
    state_at,
    take_rules,
)
from oware_env.records._scanning import Scanned, line_at, scan
from oware_env.records._writing import move_numbers, numbered, turns_in

_LINE_END = re.compile("\r{1,2}\n|[\r\x85\u2028\u2029]")
_CHUNK = 2**20


def read(
    path: str | os.PathLike[str],
    *,
    on_warning: Warn | None = None,
    max_bytes: int = MOST_BYTES,
    max_games: int = MOST_GAMES,
) -> list[Record]:
    """The games in an OGN file.

    Args:
        path: The file, in any usual encoding.
        on_warning: As for `loads`.
        max_bytes: As for `loads`.
        max_games: As for `loads`.

    Returns:
        A record for each game, in the file's order.

    Raises:
        RecordError: As for `loads`. The message begins with the path.
        OSError: The file cannot be read.
    """
    data, problems = bytearray(), list[str]()
    with user_path(path).open("rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, max_bytes, f"{path}: ")
        while len(data) <= max_bytes and (chunk := file.read(_CHUNK)):  # A pipe has no size.
            data += chunk
    try:
        records = loads(data, on_warning=problems.append, max_bytes=max_bytes, max_games=max_games)
    except RecordError as error:
        raise RecordError(f"{path}: {error}") from None
    _report([f"{path}: {problem}" for problem in problems], on_warning)
    return records


def loads(
    data: str | bytes | bytearray,
    *,
    on_warning: Warn | None = None,
    max_bytes: int = MOST_BYTES,
    max_games: int = MOST_GAMES,
) -> list[Record]:
    """The games in OGN text, or in bytes of any usual encoding.

    Move numbers and gains such as +2 are not checked. Moves after the end are left out. A game may
    have 1,000 tags of 100,000 characters, a million items, and variations nested 100 deep.

    Args:
        data: The text or its bytes.
        on_warning: Called with a message for anything doubtful. Without it, each is a
            `RecordWarning`.
        max_bytes: The longest `data` that is read.
        max_games: The most games that it may hold.

    Returns:
        A record for each game, in order. Blank text gives none.

    Raises:
        RecordError: The text is not OGN, a move is illegal, or a limit is passed.
        TypeError: `data` is neither text nor bytes.
    """
    if not isinstance(data, str | bytes | bytearray):
        raise InputTypeError(f"loads takes text or bytes, not {shown(data)}; read takes a path")
    whole_number("max_games", max_games, 1)
    _check_size(len(data), max_bytes)
    text = _LINE_END.sub("\n", data if isinstance(data, str) else decoded(bytes(data)))
    records, problems = list[Record](), list[str]()
    for number, scanned in enumerate(_games(text, problems.append), 1):
        if number > max_games:
            raise RecordError(f"the text passes the limit of {max_games:,} games")
        if records and not scanned.tags and (before := records[-1].game.name) != "oware":
            problems.append(f"game {number} has no Variant tag, so it is oware, not {before}")
        records.append(_record(scanned, f"game {number}", text, problems.append))
    if not records and text.strip("\ufeff \t\n"):
        raise RecordError(f"found no game: {ABOUT_MOVES}")
    _report(problems, on_warning)
    return records


def _games(text: str, warn: Warn) -> Iterator[Scanned]:
    """The scanned games, told apart further where only the rules can: bare letters on lines."""
    number = 1
    for scanned in scan(text, warn):
        games, bare = [scanned], bool(scanned.lines) and not scanned.numbers
        each = bare and all(_plays_through(line, scanned.tags) for line in _lines(scanned))
        if each and _is_a_list_of_games(scanned):
            games = list(_lines(scanned))
            warn(f"game {number}: read each of {len(games)} lines as a game; end a game with *")
        elif bare and scanned.has_blank_line:
            warn(f"game {number}: read on past a blank line; end a game with *")
        elif each:
            warn(
                f"game {number}: read its lines as one game, though each is also a game by "
                "itself; end a game with *, or number its moves"
            )
        if scanned.has_variation:
            warn(f"game {number}: only its main line is read, and not the variations in ( )")
        yield from games
        number += len(games)


def _is_a_list_of_games(scanned: Scanned) -> bool:
    # Lines of a move or two are more likely one game with a slip in it.
    long = all(len(line.letters) > 2 for line in _lines(scanned))
    return long and not scanned.tags and not _plays_through(scanned, {})


def _lines(game: Scanned) -> Iterator[Scanned]:
    for start, end in itertools.pairwise([0, *game.lines, len(game.letters)]):
        comments = {i - start: game.comments[i] for i in range(start, end) if i in game.comments}
        if above := game.lines.get(start):
            comments[-1] = game.comments[start - 1][-above:]
        elif start == 0 and -1 in game.comments:
            comments[-1] = game.comments[-1]
        if below := game.lines.get(end):
            comments[end - start - 1] = game.comments[end - 1][:-below]
        yield Scanned(
            letters=game.letters[start:end],
            offsets=game.offsets[start:end],
            comments=comments,
            result=game.result if end == len(game.letters) else None,
        )


def _plays_through(scanned: Scanned, tags: dict[str, str]) -> bool:
    try:
        start, _ = take_rules(dict(tags))
    except ValueError:  # It is reported with the game.
        return False
    actions = [MOVES[letter][1] for letter in scanned.letters]
    return len(_legal_part(start, scanned.letters, actions)) > len(actions)


def _check_size(size: int, max_bytes: int, context: str = "") -> None:
    if size > whole_number("max_bytes", max_bytes, 1):
        raise RecordError(f"{context}too large: the limit is {max_bytes:,} bytes")


def _report(problems: list[str], on_warning: Warn | None) -> None:
    for problem in problems:
        if on_warning is None:
            warnings.warn(problem, RecordWarning, stacklevel=3)
        else:
            on_warning(problem)


def _record(scanned: Scanned, name: str, text: str, warn: Warn) -> Record:
    tags = dict(scanned.tags)
    try:
        start, end_on_repetition = take_rules(tags)
    except ValueError as error:
        raise RecordError(f"{name}: {error}") from None
    actions = [MOVES[letter][1] for letter in scanned.letters]
    positions = _legal_part(start, scanned.letters, actions)
    played = len(positions) - 1
    repetition = None if end_on_repetition is False else first_repetition(start.game, positions)
    if end_on_repetition is None:
        # A record that plays on was evidently not made under that rule.
        end_on_repetition = repetition is not None and repetition[0] == len(actions)
    if end_on_repetition and repetition:
        played = repetition[0]
    elif played < len(actions):
        _refuse_unless_over(start, positions, scanned, name, text)
    if played < len(actions):
        extra = len(actions) - played
        ignored = "the move after it is" if extra == 1 else f"the {extra} moves after it are"
        warn(f"{name}: the game is decided at move {played}, so {ignored} left out")
    comments = {index: " ".join(parts) for index, parts in scanned.comments.items()}
    if preface := comments.pop(-1, "").split():
        tags["Comment"] = " ".join([tags.get("Comment", ""), *preface])
    kept = {index: comment for index, comment in comments.items() if index < played}
    tags["Result"] = stated = _stated_result(scanned, name, warn)
    try:
        record = Record(
            start.game, actions[:played], start, tags, kept, end_on_repetition=end_on_repetition
        )
    except ValueError as error:
        raise RecordError(f"{name}: {error}") from None
    if played == len(actions) and (doubt := _doubt_about(stated, record, scanned)):
        warn(f"{name}: its result is {stated}, but {doubt}")
    return record


def _legal_part(start: State, letters: list[str], actions: list[int]) -> Positions:
    """The positions up to the first letter that is illegal, or is the other player's."""
    positions = trace(start.packed, actions, start.game.rules)
    for index, turn in enumerate(turns_in(positions)):
        if MOVES[letters[index]][0] != turn:
            return positions[: index + 1]
    return positions


def _refuse_unless_over(
    start: State, positions: Positions, scanned: Scanned, name: str, text: str
) -> None:
    index, state = len(positions) - 1, state_at(start.game, positions[-1])
    if state.over:
        return
    try:
        read_move(state, scanned.letters[index])
    except IllegalMoveError as reason:
        number = move_numbers([*turns_in(positions), state.turn])[-1]
        move = f"{numbered(number, state.turn)} {scanned.letters[index]}"
        line = line_at(text, scanned.offsets[index])
        raise RecordError(
            f"{name}, move {index + 1} ({move}, line {line}) is illegal: {reason}"
        ) from None


def _stated_result(scanned: Scanned, name: str, warn: Warn) -> str:
    tagged = scanned.tags.get("Result", "").strip()
    if plain_result(tagged) is None and tagged not in (UNFINISHED, UNKNOWN, ""):
        warn(f"{name}: the Result {shown(tagged)} is not * or seeds such as 25-23, and is left out")
    return plain_result(tagged) or plain_result(scanned.result or "") or UNFINISHED


def _doubt_about(stated: str, record: Record, scanned: Scanned) -> str | None:
    if stated == UNFINISHED:
        return None
    if (outcome := record.outcome) is None:
        return None if scanned.result else "the moves stop before the end of the game"
    board, (south, north) = record.final.board, outcome.scores
    swept = f"{south + sum(board[: record.game.pits])}-{north + sum(board[record.game.pits :])}"
    as_in_chess = {0: "1-0", 1: "0-1", None: "1/2-1/2"}[outcome.winner]
    agrees = stated in (record.result, swept, as_in_chess)
    return None if agrees else f"the moves give {record.result}"
