"""A training run: the loop around either trainer, and the folder that it fills."""

import csv
import importlib.metadata
import itertools
import json
import math
import platform
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from oware_agents._networks.network import save_network
from oware_agents._networks.sources import FORMAT, SETTINGS_FILE, is_run, recorded
from oware_agents.arena._accuracy import accuracies, accuracy_name
from oware_agents.training._settings import (
    PpoSettings,
    Settings,
    ZeroSettings,
    algorithm_named,
    settings_for,
)
from oware_agents.training._trainer import DivergedError, Trainer, require_bounded, scored
from oware_env import Game, make_agent, make_game
from oware_env._support.checks import require
from oware_env._support.files import (
    lock,
    replacing,
    require_writable,
    user_path,
    write_whole,
    writing,
)
from oware_env._support.limits import require_memory
from oware_env._support.progress import Progress
from oware_env._support.threads import core_count, time_limit, using_threads

_MOST_USEFUL_THREADS = 8  # The networks are small: more threads only wait for each other.
_PACKAGES = (
    *("oware-env", "numpy", "numba", "gymnasium"),
    *("torch", "stable-baselines3", "sb3-contrib"),
)
_ACCURACY = "rating/accuracy"
Curve = list[dict[str, float]]


def train(algo: str = "ppo", out: str | PathLike[str] | None = None, **settings: Any) -> Path:
    """Train a policy in a new run folder.

    Args:
        algo: "ppo" or "zero".
        out: A new or empty folder. By default, the next free `runs/GAME-ALGO-N`.
        **settings: Any of those that `oware train --show-settings` lists.

    Returns:
        The run folder, which plays as "ppo:FOLDER" or "zero:FOLDER".

    Raises:
        ValueError: The algorithm or a setting is unknown, or a value is out of range.
        FileExistsError: `out` is not empty.
        RuntimeError: Training diverged. The last good checkpoint stays.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, once the run is saved.
    """
    algo, chosen = algorithm_named(algo), settings_for(algo, settings)
    _require_room(chosen)
    with _threads_for(chosen), _new_trainer(chosen) as trainer:
        run = Run.create(None if out is None else user_path(out), algo, chosen)
        with run.locked():
            _Session(run, algo, chosen, trainer).finish()
    return run.folder


def resume(folder: str | PathLike[str]) -> Path:
    """Go on with a run from its last checkpoint, under the settings that it was started with.

    Args:
        folder: A run folder that `train` made.

    Returns:
        That folder.

    Raises:
        ValueError: The checkpoint is damaged, or the run is of a newer format.
        FileNotFoundError: The run has a model, and its checkpoint is missing.
        RuntimeError: Another process is training there, or training diverged.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, once the run is saved.
    """
    run = Run(user_path(folder))
    algo, settings = recorded(run.folder)
    if run.has_checkpoint:  # It holds the weights, and the run that they came from may have gone.
        settings |= {"start_from": ""}
    chosen = settings_for(algo, settings)
    with run.locked(), _threads_for(chosen), _new_trainer(chosen) as trainer:
        run.remove_scratch_files()
        _Session(run, algo, chosen, trainer).finish()
    return run.folder


def _trainer_for(settings: Settings) -> Trainer:
    # Imported late, because they need torch.
    if isinstance(settings, PpoSettings):
        from oware_agents.training._ppo.trainer import PpoTrainer

        return PpoTrainer(settings)
    from oware_agents.training._zero import ZeroTrainer

    assert isinstance(settings, ZeroSettings)
    return ZeroTrainer(settings)


def _require_room(settings: Settings) -> None:
    needs = settings.memory_needs()
    advice = f"lower {max(needs, key=needs.__getitem__)}"
    require_memory("training with these settings", sum(needs.values()), advice)


@contextmanager
def _new_trainer(settings: Settings) -> Iterator[Trainer]:
    _require_room(settings)  # Again, now that torch has taken its share.
    for opponent in settings.curve_opponents:
        make_agent(opponent, settings.game).close()
    trainer = _trainer_for(settings)
    try:
        yield trainer
    finally:
        if hasattr(trainer, "close"):
            trainer.close()


@contextmanager
def _threads_for(settings: Settings) -> Iterator[None]:
    torch = require("torch", "train")
    for module in ("sb3_contrib", "tensorboard", "matplotlib"):
        require(module, "train")
    threads = settings.threads or min(core_count(), _MOST_USEFUL_THREADS)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with using_threads(threads):
            yield
    finally:
        torch.set_num_threads(before)


