"""Games between any agents as a Minari data set, for offline RL. It needs the [dataset] extra."""

import dataclasses
import importlib.metadata
import re
import warnings
from contextlib import ExitStack, closing
from typing import Any

import gymnasium
import numpy as np

from oware_agents._solver.solver import has_exact_values
from oware_agents.arena._play.generators import preserved, seed_all
from oware_agents.arena._play.players import made_agent
from oware_env import Agent, Game, GameVectorEnv, make_agent, make_game
from oware_env._support.checks import flag, require, shown, whole_number
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress

__all__ = ["make_dataset"]

VERSION = 1
_GAMES_AT_ONCE = 256
_ENDLESS = 1000  # The steps at which Oware with no quiet limit is cut short.


def make_dataset(
    dataset_id: str,
    game: Game | str = "oware",
    agent: AgentLike = "minimax:4",
    opponent: AgentLike = "minimax:2",
    *,
    games: int = 1000,
    seed: int = 0,
    exact_values: bool = True,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Save `agent`'s episodes in the environment against `opponent`, and return the data set.

    `dataset_id` is Minari's, such as "oware/expert-v0". `options` are the environment's. Each
    episode's infos hold `action_mask` and, if asked for and the game has them, `exact_values`.
    """
    for module in "h5py", "PIL":
        require(module, "dataset")
    minari, games, seed = (
        require("minari", "dataset"),
        whole_number("games", games, 1),
        whole_number("seed", seed, 0),
    )
    game, exact_values = make_game(game), flag("exact_values", exact_values)
    if not isinstance(dataset_id, str) or not re.search(r"-v\d+$", dataset_id):
        raise ValueError(f"a data set's ID looks like 'oware/expert-v0', not {shown(dataset_id)}")
    rules = [field.name for field in dataclasses.fields(game) if field.name in options]
    game = dataclasses.replace(game, **{name: options.pop(name) for name in rules})
    if "max_episode_steps" not in options and not has_exact_values(game):
        options["max_episode_steps"] = _ENDLESS
    options |= {"game": game, "opponent": opponent}
    with ExitStack() as stack:
        stack.enter_context(preserved())
        single: Any = stack.enter_context(
            gymnasium.make(f"oware_env/{game.name.title()}-v0", **options)
        )
        form = {
            name: options[name] for name in ("encoding", "mask_in_observation") if name in options
        }
        player = made_agent(stack, agent, single.unwrapped.game, seed, **form)
        solver = (
            make_agent("perfect", player.game)
            if exact_values and has_exact_values(player.game)
            else None
        )
        dataset = _created(minari, dataset_id, single, player.name)
        bar = stack.enter_context(Progress(f"playing {games:,} games", games, "games", progress))
        seed_all(seed)
        # Environments count up from their seed, so nearby seeds would otherwise share episodes.
        first = int(np.random.default_rng(seed).integers(2**62))
        try:
            for start in range(0, games, _GAMES_AT_ONCE):
                count = min(_GAMES_AT_ONCE, games - start)
                with closing(GameVectorEnv(num_envs=count, **options)) as env:
                    dataset.update_dataset_from_buffer(
                        _episodes(env, player, solver, first + start)
                    )
                bar.advance(count)
        except BaseException:
            if not dataset.total_episodes:  # Finished games are kept, but not a name with none.
                minari.delete_dataset(dataset_id)
            raise
    return minari.load_dataset(dataset_id)


def _created(minari: Any, dataset_id: str, env: Any, name: str) -> Any:
    minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    try:
        env.spec.to_json()
    except TypeError:
        raise ValueError(
            "a data set must be able to make its environment again, so its opponent needs a name: "
            "save a model and pass ppo:PATH, or pass MODULE:FUNCTION"
        ) from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`\\w+` is set to None")
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env,
            algorithm_name=name,
            description=f"Games of {name} at {env.unwrapped.game}.",
            requirements=[f"oware-env>={importlib.metadata.version('oware-env')}"],
        )
    dataset.storage.update_metadata({"oware_env_format": VERSION})
    return dataset


def _episodes(env: GameVectorEnv, player: Agent, solver: Any, seed: int) -> list[Any]:
    """The first episode of each game. The single environment repeats it from its seed."""
    from minari.data_collector import EpisodeBuffer

    seen, infos = env.reset(seed=seed)
    looks: list[Any] = []
    steps: list[Any] = []
    lengths = np.zeros(env.num_envs, np.int64)
    while True:
        if solver:  # Not the environment's option, which would also solve the games that follow.
            wanted = np.isin(lengths, (0, len(steps))) & infos["action_mask"].any(1)
            infos["exact_values"] = np.full(infos["action_mask"].shape, np.nan, np.float32)
            infos["exact_values"][wanted] = solver.exact_values(env.states[wanted])
        looks.append((seen, infos))
        if lengths.all():
            break
        actions = player.act_batch(env)  # type: ignore[arg-type]
        seen, rewards, terminated, truncated, infos = env.step(actions)
        steps.append((actions, rewards, terminated, truncated))
        lengths[(terminated | truncated) & (lengths == 0)] = len(steps)
    observations, infos = (_stacked(column) for column in zip(*looks, strict=True))
    columns = dict(
        zip(
            ("actions", "rewards", "terminations", "truncations"),
            map(_stacked, zip(*steps, strict=True)),
            strict=True,
        )
    )
    return [
        EpisodeBuffer(
            seed=seed + game,
            observations=_rows(observations, game, length + 1),
            infos=_rows(infos, game, length + 1),
            **_rows(columns, game, length),
        )
        for game, length in enumerate(lengths.tolist())
    ]


def _stacked(steps: Any) -> Any:
    if isinstance(steps[0], dict):
        return {key: np.stack([step[key] for step in steps]) for key in steps[0] if key[0] != "_"}
    return np.stack(steps)


def _rows(stacked: Any, game: int, count: int) -> Any:
    if isinstance(stacked, dict):
        return {key: part[:count, game] for key, part in stacked.items()}
    return stacked[:count, game]
