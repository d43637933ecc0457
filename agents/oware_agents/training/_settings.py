"""Each algorithm's settings, which pydantic reads from flags, a TOML file or a run folder."""

import itertools
import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    StringConstraints,
    ValidationError,
    model_validator,
)

from oware_agents._networks.forward import SLOTS_SIZE
from oware_agents.arena._players import names_in
from oware_agents.training._selfplay import SAMPLE
from oware_env import make_game
from oware_env._support.checks import one_of, shown, unknown
from oware_env._support.text import decoded
from oware_env.kernels.observe import ENCODINGS, layout_of


def _number(value: Any) -> Any:
    """Unlike pydantic, take "5e6" for a whole number, and do not take True for 1."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _split_at_commas(value: Any) -> list[Any]:
    return [part for item in _items(value) for part in str(item).split(",")]


def _expand_names(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for item in items for name in names_in(item))


Integer = Annotated[int, BeforeValidator(_number)]
Whole = Annotated[Integer, Field(ge=0)]
Count = Annotated[Integer, Field(ge=1)]
Number = Annotated[FiniteFloat, BeforeValidator(_number)]
Real = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Keyword = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
GameName = Annotated[str, BeforeValidator(lambda game: str(make_game(game)))]
Agents = Annotated[tuple[str, ...], BeforeValidator(_items), AfterValidator(_expand_names)]
PpoWidths = Annotated[
    tuple[Annotated[Count, Field(le=2**14)], ...], BeforeValidator(_split_at_commas)
]
ZeroWidths = Annotated[
    tuple[Annotated[Count, Field(le=4096)], ...], BeforeValidator(_split_at_commas)
]


def setting(default: Any, doc: str, **bounds: Any) -> Any:
    return Field(default, description=doc, **bounds)


class Settings(BaseModel, frozen=True, extra="forbid"):
    """What every algorithm has. Subclasses add fields, and may give these other defaults."""

    game: GameName = setting("oware", "The game, with any rule options.")
    seed: Whole = setting(0, "Seeds the network, the games and the opponents.", le=2**32 - 1)
    steps: Count = setting(1_000_000, "How long to train, in the learner's moves.")
    threads: Whole = setting(0, "Threads to use; 0 is every core, up to 8.", le=256)
    device: Keyword = setting("cpu", "Where torch trains: cpu, cuda, or auto for any GPU.")
    checkpoint_seconds: Real = setting(30.0, "Time between checkpoints.")
    curve_points: Whole = setting(20, "How often the policy is scored for the learning curve.")
    keep_weights: bool = setting(False, "Keep the weights at each point, for oware benchmark.")
    curve_games: Integer = setting(200, "Games against each opponent at each point.", ge=2)
    curve_opponents: Agents = setting(
        ("minimax:1", "minimax:2", "minimax:4", "minimax:6"), "The learning curve's opponents."
    )

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Settings from names and values, which may be text. A ValueError names what is wrong."""
        values = {_spelled(name): value for name, value in given.items()}
        try:
            return cls(**values)
        except ValidationError as errors:
            error = errors.errors()[0]
        if error["type"] == "value_error":  # One of our own checks, with its own message.
            raise error["ctx"]["error"]
        name = str(error["loc"][0])
        if error["type"] == "extra_forbidden":
            raise ValueError(unknown("setting", name, cls.model_fields))
        raise ValueError(f"{name} cannot be {shown(values[name])}: {error['msg'].lower()}")

    def opponents_in_words(self) -> str:
        """Whom the policy trains against."""
        return "itself"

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
            f"# {field.description}\n{name} = {_toml(getattr(self, name))}"
            for name, field in type(self).model_fields.items()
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


