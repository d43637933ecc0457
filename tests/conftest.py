import errno
import gc
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

# Kept between runs, so that kernels compile once, but apart from the user's own cache.
os.environ["OWARE_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache" / "oware")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A background job inherits "ignore", and the tests of Ctrl-C would then wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)
# With torch and Numba loaded, a full collection walks a million objects that are never freed.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def clean_registries():
    """An ID that one test registers, as the manual's code does, is gone before the next."""
    import gymnasium
    import pettingzoo

    import oware_env  # noqa: F401

    registries = (gymnasium.registry, pettingzoo.aec_registry)
    before = [dict(registry) for registry in registries]
    yield
    for registry, entries in zip(registries, before, strict=True):
        registry.clear()
        registry.update(entries)


@pytest.fixture
def oware(capsys, monkeypatch):
    """Run the `oware` command in this process, and return its status and output."""
    from oware_cli.main import main

    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        err = "".join(line for line in err.splitlines(True) if "compiling code" not in line)
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture(params=["oware", "awari", "kalah"])
def game(request):
    from oware_env import make_game

    return make_game(request.param)


@pytest.fixture(params=["ENOSYS", "ENOLCK", "EOPNOTSUPP", "old filelock"])
def no_locks(request, monkeypatch):
    """A file system without `flock`, in each way that one says so."""

    def flock(*_):
        if request.param == "old filelock":
            raise NotImplementedError
        raise OSError(getattr(errno, request.param), "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)


@pytest.fixture(scope="session")
def ray_environment(tmp_path_factory):
    """Variables that keep a Ray cluster on loopback. Set them before importing or starting Ray.

    Even with usage statistics off, Ray's head asks the cloud providers' metadata addresses where
    it is running, unless it finds a cluster configuration in the home folder.
    """
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
