"""OGN text as tags, move letters and comments, before any rule of the game is applied.

One pass, with patterns that never backtrack far, so the time is linear in the length. A new game
begins after a result, at new tags, below a heading, or where a line restarts at move 1. A blank
line alone does not end one. A comment between two games goes with the nearer.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from oware_env._support.checks import shown
from oware_env.records._record import (
    ABOUT_MOVES,
    DEEPEST_VARIATION,
    LONGEST_TAG,
    MOST_MOVES,
    MOST_TAGS,
    MOST_TOKENS,
    RESULT,
    RecordError,
    Warn,
    is_known,
    spelled,
)

_QUOTES = "\"'“”„\u2018\u2019«»"
_BLANK = r"\s\ufeff\u200b-\u200f\u2060\x00\x1a"
_MARKS = r"!?+=/~,.:|…‼⁇⁈⁉±∓∞⩱⩲\u2010-\u2015\u2212\-"
_TOKEN = re.compile(
    rf"""[{_BLANK}{_MARKS}]*+(?:
      (?P<moves>[A-Fa-f]++)(?:(?:[ ]?\+[ ]?|x)[0-9]{{1,2}}(?![0-9]|\.|-[0-9])|(?![^\W\d]))
    | (?P<result>(?:{RESULT})(?![0-9])|\*)
    | (?P<number>[0-9]++(?:\)|\.*+))
    | (?P<tag>\[\s*+(?P<name>\w++)[\s:=]*+(?:
          "(?P<escaped>[^"\\]*+(?:\\.[^"\\]*+){{0,{LONGEST_TAG}}})"\s*+\]
        | [{_QUOTES}](?P<typed>[^\n]{{0,500}}?)[{_QUOTES}][ \t]*+\]
        | (?P<bare>[^\[\]\n]*+)\]))
    | (?P<ignored>\$[0-9]++|\{{\s*+\[%moves\b|\]\s*+\}}|(?<![^\n\ufeff])(?:[%\#]|```)[^\n]*+|\#)
    | (?P<comment>\{{[^}}]*+\}})
    | (?P<remark>;[^\n]*+)
    | (?P<variation>\()
    | (?P<end>\Z)
    | (?P<other>\S{{1,30}}))""",
    re.VERBOSE,
)
_BRACKETS = re.compile(r"[()]|\{[^}]*+\}?|;[^\n]*+")
_TAG_LINE = re.compile(r'^[ \t]*+\[\w++ ++"', re.MULTILINE)
_HEADER = re.compile(r'\n[ \t]*+\[\w++ ++"')
# A line that opens with a word which is neither moves nor a slip in typing them.
_PROSE = r"""(?![^\n]{0,200}?[0-9][.)][ ]?[A-Za-z]\b)
    [^\w\n\[{(;%\#`]{0,80}+[0-9 ./-]{0,20}+(?:(?:A|[A-F][a-f]{2,9})[ ])?
    (?![A-F][a-z][A-Z]|[a-f][A-Z]|[A-Fa-f]\w\b(?![ ]\w[a-z]{2})|[A-Fa-f]x[0-9])
    [A-Fa-f]{0,9}+[^\W\dA-Fa-f½]
    [^\n\[\]{]{0,200}+\n(?:[-=_*~\s]{0,200}\n)?+"""
# Between a blank line and tags, nearly any line will do.
_BETWEEN_GAMES = r"(?<=\n\n)[^\W\dA-Fa-f½][^\n\[{(]{0,200}+\n\s{0,20}+(?=\[)"
_HEADING = re.compile(
    rf"""(?:(?:{_PROSE}){{1,5}}|{_BETWEEN_GAMES})(?=[ \t]*+(?:
      \[\w++[ ]++" | 1[.)]?[ ]*+[A-F] | (?P<bare>[A-F][A-Fa-f]*+(?![^\W\d]))))""",
    re.VERBOSE,
)
_FIRST_MOVE = re.compile(
    r"^[ \t]*+(?:1[.)][ ]*+[A-F]\b|(?:[A-F][ ]?[a-f][ ]?)++[A-F]?[ *]*+$)", re.MULTILINE
)
_SOUTH_NEXT = re.compile(r"[\s.]{0,20}+[A-F]")
_BLANK_LINE = re.compile(r"\n[ \t]*+\n")
_LIKE_MOVES = re.compile(r"(?!.*[a-f]{4})[ \t;,.+0-9]*+[A-Fa-f][ \t;,.+*0-9A-Fa-f-]*+$")
_LONGEST_TITLE = 10_000
_SAME_LINE, _NEXT_LINE, _APART = range(3)  # How far an item stands from the one before it.


@dataclass
class Scanned:
    """One game's text. `offsets` say where each move's letter stands.

    `lines` has the index of each later move that opens a line, and how many of the comments before
    that move would introduce it, if the line were a game.
    """

    tags: dict[str, str] = field(default_factory=dict)
    letters: list[str] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    comments: dict[int, list[str]] = field(default_factory=dict)  # -1: before the first move.
    lines: dict[int, int] = field(default_factory=dict)
    has_blank_line: bool = False  # Between two moves.
    north_has_moved: bool = False
    result: str | None = None
    numbers: int = 0
    loose_numbers: list[str] = field(default_factory=list)  # Those since the last move.
    has_variation: bool = False
    tokens: int = 0

    def __bool__(self) -> bool:
        return bool(self.tags or self.letters)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def scan(text: str, warn: Warn) -> Iterator[Scanned]:
    """The games in `text`, whose lines end in a line feed."""
    return _Scanner(text, warn).games(_after_title(text, warn))


def _after_title(text: str, warn: Warn) -> int:
    """Where the games begin: at the first tag, if what stands above it is prose."""
    if (first_tag := _TAG_LINE.search(text, 0, _LONGEST_TITLE)) is None:
        return 0
    title = text[: first_tag.start()]
    kinds = {token.lastgroup for token in _TOKEN.finditer(title)}
    if "other" not in kinds or "{" in title or "[" in title or _FIRST_MOVE.search(title):
        return 0
    warn(f"skipped the text above the first tag: {shown(title.strip())}")
    return first_tag.start()


class _Scanner:
    def __init__(self, text: str, warn: Warn) -> None:
        self._text, self._warn = text, warn
        self._game, self._count = Scanned(), 1
        self._comment_gaps: list[int] = []  # For each comment of the run that was read last.

    def games(self, offset: int) -> Iterator[Scanned]:
        while token := _TOKEN.match(self._text, offset):
            kind, offset = token.lastgroup, token.end()
            if kind == "end":
                break
            if heading := self._heading_at(token):
                if self._game.letters:
                    yield self._finished(token)
                self._warn(f"skipped the heading {shown(heading[0].strip())}")
                offset = heading.end()
                continue
            if self._begins_game(kind, token):
                yield self._finished(token)
            self._game.tokens += 1
            if self._game.tokens > MOST_TOKENS:
                raise self._error(offset, f"the game passes the limit of {MOST_TOKENS:,} items")
            if kind == "moves":
                self._moves(token)
            elif kind == "number":
                self._game.numbers += 1
                self._game.loose_numbers.append(token[kind])
            elif kind == "tag":
                self._tag(token)
            elif kind == "result" and self._game:
                self._game.result = token["result"]
            elif kind in ("comment", "remark"):
                self._comment(kind, token)
            elif kind == "variation":
                self._game.has_variation = True
                offset = self._after_variation(token.start(kind))
            elif kind == "other":
                raise self._error(token.start(kind), _unreadable(token[kind]))
            if kind not in ("comment", "remark", "ignored"):
                self._comment_gaps.clear()
        self._comment_gaps.clear()
        if self._game:
            yield self._finished(token)
        elif self._count > 1 and (numbers := self._game.loose_numbers):
            self._warn(f"skipped {shown(' '.join(numbers))} after the last game: {ABOUT_MOVES}")

    def _heading_at(self, token: re.Match[str]) -> re.Match[str] | None:
        """Lines of prose that begin at this token, if a game begins below them."""
        start, game = token.start(token.lastgroup or 0), self._game
        opens_line = token.start() == 0 or "\n" in self._text[token.start() - 1 : start]
        if not (opens_line and (heading := _HEADING.match(self._text, start))):
            return None
        # Above bare letters, it could as well be a remark in the middle of a game.
        doubtful = heading["bare"] and game.letters and game.result is None
        apart = self._follows_blank_line(token) or re.search("[0-9]", heading[0])
        return None if doubtful and (game.numbers or not apart) else heading

    def _begins_game(self, kind: str | None, token: re.Match[str]) -> bool:
        game = self._game
        if kind == "moves":
            return game.result is not None and self._closed()
        if kind == "number" and game.letters and game.result is not None:
            return True
        if kind == "number":
            return token[kind] in ("1", "1.", "1)") and bool(game.letters) and self._restarts(token)
        if kind == "tag":
            name = spelled(token["name"])
            if game.letters or game.result is not None:
                return name != "Result" or (name in game.tags and self._follows_blank_line(token))
            return name in game.tags and (name == "Variant" or self._follows_blank_line(token))
        return False

    def _restarts(self, one: re.Match[str]) -> bool:
        """Whether a move number of 1 begins another game, and is not repeated within a turn."""
        game = self._game
        # Only a game with a Variant can give South a second move in the first turn.
        turn_is_over = game.north_has_moved or "Variant" not in game.tags
        again = turn_is_over and _SOUTH_NEXT.match(self._text, one.end()) is not None
        if self._gap_since_the_last_item(one) == _SAME_LINE:
            if again and one["number"] != "1":
                self._warn(f"game {self._count}: read on past a second move 1; end a game with *")
            return False
        apart = game.numbers > 1 or self._follows_blank_line(one)
        return again or (apart and one["number"] != "1")

    def _closed(self) -> bool:
        """Whether the result ended a game, rather than standing between its tags and moves."""
        if self._game.letters:
            return True
        self._game.result = None
        return False

    def _follows_blank_line(self, token: re.Match[str]) -> bool:
        return _gap_before(token) == _APART

    def _gap_since_the_last_item(self, token: re.Match[str]) -> int:
        """The widest gap before `token`, and before each of the comments that introduce it."""
        first = len(self._comment_gaps) - self._introducing(token)
        return max([*self._comment_gaps[first:], _gap_before(token)])

    def _introducing(self, token: re.Match[str]) -> int:
        """How many of the comments before `token` go with it: those after the widest gap."""
        gaps = [*self._comment_gaps, _gap_before(token)]
        widest = max(gaps)
        if gaps[-1] == widest != _APART and self._game.result is None:
            return 0  # Nothing has closed the game, so they are about its last move.
        return len(self._comment_gaps) - gaps.index(widest)

    def _finished(self, token: re.Match[str] | None) -> Scanned:
        """The game so far. `token` begins the next."""
        game, following = self._game, Scanned()
        if not game.letters:
            self._check_empty(game, token.start() if token else len(self._text))
        elif len(game.loose_numbers) > 1:
            numbers = shown(" ".join(game.loose_numbers))
            self._warn(f"game {self._count}: skipped {numbers} at its end: {ABOUT_MOVES}")
        if token and (count := self._introducing(token)):
            last = game.comments[len(game.letters) - 1]
            following.comments[-1] = last[-count:]
            del last[-count:]
        self._game, self._count = following, self._count + 1
        self._comment_gaps.clear()
        return game

    def _check_empty(self, game: Scanned, offset: int) -> None:
        """A game may have no moves, but other text must not pass for such a game."""
        if [number.rstrip(".)") for number in game.loose_numbers] not in ([], ["1"]):
            raise self._error(offset, f"found numbers but no moves: {ABOUT_MOVES}")
        if game.has_variation:
            raise self._error(offset, f"found no moves outside ( ): {ABOUT_MOVES}")
        if not any(map(is_known, game.tags)):
            problem = f"found no moves, and no tag such as Event or Variant: {ABOUT_MOVES}"
            raise self._error(offset, problem)
        if "moves" in map(str.lower, game.tags):
            self._warn(f"game {self._count} is empty: moves go below the tags, and not in one")

    def _moves(self, token: re.Match[str]) -> None:
        start, end = token.span("moves")
        if len(self._game.letters) + end - start > MOST_MOVES:
            raise self._error(start, f"the game passes the limit of {MOST_MOVES:,} moves")
        if self._game.letters and "\n" in token[0]:
            self._game.lines[len(self._game.letters)] = self._introducing(token)
            self._game.has_blank_line |= self._follows_blank_line(token)
        self._game.north_has_moved |= not token["moves"].isupper()
        self._game.loose_numbers.clear()
        self._game.letters += token["moves"]
        self._game.offsets += range(start, end)

    def _tag(self, token: re.Match[str]) -> None:
        if token["bare"] is not None and _is_a_list_of_moves(token["tag"][1:-1].strip()):
            raise self._error(token.end(), f"{shown(token['tag'])} is not a tag: {ABOUT_MOVES}")
        if (text := token["escaped"]) is None:
            text = token["typed"] or (token["bare"] or "").strip().strip(_QUOTES)
        elif "\\" in text:
            text = re.sub(r'\\([\\"\]])', r"\1", text)
        name, tags = spelled(token["name"]), self._game.tags
        if tags.get(name, text) != text:
            self._warn(f"game {self._count}: the {name} tag is given twice; the later one counts")
        tags[name] = text
        if len(tags) > 2 * MOST_TAGS:  # Record checks exactly, once the rule tags are out.
            raise self._error(token.end(), f"the game passes the limit of {MOST_TAGS:,} tags")

    def _comment(self, kind: str, token: re.Match[str]) -> None:
        text = token[kind][1:-1] if kind == "comment" else token[kind].lstrip(";")
        if _HEADER.search(text):
            raise self._error(token.start(kind), _unreadable("{"))
        if kind == "remark" and _LIKE_MOVES.match(text):
            self._warn(f"game {self._count}: took {shown(text)} for a comment, as it follows a ;")
        self._game.comments.setdefault(len(self._game.letters) - 1, []).append(text)
        self._comment_gaps.append(_gap_before(token))

    def _after_variation(self, start: int) -> int:
        depth = 0
        for bracket in _BRACKETS.finditer(self._text, start):
            depth += {"(": 1, ")": -1}.get(bracket[0], 0)
            if depth > DEEPEST_VARIATION:
                problem = f"variations are nested past the limit of {DEEPEST_VARIATION}"
                raise self._error(bracket.start(), problem)
            if depth == 0:
                if _HEADER.search(self._text, start, bracket.end()):
                    break  # This bracket is a later game's, and the games between would be lost.
                return bracket.end()
        raise self._error(start, "the variation that opens with ( is never closed")

    def _error(self, offset: int, problem: str) -> RecordError:
        return RecordError(f"game {self._count}, line {line_at(self._text, offset)}: {problem}")


def _gap_before(token: re.Match[str]) -> int:
    blank = token.string[token.start() : token.start(token.lastgroup or 0)]
    if _BLANK_LINE.search(blank):
        return _APART
    return _NEXT_LINE if "\n" in blank else _SAME_LINE


def _is_a_list_of_moves(text: str) -> bool:
    return text[0].isdigit() or _LIKE_MOVES.match(text) is not None


def _unreadable(word: str) -> str:
    if word.startswith("{"):
        return "the comment that opens with { is never closed"
    if word.startswith("["):
        return (
            f'cannot read the tag at {shown(word)}: a tag looks like [South "Ama"]; {ABOUT_MOVES}'
        )
    if word.startswith((")", "}", "]")):
        return f"found a {word[0]} that closes nothing"
    return f"cannot read {shown(word)}: moves are A-F and a-f, and other text belongs in {{ }}"
