"""What a live Stable-Baselines3 model's environment shows: its game, and wrappers that matter."""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from oware_env._agents.agent import can_follow
from oware_env._agents.sb3 import decoding
from oware_env._core.game import Game
from oware_env._core.state import State
from oware_env._core.states import States

LIBRARIES = ("stable_baselines3.", "sb3_contrib.")
FEED_IT_YOURSELF = (
    "feed it yourself, as Policy(function, game) with a function that prepares the observations"
)
_DISTINCT_COUNTS = 7  # Two games seldom hold so many different counts of seeds by chance.


def game_of(model: Any) -> Game | None:
    games = set(_attribute(model, "game", Game))
    return games.pop() if len(games) == 1 else None


def check_positions(model: Any, name: str, counts: Any) -> None:
    """Refuse a model whose latest observations, in `counts`, rearrange its games' positions."""
    positions = _attribute(model, "position", State)
    if len(positions) != len(counts):
        return
    game, actual = positions[0].game, States(positions).observe("counts")
    seeds = np.sort(actual[:, :-2])
    if not decoding.close(np.sort(counts[:, :-2]), seeds):
        return  # The environment has played on without the model.
    for row in np.flatnonzero(~np.isclose(counts, actual).all(axis=1)):
        pair = decoding.decoded(np.array([counts[row], actual[row]]), "counts", game)
        same_seeds = decoding.close(counts[row, :-2], actual[row, :-2])
        is_distinctive = len(set(seeds[row])) >= _DISTINCT_COUNTS
        # During a callback the model is a step behind, so the position can follow what it saw.
        if same_seeds or (is_distinctive and pair and not can_follow(*pair)):
            raise _changed("a wrapper", f"what the model {name} sees of {positions[row]}")


def check_none_outside_statistics(model: Any, name: str) -> None:
    """For observations that its VecNormalize does not explain: blame a user's wrapper around it."""
    for env in _vector_layers(model):
        if "norm_obs" in vars(env):
            return
        if not type(env).__module__.startswith(LIBRARIES):
            raise _changed(type(env).__name__, f"what the model {name} sees")


def check_wrappers(model: Any, name: str, frames: int) -> None:
    layers = list(_vector_layers(model))
    if not layers:
        return
    stacks = (vars(env)["stacked_obs"] for env in layers if "stacked_obs" in vars(env))
    if frames != math.prod(stack.n_stack for stack in stacks):
        raise ValueError(
            f"the frames of the model {name} were not stacked by VecFrameStack: {FEED_IT_YOURSELF}"
        )
    env = layers[-1]
    # The wrappers of a SubprocVecEnv are in other processes, and can only be called.
    positions = _attribute(model, "position", State) if hasattr(env, "remotes") else []
    if positions and env.env_is_wrapped(gymnasium.ActionWrapper)[0]:
        legal = positions[0].game.legal_moves(positions[0])
        if any(env.env_method("action", action, indices=0) != [action] for action in legal):
            raise _changed("a wrapper", f"the actions of the model {name}")
    wrapper = next(iter(getattr(env, "envs", ())), None)
    while isinstance(wrapper, gymnasium.Wrapper):
        if isinstance(wrapper, gymnasium.ObservationWrapper) and _alters(wrapper):
            raise _changed(type(wrapper).__name__, f"what the model {name} sees")
        if isinstance(wrapper, gymnasium.ActionWrapper) and _renumbers(wrapper):
            raise _changed(type(wrapper).__name__, f"the actions of the model {name}")
        wrapper = wrapper.env


def _vector_layers(model: Any) -> Iterator[Any]:
    env = getattr(model, "env", None)
    while env is not None:
        yield env
        env = getattr(env, "venv", None)


def _attribute(model: Any, name: str, kind: type) -> list[Any]:
    """That of each environment, if they can be asked and all have one of this kind."""
    env: Any = getattr(getattr(model, "env", None), "unwrapped", None)
    if not hasattr(env, "has_attr") or vars(env).get("closed") or vars(env).get("waiting"):
        return []
    if not env.has_attr(name):
        return []
    found = env.get_attr(name)
    return found if all(isinstance(each, kind) for each in found) else []


def _alters(wrapper: Any) -> bool:
    shape = wrapper.env.observation_space.shape
    if not (shape and wrapper.observation_space.shape):
        return False
    probe = np.linspace(0.1, 0.9, math.prod(shape), dtype=np.float32)
    return not np.array_equal(np.ravel(wrapper.observation(probe.reshape(shape).copy())), probe)


def _renumbers(wrapper: Any) -> bool:
    """One that only mends illegal actions leaves the legal ones alone."""
    try:
        legal = np.flatnonzero(wrapper.unwrapped.action_masks())
    except (AttributeError, RuntimeError, gymnasium.error.ResetNeeded):
        legal = np.arange(wrapper.env.action_space.n)
    return any(wrapper.action(action) != action for action in legal)


def _changed(wrapper: str, what: str) -> ValueError:
    return ValueError(f"{wrapper} changes {what}: {FEED_IT_YOURSELF}")
