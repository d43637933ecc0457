"""What cannot fit is refused before it starts. Each case runs under a cap on memory and time."""

import re
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's"),
]

CAPPED = """
import resource, gymnasium, scipy.linalg
from oware_env import *
from oware_cli.main import main
{before}
used = int(open("/proc/self/statm").read().split()[{field}]) * resource.getpagesize()
resource.setrlimit(resource.{limit}, (used + 350 * 10**6,) * 2)
{code}
"""
REFUSAL = r"would take [\d.,]+ [MG]B of memory, and the process's limit \(ulimit -[vd]\) leaves \d+"


def capped(folder, code, before="", limit="RLIMIT_AS"):
    source = CAPPED.format(code=code, before=before, limit=limit, field=5 * ("DATA" in limit))
    command = [sys.executable, "-c", source]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("table oware --table-seeds 17", "a table of 17 seeds would take 891 MB"),
        ("label oware x.npz --positions 1000000000", "1,000,000,000 labelled positions"),
        ("train --n-envs 1e8", "lower n_envs or n_steps"),
        ("train --n-steps 1e30", "lower n_envs or n_steps"),
        ("train --hidden 16384 16384", "lower hidden"),
        ("train --algo zero --window 1e9 --steps 1e9", "lower window"),
        ("train --algo zero --batch-size 1e6", "lower batch_size"),
        ("evaluate mcts:10000000", "a tree of 10,000,000 simulations"),
        ("evaluate zero:4000000", "the tree of zero:4000000"),
    ],
)
def test_a_command_that_cannot_fit_gives_one_line_with_the_size(tmp_path, command, said):
    done = capped(tmp_path, f"main({command.split()})")
    [line] = [line for line in done.stderr.splitlines() if "compiling" not in line]
    assert (done.returncode, said in line) == (1, True), line
    assert re.search(REFUSAL, line)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_batches_and_states_that_cannot_fit_are_refused_and_smaller_ones_work(tmp_path, limit):
    code = """
for make in (
    lambda: gymnasium.make_vec("oware_env/Oware-v0", 10**7),
    lambda: Batch("kalah", 10**7, encoding="counts"),
    lambda: States.initial("oware", 10**8),
    lambda: States.initial("oware", 2 * 10**6).expand(),
    lambda: States.initial("oware", 10**6).observe(),
    lambda: len(States.initial("oware", 10**7)),
):
    try:
        print(make())
    except ValueError as error:
        print(error)
"""
    before = "States.initial('oware', 1).masks"
    *refused, fitted = capped(tmp_path, code, before, limit).stdout.splitlines()
    assert [bool(re.search(REFUSAL, line)) for line in refused] == [True] * 5
    assert fitted == "10000000"


def test_a_search_by_the_clock_makes_do_with_a_smaller_tree(tmp_path):
    before = "start = Oware().initial_state(); make_agent('zero:8', 'oware').act(start)"
    done = capped(tmp_path, "print(make_agent('zero:1000ms', 'oware').act(start))", before)
    assert done.stdout.strip() in list("012345"), done.stderr
