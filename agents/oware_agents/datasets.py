"""Games between any agents as a Minari data set, for offline RL. It needs the [dataset] extra."""

import dataclasses
import importlib.metadata
import io
import os
import shutil
import signal
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from oware_agents._solver.solver import has_exact_values
from oware_agents.arena._players import made_agent, preserved_generators, seed_generators
from oware_agents.arena._results import repeats_warning
from oware_env import Agent, Game, GameVectorEnv, make_agent, make_game
from oware_env._support.checks import flag, require, shown, whole_number
from oware_env._support.files import lock, write_whole, writing
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress, say
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels.history import ends_on_repetition

__all__ = ["make_dataset"]

VERSION = 1
_GAMES_AT_ONCE = 256
_OPENING_MOVES = 4
_STEP_COLUMNS = "actions", "rewards", "terminations", "truncations"
_WORK_SUFFIX = ".oware-work"
_EPISODES_FILE = "data/main_data.hdf5"
_INDEX_BYTES = 2**16  # An episode's headers and indexes in HDF5 take less than this.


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

    A run that is interrupted or fails keeps its finished games. It warns if few of the games are
    distinct. An illegal move by either agent stops the run. Oware has no exact values under the
    repetition rule or without a quiet limit.

    Args:
        dataset_id: Minari's ID, such as "oware/expert-v0".
        game: The game, or its name.
        agent: Whose moves are recorded.
        opponent: Whom it plays. It must be given by name, since the data set stores it.
        games: How many episodes.
        seed: The same seed gives the same episodes.
        exact_values: Store `exact_values` beside `action_mask` in each episode's infos, if the
            game has them.
        progress: Show progress on stderr.
        threads: Cores to use. By default, all.
        **options: The environment's. `opening_moves` is 4 by default, or 0 with a `position`.

    Returns:
        The `minari.MinariDataset`.

    Raises:
        ValueError: The ID is malformed or taken, the opponent has no name, or an option is wrong.
        OSError: The data set could not be written.
    """
    for module in "h5py", "PIL":
        require(module, "dataset")
    minari = require("minari", "dataset")
    _check_id(dataset_id)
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
        writer = stack.enter_context(_Writer(dataset_id, single, _metadata(player)))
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
    if env.unwrapped.league:
        raise ValueError(
            "a data set must be able to make its environment again, and a league changes as it "
            "plays: save its snapshots, and pass a mix of their paths"
        )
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
def _counting_on_a_stop(writer: "_Writer", dataset_id: str, games: int) -> Iterator[None]:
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


def _check_id(dataset_id: str) -> None:
    """Refuse an ID that Minari could not store, or could not list afterwards."""
    from minari.dataset.minari_dataset import DATASET_ID_RE

    problem = f"a data set's ID looks like 'oware/expert-v0', not {shown(dataset_id)}"
    if not isinstance(dataset_id, str):
        raise ValueError(problem)
    namespace = dataset_id.split("/")[:-1]
    if len(namespace) == 1 and len(namespace[0]) == 1:
        raise ValueError(f"{problem}: Minari needs two characters or more before the /")
    match = DATASET_ID_RE.fullmatch(dataset_id)
    if not match or "" in namespace:
        raise ValueError(f"{problem}: its parts hold only letters, digits, - and _")
    if match["version"] is None:
        raise ValueError(f"{problem}: it must end with a version, such as -v0")
    if "data" in namespace:
        raise ValueError(f"{problem}: Minari keeps the folder name 'data' for itself")
    for folder in _namespace_folders(dataset_id):
        if (folder / "data").exists():
            raise ValueError(f"{dataset_id} would lie inside the data set {folder}")


class _Writer:
    """Adds episodes to a new data set, within a `with` block that holds its ID.

    The data set appears with its first episodes. `saved` counts those under the ID.

    HDF5 has no transactions, and crashes when the disk refuses a write. So each write first
    reserves its room, and then takes place in a hidden work folder, from which the data set is
    moved back. A process that is killed in a write leaves the ID free, and the next run clears the
    work folder away.
    """

    def __init__(self, dataset_id: str, env: Any, metadata: dict[str, Any]) -> None:
        import minari

        self.saved = 0
        self._id, self._env = dataset_id, env
        self._metadata = metadata | {"dataset_id": dataset_id, "minari_version": minari.__version__}
        self._path = (_root() / dataset_id).absolute()
        self._work = self._path.with_name(f".{self._path.name}{_WORK_SUFFIX}")
        self._draft = self._work / "draft"
        self._cleanup = ExitStack()

    def __enter__(self) -> "_Writer":
        with ExitStack() as stack, writing(self._path):
            stack.enter_context(self._claimed())
            self._create()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def save(self, episodes: dict[int, Any]) -> None:
        """Move `episodes` from the dict to the data set, in the order of their keys."""
        waiting = False
        while episodes:
            try:
                with _signals_held(), writing(self._path):
                    # Taken out first, so that a write that fails is not tried again on the way out.
                    taken = dict(sorted(episodes.items()))
                    episodes.clear()
                    self._append(list(taken.values()))
            except BlockingIOError:
                episodes.update(taken)
                if not waiting:
                    say(f"oware-env: waiting for the program that is reading {self._id}")
                waiting = True
                time.sleep(0.5)

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        """Own the work folder. Its lock tells other runs that the owner is alive."""
        root = _root()
        with lock(root / ".oware-lock"):
            for folder in {self._work, *root.rglob(f".*{_WORK_SUFFIX}")}:
                _remove_if_abandoned(folder)
            try:
                self._work.mkdir(parents=True)
            except FileExistsError:
                raise ValueError(
                    f"another run is writing {self._id}; if none is, delete {self._work}"
                ) from None
            alive = lock(self._work / "lock")
        try:
            with alive:
                if self._path.exists():
                    raise ValueError(
                        f"the data set {self._id} already exists: choose another name or "
                        f"version, or run `minari delete {self._id}`"
                    )
                yield
        finally:
            with lock(root / ".oware-lock"):
                shutil.rmtree(self._work, ignore_errors=True)

    def _create(self) -> None:
        import h5py
        from minari.dataset.minari_storage import MinariStorage
        from minari.namespace import NAMESPACE_METADATA_FILENAME

        for folder in _namespace_folders(self._id):
            if not (folder / NAMESPACE_METADATA_FILENAME).exists():
                write_whole(folder / NAMESPACE_METADATA_FILENAME, b"{}")
        self._draft.mkdir()
        self._storage = MinariStorage.new(
            self._draft / "data",
            self._env.observation_space,
            self._env.action_space,
            self._env.spec,
        )
        self._storage.update_metadata(self._metadata)
        empty = io.BytesIO()
        h5py.File(empty, "w", track_order=True).close()
        self._size = (self._draft / _EPISODES_FILE).write_bytes(empty.getvalue())

    def _append(self, episodes: list[Any]) -> None:
        before = self.saved
        room = sum(2 * _bytes_in(vars(episode)) + _INDEX_BYTES for episode in episodes)
        _reserve((self._path if before else self._draft) / _EPISODES_FILE, self._size, room)
        if before:
            self._path.rename(self._draft)
        self.saved = 0
        try:
            self._storage.update_episodes(episodes)
        except BlockingIOError:  # A reader has the file locked, so it was not touched.
            self._publish(before)
            raise
        for file in (self._draft / "data").iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        self._size = (self._draft / _EPISODES_FILE).stat().st_size
        self._publish(before + len(episodes))

    def _publish(self, count: int) -> None:
        if self._path.exists():
            spare = self._path.with_name(f".{self._path.name}.{uuid.uuid4().hex[:8]}")
            self._draft.rename(spare)
            raise ValueError(f"another program has made {self._id}, so this one is in {spare}")
        self._draft.rename(self._path)
        self.saved = count


def _root() -> Path:
    return require("minari.storage", "dataset").get_dataset_path()


def _namespace_folders(dataset_id: str) -> list[Path]:
    return [_root() / parent for parent in Path(dataset_id).parents[:-1]]


def _remove_if_abandoned(work: Path) -> None:
    with suppress(TimeoutError):
        if work.is_dir():
            with lock(work / "lock", 0) as held:
                abandoned = held is not None  # Without locks, a live run looks the same.
            if abandoned:
                shutil.rmtree(work, ignore_errors=True)
            else:
                say(f"oware-env: {work} can be deleted, unless a run is still writing there")


def _bytes_in(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_bytes_in, value.values()))
    return getattr(value, "nbytes", 0)


def _reserve(path: Path, size: int, room: int) -> None:
    """Pad a file of `size` bytes. HDF5 writes over the padding, and cuts off what is left."""
    try:
        with path.open("r+b") as file:
            file.seek(size)
            file.write(bytes(room))
    except OSError:
        os.truncate(path, size)
        raise


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off Ctrl-C, and other requests to end, until the block is done."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for name in "SIGINT", "SIGTERM", "SIGHUP":
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) not in (None, signal.SIG_IGN):
                handlers[number] = signal.signal(number, lambda got, _frame: received.append(got))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
