"""A run folder: its settings, lock, checkpoint, learning curve and TensorBoard log."""

import csv
import importlib.metadata
import itertools
import json
import platform
import time
import uuid
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from oware_agents._networks.runs import FORMAT, SETTINGS_FILE, is_run
from oware_agents.training._settings import Settings
from oware_env._support.checks import require
from oware_env._support.files import replacing, require_writable, write_whole, writing
from oware_env._support.locks import lock

_PACKAGES = (
    *("oware-env", "numpy", "numba", "gymnasium"),
    *("torch", "stable-baselines3", "sb3-contrib"),
)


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


Curve = list[dict[str, float]]


def save_curve(curve: Curve, title: str, folder: Path) -> None:
    with (
        replacing(folder / "curve.csv") as scratch,
        scratch.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list(curve[0]))
        writer.writeheader()
        writer.writerows(curve)
    with replacing(folder / "curve.png") as scratch:
        _plot(curve, title).savefig(scratch, dpi=110)


def _plot(curve: Curve, title: str) -> Any:
    figure = require("matplotlib.figure", "train").Figure((7, 4), layout="constrained")
    axes, millions = figure.subplots(), [row["steps"] / 1e6 for row in curve]
    for column in curve[0]:
        if column.startswith("score/"):
            label = column.removeprefix("score/").replace("$", r"\$")
            axes.plot(millions, [row[column] for row in curve], ".-", label=label)
    axes.set(title=title, xlabel="Steps (millions)", ylabel="Score", ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    lines = axes.get_lines()
    figure.legend(handles=lines, title="Against", loc="outside right center", frameon=False)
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
