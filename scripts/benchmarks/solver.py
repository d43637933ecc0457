"""The figures in docs/exact.md: `python scripts/benchmarks/solver.py PART`.

Times are CPU seconds of all threads, with wall-clock seconds beside them.
"""

import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium
import numba
import numpy as np
import typer

from oware_agents import make_agent
from oware_agents.arena import evaluate
from oware_agents.exact import build_table, solve
from oware_env import Awari, Kalah, State
from oware_env._support.files import cache_folder

app = typer.Typer(add_completion=False, help=__doc__)

OPPONENTS = [
    "random",
    *(f"minimax:{depth}" for depth in range(1, 13)),
    *("mcts:1000", "engine:20000nodes", "engine:2ms", "ppo", "zero", "zero:100", "perfect"),
]


@contextmanager
def timed(label: str) -> Iterator[None]:
    cpu, wall = time.process_time(), time.perf_counter()
    yield
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    print(f"{label}: {cpu:.2f} s of CPU, {wall:.2f} s", flush=True)


@app.command()
def table(game: str, seeds: int) -> None:
    """Build a table from nothing, in a folder of its own."""
    numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(cache_folder() / "kernels")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OWARE_CACHE_DIR"] = folder
        build_table(game, 2)
        with timed(f"{game}, {seeds} seeds"):
            size = build_table(game, seeds).stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{size / 1e6:.0f} MB on disk, {peak / 1e6:.0f} MB of memory at the peak")


@app.command()
def known() -> None:
    """Solve the start positions, with the tables built."""
    games = [Awari(), Awari(seeds=4), Kalah(), *(Kalah(n, capture_empty=True) for n in range(1, 5))]
    solve(Kalah(seeds=1).initial_state())  # Loads the kernels.
    for game in games:
        build_table(game)
        irving = isinstance(game, Kalah) and game.capture_empty
        margins = "none" if not irving else "all" if game.total_seeds < 48 else "best"
        with timed(str(game)):
            found = solve(game.initial_state(), margins=margins)
            print(" ", found.values, found.margins, end=" ")


@app.command()
def unbeaten(games: int = 1000, game: str = "awari") -> None:
    """`perfect` moves first against every other agent in turn, one move at a time."""
    perfect = make_agent("perfect", game, seed=0)
    others = [make_agent(name, game, seed=1) for name in OPPONENTS]
    rules, wins, distinct, seconds = perfect.game, 0, set(), []
    for number in range(games):
        state, moves = rules.initial_state(), []
        while not state.over:
            started = time.process_time()
            moves.append((others[number % len(others)] if state.turn else perfect).act(state))
            if state.turn == 0:
                seconds.append(time.process_time() - started)
            state = rules.play(state, moves[-1])
        wins += state.stores[0] > state.stores[1]
        distinct.add(tuple(moves))
    print(f"won {wins} of {games} games, {len(distinct)} of them distinct")
    print(f"{1000 * np.mean(seconds):.2f} ms of CPU a move, {1000 * max(seconds):.0f} ms at most")


class Indifferent:
    """Perfect, but with no preference among moves of equal result."""

    def act(self, state: State) -> int:
        return int(np.random.choice(solve(state).best_moves))


@app.command()
def traps(games: int = 400, seed: int = 0) -> None:
    """What the choice among equal moves is worth on Awari."""
    perfect = make_agent("perfect", "awari")
    for name, agent in ("perfect", perfect), ("indifferent", Indifferent()):
        found = evaluate(agent, "awari", "minimax:2,minimax:6,minimax:10", games=games, seed=seed)
        print(name, {each.opponent: round(each.score, 3) for each in found.results}, flush=True)


@app.command()
def training(game: str, seeds: int = 3, envs: int = 256, steps: int = 50, rounds: int = 4) -> None:
    """Steps a CPU second of a random learner, round by round as proofs pile up."""
    for opponent in "perfect", "ruthless":
        batch = gymnasium.make_vec(
            f"oware_env/{game.title()}-v0", envs, opponent=opponent, seeds=seeds
        )
        random, (_, info) = np.random.default_rng(0), batch.reset(seed=0)
        for _ in range(rounds):
            started = time.process_time()
            for _ in range(steps):
                *_, info = batch.step((random.random((envs, 6)) * info["action_mask"]).argmax(1))
            print(f"{opponent}: {envs * steps / (time.process_time() - started):,.0f}", flush=True)


if __name__ == "__main__":
    app()
