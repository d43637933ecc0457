"""The loop around either trainer: progress, scoring, checkpoints, Ctrl-C and resuming."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from oware_agents._networks.network import save_network
from oware_agents._networks.runs import recorded
from oware_agents.training._run import Curve, EventLog, Run, save_curve
from oware_agents.training._settings import (
    PpoSettings,
    Settings,
    ZeroSettings,
    algorithm_named,
    settings_for,
)
from oware_agents.training._trainer import DivergedError, Trainer, require_bounded, scored
from oware_env import make_agent
from oware_env._support.checks import require
from oware_env._support.files import user_path
from oware_env._support.memory import require_memory
from oware_env._support.progress import Progress
from oware_env._support.threads import core_count, time_limit, using_threads

_MOST_USEFUL_THREADS = 8  # The networks are small: more threads only wait for each other.


def train(algo: str = "ppo", out: str | PathLike[str] | None = None, **settings: Any) -> Path:
    """Train a policy in a new run folder.

    Args:
        algo: "ppo" or "zero".
        out: A new or empty folder. By default, the next free `runs/GAME-ALGO-N`.
        **settings: Any of those that `oware train --show-settings` lists.

    Returns:
        The run folder, which plays as `ppo:FOLDER` or `zero:FOLDER`.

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
        agent = self._trainer.agent()
        if settings.keep_weights:
            (folder := self._run.folder / "weights").mkdir(exist_ok=True)
            save_network(agent.network, folder / f"{steps}_steps.safetensors")
        results = scored(
            agent,
            settings.game,
            settings.curve_opponents,
            settings.curve_games // 2 * 2,
            encoding=getattr(settings, "encoding", "onehot"),
            seed=settings.seed,
        ).results
        scores = {f"score/{result.opponent}": float(result.score) for result in results}
        self._curve.append({"steps": steps} | self._times() | scores)
        against = "  ".join(f"{result.opponent} {result.score:.2f}" for result in results)
        self._bar.say(f"{steps:>11,} steps {self._times()['seconds']:5.0f} s  {against}")
        return scores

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
            save_curve(self._curve, f"{self._algo} on {self._settings.game}", self._run.folder)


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
