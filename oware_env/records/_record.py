"""One game: its rules, moves, tags and comments, and the limits on each."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from oware_env._core.game import GAMES, Game, Oware, illegal_move, make_game, rule_options
from oware_env._core.state import IllegalMoveError, Outcome, State, portable_text
from oware_env._support.checks import (
    InputTypeError,
    flag,
    one_of,
    shown,
    typed_number,
    unknown,
    whole_number,
)
from oware_env._support.files import check_version
from oware_env._support.outputs import SEAL_TAG
from oware_env.kernels import bits
from oware_env.kernels.arrays import trace
from oware_env.kernels.bits import Positions
from oware_env.kernels.history import ended_by_repetition, ends_on_repetition, first_repeat
from oware_env.kernels.options import GRAND_SLAMS

Warn = Callable[[str], object]

MOST_BYTES = 64 * 2**20
MOST_GAMES = 200_000
MOST_MOVES = 100_000
MOST_TAGS = 1_000
MOST_TOKENS = 1_000_000  # In one game: moves, numbers, comments and the rest.
DEEPEST_VARIATION = 100

ABOUT_MOVES = "moves are written as 1. F f 2. B e, and Record(game, moves) takes a list of actions"


class RecordError(ValueError):
    """Text that cannot be read as games. The message says where and why."""


class RecordWarning(UserWarning):
    """Something doubtful in a record that was read all the same."""


FORMAT_VERSION = 2
UNFINISHED, UNKNOWN = "*", "?"
ROSTER = ("Event", "Site", "Date", "Round", "South", "North")
LONGEST_TAG = 100_000
RESULT = r"[0-9]{1,2}[ \t]{0,3}[-\u2010-\u2015\u2212][ \t]{0,3}[0-9]{1,2}|1/2-1/2|½-½"

_VARIANTS = {"oware": "Oware Abapa", "awari": "Awari", "kalah": "Kalah"}
_OWARE_NAMES = ("oware abapa", "abapa", "abapa oware", "awale", "awalé", "standard", "")
_OPTIONS = {
    option.title().replace("_", ""): option
    for game in GAMES.values()
    for option in rule_options(game)
}
_RULE_TAGS = ("Variant", "FEN", "StartQuiet", "EndOnRepetition", "OwareEnvFormat", *_OPTIONS)
# Version 1 let these names describe a game. There they still do, unless they state a rule.
_LATER_TAGS = {"Pits": r"\d", "GrandSlam": "|".join(GRAND_SLAMS)}
_SPELLINGS = {name.lower(): name for name in (*ROSTER, "Result", "Comment", *_RULE_TAGS)}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")


def spelled(name: str) -> str:
    """A tag's name, in the usual capitals if it is one that we know."""
    return _SPELLINGS.get(name.lower(), name)


def is_known(name: str) -> bool:
    return name.lower() in _SPELLINGS


def one_line(text: str) -> str:
    return (text if text.isprintable() else _CONTROLS.sub(" ", text)).strip()


def plain_result(text: str) -> str | None:
    """A result in its usual spelling, or None if `text` is not one."""
    if not re.fullmatch(RESULT, text):
        return None
    return "1/2-1/2" if "/" in text or "½" in text else "-".join(re.findall("[0-9]+", text))


def checked_tags(tags: Mapping[str, object], game: Game) -> dict[str, str]:
    """The describing tags as OGN can hold them, without those that say "unknown"."""
    if not isinstance(tags, Mapping) or len(tags) > MOST_TAGS:
        raise InputTypeError(f"tags must map up to {MOST_TAGS:,} names to text: {shown(tags)}")
    checked = {}
    for given, value in tags.items():
        name, text = _checked_name(given), one_line("" if value is None else str(value))
        if name in _RULE_TAGS and (_has_later_options(game) or not _describes(name, text)):
            raise ValueError(f"the {name} tag is written from the game and cannot be given")
        if len(text) > LONGEST_TAG:
            raise ValueError(f"the {name} tag is longer than {LONGEST_TAG:,} characters")
        if name == "Result":
            if result := plain_result(text):
                checked[name] = result
            elif text not in (UNFINISHED, UNKNOWN, ""):
                raise ValueError(f"a Result must be * or seeds such as 25-23, not {shown(text)}")
        elif name not in ROSTER or text not in (UNKNOWN, ""):
            checked[name] = text
    return checked


