"""Checking a benchmark's report: its games are played again, and its figures are compared.

Words are never compared with this release's, which may differ. Each file's own checksum shows that
it is as it was written.
"""

import csv
import dataclasses
import io
import json
import math
import re
import reprlib
import tempfile
import types
import typing
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oware_agents._networks.network import load_network
from oware_agents.arena._benchmark import measure_again
from oware_agents.arena._html import LADDER, PAGE, REPLAY, WEIGHTS, html
from oware_agents.arena._ladder import RATINGS, load_ladder
from oware_agents.arena._methods import Entrant
from oware_agents.arena._replay import (
    ALLOWED,
    FORMAT,
    TIMINGS,
    VERSION,
    arithmetic,
    figures_digest,
)
from oware_agents.arena._results import FORMAT_VERSION, versions
from oware_agents.arena._scorecard import SHARES, Benchmark, Scorecard, agents_in
from oware_agents.arena._session import Options, Session
from oware_agents.arena._statistics import Elo, bound_of
from oware_agents.arena._text import MINUS
from oware_env._support.checks import shown
from oware_env._support.files import PathLike, check_version, user_path
from oware_env._support.outputs import is_sealed
from oware_env._support.text import for_stdout, printable

RESULTS = "results.json"
_IN_WORDS = {"findings", "citation", "warnings", "intervals", "interval_method", "left_out"}
_IN_WORDS |= {"first_illegal_move", "opponent_first_illegal_move"}
_NOT_FIGURES = {*TIMINGS, *_IN_WORDS, "unchecked_games", "checksum"}
_BY_AGENT = ("scorecards", "head_to_head", "fewer_games", "fewer_positions")  # Any key is a name.
_SEALS = {  # The files that state figures, each with the kind in its seal.
    "exploits.ogn": "exploits",
    "results.csv": "csv",
    "scorecards.csv": "csv",
    "scorecards.md": "markdown",
    "scorecards.tex": "latex",
    PAGE: "report",
}
_OF_THE_LINEUP = {"agents", "digests", "protocol"}  # The settings that depend on who else played.
_OF_THE_LINEUP |= {"games", "fewer_games", "fewer_positions", "head_to_head_games"}
_MOST_SHOWN = 20
_DAMAGE = (LookupError, TypeError, AttributeError, AssertionError)


