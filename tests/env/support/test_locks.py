"""File systems without locks."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from oware_env._support.files import lock

NO_RECORD_LOCKS = """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>
int fcntl64(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    long argument = va_arg(rest, long);
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) {
        errno = FAILURE;
        return -1;
    }
    return syscall(SYS_fcntl, file, command, argument);
}
"""
STORING = """
import sqlite3, pytest
from oware_agents.arena import evaluate, write_games
with pytest.raises(sqlite3.OperationalError):
    sqlite3.connect("plain.db", timeout=0).execute("CREATE TABLE t (x)")

def run(agent="easy", store="a?b.db"):
    return evaluate(agent, "awari", "random", games=4, store=store, name="mine")

assert run() == run()
write_games("a?b.db", "games.ogn")

others = [run]
def interrupted(observation, mask):
    if others:
        others.pop()(interrupted, "shared.db")
    return mask.argmax()

with pytest.raises(OSError, match="another run is using it"):
    run(interrupted, "shared.db")
assert run(interrupted, "shared.db").results[0].games == 4
"""


def test_a_holder_killed_on_another_machine_leaves_nothing_locked(tmp_path, no_locks):
    (tmp_path / "lock").write_text("4242\nanother-node\n")
    with lock(tmp_path / "lock", 0):
        assert (tmp_path / "lock").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs LD_PRELOAD")
@pytest.mark.parametrize("failure", [errno.ENOSYS, errno.ENOLCK], ids=errno.errorcode.get)
def test_a_store_works_where_sqlite_can_take_no_lock(tmp_path, failure):
    (tmp_path / "shim.c").write_text(NO_RECORD_LOCKS)
    build = ["cc", "-shared", "-fPIC", f"-DFAILURE={failure}", "shim.c", "-o", "shim.so"]
    subprocess.run(build, cwd=tmp_path, check=True)
    shimmed = os.environ | {"LD_PRELOAD": str(tmp_path / "shim.so")}
    subprocess.run([sys.executable, "-c", STORING], cwd=tmp_path, env=shimmed, check=True)
    assert (tmp_path / "games.ogn").read_text().count("[Variant") == 4
