"""Environment IDs, ours and users'. What an ID plays never changes: that takes a new version."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import pettingzoo
from gymnasium.envs.registration import WrapperSpec

from oware_env._batch.games import checked_limit
from oware_env._batch.opponents import BaseLeague, checked_seat, is_league_spec, weighted
from oware_env._batch.setup import Setup
from oware_env._core.game import GAMES, Game, make_game
from oware_env._drawing.modes import Renderer
from oware_env._envs.aec import GameAECEnv
from oware_env._envs.gym import GameEnv
from oware_env._envs.specs import plain
from oware_env._support.checks import InputTypeError, shown, whole_number

SINGLE, VECTOR, AEC = (f"oware_env:Game{form}Env" for form in ("", "Vector", "AEC"))

_OPPONENTS = {"-Random": "random"} | {f"-Minimax{d}": f"minimax:{d}" for d in range(1, 26)}
_OPPONENTS |= {f"-Positional{d}": f"positional:{d}" for d in range(1, 21)}
_OWARE_OPPONENTS = {"-Easy": "easy", "-Ruthless": "ruthless"}
_MINI_OWARE = str(make_game("minioware"))
_TITLES = {  # Each with its game, and the opponents that only it has IDs for.
    "Oware": ("oware", _OWARE_OPPONENTS),
    "Awari": ("awari", {}),
    "Kalah": ("kalah", {}),
    "MiniOware": (_MINI_OWARE, _OWARE_OPPONENTS | {"-Perfect": "perfect"}),
}


def register(
    id: str,
    game: Game | str = "oware",
    *,
    max_episode_steps: int | None = None,
    additional_wrappers: Sequence[WrapperSpec] = (),
    **options: Any,
) -> None:
    """Give a game with options an ID, for `gymnasium.make`, `make_vec` and SB3's batch.

    Registering the same again does nothing. Agents' names are looked up only by `make`.

    Args:
        id: An ID of your own, such as "lab/Hard-v0".
        game: A game, or its text such as "awari:seeds=3".
        max_episode_steps: Truncate episodes after this many steps.
        additional_wrappers: Gymnasium's `WrapperSpec` for each wrapper. No native batch can apply
            them, so with any, `make_vec` steps single environments.
        **options: Those of `GameEnv`.

    Raises:
        ValueError: If an option is wrong, or the ID begins with "oware_env/" or is already
            registered with other options.
    """
    if not all(isinstance(wrapper, WrapperSpec) for wrapper in additional_wrappers):
        raise InputTypeError(
            "additional_wrappers must be WrapperSpecs, as from FrameStackObservation.wrapper_spec"
            f"(stack_size=4), not {shown(additional_wrappers)}"
        )
    checked_seat(options.get("seat", "random"))
    opponent = options.get("opponent", "random")
    if not (isinstance(opponent, BaseLeague) or is_league_spec(opponent)):
        weighted(opponent)
    settings = {
        "entry_point": SINGLE,
        "vector_entry_point": None if additional_wrappers else VECTOR,
        "max_episode_steps": checked_limit(max_episode_steps),
        "additional_wrappers": tuple(additional_wrappers),
        "kwargs": _checked(id, game, options, GameEnv, ("opponent", "seat", "render_mode")),
    }
    if _is_new(id, gymnasium.registry, settings):
        gymnasium.register(id, **settings)  # type: ignore[arg-type]


def register_aec(id: str, game: Game | str = "oware", **options: Any) -> None:
    """Give a game with options an ID, for `pettingzoo.make("aec", id)`.

    Args:
        id: An ID of your own, such as "lab/hard-v0".
        game: A game, or its text such as "awari:seeds=3".
        **options: Those of `GameAECEnv`.

    Raises:
        ValueError: If an option is wrong, or the ID begins with "oware_env/" or is already
            registered with other options.
    """
    kwargs = _checked(id, game, options, GameAECEnv, ("max_cycles", "render_mode"))
    if options.get("max_cycles") is not None:
        whole_number("max_cycles", options["max_cycles"], 1)
    if _is_new(id, pettingzoo.aec_registry, {"entry_point": AEC, "kwargs": kwargs}):
        pettingzoo.register("aec", id, entry_point=AEC, kwargs=kwargs)


def register_ours() -> None:
    entries = {name: {"entry_point": f"oware_env.{name}_v0:env"} for name in GAMES}
    entries["minioware"] = {"entry_point": AEC, "kwargs": {"game": _MINI_OWARE}}  # type: ignore[dict-item]
    for name, entry in entries.items():
        if (aec_id := f"oware_env/{name}-v0") not in pettingzoo.aec_registry:
            pettingzoo.register("aec", aec_id, **entry)
    for title, (game, more) in _TITLES.items():
        for suffix, opponent in ({"": None} | _OPPONENTS | more).items():
            kwargs = {"game": game, "end_on_repetition": None}
            if opponent:
                kwargs["opponent"] = opponent
            if (env_id := f"oware_env/{title}{suffix}-v0") not in gymnasium.registry:
                gymnasium.register(env_id, SINGLE, vector_entry_point=VECTOR, kwargs=kwargs)


def _checked(
    id: str, game: Game | str, options: dict[str, Any], form: type, own: Sequence[str]
) -> dict[str, Any]:
    """The options as a spec keeps them. A slip is found now, and not at the first `make`."""
    if not isinstance(id, str) or id.startswith("oware_env/") or ":" in id:
        raise ValueError(f"an ID of your own looks like 'lab/Hard-v0', not {shown(id)}")
    Renderer(options.get("render_mode"))
    Setup(game, form, **{name: value for name, value in options.items() if name not in own})
    kwargs = {name: plain(name, value) for name, value in ({"game": game} | options).items()}
    if isinstance(options.get("opponent"), BaseLeague):  # Its settings would make another one.
        kwargs["opponent"] = options["opponent"]
    return kwargs


def _is_new(id: str, registry: Any, settings: dict[str, Any]) -> bool:
    if id in registry and any(getattr(registry[id], n) != value for n, value in settings.items()):
        raise ValueError(f"{id} is already registered with other options: give these a new version")
    return id not in registry
