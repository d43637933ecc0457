"""Containers' limits, which a test cannot set, read from a copy of the system's files."""

import sys
import threading

import pytest

from oware_env import States
from oware_env._support import limits
from oware_env._support.threads import core_count, spread, using_threads

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows' limits are not read")


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROCESS", tmp_path)
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    limits.cpu_limits.cache_clear()
    yield write
    limits.cpu_limits.cache_clear()


def version_1(quota):
    return {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/", "memory.max": 10**8},
        {"cgroup": "0::/job/step", "job/memory.max": 10**8, "job/step/memory.max": "max"},
        {"cgroup": "5:cpu:/\n4:memory:/a b\n0::/", "memory/a b/memory.limit_in_bytes": 10**8},
        {"cgroup": "4:memory:/docker/unseen", "memory/memory.limit_in_bytes": 10**8},
    ],
)
def test_a_containers_limit_counts(system, files):
    system(files)
    assert len(States.initial("oware", 10**6)) == 10**6
    with pytest.raises(ValueError, match=r"take 120 MB .* the container's limit leaves 100 MB"):
        States.initial("oware", 5 * 10**6)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cgroup": "0::/", "cpu.max": "200000 100000"}, 2),
        ({"cgroup": "0::/", "cpu.max": "50000 100000"}, 1),
        ({"cgroup": "0::/", "cpu.max": "max 100000"}, 64),
        ({"cgroup": "0::/pod/a", "pod/cpu.max": "250000 100000", "pod/a/cpu.max": "max 100000"}, 3),
        ({"cgroup": "3:cpu,cpuacct:/docker/unseen", **version_1(200_000)}, 2),
        ({"cgroup": "3:cpu,cpuacct:/", **version_1(-1)}, 64),
    ],
)
def test_a_containers_share_of_a_large_host_sets_the_threads(system, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _pid: range(64), raising=False)
    system(files)
    assert core_count() == cores


def test_what_the_process_already_holds_counts(system):
    system({"cgroup": "0::/", "memory.max": 10**8, "statm": "30000 24000 0 0 0 24000 0"})
    with pytest.raises(MemoryError, match="take 24 MB"):
        States.initial("oware", 10**6)


def test_the_machines_memory_counts(system):
    with pytest.raises(ValueError, match=r"take 1,000,000\.0 GB of memory, and this machine"):
        limits.require_memory("it", 10**15)


@pytest.mark.parametrize(("bytes_a_thread", "threads"), [(10**7, 4), (2 * 10**7, 2), (10**9, 1)])
def test_a_search_takes_only_the_threads_whose_trees_fit(system, bytes_a_thread, threads):
    system({"cgroup": "0::/", "memory.max": 10**8})
    together, seen = threading.Barrier(threads, timeout=60), set()

    def work(_part, _halt):
        seen.add(threading.get_ident())
        together.wait()

    with using_threads(4):
        spread(work, 400, 1.0, bytes_a_thread)
    assert len(seen) == threads