class Run:
    """One run's folder. Every file in it is replaced whole, so a kill leaves the last good one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._settings = folder / SETTINGS_FILE
        self._checkpoint = folder / "checkpoint.pt"

    @classmethod
    def create(cls, folder: Path | None, algo: str, settings: Settings) -> "Run":
        """A new run in `folder`, which must be new or empty, or else in a fresh one under runs/."""
        if folder is None:
            folder = _fresh_folder(f"{settings.game.partition(':')[0]}-{algo}")
        require_writable(folder / SETTINGS_FILE, new_folders=True)
        folder.mkdir(parents=True, exist_ok=True)
        run = cls(folder)
        # Looking before locking leaves no lock file in a stranger's folder.
        run._require_empty()
        with run.locked():
            run._require_empty()
            versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
            record = {
                "format": FORMAT,
                "algo": algo,
                "settings": settings.model_dump(),
                "versions": versions | {"python": platform.python_version()},
            }
            write_whole(run._settings, f"{json.dumps(record, indent=2)}\n".encode())
        return run

    def locked(self) -> AbstractContextManager[Any]:
        try:
            return lock(self.folder / ".lock", 0)
        except TimeoutError:
            raise RuntimeError(f"another process is training in {self.folder}") from None

    @property
    def has_checkpoint(self) -> bool:
        return self._checkpoint.exists()

    def remove_scratch_files(self) -> None:
        """Clear away what a kill in the middle of a save left behind. Hold the lock for this."""
        for stem in "checkpoint", "model", "curve":
            for path in self.folder.glob(f".{stem}.{'[0-9a-f]' * 8}.*"):
                path.unlink()

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        # Given a path, torch writes it itself, and does not say why that failed.
        with replacing(self._checkpoint) as scratch, scratch.open("wb") as file:
            require("torch", "train").save(state, file)

    def load_checkpoint(self) -> dict[str, Any] | None:
        if not self.has_checkpoint:
            # A checkpoint is written before its model, so someone has removed this one.
            if model := next(self.folder.glob("model.*"), None):
                raise FileNotFoundError(
                    f"{self._checkpoint} is missing, and starting again would replace {model}"
                )
            return None
        torch = require("torch", "train")
        try:
            return dict(torch.load(self._checkpoint, map_location="cpu", weights_only=True))
        except Exception as error:  # Torch raises all kinds for a file that it cannot read.
            raise ValueError(f"{self._checkpoint} is damaged: {type(error).__name__}") from None

    def _require_empty(self) -> None:
        if any(path.name != ".lock" for path in self.folder.iterdir()):
            or_resume = f", or go on with --resume {self.folder}" if is_run(self.folder) else ""
            raise FileExistsError(
                f"{self.folder} is not empty, and a run never overwrites another: choose "
                f"another folder{or_resume}"
            )


def _fresh_folder(stem: str) -> Path:
    for number in itertools.count(1):
        folder = Path("runs") / f"{stem}-{number}"
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


class _Session:
    """One process's stretch of a run."""

    def __init__(self, run: Run, algo: str, settings: Settings, trainer: Trainer) -> None:
        self._run, self._algo, self._settings, self._trainer = run, algo, settings, trainer
        saved = run.load_checkpoint() or {"curve": [], "seconds": 0.0, "cpu_seconds": 0.0}
        if "trainer" in saved:
            trainer.load_state_dict(saved["trainer"])
        self._saved_steps = trainer.steps
        self._curve: Curve = saved["curve"]
        self._began = time.monotonic() - saved["seconds"]
        self._cpu_began = time.process_time() - saved["cpu_seconds"]
        self._bar = Progress("", settings.steps, "steps", bool(sys.stderr and sys.stderr.isatty()))

    def finish(self) -> None:
        trainer, folder = self._trainer, self._run.folder
        since = f", from step {trainer.steps:,}" if trainer.steps else ""
        self._bar.say(f"Training {self._algo} on {self._settings.game} in {folder}{since}")
        self._bar.say(f"Training against {self._settings.opponents_in_words()}")
        log = EventLog(folder / "tensorboard", trainer.steps)
        with self._bar as bar, _held_interrupt() as interrupted:
            bar.advance(trainer.steps)
            try:
                with time_limit(math.inf, interrupted):
                    for figures in self._rounds(interrupted):
                        log.add(figures, trainer.steps)
                        bar.advance(trainer.steps - bar.done)
            except TimeoutError:
                if not interrupted.is_set():
                    raise
            except DivergedError as error:
                if self._saved_steps:
                    error.add_note(f"{folder} keeps its checkpoint of step {self._saved_steps:,}")
                raise
            self._save()
        if interrupted.is_set():
            self._bar.say(f"Saved. To go on: oware train --resume {folder}")
            raise KeyboardInterrupt

    def _rounds(self, interrupted: threading.Event) -> Iterator[dict[str, float]]:
        saved_at = time.monotonic()
        while not interrupted.is_set():
            if self._point_is_due():
                yield self._add_point()
            if self._trainer.steps >= self._settings.steps:
                return
            figures = self._trainer.advance()
            require_bounded([figures, self._trainer.state_dict()])
            yield figures
            if time.monotonic() - saved_at >= self._settings.checkpoint_seconds:
                self._save()
                saved_at = time.monotonic()

    def _point_is_due(self) -> bool:
        settings, last = self._settings, self._curve[-1]["steps"] if self._curve else 0
        points = settings.curve_points if settings.curve_opponents else 0
        return self._trainer.steps * points // settings.steps > last * points // settings.steps

    def _add_point(self) -> dict[str, float]:
        settings, steps = self._settings, self._trainer.steps
        agent, encoding = self._trainer.agent(), getattr(settings, "encoding", "onehot")
        if settings.keep_weights:
            (folder := self._run.folder / "weights").mkdir(exist_ok=True)
            save_network(agent.network, folder / f"{steps}_steps.safetensors")
        results = scored(
            agent,
            settings.game,
            settings.curve_opponents,
            settings.curve_games // 2 * 2,
            encoding=encoding,
            seed=settings.seed,
        ).results
        scores = {f"score/{result.opponent}": float(result.score) for result in results}
        exact = accuracies(agent, agent.game, encoding=encoding, seed=settings.seed)
        self._curve.append({"steps": steps} | self._times() | scores | exact)
        against = "  ".join(f"{result.opponent} {result.score:.2f}" for result in results)
        if exact:
            against += f"  {accuracy_name(agent.game)} {exact[_ACCURACY]:.3f}"
        self._bar.say(f"{steps:>11,} steps {self._times()['seconds']:5.0f} s  {against}")
        return scores | exact

    def _times(self) -> dict[str, float]:
        return {
            "seconds": round(time.monotonic() - self._began, 1),
            "cpu_seconds": round(time.process_time() - self._cpu_began, 1),
        }

    def _save(self) -> None:
        state = {"trainer": self._trainer.state_dict(), "curve": self._curve} | self._times()
        self._run.save_checkpoint(state)
        self._saved_steps = self._trainer.steps
        self._trainer.save_model(self._run.folder)
        if self._curve:
            game = self._settings.game
            save_curve(self._curve, f"{self._algo} on {game}", make_game(game), self._run.folder)


