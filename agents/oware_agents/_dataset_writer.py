"""Writing a Minari data set so that whatever stands under its ID can be read.

HDF5 has no transactions, and crashes when the disk refuses a write. So each write first reserves
its room, and then takes place in a hidden work folder, from which the data set is moved back. A
process that is killed in a write leaves the ID free, and the next run clears the work folder away.
"""

import io
import os
import shutil
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import minari
from minari.dataset.minari_dataset import DATASET_ID_RE
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import NAMESPACE_METADATA_FILENAME
from minari.storage import get_dataset_path

from oware_env._support.checks import shown
from oware_env._support.files import write_whole, writing
from oware_env._support.locks import lock
from oware_env._support.progress import say

_WORK_SUFFIX = ".oware-work"
_EPISODES_FILE = "data/main_data.hdf5"
_INDEX_BYTES = 2**16  # An episode's headers and indexes in HDF5 take less than this.


def check_id(dataset_id: str) -> None:
    """Refuse an ID that Minari could not store, or could not list afterwards."""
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


class DatasetWriter:
    """Adds episodes to a new data set, within a `with` block that holds its ID.

    The data set appears with its first episodes. `saved` counts those under the ID.
    """

    def __init__(self, dataset_id: str, env: Any, metadata: dict[str, Any]) -> None:
        self.saved = 0
        self._id, self._env = dataset_id, env
        self._metadata = metadata | {"dataset_id": dataset_id, "minari_version": minari.__version__}
        self._path = get_dataset_path(dataset_id).absolute()
        self._work = self._path.with_name(f".{self._path.name}{_WORK_SUFFIX}")
        self._draft = self._work / "draft"
        self._cleanup = ExitStack()

    def __enter__(self) -> "DatasetWriter":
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
        root = get_dataset_path()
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


def _namespace_folders(dataset_id: str) -> list[Path]:
    return [get_dataset_path() / parent for parent in Path(dataset_id).parents[:-1]]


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