@dataclass(frozen=True)
class Verification:
    """What `verify` returns. `print` shows all of it.

    Attributes:
        checked: The agents that were played again, each with the name that it played by.
        unchecked: The others, each with the reason.
        agreements: What holds, in words.
        differences: What does not hold, each with the file and the place.
        notes: The report's command, and how its versions and machine differ from these.
    """

    checked: dict[str, str]
    unchecked: dict[str, str]
    agreements: list[str]
    differences: list[str]
    notes: list[str]

    @property
    def holds(self) -> bool:
        """Whether some agent was checked, and nothing differs."""
        return bool(self.checked) and not self.differences

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data, which is what `--json` prints."""
        head = {"format": "oware-verify", "version": FORMAT_VERSION, "holds": self.holds}
        return head | dataclasses.asdict(self)

    def __str__(self) -> str:
        differences = self.differences[:_MOST_SHOWN]
        if more := self.differences[_MOST_SHOWN:]:
            differences.append(f"and {len(more):,} more")
        played = [a if a == name else f"{a}, as {name}" for a, name in self.checked.items()]
        sections = {
            "Played again": played,
            "Holds": self.agreements,
            "Differs": differences,
            "Not checked": [f"{agent}: {why}" for agent, why in self.unchecked.items()],
        }
        lines = list(self.notes)
        for title, entries in sections.items():
            if entries:
                lines += ["", f"{title}:", *(f"- {entry}" for entry in entries)]
        return for_stdout("\n".join(map(printable, [*lines, "", self._verdict()])))

    def _verdict(self) -> str:
        if self.differences:
            return "The report does not hold."
        if not self.checked:
            return "Nothing could be checked."
        if self.unchecked:
            total = len(self.checked) + len(self.unchecked)
            return f"The report holds for {len(self.checked)} of its {total} agents."
        return "The report holds."


def verify(folder: PathLike, *, threads: int | None = None, progress: bool = False) -> Verification:
    """Play a benchmark again from its report, and compare. This needs the [report] extra.

    Only built-in agents and the folder's own weights files play. No code that the folder names
    is run, and nothing in it is changed. The figures are compared, and not the wording, so a report
    of an earlier release can hold. A table or page that was edited fails by its checksum. Timings
    and plots are not compared.

    Args:
        folder: What `Benchmark.write_report` or `oware benchmark --report` wrote.
        threads: How many cores to use. The default is all of them.
        progress: Whether to show progress on stderr.

    Returns:
        The outcome, with `holds`, `checked`, `unchecked` and `differences`.

    Raises:
        FileNotFoundError: If there is no report there.
        NotADirectoryError: If `folder` is a file, such as an archive.
        ValueError: If it is damaged, another command's, or too old to hold its weights.
    """
    report = _Report(user_path(folder))
    checked, unchecked, faults = report.agents()
    tables, table_faults = report.tables()
    agreements = [f"These agree with {RESULTS}: {', '.join(tables)}."] if tables else []
    if checked:
        again = report.played_again(checked, {"threads": threads, "progress": progress})
        if again is None:
            unchecked |= dict.fromkeys(checked, "it met only agents that cannot be played again")
            checked = {}
        elif gaps := list(_gaps(again.reported, again.replayed, "the replay gives")):
            faults += gaps
        else:
            games = sum(match["games"] for each in again.matches for match in each)
            played = f"{games:,} games" if games else "The solved positions"
            agreements.insert(0, f"{played} give the same scorecards and comparisons.")
    return Verification(checked, unchecked, agreements, faults + table_faults, report.notes())


class _Again(typing.NamedTuple):
    """The figures of the agents that were played again."""

    reported: dict[str, Any]
    replayed: dict[str, Any]

    @property
    def matches(self) -> Any:
        return self.replayed["results"].values()


class _Report:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._results, self._record = _read(folder)
        try:
            self._versions = _built(dict[str, str], self._results["versions"])
            self._release = self._versions["oware-env"]
            self._found: Benchmark = _built(Benchmark, self._results)
            self._restated = self._found.to_dict() | {"versions": self._versions}
            self._findings = _built(tuple[str, ...], self._results["findings"])
            self._command = _built(str, self._record["command"])
            entries = _built(dict[str, dict[str, str | None]], self._record["agents"])
            self._agents = {
                card.name: [
                    entries[card.name][k] for k in ("plays_as", "weights", "not_replayable")
                ]
                for card in self._found._agents()
            }
            options = self._record["options"]
            self._sizes = {key: options[key] for key in ("games", "starts", "budget")}
            self._has_ladder = options["ladder"] is not None
            self._digests = _built(tuple[str, ...], self._found.settings["digests"])
            self._measures = _built(tuple[str, ...], self._found.settings["measures"])
            self._page = self._found._page()
        except (*_DAMAGE, ValueError) as error:
            reason = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"the report in {folder} is damaged: {reason}") from None

    def notes(self) -> list[str]:
        notes = [f"The report is of: {self._command}", "Its plots and timings are not compared."]
        for name, here in versions().items():
            if (there := self._versions.get(name)) != here:
                notes.append(f"It was made with {name} {there}, and this is {here}.")
        if self._release != versions()["oware-env"]:
            notes.append(f"If anything differs, try oware-env {self._release}.")
        if self._record.get("arithmetic") != arithmetic():
            notes.append(
                f"Its machine ({self._record.get('platform')}) rounds a network's outputs "
                "differently from this one, so a near-tie between two moves may go the other way."
            )
        return notes

    def agents(self) -> tuple[dict[str, str], dict[str, str], list[str]]:
        """Those that can be played again, those that cannot, and what is wrong with any."""
        checked, unchecked, faults = {}, {}, []
        for agent, (plays_as, weights, obstacle) in self._agents.items():
            fault = None
            if not obstacle:
                if allowed := ALLOWED.fullmatch(plays_as or ""):
                    weights = allowed["file"]
                else:
                    fault = (
                        f"{shown(plays_as)} is neither built in nor a weights file of the report"
                    )
            if weights and not fault:
                fault = self._fault_in(weights, agent)
            if fault:
                faults.append(f"{agent}: {fault}")
                unchecked[agent] = "the folder does not hold the agent that was measured"
            elif obstacle:
                unchecked[agent] = obstacle
            else:
                checked[agent] = plays_as
        return checked, unchecked, faults

    def _fault_in(self, weights: str, agent: str) -> str | None:
        if not (WEIGHTS.fullmatch(weights) and _is_inside(self._folder, weights)):
            return f"the folder holds no file {shown(weights)}"
        try:
            digest = load_network(self._folder / weights).digest()
        except ValueError as error:
            return str(error)
        if f"{agent} {digest}" not in self._digests:
            return f"the weights in {weights} are not those that {RESULTS} states"
        return None

    def tables(self) -> tuple[list[str], list[str]]:
        """The files that agree with results.json, and where the others do not."""
        found, sound = self._found, []
        faults = list(_gaps(self._results, self._restated, "the rest of it gives"))
        if figures_digest(self._results) != self._record.get("figures"):
            faults.append(f"{RESULTS} does not hold the figures that it was written with")
        if self._record.get("versions") != self._versions:
            faults.append(f"{RESULTS} and {REPLAY} state different versions")
        given = set(_numbers(" ".join(self._restated["findings"])))
        if others := sorted(set(_numbers(" ".join(self._findings))) - given):
            faults.append(f"{RESULTS} has {others[0]} in its findings, and the rest of it does not")
        with tempfile.TemporaryDirectory() as draft:
            found._write_tables(Path(draft))
            files = {file.name: file.read_bytes() for file in Path(draft).iterdir()}
        files[PAGE] = html(self._page, [], {}, {}, {}).encode()
        for name in sorted(files.keys() & _SEALS):
            if fault := self._fault_in_table(name, _text(files[name])):
                faults.append(fault)
            else:
                sound.append(name)
        return sound, faults

    def _fault_in_table(self, name: str, expected: str) -> str | None:
        if not _is_inside(self._folder, name):
            return f"{name} is missing"
        text = _text((self._folder / name).read_bytes())
        if gap := _first_gap(name, text, expected):
            return gap
        if Path(name).suffix in _ROWS:
            stated = f" {' '.join(_numbers(text))} "
            for finding in self._findings:
                if f" {' '.join(_numbers(printable(finding)))} " not in stated:
                    return f"{name} does not give the figures of this finding: {finding}"
        if text and not _is_as_written(text, _SEALS[name]):
            return f"{name} has been edited: it does not match its checksum"
        return None

    def played_again(self, checked: dict[str, str], options: Options) -> _Again | None:
        """None if these agents have no figure that is theirs alone."""
        settings, cards = self._found.settings, self._found.scorecards
        whole = [card for card in cards if all(a.name in checked for a in agents_in(card))]
        # Where a method lacks a run, the others still have cards of their own.
        loose = [a for card in cards if card not in whole for a in agents_in(card)]
        loose = [dataclasses.replace(a, head_to_head=None) for a in loose if a.name in checked]
        names = {card.name for card in whole}
        gaps = [gap for gap in self._found.differences if {gap.first, gap.second} <= names]
        if not gaps and not any(
            card.figure(m) for card in whole + loose for m in (*RATINGS, *SHARES)
        ):
            return None

        def enter(session: Session) -> list[Entrant]:
            def run_of(card: Scorecard) -> dict[int | None, Any]:
                return {
                    each.steps: session.player(self._located(checked[each.name]), each.name)
                    for each in card.curve or [card]
                }

            return [Entrant(c.name, [run_of(r) for r in c.runs or [c]]) for c in whole + loose]

        ladder = None
        if self._has_ladder:
            if not _is_inside(self._folder, LADDER):
                raise ValueError(f"the report in {self._folder} is damaged: it has no {LADDER}")
            ladder = load_ladder(settings["game"], self._folder / LADDER)
        shared = ("seed", "encoding", "mask_in_observation", "on_illegal")
        given: Any = {key: settings[key] for key in shared if key in settings} | options
        given["version"] = settings.get("agent_version")
        again = measure_again(enter, settings["game"], self._measures, ladder, given, **self._sizes)
        reported = dataclasses.replace(
            self._found, scorecards=(*whole, *loose), differences=tuple(gaps)
        )
        if len(whole) == len(cards):
            return _Again(_figures(reported), _figures(again))
        return self._in_part(_figures(reported), _figures(again))

    def _in_part(self, reported: dict[str, Any], again: dict[str, Any]) -> _Again:
        """Leave out what rests on the other agents, and comparisons that only the replay made."""
        met = {(gap["first"], gap["second"]) for gap in reported["differences"]}
        again["differences"] = [g for g in again["differences"] if (g["first"], g["second"]) in met]
        finals = {
            card.name: [list(agents_in(run))[-1].name for run in card.runs or [card]]
            for card in self._found.scorecards
        }
        meetings = {(a, b) for one, other in met for a in finals[one] for b in finals[other]}
        played = set(again["settings"]["agents"])
        for figures in reported, again:
            for key in _OF_THE_LINEUP:
                figures["settings"].pop(key, None)
            for name, card in figures["scorecards"].items():
                scores = (card["head_to_head"] or {}).items()
                card["head_to_head"] = {
                    other: score for other, score in scores if {(name, other), (other, name)} & met
                }
            figures["results"] = {
                (agent, opponent): matches
                for (agent, opponent), matches in figures["results"].items()
                if agent in played
                and (opponent not in self._agents or (agent, opponent) in meetings)
            }
        return _Again(reported, again)

    def _located(self, name: str) -> str:
        allowed = ALLOWED.fullmatch(name)
        assert allowed
        if not allowed["file"]:
            return name
        return f"{name[: allowed.start('file')]}{self._folder.absolute() / allowed['file']}"


def _is_inside(folder: Path, name: str) -> bool:
    """Whether the folder holds that file itself, and not a link to another."""
    return (folder / name).is_file() and not (folder / name).is_symlink()


# Reading a report


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The contents of results.json and replay.json."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file: name the report's folder, unpacked")
    if not (folder / RESULTS).is_file():
        lack = f"it has no {RESULTS}" if folder.is_dir() else "there is no such folder"
        raise FileNotFoundError(f"{folder} is not a report: {lack}")
    results = _json(folder / RESULTS)
    if (kind := str(results.get("format"))) != "oware-benchmark":
        if not kind.startswith("oware-"):
            raise ValueError(f"{folder / RESULTS} is not the results of an oware command")
        raise ValueError(
            f"{folder} is a report of `oware {kind.removeprefix('oware-')}`, and only those of "
            "`oware benchmark` can be verified"
        )
    check_version(folder / RESULTS, results.get("version"), FORMAT_VERSION)
    if not (folder / REPLAY).is_file():
        if "findings" in results:
            raise ValueError(f"the report in {folder} is damaged: it has no {REPLAY}")
        raise ValueError(
            f"{folder} is a report of release 0.2 or earlier, which holds no weights and cannot "
            "be verified: run the benchmark again with --report"
        )
    record = _json(folder / REPLAY)
    if record.get("format") != FORMAT:
        raise ValueError(f"{folder / REPLAY} is damaged: its format is not {FORMAT}")
    check_version(folder / REPLAY, record.get("version"), VERSION)
    return results, record


def _json(file: Path) -> dict[str, Any]:
    try:
        data = json.loads(file.read_bytes())
    except ValueError as error:
        raise ValueError(f"{file} is damaged: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{file} is damaged: it is not a JSON object")
    return data


def _built(kind: Any, data: Any) -> Any:
    """JSON data as a value of that type. It undoes `to_dict`."""
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind is Any:
        return data
    if origin is types.UnionType:  # Each is a type or None.
        return None if data is None else _built(parts[0], data)
    if dataclasses.is_dataclass(kind) and isinstance(data, dict):
        if kind is Elo and data["elo"] is None:
            data = data | {"elo": bound_of(data["interval"])}
        hints = typing.get_type_hints(kind)
        public = (field.name for field in dataclasses.fields(kind) if field.name[0] != "_")
        return origin(**{name: _built(hints[name], data[name]) for name in public})
    if origin is dict and isinstance(data, dict):
        return {key: _built(parts[1], value) for key, value in data.items()}
    if origin is tuple and isinstance(data, list):
        kinds = [parts[0]] * len(data) if parts[-1] is ... else parts
        return tuple(_built(*each) for each in zip(kinds, data, strict=True))
    if type(data) is kind or (kind is float and type(data) is int):
        return data
    raise TypeError(f"it has {shown(data)} where {origin.__name__} is expected")


# Comparing


_CAPTION = re.compile(r"^\[(?!(?:South|North|FEN|Result) ).*", re.MULTILINE)  # Other OGN tags.
_NUMBER = re.compile(r"(?<![\w#])[-+]?\d+(?:[.,]\d+)*")  # Not in a word, or an escape like &#39;.


class _Rows(typing.NamedTuple):
    """How a markup lays out the rows of a table."""

    body: str
    """A pattern whose group is the lines below the headings, which hold a row each."""
    separator: str
    """A pattern for what ends a row's first cell, its name."""