@functools.lru_cache(maxsize=256)
def _checked_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w+", name):
        raise ValueError(f"a tag's name must be letters, digits and _, not {shown(name)}")
    return spelled(name)


def _describes(name: str, text: str) -> bool:
    return name in _LATER_TAGS and not re.fullmatch(_LATER_TAGS[name], text.strip().lower())


@functools.lru_cache(maxsize=256)
def rule_tags(start: State, end_on_repetition: bool) -> dict[str, str]:
    """The tags from which `take_rules` gets these back."""
    game, tags = start.game, {"Variant": _VARIANTS[start.game.name]}
    if portable_text(start) != portable_text(game.initial_state()):
        tags["FEN"] = portable_text(start)
    if start.quiet:
        tags["StartQuiet"] = str(start.quiet)
    for name, option in _OPTIONS.items():
        if option in game.options:
            tags[name] = str(game.options[option]).lower()
    if end_on_repetition:
        tags["EndOnRepetition"] = "true"
    return tags


def version_for(tags: Mapping[str, str]) -> int:
    """The current version, unless a describing tag has a name that only version 1 leaves free."""
    return 1 if tags.keys() & _LATER_TAGS.keys() else FORMAT_VERSION


def _has_later_options(game: Game) -> bool:
    """Whether it has a rule that version 1 cannot state."""
    return any(
        option.kw_only and option.name in game.options for option in dataclasses.fields(game)
    )


def take_rules(tags: dict[str, str]) -> tuple[State, bool | None]:
    """Remove the rule tags, and give the start and whether a repetition ends the game.

    That is None for another program's Oware, where only the moves can tell.
    """
    tags.pop(SEAL_TAG, None)  # It is about the file as it was written, and not about the game.
    old = tags.get("OwareEnvFormat", "").strip() in ("", UNKNOWN, "1")
    names = [n for n in _RULE_TAGS if n in tags and not (old and _describes(n, tags[n]))]
    stated = ((name, tags.pop(name).strip()) for name in names)
    return _rules(tuple((name, text) for name, text in stated if text not in (UNKNOWN, "")))


@functools.lru_cache(maxsize=256)
def _rules(stated: tuple[tuple[str, str], ...]) -> tuple[State, bool | None]:
    tags = dict(stated)
    version = typed_number("the OwareEnvFormat tag", tags.get("OwareEnvFormat", "1"), 1)
    check_version("it", version, FORMAT_VERSION)
    game = _game(tags)
    start = game.position(tags["FEN"]) if "FEN" in tags else game.initial_state()
    if "StartQuiet" in tags:
        quiet = typed_number("the StartQuiet tag", tags["StartQuiet"], 0)
        start = game.position(start.board, start.stores, start.turn, quiet)
    if "EndOnRepetition" in tags:
        ends = one_of("EndOnRepetition value", tags["EndOnRepetition"].lower(), ("true", "false"))
        return start, ends == "true"
    return start, None if isinstance(game, Oware) and "QuietLimit" not in tags else False


def _game(tags: dict[str, str]) -> Game:
    name = " ".join(re.findall(r"[^\W_]+", tags.get("Variant", "").lower()))
    name = "oware" if name in _OWARE_NAMES else name
    if name not in GAMES:
        raise ValueError(unknown("Variant", tags["Variant"], _VARIANTS.values()))
    options = {"quiet_limit": "none"} if name == "oware" else {}
    options |= {option: tags[tag] for tag, option in _OPTIONS.items() if tag in tags}
    return make_game(f"{name}:{','.join(map('='.join, options.items()))}")


_BRACES = str.maketrans("{}", "()")


