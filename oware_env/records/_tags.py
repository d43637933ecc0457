"""A record's tags: those that describe the game, and those that state its rules."""

import dataclasses
import functools
import re
from collections.abc import Mapping

from oware_env._core.game import GAMES, Game, Oware, make_game, rule_options
from oware_env._core.state import State, portable_text
from oware_env._support.checks import InputTypeError, one_of, shown, typed_number, unknown
from oware_env._support.formats import check_version
from oware_env._support.seals import SEAL_TAG
from oware_env.kernels.options import GRAND_SLAMS
from oware_env.records._problems import MOST_TAGS

FORMAT_VERSION = 2  # Of a game with keyword-only options. Any other is written as version 1.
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
        if name in _RULE_TAGS and (_version_for(game) > 1 or not _describes(name, text)):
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
    return tags | {"OwareEnvFormat": str(_version_for(game))}


def _version_for(game: Game) -> int:
    later = any(
        option.kw_only and option.name in game.options for option in dataclasses.fields(game)
    )
    return FORMAT_VERSION if later else 1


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
