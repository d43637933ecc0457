"""A run's figures for TensorBoard.

Torch's writer works on a thread of its own, where a full disk is a traceback that nobody can catch.
"""

import time
import uuid
from pathlib import Path
from typing import Any

from oware_env._support.checks import require
from oware_env._support.files import writing


class EventLog:
    """A new file of events in `folder`, for a run that goes on from `steps`."""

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