_ROWS = {
    ".md": _Rows(r"\n\|:-.*\n((?:\|.*\n)+)", r"(?<=[^\\])\|"),
    ".tex": _Rows(r"(?s)\\midrule\n(.*?)\\bottomrule", r"(?<!\\)&"),
    ".html": _Rows(r"(?s)</th></tr>\n(.*?)</table>", "</td>"),
}


def _figures(found: Benchmark) -> dict[str, Any]:
    """What a replay must give again, with cards and matches by their names."""
    whole, matches = found.to_dict(), defaultdict(list)
    _drop_captions(whole["scorecards"])
    for match in whole["results"]:
        matches[match["agent"], match["opponent"]].append(match)
    figures = {key: whole[key] for key in ("settings", "differences")}
    cards = {card["name"]: card for card in whole["scorecards"]}
    return figures | {"scorecards": cards, "results": dict(matches)}


def _drop_captions(cards: list[dict[str, Any]]) -> None:
    """Leave each exploit its players, start, moves and result."""
    for card in cards:
        card["exploits"] = [_CAPTION.sub("", game).split() for game in card["exploits"]]
        _drop_captions(card["runs"] + card["curve"])


def _gaps(reported: Any, expected: Any, source: str, path: str = "") -> Iterator[str]:
    """Each place where two pieces of JSON differ, by more than libraries' rounding."""
    if isinstance(reported, dict) and isinstance(expected, dict):
        for key in reported | expected:
            if key not in _NOT_FIGURES or path.endswith(_BY_AGENT):
                name = " against ".join(key) if isinstance(key, tuple) else key
                yield from _gaps(reported.get(key), expected.get(key), source, f"{path} / {name}")
    elif type(reported) is type(expected) is list and len(reported) == len(expected):
        for index, pair in enumerate(zip(reported, expected, strict=True)):
            yield from _gaps(*pair, source, f"{path}[{index}]")
    elif reported != expected:
        are_numbers = isinstance(reported, int | float) and isinstance(expected, int | float)
        if not (are_numbers and math.isclose(reported, expected, rel_tol=1e-9, abs_tol=1e-12)):
            stated, found = reprlib.repr(reported), reprlib.repr(expected)
            yield f"{RESULTS}{path} is {stated}, and {source} {found}"


