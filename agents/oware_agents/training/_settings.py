"""Each algorithm's settings: dataclasses filled from flags, a TOML file or a run folder."""

import argparse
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
from typing import Any, NoReturn, Self

from oware_agents._networks.forward import SLOTS_SIZE
from oware_agents.arena._players import names_in
from oware_agents.training._selfplay import SAMPLE
from oware_env import make_game
from oware_env._support.checks import (
    InputTypeError,
    flag,
    one_of,
    real_number,
    shown,
    unknown,
    whole_number,
)
from oware_env._support.text import decoded
from oware_env.kernels.observe import ENCODINGS, layout_of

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


@dataclass(frozen=True)
class PpoSettings(Settings):
    steps: int = setting(6_000_000, "How long to train, in the learner's moves.", low=1)

    opponents: tuple[str, ...] = setting(
        ("minimax:2", "minimax:3", "minimax:4"), "Opponents, one drawn for each game."
    )
    curriculum: bool = setting(False, "Meet the opponents in order, each once the last is passed.")
    pass_score: float = setting(0.6, "The score at which the curriculum moves on.", high=1)
    self_play: float = setting(0.0, "The share of games against earlier snapshots.", high=1)
    pool_size: int = setting(8, "How many of the latest snapshots are kept.", low=1)
    snapshot_steps: int = setting(500_000, "Steps between snapshots.", low=1)

    encoding: str = setting("onehot", "The observation: onehot, counts or planes.")
    capture_reward: float = setting(0.2, "Reward for each seed gained in the store difference.")
    opening_moves: int = setting(4, "Random moves at the start of each game.", high=100)

    hidden: tuple[int, ...] = setting((128, 128), "Widths of the ReLU layers.", low=1, high=2**14)
    start_from: str = setting("", "A PPO run whose policy and value are trained further.")
    n_envs: int = setting(1024, "Games in the batch.", low=1)
    n_steps: int = setting(16, "Moves in each game between updates.", low=2)
    batch_size: int = setting(1024, "Moves in a minibatch.", low=2)
    n_epochs: int = setting(2, "Passes over each rollout.", low=1)
    learning_rate: float = setting(4e-3, "Adam's rate at the start. It falls linearly to zero.")
    gamma: float = setting(0.98, "The discount.", high=1)
    gae_lambda: float = setting(0.6, "GAE's lambda.", high=1)
    clip_range: float = setting(0.2, "PPO's clipping range.")
    ent_coef: float = setting(0.02, "The weight of the entropy bonus.")
    vf_coef: float = setting(1.5, "The weight of the value loss.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "opponents", "hidden":
            if not getattr(self, name):
                raise ValueError(f"{name} must list at least one value")

    def memory_needs(self) -> dict[str, int]:
        inputs = layout_of(
            one_of("encoding", self.encoding, ENCODINGS), make_game(self.game).pits
        ).size
        moves = self.n_envs * self.n_steps
        needs = self._network_needs(inputs, self.hidden, min(self.batch_size, moves))
        snapshots = min(self.pool_size, self.steps // self.snapshot_steps) if self.self_play else 0
        return needs | {
            "n_envs or n_steps": moves * (4 * inputs + 64) + self.n_envs * (8 * inputs + 400),
            "pool_size": snapshots * needs["hidden"] * 2 // 5,
        }


@dataclass(frozen=True)
class ZeroSettings(Settings):
    steps: int = setting(5_000_000, "How long to train, in moves of self-play.", low=1)
    device: str = setting(
        "auto", "Where torch trains: cpu, cuda, or auto for a GPU if there is one."
    )
    curve_opponents: tuple[str, ...] = setting(
        ("minimax:2", "minimax:4", "minimax:6", "minimax:8"), "The learning curve's opponents."
    )
    hidden: tuple[int, ...] = setting(
        (256, 128, 64), "Widths of the ReLU layers. Multiples of 64 play fastest.", low=1, high=4096
    )
    start_from: str = setting("", "A zero run or weights file whose network is trained further.")
    simulations: int = setting(24, "Simulations for each move of self-play.", low=1, high=100_000)
    n_envs: int = setting(128, "Games in the batch.", low=1, high=100_000)
    n_steps: int = setting(64, "Moves in each game between updates.", low=1, high=10_000)
    opening_moves: int = setting(10, "A game opens with up to this many random moves.", high=1000)
    random_moves: float = setting(0.03, "The share of later moves made at random.", high=1)
    td_lambda: float = setting(
        0.85, "Value targets: 0 is the search's value, and 1 the game's result.", high=1
    )
    window: int = setting(1_000_000, "How many recent moves are learned from.", low=1, high=10**9)
    reuse: float = setting(3.0, "How often each move is learned from.", low=0.01, high=1000)
    batch_size: int = setting(1024, "Moves in each update.", low=1, high=1_000_000)
    learning_rate: float = setting(3e-3, "AdamW's rate, which falls to zero over the run.", high=1)
    weight_decay: float = setting(0.02, "AdamW's weight decay.", high=1)
    value_weight: float = setting(3.0, "The value's loss, beside the policy's.", high=1000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.hidden:
            raise ValueError("hidden must hold at least one width, as in 256,128,64")
        if self.window < self.n_envs * self.n_steps:
            raise ValueError(
                f"window must hold a round of n_envs times n_steps, {self.n_envs * self.n_steps}, "
                f"not {self.window}"
            )

    def memory_needs(self) -> dict[str, int]:
        return self._network_needs(SLOTS_SIZE, self.hidden, self.batch_size) | {
            "window": min(self.window, self.steps) * SAMPLE.itemsize,  # The rest is never touched.
            "n_envs or n_steps": self.n_envs * self.n_steps * (SAMPLE.itemsize + 16),
        }


ALGORITHMS: dict[str, type[Settings]] = {"ppo": PpoSettings, "zero": ZeroSettings}


def algorithm_named(algo: str) -> str:
    return one_of("algorithm", algo.strip().lower() if isinstance(algo, str) else algo, ALGORITHMS)


def settings_for(algo: str, given: dict[str, Any]) -> Settings:
    return ALGORITHMS[algorithm_named(algo)].read(given)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def read_flags(words: list[str]) -> dict[str, Any]:
    """The settings that `words` give, as text that `Settings.read` will check."""
    # Argparse would end a list at the first value of `--hidden=64 32`.
    split = [filter(None, w.split("=", 1)) if w.startswith("--") else [w] for w in words]
    given, rest = _parser().parse_known_args([part for parts in split for part in parts])
    if rest:
        word = rest[0]
        if not word.startswith("--"):
            raise ValueError(f"unexpected argument {word!r}: settings are flags, as in --steps 5e6")
        raise ValueError(unknown("setting", word[2:].replace("-", "_"), _fields()))
    return vars(given)


def flags_help() -> list[tuple[str, str]]:
    """Each flag and what it does, for each algorithm if they differ."""
    rows = []
    for name, fields in _fields().items():
        docs = {algo: field.metadata["doc"] for algo, field in fields.items()}
        shared = len(docs) == len(ALGORITHMS) and len(set(docs.values())) == 1
        text = docs["ppo"] if shared else " ".join(f"{algo}: {doc}" for algo, doc in docs.items())
        rows.append((f"--{name.replace('_', '-')}", text))
    return rows


def _fields() -> dict[str, dict[str, dataclasses.Field[Any]]]:
    fields: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for algo, settings in ALGORITHMS.items():
        for field in dataclasses.fields(settings):
            fields.setdefault(field.name, {})[algo] = field
    return fields


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for name, fields in _fields().items():
        spellings, default = {name, name.replace("_", "-")}, next(iter(fields.values())).default
        flags = [f"--{spelling}" for spelling in spellings]
        if isinstance(default, bool):
            parser.add_argument(*flags, dest=name, nargs="?", const=True)
            parser.add_argument(*(f"--no-{s}" for s in spellings), dest=name, action="store_false")
        elif isinstance(default, tuple):
            parser.add_argument(*flags, dest=name, nargs="+", action="extend")
        else:
            parser.add_argument(*flags, dest=name)
    return parser