class PpoSettings(Settings, frozen=True):
    steps: Count = setting(6_000_000, "How long to train, in the learner's moves.")

    opponents: Agents = setting(
        ("minimax:3", "positional:3", "positional:4"), "The league's fixed opponents."
    )
    curriculum: bool = setting(False, "Meet the opponents in order, each once the last is passed.")
    pass_score: Share = setting(0.6, "The score at which the curriculum moves on.")
    self_play: Share = setting(0.5, "The share of games against earlier snapshots.")
    pool_size: Count = setting(8, "How many of the latest snapshots are kept.")
    snapshot_steps: Count = setting(250_000, "Steps between snapshots.")
    prioritise: bool = setting(True, "Favour the opponents that the policy does worst against.")

    encoding: Keyword = setting("onehot", "The observation: onehot, counts or planes.")
    capture_reward: Real = setting(0.2, "Reward for each seed gained in the store difference.")
    opening_moves: Whole = setting(4, "Random moves at the start of each game.", le=100)

    hidden: PpoWidths = setting((128, 128), "Widths of the ReLU layers.")
    start_from: str = setting("", "A PPO run whose policy and value are trained further.")
    n_envs: Count = setting(1024, "Games in the batch.")
    n_steps: Integer = setting(16, "Moves in each game between updates.", ge=2)
    batch_size: Integer = setting(1024, "Moves in a minibatch.", ge=2)
    n_epochs: Count = setting(2, "Passes over each rollout.")
    learning_rate: Real = setting(4e-3, "Adam's rate at the start. It falls linearly to zero.")
    gamma: Share = setting(0.98, "The discount.")
    gae_lambda: Share = setting(0.6, "GAE's lambda.")
    clip_range: Real = setting(0.2, "PPO's clipping range.")
    ent_coef: Real = setting(0.02, "The weight of the entropy bonus.")
    vf_coef: Real = setting(1.5, "The weight of the value loss.")

    @model_validator(mode="after")
    def _lists_are_not_empty(self) -> Self:
        for name in "opponents", "hidden":
            if not getattr(self, name):
                raise ValueError(f"{name} must list at least one value")
        return self

    def opponents_in_words(self) -> str:
        fixed = ", ".join(self.opponents)
        return f"{fixed} and its own snapshots" if self.self_play else fixed

    def memory_needs(self) -> dict[str, int]:
        encoding = one_of("encoding", self.encoding, ENCODINGS)
        inputs = layout_of(encoding, make_game(self.game).pits).size
        moves = self.n_envs * self.n_steps
        needs = self._network_needs(inputs, self.hidden, min(self.batch_size, moves))
        snapshots = min(self.pool_size, self.steps // self.snapshot_steps) if self.self_play else 0
        return needs | {
            "n_envs or n_steps": moves * (4 * inputs + 64) + self.n_envs * (8 * inputs + 400),
            "hidden or pool_size": snapshots * needs["hidden"] * 2 // 5,
        }


class ZeroSettings(Settings, frozen=True):
    steps: Count = setting(5_000_000, "How long to train, in moves of self-play.")
    device: Keyword = setting("auto", "Where torch trains: cpu, cuda, or auto for any GPU.")
    curve_opponents: Agents = setting(
        ("minimax:2", "minimax:4", "minimax:6", "minimax:8"), "The learning curve's opponents."
    )
    hidden: ZeroWidths = setting(
        (256, 128, 64), "Widths of the ReLU layers. Multiples of 64 play fastest."
    )
    start_from: str = setting("", "A zero run or weights file whose network is trained further.")
    simulations: Count = setting(24, "Simulations for each move of self-play.", le=100_000)
    n_envs: Count = setting(128, "Games in the batch.", le=100_000)
    n_steps: Count = setting(64, "Moves in each game between updates.", le=10_000)
    opening_moves: Whole = setting(10, "A game opens with up to this many random moves.", le=1000)
    random_moves: Share = setting(0.03, "The share of later moves made at random.")
    td_lambda: Share = setting(
        0.85, "Value targets: 0 is the search's value, and 1 the game's result."
    )
    window: Count = setting(1_000_000, "How many recent moves are learned from.", le=10**9)
    reuse: Number = setting(3.0, "How often each move is learned from.", ge=0.01, le=1000)
    batch_size: Count = setting(1024, "Moves in each update.", le=1_000_000)
    learning_rate: Real = setting(3e-3, "AdamW's rate, which falls to zero over the run.", le=1)
    weight_decay: Real = setting(0.02, "AdamW's weight decay.", le=1)
    value_weight: Real = setting(3.0, "The value's loss, beside the policy's.", le=1000)

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if not self.hidden:
            raise ValueError("hidden must hold at least one width, as in 256,128,64")
        if self.window < self.n_envs * self.n_steps:
            raise ValueError(
                f"window must hold a round of n_envs times n_steps, {self.n_envs * self.n_steps}, "
                f"not {self.window}"
            )
        return self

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


def read_flags(words: list[str]) -> dict[str, Any]:
    """The settings that `words` give, as text that `Settings.read` will check.

    A flag takes all the words up to the next one, as in `--hidden 64 32`, which Typer cannot do.
    """
    flags: list[tuple[str, list[str]]] = []
    for word in words:
        if word.startswith("--"):
            flag, _, value = word[2:].partition("=")
            flags.append((_spelled(flag), [value] if value else []))
        elif flags:
            flags[-1][1].append(word)
        else:
            raise ValueError(f"unexpected argument {word!r}: settings are flags, as in --steps 5e6")
    fields = PpoSettings.model_fields | ZeroSettings.model_fields
    switches = [name for name, field in fields.items() if field.annotation is bool]
    given: dict[str, Any] = {}
    for name, values in flags:
        if name.removeprefix("no_") in switches and not values:
            given[name.removeprefix("no_")] = not name.startswith("no_")
        elif name not in fields:
            raise ValueError(unknown("setting", name, fields))
        elif isinstance(fields[name].default, tuple) and values:
            given[name] = given.get(name, []) + values
        elif len(values) == 1:
            given[name] = values[0]
        else:
            raise ValueError(f"{name} takes one value, not {shown(' '.join(values))}")
    return given


def flags_help() -> list[tuple[str, str]]:
    """Each flag and what it does, for each algorithm if they differ."""
    rows = []
    for name in PpoSettings.model_fields | ZeroSettings.model_fields:
        docs = {
            algo: str(settings.model_fields[name].description)
            for algo, settings in ALGORITHMS.items()
            if name in settings.model_fields
        }
        shared = len(docs) == len(ALGORITHMS) and len(set(docs.values())) == 1
        text = docs["ppo"] if shared else " ".join(f"{algo}: {doc}" for algo, doc in docs.items())
        rows.append((f"--{name.replace('_', '-')}", text))
    return rows
