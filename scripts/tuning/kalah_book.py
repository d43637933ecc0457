"""Make Kalah's opening book: python scripts/tuning/kalah_book.py OUT.npz

`perfect` plays the games that users ask of it, the start's margin is solved, and the costliest
proofs are kept. It starts from the shipped book: delete that to prove everything afresh. Threads
race for proofs, so two runs give books that differ, and are equally true. It takes about half an
hour on two cores.
"""

import time
from pathlib import Path

import typer

from oware_agents._solver import book
from oware_agents._solver.proofs import costliest
from oware_agents._solver.solver import solver_for
from oware_agents.arena import evaluate
from oware_agents.exact import solve
from oware_env.kernels.bits import pack_positions

OPPONENTS = "random", "minimax:2", "minimax:6", "minimax:10"
FIRST_SEED = 1_000_000  # Far from the seeds that figures are measured with.


def main(out: Path, plies: int = 4, rounds: int = 1, proofs: int = 600_000) -> None:
    """Solve every move of the first `plies`, play `rounds` of 400 games, and solve the start."""
    game, began = book.GAME, time.monotonic()
    solver, states = solver_for(game), {game.initial_state()}

    def save(done: str) -> None:
        book.write_book(out, *costliest(solver.proofs, proofs))
        print(f"{time.monotonic() - began:5.0f} s: {done}", flush=True)

    for ply in range(1, plies + 1):
        solver.results(pack_positions(sorted(state.packed for state in states)))
        states = {game.play(state, move) for state in states for move in game.legal_moves(state)}
        save(f"ply {ply}, {len(states):,} positions")
    for seed in range(FIRST_SEED, FIRST_SEED + rounds):
        for opening in 0, 4:
            evaluate("perfect", game, OPPONENTS, games=50, opening_moves=opening, seed=seed)
        save(f"seed {seed}")
    save(f"the start's margin is {solve(game.initial_state(), margins='best').margin:+}")


if __name__ == "__main__":
    typer.run(main)
