import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

# Kept between runs, so that kernels compile once, but apart from the user's own cache.
os.environ["OWARE_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache" / "oware")
os.environ.setdefault("OMP_NUM_THREADS", "1")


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
        err = "".join(line for line in err.splitlines(True) if "compiling on first" not in line)
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture(params=["oware", "awari", "kalah"])
def game(request):
    from oware_env import make_game

    return make_game(request.param)
