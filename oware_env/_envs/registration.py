"""The environment IDs. What an ID plays never changes: new behaviour gets a new version."""

import gymnasium
import pettingzoo

from oware_env._core.game import GAMES

_OPPONENTS = {"-Random": "random"} | {f"-Minimax{d}": f"minimax:{d}" for d in range(1, 26)}
_NICKNAMES = {"oware": {"-Easy": "easy", "-Ruthless": "ruthless"}}


def register() -> None:
    for game in GAMES:
        if (aec_id := f"oware_env/{game}-v0") not in pettingzoo.aec_registry:
            pettingzoo.register("aec", aec_id, entry_point=f"oware_env.{game}_v0:env")
        _register_gymnasium(game, "", {})
        for suffix, opponent in (_OPPONENTS | _NICKNAMES.get(game, {})).items():
            _register_gymnasium(game, suffix, {"opponent": opponent})


def _register_gymnasium(game: str, suffix: str, options: dict[str, str]) -> None:
    if (env_id := f"oware_env/{game.title()}{suffix}-v0") not in gymnasium.registry:
        gymnasium.register(
            env_id,
            entry_point="oware_env._envs.gym:GameEnv",
            vector_entry_point="oware_env._envs.vector:GameVectorEnv",
            kwargs={"game": game} | options,
        )
