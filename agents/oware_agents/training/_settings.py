"""Training settings: dataclasses that are filled from flags, a TOML file or a run folder."""

import dataclasses
import itertools
import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from oware_agents.arena._players import names_in
from oware_env import make_game
from oware_env._support.checks import (
    InputTypeError,
    flag,
    real_number,
    shown,
    unknown,
    whole_number,
)
from oware_env._support.text import decoded

_KEYWORDS = "device", "encoding"  # Text that holds no path, so that capitals cannot matter.


def setting(default: Any, doc: str, low: float = 0, high: float = math.inf) -> Any:
    """A field whose type is that of `default`: bool, int, float, str, or a tuple of int or str."""
    return dataclasses.field(default=default, metadata={"doc": doc, "low": low, "high": high})


@dataclass(frozen=True)
class Settings:
    """What every algorithm has. Subclasses add fields, and may give these other defaults."""

    game: str = setting("oware", "The game, with any rule options.")
    seed: int = setting(0, "Seeds the network, the games and the opponents.", high=2**32 - 1)
    steps: int = setting(1_000_000, "How long to train, in the learner's moves.", low=1)
    threads: int = setting(0, "Threads to use; 0 is every core, up to 8.", high=256)
    device: str = setting(
        "cpu", "Where torch trains: cpu, cuda, or auto for a GPU if there is one."
    )
    checkpoint_seconds: float = setting(30.0, "Time between checkpoints.")
    curve_points: int = setting(20, "How often the policy is scored for the learning curve.")
    keep_weights: bool = setting(False, "Keep the weights at each point, for oware benchmark.")
    curve_games: int = setting(200, "Games against each opponent at each point.", low=2)
    curve_opponents: tuple[str, ...] = setting(
        ("minimax:1", "minimax:2", "minimax:4", "minimax:6"), "The learning curve's opponents."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", str(make_game(self.game)))
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Settings from names and values. A value may be text, as typed after a flag."""
        known = [field.name for field in dataclasses.fields(cls)]
        values = {_spelled(name): value for name, value in given.items()}
        for name in values:
            if name not in known:
                raise ValueError(unknown("setting", name, known))
        return cls(**values)

    def memory_needs(self) -> dict[str, int]:
        """Roughly the bytes that training takes, by the settings that decide each part."""
        raise NotImplementedError

    def _network_needs(self, inputs: int, hidden: tuple[int, ...], batch: int) -> dict[str, int]:
        weights = sum(a * b for a, b in itertools.pairwise([inputs, *hidden]))
        units = batch * sum(hidden) if self.device in ("cpu", "auto") else 0
        # A weight has a gradient, Adam's two averages and a copy that plays; a unit, a gradient.
        return {"hidden": 5 * 4 * weights, "batch_size": 2 * 4 * units}

    def as_toml(self) -> str:
        return "\n".join(
            f"# {field.metadata['doc']}\n{field.name} = {_toml(getattr(self, field.name))}"
            for field in dataclasses.fields(self)
        )


def _spelled(name: object) -> str:
    return str(name).lower().replace("-", "_")


def _toml(value: Any) -> str:
    """JSON is TOML for these values, but for its surrogate pairs and a bare DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def read_toml(path: Path) -> dict[str, Any]:
    text = re.sub("\r*\n|\r", "\n", decoded(path.read_bytes()).lstrip("\ufeff"))
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line as a literal shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + shown(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise ValueError(f"{path} is not valid TOML: {error}{line}") from None
    for name, count in Counter(map(_spelled, given)).items():
        if count > 1:
            raise ValueError(f"{path} gives {name} twice, in different spellings")
    return {_spelled(name): value for name, value in given.items()}


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if not isinstance(field.default, tuple):
        return _checked_as(type(field.default), field, value)
    items = value if isinstance(value, list | tuple) else [value]
    if isinstance(field.default[0], str):  # Every list of text is a list of agents' names.
        return tuple(name for item in items for name in names_in(_checked_as(str, field, item)))
    parts = [
        part for item in items for part in (item.split(",") if isinstance(item, str) else [item])
    ]
    return tuple(_checked_as(int, field, part) for part in parts)


def _checked_as(kind: type, field: dataclasses.Field[Any], value: Any) -> Any:
    name, low, high = field.name, field.metadata["low"], field.metadata["high"]
    if kind is str:
        if not isinstance(value, str):
            raise InputTypeError(f"{name} must be text, not {shown(value)}")
        return value.strip().lower() if name in _KEYWORDS else value
    value = _typed(value) if isinstance(value, str) else value
    if kind is bool:
        return flag(name, value)
    if kind is int:
        whole = isinstance(value, float) and value.is_integer()  # As in `--steps 5e6`.
        top = None if high == math.inf else int(high)
        return whole_number(name, int(value) if whole else value, int(low), top)
    return real_number(name, value, low, high)


def _typed(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return float(text)
    except ValueError:
        return text
