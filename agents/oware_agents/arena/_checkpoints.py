"""Reading files' names: which are checkpoints of one run, and after how many steps.

- Checkpoints: model_5000_steps, step-5000, model_5e5_steps, model_50k_steps, epoch3, iter_20.
- Separate runs: other seeds or folders, as in ppo_seed1_steps100000, and PPO_1 beside PPO_2.
- Refused: two numbers that could be the steps, as in ppo_1_steps_1000, and a glob whose files may
  be one run: model_1000 and model_2000, best_model and final_model, or a run and its export.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import PurePath
from typing import NamedTuple

# 1,000 or 1.5M or 5e5 or 500. Groups joined by underscores are read in `_counts`.
_NUMBER = re.compile(
    r"\d{1,3}(?:,\d{3})+|\d+(?:[.p]\d+)?[kmb](?![a-rt-z])|\d+(?:\.\d+)?(?:e\+?\d\d?(?!\d))?",
    re.ASCII | re.IGNORECASE,
)
_GAP = "[-_=. ]?"
_STEPS = r"(?<!\bn[-_])(?<!_n_)(?<!max_)(?:time|env|global)?(?:steps?|frames)"  # Not PPO's n_steps.
# The words that follow a count, and those that come before one. Steps outrank the others.
_LABELS = (
    (_STEPS, _STEPS),
    (
        "epochs|iters|iterations|updates|episodes|games|rounds",
        "checkpoint|ckpt|chkpt|snapshot|epoch|ep|episode|iter|iteration|it|update|gen|generation"
        "|round",
    ),
)
_RUN_LABEL = rf"(?<![a-z])(?:seed|run|trial|rep|fold|job|version|s|v){_GAP}"
_DATE = r"20\d\d-?(?:0[1-9]|1[0-2])-?[0-3]\d(?:[t_ -]?\d\d(?:[:_-]?\d\d){1,2})?"
_SPLIT_DECIMAL = re.compile(
    r"(?<![a-z\d])(?<!seed[-_])(?<!run[-_])\d_\d[mb]_?steps?", re.IGNORECASE
)
_STAGE = re.compile(r"(?<![a-z])(?:best|final|last|latest|initial)(?![a-z])")
_ADVICE = "name checkpoints like seed1_5000_steps.zip"


class Reading(NamedTuple):
    run: str
    """The name with its count of steps taken out."""
    steps: int | None


def check_glob(pattern: str, names: Sequence[str]) -> None:
    """Refuse what a glob matches, if the files of one run could pass for several runs."""
    readings = read_names(names)
    kinds = {reading.steps is not None: name for name, reading in readings.items()}
    if len(kinds) > 1:
        raise ValueError(
            f"{pattern} matches both checkpoints, such as {kinds[True]}, and others, such as "
            f"{kinds[False]}, which would count as more runs: narrow it"
        )
    for group in _doubtful_runs(readings):
        if len(group) > 1:
            raise ValueError(
                f"cannot tell whether {group[0]} and {group[1]} are two runs or one: narrow the "
                f"glob, {_ADVICE}, or list the runs as NAME=A,B"
            )


def read_names(names: Sequence[str]) -> dict[str, Reading]:
    """One reading of each name. One with several follows the others of its run, or is refused."""
    readings = {name: _readings(name) for name in names}
    certain_runs = {found[0].run for found in readings.values() if len(found) == 1}
    settled = {}
    for name, found in readings.items():
        if _SPLIT_DECIMAL.search(name):
            raise ValueError(f"the _ in the count of {name} could be a decimal point: {_ADVICE}")
        fitting = [reading for reading in found if reading.run in certain_runs]
        if len(fitting) != 1:
            counts = " or ".join(f"{reading.steps:,}" for reading in found)
            raise ValueError(f"{name} could be a checkpoint after {counts} steps: {_ADVICE}")
        settled[name] = fitting[0]
    return settled


def _readings(name: str) -> list[Reading]:
    """Every count that could be the steps, in the last part of the path that has any."""
    for part in reversed(list(re.finditer(r"[^/\\]+", name))):
        for unit, label in _LABELS:
            sure, unsure = [], []
            for start, end in _counts(name, *part.span()):
                before, after = name[:start].lower(), name[end:].lower()
                has_unit = re.match(f"{_GAP}(?:{unit})(?![a-z])", after)
                if has_unit or re.search(f"(?<![a-z])(?:{label}){_GAP}$", before):
                    reading = Reading(f"{name[:start]}*{name[end:]}", _value(name[start:end]))
                    if not (run_label := re.search(f"{_RUN_LABEL}$", before)):
                        sure.append(reading)
                    elif "seed" not in run_label[0]:
                        unsure.append(reading)  # It is in run_500_steps, but not run_3_steps_500.
            if sure or unsure:
                return sure or unsure
    return [Reading(name, None)]


def _counts(name: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where each number stands. 1_500_000 may be one number, or run 1 and 500_000."""
    numbers = list(_NUMBER.finditer(name, start, end))
    # A group such as 000 can only belong to the number before it.
    bound = [number[0][0] == "0" and _joins(name, number) for number in numbers] + [False]
    for first, head in enumerate(numbers):
        for last in range(first, len(numbers)):
            if last > first and not _joins(name, numbers[last]):
                break
            if not bound[first] and not bound[last + 1]:
                yield head.start(), numbers[last].end()


def _joins(name: str, number: re.Match[str]) -> bool:
    """Whether a number could be three more digits of the one before it."""
    follows = re.search(r"(?<![\d.])\d{1,3}_$", name[: number.start()])
    return bool(follows and re.fullmatch(r"\d{3}", number[0]))


def _value(count: str) -> int:
    digits = count.lower().translate(
        str.maketrans({"k": "e3", "m": "e6", "b": "e9", "p": ".", ",": ""})
    )
    return int(Decimal(digits))


def _doubtful_runs(readings: dict[str, Reading]) -> Iterator[list[str]]:
    """Names that differ in a way in which the files of one run do."""
    runs = {reading.run.lower(): name for name, reading in readings.items()}
    stages = {tuple(_STAGE.findall(PurePath(run).name)): name for run, name in runs.items()}
    yield list(stages.values())  # best_model.zip beside model.zip

    formats: dict[str, list[str]] = defaultdict(list)
    numbers: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
    for run, name in runs.items():
        formats[re.sub(r"(\.zip|\.safetensors)$", "", run)].append(name)
        unlabelled = re.sub(rf"{_DATE}|{_RUN_LABEL}\d+", "", run)
        unlabelled = re.sub(r"(?<=\d)_(?=\d{3}(?!\d))", "", unlabelled)
        for place, number in enumerate(_NUMBER.findall(unlabelled)):
            numbers[_NUMBER.sub("", unlabelled), place][_value(number)] = name
    yield from formats.values()  # A run folder beside its export

    for by_value in numbers.values():  # model_1000.zip beside model_2000.zip
        if math.gcd(*by_value) >= 5 or 1000 <= max(by_value) < 10**9:
            yield list(by_value.values())

    folders: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name, (run, steps) in readings.items():
        if steps is not None:
            labels = re.findall(rf"{_RUN_LABEL}\d+", run.lower())
            folders[PurePath(run).parent, *labels].append(name)
    for names in folders.values():  # model_1000_steps_r0.53.zip beside model_2000_steps_r0.61.zip
        its_runs, its_steps = zip(*(readings[name] for name in names), strict=True)
        if len(set(its_runs)) == len(set(its_steps)) == len(names):
            yield names
