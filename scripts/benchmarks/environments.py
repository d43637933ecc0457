"""Environment and minimax speed, beside OpenSpiel in the same run.

Needs open-spiel and shimmy. Run it on an idle machine: python scripts/benchmarks/environments.py
"""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pyspiel
from open_spiel.python.algorithms.minimax import alpha_beta_search
from shimmy import OpenSpielCompatibilityV0

from oware_agents import Minimax, make_agent
from oware_env import Batch, Oware, oware_v0

# A workload does some work and returns how many units that was, and the seconds that it took.
Workload = Callable[[], tuple[int, float]]

ROUNDS = 15
SECONDS_A_ROUND = 0.15
BATCH = 4096


def aec_loop(env: Any) -> Workload:
    rng = random.Random(0)

    def run() -> tuple[int, float]:
        steps, began = 0, time.perf_counter()
        env.reset()
        for _agent in env.agent_iter():
            seen, _, terminated, truncated, info = env.last()
            if terminated or truncated:
                env.step(None)
                continue
            mask = seen["action_mask"] if isinstance(seen, dict) else info["action_mask"]
            env.step(rng.choice(mask.nonzero()[0].tolist()))
            steps += 1
        return steps, time.perf_counter() - began

    return run


def openspiel_loop() -> Workload:
    game, rng = pyspiel.load_game("oware"), random.Random(0)

    def run() -> tuple[int, float]:
        moves, began, state = 0, time.perf_counter(), game.new_initial_state()
        while not state.is_terminal():
            state.observation_tensor()
            state.apply_action(rng.choice(state.legal_actions()))
            moves += 1
        return moves, time.perf_counter() - began

    return run


class RandomPolicy:
    """A random legal action for each mask, by table, so that choosing costs little."""

    def __init__(self, count: int) -> None:
        self._rng = np.random.default_rng(0)
        legal = [[a for a in range(6) if moves & 2**a] or [0] for moves in range(64)]
        self._table = np.array([np.resize(actions, 60) for actions in legal]).ravel()
        self._rolls = self._rng.integers(60, size=2 * count)
        self._weights = np.float32(60 * 2 ** np.arange(6))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        rolls = self._rolls[self._rng.integers(len(masks)) :][: len(masks)]
        return self._table[(masks.astype(np.float32) @ self._weights).astype(np.int64) + rolls]


def vector_steps(
    count: int = BATCH, threads: int = 1, *, step_alone: bool = False, **options: Any
) -> Workload:
    """Learners' steps, the policy's time included unless `step_alone`. Most steps are two moves."""
    env = gymnasium.make_vec("oware_env/Oware-v0", count, threads=threads, **options)
    policy, (_, info) = RandomPolicy(count), env.reset(seed=0)

    def run() -> tuple[int, float]:
        began = time.perf_counter()
        actions = policy(info["action_mask"])
        began = time.perf_counter() if step_alone else began
        info.update(env.step(actions)[-1])
        return count, time.perf_counter() - began

    for _ in range(60):  # Past the openings, to where games end and restart.
        run()
    return run


def single_steps(env_id: str) -> Workload:
    env, rng = gymnasium.make(env_id), random.Random(0)

    def run() -> tuple[int, float]:
        steps, began, done = 0, time.perf_counter(), False
        _, info = env.reset()
        while not done:
            _, _, done, _, info = env.step(rng.choice(info["action_mask"].nonzero()[0].tolist()))
            steps += 1
        return steps, time.perf_counter() - began

    return run


def batch_moves() -> Workload:
    batch, agent = (
        Batch("oware", BATCH, encoding="counts", threads=1),
        make_agent("random", "oware"),
    )
    batch.reset(seed=0)
    return timed(lambda: batch.step(agent.act_batch(batch)), BATCH)


def timed(call: Callable[[], object], units: int = 1) -> Workload:
    def run() -> tuple[int, float]:
        began = time.perf_counter()
        call()
        return units, time.perf_counter() - began

    return run


def openspiel_search() -> Workload:
    game = pyspiel.load_game("oware")

    def lead(state: Any) -> int:
        south, north = state.observation_string(0).split("|")[1].split()
        return int(south) - int(north)

    return timed(lambda: alpha_beta_search(game, value_function=lead, maximum_depth=6))


def rate(workload: Workload) -> float:
    units, seconds = 0, 0.0
    while seconds < SECONDS_A_ROUND:
        done, took = workload()
        units, seconds = units + done, seconds + took
    return units / seconds


def compare(peer: str, workloads: dict[str, Workload], count: int = ROUNDS) -> None:
    """Print median rates, taken in alternating rounds so that drift touches all alike."""
    for workload in workloads.values():
        workload()
    rounds = [{name: rate(work) for name, work in workloads.items()} for _ in range(count)]
    medians = {name: statistics.median(taken[name] for taken in rounds) for name in workloads}
    for name, median in medians.items():
        print(f"{name:<46} {median:>12,.0f} /s {median / medians[peer]:>7.1f}x")
    print()


def main() -> None:
    peer = "OpenSpiel through Shimmy, AEC steps"
    shimmy = OpenSpielCompatibilityV0(game_name="oware")
    compare(peer, {peer: aec_loop(shimmy), "AEC steps, one-hot": aec_loop(oware_v0.env())})

    peer = "OpenSpiel's Python loop, moves"
    counts: dict[str, Any] = {"encoding": "counts"}
    repetition: dict[str, Any] = {"quiet_limit": None, "end_on_repetition": True}
    compare(
        peer,
        {
            peer: openspiel_loop(),
            "The default, step alone": vector_steps(step_alone=True),
            "The default, step alone, two threads": vector_steps(BATCH, 2, step_alone=True),
            "The same with 65,536 games": vector_steps(65_536, 2, step_alone=True),
            "Vector steps, random, counts": vector_steps(opponent="random", **counts),
            "The default under the repetition rule": vector_steps(step_alone=True, **repetition),
            "The same, random, counts": vector_steps(opponent="random", **counts, **repetition),
            "Vector steps, random, one-hot": vector_steps(opponent="random"),
            "Vector steps, random, one-hot, two threads": vector_steps(
                threads=2, opponent="random"
            ),
            **{
                f"Vector steps, minimax:{depth}, counts{label}": vector_steps(
                    BATCH, threads, opponent=f"minimax:{depth}", **counts
                )
                for depth in (4, 6, 8)
                for threads, label in ((1, ""), (2, ", two threads"))
            },
            "Two-player batch, counts, moves": batch_moves(),
            "Single Gymnasium steps, random, one-hot": single_steps("oware_env/Oware-Random-v0"),
            "Single Gymnasium steps, the default": single_steps("oware_env/Oware-v0"),
        },
    )

    peer, start = "OpenSpiel's alpha_beta_search, depth 6", Oware().initial_state()
    ruthless, unpruned = make_agent("ruthless", "oware"), Minimax(Oware(), 6, pruning=False)
    compare(
        peer,
        {
            peer: openspiel_search(),
            "ruthless.act": timed(lambda: ruthless.act(start)),
            "The same without pruning": timed(lambda: unpruned.act(start)),
        },
    )


if __name__ == "__main__":
    main()
