"""Where batches are played: in this process, or on a Ray cluster."""

import functools
import logging
import os
import pickle
import site
import socket
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from oware_agents.arena._match import Match, PlayedBatch, play_batch
from oware_agents.arena._players import layers
from oware_env._support.checks import require
from oware_env._support.threads import core_count, using_threads

Job = tuple[Match, range]

_OUR_PACKAGES = "oware_env", "oware_agents", "oware_cli"
_RETRIES = 5
_SECONDS_TO_CONNECT = 10


class LocalWorkers:
    """One batch at a time, with each search spread over the threads."""

    slots = 1

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self.threads = threads or core_count()

    def play(self, jobs: Iterator[Job]) -> Iterator[tuple[Match, PlayedBatch]]:
        for match, pairs in jobs:
            with using_threads(self._threads):
                batch = play_batch(match, pairs)
            yield match, batch

    def close(self) -> None:
        pass


class RayWorkers:
    """A task for each batch. Ray plays a batch again if its worker dies."""

    threads = 1

    def __init__(self, address: str) -> None:
        self._ray: Any = require("ray", "ray")
        self._connected_here = not self._ray.is_initialized()
        if self._connected_here:
            _connect(self._ray, address)
        self._task = self._ray.remote(num_cpus=1, max_retries=_RETRIES)(_play_remotely)
        self._sent: dict[Match, Any] = {}

    @property
    def slots(self) -> int:
        return max(1, int(self._ray.cluster_resources().get("CPU", 1)))

    def play(self, jobs: Iterator[Job]) -> Iterator[tuple[Match, PlayedBatch]]:
        running: dict[Any, Match] = {}
        try:
            while True:
                # More tasks than slots, so that no core waits and a cluster can scale up.
                room = 2 * self.slots
                while len(running) < room and (job := next(jobs, None)):
                    match, pairs = job
                    running[self._task.remote(self._send(match), pairs)] = match
                if not running:
                    return
                for task in self._ray.wait(list(running), timeout=0.5)[0]:
                    yield running.pop(task), self._result(task)
        finally:
            for task in running:
                self._ray.cancel(task)

    def close(self) -> None:
        if self._connected_here:
            self._ray.shutdown()

    def _send(self, match: Match) -> Any:
        if match not in self._sent:
            self._sent[match] = self._ray.put(_pickled(match, self._ray.cloudpickle))
        return self._sent[match]

    def _result(self, task: Any) -> PlayedBatch:
        try:
            return self._ray.get(task)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            raise RuntimeError(f"Ray could not finish a batch of games: {error}") from error


def _connect(ray: Any, address: str) -> None:
    try:
        # Ray itself would keep trying a wrong address for minutes.
        where = urlsplit(address if "://" in address else f"//{address}")
        if where.port is not None:
            socket.create_connection((where.hostname, where.port), _SECONDS_TO_CONNECT).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ConnectionError(f"cannot reach a Ray cluster at {address!r}: {error}") from None


def _pickled(match: Match, cloudpickle: Any) -> bytes:
    """The match, with the code that it uses from a user's own modules, which workers lack."""
    parts = (part for player in match.players for part in layers(player.agent))
    agents_own = {getattr(part, "__module__", None) or "" for part in parts}
    # A helper module that does not pickle may yet be installed on the nodes.
    for names in list(sys.modules), agents_own:
        with ExitStack() as stack:
            for name in set(names) - cloudpickle.list_registry_pickle_by_value():
                if _is_users_own(name, module := sys.modules.get(name)):
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return cloudpickle.dumps(match)
            except (TypeError, pickle.PicklingError) as error:
                failure = error
    players = " and ".join(player.name for player in match.players)
    raise ValueError(f"Ray needs agents that pickle, but of {players}: {failure}")


def _is_users_own(name: str, module: Any) -> bool:
    if not isinstance(module, ModuleType) or name.partition(".")[0] in _OUR_PACKAGES:
        return False
    about = object.__getattribute__(module, "__dict__")  # So that a lazy module stays unloaded.
    file = about.get("__file__") or ""
    is_source = about.get("__name__") == name and file.endswith(".py")
    return is_source and not file.startswith(_installed_folders()) and Path(file).is_file()


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    # Shared clusters often install libraries into folders on PYTHONPATH.
    folders += [folder for folder in sys.path if any(Path(folder).glob("*.dist-info"))]
    return tuple(f"{folder}{os.sep}" for folder in folders)


def _play_remotely(pickled: bytes, pairs: range) -> PlayedBatch:
    match = pickle.loads(pickled)
    with match.agent.agent, match.opponent.agent, using_threads(1):
        return play_batch(match, pairs)
