"""Games between any agents as a Minari data set, for offline RL. It needs the [dataset] extra."""

import dataclasses
import importlib.metadata
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import gymnasium
import numpy as np

from oware_agents._solver.solver import has_exact_values
from oware_agents.arena._players import made_agent, preserved_generators, seed_generators
from oware_agents.arena._results import repeats_warning
from oware_env import Agent, Game, GameVectorEnv, make_agent, make_game
from oware_env._support.checks import flag, require, whole_number
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress, say
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels.repetition import ends_on_repetition

__all__ = ["make_dataset"]

VERSION = 1
_GAMES_AT_ONCE = 256
_OPENING_MOVES = 4
_STEP_COLUMNS = "actions", "rewards", "terminations", "truncations"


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
    threads: int | None = None,
    **options: Any,
) -> Any:
    """Save `agent`'s episodes in the environment against `opponent`, and return the data set.

    `dataset_id` is Minari's, such as "oware/expert-v0". `options` are the environment's, but
    `opening_moves` is 4 by default, or 0 with a `position`. Each episode's infos hold
    `action_mask` and, if asked for and the game has them, `exact_values`. A run that is
    interrupted or fails keeps its finished games. It warns if few of the games are distinct.
    """
    for module in "h5py", "PIL":
        require(module, "dataset")
    minari = require("minari", "dataset")
    from oware_agents._dataset_writer import DatasetWriter, check_id

    check_id(dataset_id)
    games = whole_number("games", games, 1)
    seed = whole_number("seed", seed, 0)
    options = _environment_options(make_game(game), opponent, options)
    game = options["game"]
    # The solver knows the quiet limit, and not the repetition rule.
    solvable = has_exact_values(game) and not options["end_on_repetition"]
    with ExitStack() as stack:
        stack.enter_context(preserved_generators())
        stack.enter_context(using_threads(checked_threads(threads)))
        single = stack.enter_context(gymnasium.make(f"oware_env/{game.name.title()}-v0", **options))
        opponent_name = _stored_opponent(single)
        form = {key: options[key] for key in ("encoding", "mask_in_observation") if key in options}
        player = made_agent(stack, agent, game, seed, **form)
        writer = stack.enter_context(DatasetWriter(dataset_id, single, _metadata(player)))
        solver = None
        if flag("exact_values", exact_values) and solvable:
            solver = make_agent("perfect", game)
        stack.enter_context(_counting_on_a_stop(writer, dataset_id, games))
        bar = stack.enter_context(Progress(f"playing {games:,} games", games, "games", progress))

        seed_generators(seed)
        # Episodes count up from this seed, so nearby values of `seed` would otherwise share them.
        first = int(np.random.default_rng(seed).integers(2**62))
        finished: dict[int, Any] = {}
        distinct = set()
        try:
            for start in range(0, games, _GAMES_AT_ONCE):
                seeds = [first + n for n in range(start, min(start + _GAMES_AT_ONCE, games))]
                with closing(GameVectorEnv(num_envs=len(seeds), threads=threads, **options)) as env:
                    for episode in _play(env, player, solver, seeds):
                        finished[episode.seed] = episode
                        distinct.add(_fingerprint(episode))
                        bar.advance(1)
                writer.save(finished)
        finally:
            writer.save(finished)
    for warning in repeats_warning(player.name, opponent_name, len(distinct), games):
        warnings.warn(warning, stacklevel=2)
    return minari.load_dataset(dataset_id)


def _environment_options(game: Game, opponent: AgentLike, given: dict[str, Any]) -> dict[str, Any]:
    """The options in full, so that the stored spec does not depend on a release's defaults."""
    options = dict(given)
    rules = [field.name for field in dataclasses.fields(game) if field.name in options]
    game = dataclasses.replace(game, **{name: options.pop(name) for name in rules})
    options.setdefault("opening_moves", _OPENING_MOVES if options.get("position") is None else 0)
    if (asked := options.get("end_on_repetition")) is not None:
        asked = flag("end_on_repetition", asked)
    options["end_on_repetition"] = ends_on_repetition(game.rules, asked)
    endless = ends_on_repetition(game.rules) and not options["end_on_repetition"]
    if endless and options.get("max_episode_steps") in (None, -1):  # Gymnasium's "no limit".
        raise ValueError(
            f"{game} need never end with end_on_repetition=False: give max_episode_steps too"
        )
    return options | {"game": game, "opponent": opponent}


def _stored_opponent(env: Any) -> str:
    try:
        env.spec.to_json()
    except TypeError:
        raise ValueError(
            "a data set must be able to make its environment again, so its opponent needs a name: "
            "save a model and pass ppo:PATH, or pass MODULE:FUNCTION"
        ) from None
    return str(env.spec.kwargs["opponent"])


def _metadata(player: Agent) -> dict[str, Any]:
    return {
        "algorithm_name": player.name,
        "description": f"Games of {player.name} at {player.game}.",
        "requirements": [f"oware-env>={importlib.metadata.version('oware-env')}"],
        "oware_env_format": VERSION,
    }


@contextmanager
def _counting_on_a_stop(writer: Any, dataset_id: str, games: int) -> Iterator[None]:
    """Say what was kept: in an error's message, or on stderr after a signal, which has none."""
    try:
        yield
    except BaseException as error:
        kept = f"kept {writer.saved:,} of {games:,} episodes in {dataset_id}"
        if not writer.saved:
            kept = f"nothing was saved as {dataset_id}"
        if isinstance(error, Exception):
            error.add_note(kept)
        else:
            say(f"oware-env: {kept}")
        raise


def _play(env: GameVectorEnv, player: Agent, solver: Any, seeds: list[int]) -> Iterator[Any]:
    """Each game's first episode, as it ends. The single environment repeats it from its seed."""
    from minari.data_collector import EpisodeBuffer

    observation, info = env.reset(seed=seeds)
    observations, infos, steps = [], [], list[dict[str, Any]]()
    playing = np.ones(len(seeds), np.bool_)
    ended = np.zeros(len(seeds), np.bool_)
    while True:
        if solver:  # Not the environment's option, which would also solve the games that follow.
            wanted = playing & info["action_mask"].any(1)
            info["exact_values"] = np.full(info["action_mask"].shape, np.nan, np.float32)
            info["exact_values"][wanted] = solver.exact_values(env.states[wanted])
        observations.append(observation)
        infos.append(info)
        for game in np.flatnonzero(playing & ended).tolist():
            yield EpisodeBuffer(
                seed=seeds[game],
                observations=_of_game(observations, game),
                infos=_of_game(infos, game),
                **_of_game(steps, game),
            )
        playing &= ~ended
        if not playing.any():
            return
        actions = player.act_batch(env)  # type: ignore[arg-type]
        observation, rewards, terminated, truncated, info = env.step(actions)
        columns = actions, rewards, terminated, truncated
        steps.append(dict(zip(_STEP_COLUMNS, columns, strict=True)))
        ended = terminated | truncated


def _of_game(batches: list[Any], game: int) -> Any:
    """One game's row of each step's array, or of each array in each step's dict."""
    if isinstance(batches[0], dict):
        keys = [key for key in batches[0] if not key.startswith("_")]
        return {key: _of_game([batch[key] for batch in batches], game) for key in keys}
    return np.array([batch[game] for batch in batches])


def _fingerprint(episode: Any) -> int:
    seen = episode.observations
    boards = seen["observation"] if isinstance(seen, dict) else seen
    return hash(boards.tobytes())