@contextmanager
def _held_interrupt() -> Iterator[threading.Event]:
    """Note a first Ctrl-C, so that the loop can stop and save. A second one acts at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(_signal: int, _frame: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    # Schedulers announce the end of a job with SIGTERM.
    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def save_curve(curve: Curve, title: str, game: Game, folder: Path) -> None:
    with (
        replacing(folder / "curve.csv") as scratch,
        scratch.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list(curve[-1]))  # An older run's first rows lack some.
        writer.writeheader()
        writer.writerows(curve)
    with replacing(folder / "curve.png") as scratch:
        _plot(curve, title, game).savefig(scratch, dpi=110)


def _plot(curve: Curve, title: str, game: Game) -> Any:
    figure = require("matplotlib.figure", "train").Figure((7, 4), layout="constrained")
    axes, millions = figure.subplots(), [row["steps"] / 1e6 for row in curve]
    for column in curve[0]:
        if column.startswith("score/"):
            label = "against " + column.removeprefix("score/").replace("$", r"\$")
            axes.plot(millions, [row[column] for row in curve], ".-", label=label)
    if _ACCURACY in curve[-1]:
        shares = [row.get(_ACCURACY, math.nan) for row in curve]
        axes.plot(millions, shares, ".--", color="black", label=accuracy_name(game))
    axes.set(title=title, xlabel="Steps (millions)", ylabel="Score", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    lines = axes.get_lines()
    figure.legend(handles=lines, loc="outside right center", frameon=False)
    return figure


class EventLog:
    """A new file of events in `folder`, for a run that goes on from `steps`.

    Torch's SummaryWriter writes on a thread of its own, where a full disk is a traceback that
    nobody can catch. So this calls TensorBoard's record writer directly.
    """

    def __init__(self, folder: Path, steps: int) -> None:
        folder.mkdir(exist_ok=True)
        # TensorBoard reads a folder's files in the order of their names.
        self._path = folder / f"events.out.tfevents.{time.time():017.6f}.{uuid.uuid4().hex[:8]}"
        self._event = require("tensorboard.compat.proto.event_pb2", "train").Event
        self._records = require("tensorboard.summary.writer.record_writer", "train").RecordWriter
        self._append(file_version="brain.Event:2")
        # This drops what a killed run logged after its last checkpoint.
        self._append(step=steps + 1, session_log={"status": "START"})

    def add(self, figures: dict[str, float], steps: int) -> None:
        values = [{"tag": name, "simple_value": value} for name, value in figures.items()]
        self._append(step=steps, summary={"value": values})

    def _append(self, **fields: Any) -> None:
        event = self._event(wall_time=time.time(), **fields)
        with writing(self._path), self._path.open("ab") as file:
            self._records(file).write(event.SerializeToString())