def _text(content: bytes) -> str:
    return content.decode(errors="replace").replace("\r\n", "\n")


def _is_as_written(text: str, kind: str) -> bool:
    """Whether a file matches its seal, once it has the line ends that it was written with."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy"
        copy.write_text(text, "utf-8", newline="\r\n" if kind == "csv" else "\n")
        return is_sealed(copy, kind)


def _first_gap(name: str, text: str, expected: str) -> str | None:
    """Where a file's figures first depart from those that results.json gives."""
    try:
        stated, wanted = _cells(name, text), _cells(name, expected)
    except csv.Error as error:
        return f"{name} is damaged: {error}"
    for (line, one), (_, other) in zip(stated, wanted, strict=False):
        if one != other:
            return f"{name}, line {line}, has {shown(one)}, and {RESULTS} gives {shown(other)}"
    if len(stated) != len(wanted):
        return f"{name} holds {'more' if len(stated) > len(wanted) else 'less'} than {RESULTS}"
    return None


def _cells(name: str, text: str) -> list[tuple[int, str]]:
    """With their line numbers: a CSV file's cells, the moves of games, or the figures in tables."""
    suffix = Path(name).suffix
    if suffix == ".csv":
        rows = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
        return [
            (rows.line_num, f"{column}={cell}")
            for row in rows
            for column, cell in row.items()
            if column not in _NOT_FIGURES
        ]
    if suffix == ".ogn":
        lines = enumerate(_CAPTION.sub("", text).split("\n"), 1)
        return [(number, word) for number, line in lines for word in line.split()]
    cells = []
    for body in re.finditer(_ROWS[suffix].body, text):
        first_line = text.count("\n", 0, body.start(1)) + 1
        for number, row in enumerate(body[1].split("\n"), first_line):
            after_the_name = re.split(_ROWS[suffix].separator, row, maxsplit=1)[-1]
            cells += [(number, figure) for figure in _numbers(after_the_name)]
    return cells


def _numbers(text: str) -> list[str]:
    """The numbers in plain text or in any markup, as they are written."""
    return _NUMBER.findall(text.replace("$-$", "-").replace(MINUS, "-"))