@dataclass(frozen=True, init=False)
class Record:
    """A game, finished or not. Making one checks every move.

    To fit OGN, control characters become spaces, and braces in comments become parentheses. Tags
    keep a `Result` only for a game that did not end on the board.

    Args:
        game: The rules, as a `Game` or its text.
        moves: The actions played from `start`.
        start: The first state. By default, the game's initial state.
        tags: What describes the game: South, North, Event, Date and any others. The tags that
            state its rules are written from `game`.
        comments: Text by move index: `comments[i]` follows `moves[i]`.
        end_on_repetition: Whether the first repeated position ends the game. By default it does
            in Oware with no quiet limit.

    Attributes:
        final: The state after the last move. Each argument is an attribute too.

    Raises:
        IllegalMoveError: A move is illegal, or follows the end of the game.
        ValueError: A tag states a rule or is malformed, or a comment follows no move.
    """

    game: Game
    moves: tuple[int, ...]
    start: State
    tags: dict[str, str] = field(hash=False)
    comments: dict[int, str] = field(hash=False)
    end_on_repetition: bool
    final: State = field(init=False, repr=False, compare=False)

    def __init__(
        self,
        game: Game | str,
        moves: Iterable[int] = (),
        start: State | None = None,
        tags: Mapping[str, object] | None = None,
        comments: Mapping[int, str] | None = None,
        *,
        end_on_repetition: bool | None = None,
    ) -> None:
        game = make_game(game)
        start = game.initial_state() if start is None else game._own(start)
        actions = _checked_actions(moves, game.pits)
        if end_on_repetition is None:
            end_on_repetition = ends_on_repetition(game.rules)
        final = _final_state(start, actions, flag("end_on_repetition", end_on_repetition))
        described = checked_tags({} if tags is None else tags, game)
        if final.over:
            described.pop("Result", None)
        vars(self).update(
            game=game,
            moves=actions,
            start=start,
            tags=described,
            comments=checked_comments({} if comments is None else comments, len(actions)),
            end_on_repetition=bool(end_on_repetition),
            final=final,
        )

    def states(self) -> list[State]:
        """The start and the state after each move: one more than there are moves."""
        positions = trace(self.start.packed, self.moves, self.game.rules)
        return [*(state_at(self.game, row) for row in positions[:-1]), self.final]

    @property
    def outcome(self) -> Outcome | None:
        """How the game ended on the board, or None if it did not."""
        return self.game.outcome(self.final)

    @property
    def result(self) -> str:
        """The final seeds, as "25-23". An unfinished game gives its Result tag, or "*"."""
        if self.final.over:
            return "{}-{}".format(*self.final.stores)
        return self.tags.get("Result", UNFINISHED)


def first_repetition(game: Game, positions: Positions) -> tuple[int, State] | None:
    """How many moves lead to the first repeated position, and the state that ends the game."""
    if (played := first_repeat(positions)) is None:
        return None
    return played, game._state(ended_by_repetition(bits.unpack_position(positions[played])))


def checked_comments(comments: Mapping[int, str], moves: int) -> dict[int, str]:
    """The comments in order, changed only where OGN cannot hold them."""
    if not isinstance(comments, Mapping):
        raise InputTypeError(f"comments must map move indices to text, not {shown(comments)}")
    checked = {}
    for index, text in comments.items():
        if not isinstance(text, str):
            raise InputTypeError(f"a comment must be text, not {shown(text)}")
        if not moves:
            raise ValueError("a comment needs a move to follow; use the Comment tag instead")
        index = whole_number("a comment's move index", index, 0, moves - 1)
        if words := one_line(text).translate(_BRACES).split():
            checked[index] = re.sub(r"^\[%moves", "[ %moves", " ".join(words))
    return dict(sorted(checked.items()))


def _checked_actions(moves: Iterable[int], pits: int) -> tuple[int, ...]:
    if isinstance(moves, str) or not isinstance(moves, Iterable):
        raise InputTypeError(
            f"moves must be actions from 0 to {pits - 1}, not {shown(moves)}; "
            "records.loads reads letters"
        )
    actions = tuple(moves.tolist() if hasattr(moves, "tolist") else moves)
    if len(actions) > MOST_MOVES:
        raise ValueError(f"a record holds at most {MOST_MOVES:,} moves, not {len(actions):,}")
    if set(map(type, actions)) <= {int} and set(actions) <= set(range(pits)):
        return actions
    try:
        return tuple(whole_number(f"move {n}", a, 0, pits - 1) for n, a in enumerate(actions, 1))
    except ValueError as error:
        raise IllegalMoveError(str(error)) from None


def _final_state(start: State, actions: tuple[int, ...], end_on_repetition: bool) -> State:
    positions = trace(start.packed, actions, start.game.rules)
    repetition = first_repetition(start.game, positions) if end_on_repetition else None
    played, final = repetition or (len(positions) - 1, state_at(start.game, positions[-1]))
    if played < len(actions):
        error = illegal_move(final, actions[played], f"move {played + 1}: ")
        if repetition:
            raise IllegalMoveError(f"{error}, by repetition; end_on_repetition=False plays on")
        raise error
    return final


def state_at(game: Game, words: Positions) -> State:
    return game._state(bits.unpack_position(words))
