"""The cache gives back the kernel that was stored, or nothing."""

import random

import numba
import pytest

from oware_env._support.jit import kernel


def triple(number):
    return 3 * number


def negate(number):
    return -number


def adder(amount):
    def add(number):
        return number + amount

    return add


CALLS = [(triple, 7), (triple, 0.5), (negate, 7)]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OWARE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")


def compiles(function, argument):
    """Call a kernel as a new process would, check its answer, and say whether it was compiled."""
    fresh = kernel(function)
    assert fresh(argument) == function(argument)
    return bool(fresh.stats.cache_misses)


def zeroed(data, _others, rng):
    start = rng.randrange(0, len(data), 512)
    return (data[:start] + bytes(4096) + data[start + 4096 :])[: len(data)]


def flipped(data, _others, rng):
    changed = bytearray(data)
    changed[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return changed


def truncated(data, _others, rng):
    return data[: rng.choice([0, 32, rng.randrange(len(data))])]


def swapped(_data, others, rng):
    return rng.choice(others)


@pytest.mark.slow
@pytest.mark.parametrize("damage", [zeroed, flipped, truncated, swapped])
def test_fifty_damaged_kernels_are_each_compiled_again_and_mended(damage, tmp_path):
    files = {}
    for call in CALLS:
        assert compiles(*call)
        [path] = {path for path in tmp_path.rglob("*") if path.is_file()} - set(files)
        files[path] = call
    for seed in range(50):
        rng = random.Random(seed)
        path = rng.choice(list(files))
        others = [other.read_bytes() for other in files if other != path]
        path.write_bytes(damage(path.read_bytes(), others, rng))
        assert compiles(*files[path]), seed
        assert not compiles(*files[path]), seed


def test_kernels_from_one_line_of_source_are_kept_apart():
    assert [compiles(adder(amount), 7) for amount in (1, 2, 1)] == [True, True, False]


def test_kernels_are_cached_where_there_are_no_locks(no_locks):
    assert [compiles(triple, 7), compiles(triple, 7)] == [True, False]


def test_with_nowhere_to_write_a_kernel_compiles_each_time(tmp_path):
    (tmp_path / "kernels").write_text("a file where the folder should be")
    assert [compiles(triple, 7), compiles(triple, 7)] == [True, True]
