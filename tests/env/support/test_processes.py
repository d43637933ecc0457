"""Starting up, forking, and being interrupted."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import SubprocVecEnv

import oware_env
from oware_agents import Minimax, make_agent
from oware_env import Oware
from oware_env._support.threads import time_limit

START = Oware().initial_state()
PLAY = "from oware_env import Oware; g = Oware(); print(g.play(g.initial_state(), 5))"
PLAYED = "4-4-4-4-4-0-5-5-5-5-4-4-0-0-N-1\n"


def start(code, folder=None, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, cwd=folder, **pipes)


def test_importing_and_asking_for_help_compile_nothing_and_leave_torch_alone(tmp_path):
    code = """
import contextlib, sys
import oware_env, oware_agents, oware_agents.arena, oware_agents.training
from oware_cli.main import build_app, main
for command in [[], *([found.name] for found in build_app().registered_commands)]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
sys.exit(str({"torch", "PIL", "matplotlib", "ray", "starlette"} & set(sys.modules)))
"""
    out, err = start(code, OWARE_CACHE_DIR=tmp_path).communicate()
    assert "Usage: oware train" in out
    assert err == "set()\n"
    assert list(tmp_path.iterdir()) == []


def test_asking_for_pictures_imports_no_renderer_until_one_is_drawn():
    code = """
import gymnasium, sys
gymnasium.make("oware_env:oware_env/Oware-v0", render_mode="rgb_array").reset()
print("PIL" in sys.modules)
"""
    assert start(code).communicate()[0] == "False\n"


@pytest.mark.slow
def test_kernels_compile_once_and_again_only_when_a_source_they_use_changes(tmp_path):
    package = shutil.copytree(Path(oware_env.__file__).parent, tmp_path / "oware_env")
    ignored = {"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}

    def run():
        return start(PLAY, tmp_path, OWARE_CACHE_DIR=tmp_path / "cache", **ignored).communicate()

    out, err = run()
    assert (out, err.count("compiling")) == (PLAYED, 1)
    assert run() == (PLAYED, "")
    assert not list(package.rglob("*.nb?")), "an install may be read-only"
    rules = package / "kernels" / "rules.py"
    rules.write_text(rules.read_text().replace("quiet_of(position) + 1", "quiet_of(position) + 2"))
    assert run()[0] == PLAYED.replace("N-1", "N-2")


@pytest.mark.slow
def test_a_second_process_compiles_nothing():
    code = """
import gymnasium, numba.core.event
with numba.core.event.install_recorder("numba:compile") as recorder:
    env = gymnasium.make_vec("oware_env:oware_env/Oware-Minimax2-v0", 2, seat=0)
    env.reset(seed=0), env.step([0, 5])
print(len(recorder.buffer))
"""
    start(code).communicate()
    assert start(code, PYTHONHASHSEED=7).communicate() == ("0\n", "")


def test_without_the_compiler_one_line_names_the_variable():
    code = "from oware_cli.main import main; main(['evaluate', 'easy'])"
    [line] = start(code, NUMBA_DISABLE_JIT=1).communicate()[1].splitlines()
    assert "unset NUMBA_DISABLE_JIT" in line


@pytest.mark.slow
@pytest.mark.parametrize("block", range(3))
def test_rules_with_a_zeroed_block_are_compiled_again(tmp_path, block):
    start(PLAY, OWARE_CACHE_DIR=tmp_path).communicate()
    for path in tmp_path.rglob("*.nbc"):
        with path.open("r+b") as file:
            file.seek(4096 * block)
            file.write(bytes(4096))
    out, err = start(PLAY, OWARE_CACHE_DIR=tmp_path).communicate()
    assert (out, err.count("compiling")) == (PLAYED, 1)
    assert start(PLAY, OWARE_CACHE_DIR=tmp_path).communicate() == (PLAYED, "")


@pytest.mark.slow
def test_eight_processes_can_start_at_once_on_a_cold_cache(tmp_path):
    code = """
import gymnasium
env = gymnasium.make("oware_env:oware_env/Oware-Ruthless-v0", seat=0)
env.reset(seed=0), env.step(0)
print(env.unwrapped.position)
"""
    processes = [start(code, OWARE_CACHE_DIR=tmp_path) for _ in range(8)]
    printed = {process.communicate()[0] for process in processes}
    assert [process.returncode for process in processes] == [0] * 8
    assert {start(code, OWARE_CACHE_DIR=tmp_path).communicate()} == {(*printed, "")}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_agents_and_environments_work_in_children_of_a_parent_that_used_threads(method):
    def agent():
        return make_agent("minimax:9", "oware", seed=0)

    expected = agent().act_batch([START] * 40, threads=2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        played = pool.apply_async(agent().act_batch, [[START] * 40], {"threads": 2})
        assert (played.get(timeout=120) == expected).all()
        env = gymnasium.make("oware_env/Oware-Minimax18-v0", seat=0).unwrapped
        env.reset(seed=0)
        assert (pool.apply_async(env.step, [0]).get(timeout=120)[0] == env.step(0)[0]).all()


@pytest.mark.slow
def test_an_id_and_its_masks_reach_a_fresh_subprocess():
    env = SubprocVecEnv([lambda: gymnasium.make("oware_env:oware_env/Oware-v0", seat=0)], "spawn")
    env.reset()
    infos = env.step(np.array([5]))[-1]
    assert (get_action_masks(env)[0] == infos[0]["action_mask"]).all()
    env.close()


@pytest.mark.parametrize("states", [1, 50])
def test_ctrl_c_stops_a_search_that_would_take_years(states):
    agent = Minimax(Oware(), 25, pruning=False)
    Minimax(Oware(), 1).act(START), Minimax(Oware(), 1).act_batch([START])
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        agent.act(START) if states == 1 else agent.act_batch([START] * states)
    spent = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - spent < 0.15, "a search is still running"


def test_a_time_limit_or_a_stop_event_ends_a_search():
    agent, stop = Minimax(Oware(), 25, pruning=False), threading.Event()
    with pytest.raises(TimeoutError), time_limit(0.05):
        agent.act(START)
    threading.Timer(0.05, stop.set).start()
    with pytest.raises(TimeoutError), time_limit(float("inf"), stop):
        agent.act(START)
