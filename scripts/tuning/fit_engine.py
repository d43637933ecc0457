"""Fit the engine's evaluation from self-play, starting from a count of captures.

    python scripts/tuning/fit_engine.py oware oware.safetensors

Each round plays games with the weights so far, and fits new ones to the latest rounds' positions.
A position's label blends its search value with how the game went on, by TD(λ).
The engine reads its weights from agents/oware_agents/_players/engine/fitted/GAME.safetensors.

The shipped weights took about nine CPU minutes, with these arguments:

    oware a.safetensors --rounds 2 --positions 100000
    oware b.safetensors --start a.safetensors --rounds 8 --nodes 200
    oware oware.safetensors --start b.safetensors --rounds 4 --positions 1500000 --nodes 250
        --rate 0.006 --seed 1
    awari awari.safetensors --rounds 5 --nodes 150
    kalah kalah.safetensors --rounds 5 --nodes 150

They give similar weights and not the shipped bytes, which were fitted with milder pruning, and
with λ = 0.8 in the first two steps.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import safetensors.numpy
from regression import first_model, fit, rounded, typical_error, unrounded  # type: ignore
from self_play import self_play  # type: ignore

from oware_agents._players.engine.evaluation import FORMAT, VERSION, Weights, read_weights
from oware_env import Awari, Game, Kalah, Oware
from oware_env._support.files import write_whole

# One set of weights serves all of a game's options; its usual form is played most.
VARIANTS: dict[str, list[Game]] = {
    "oware": [Oware()],
    "awari": [Awari(seeds) for seeds in (3, 3, 3, 2, 4, 5, 6)],
    "kalah": [Kalah(seeds, empty) for seeds in (4, 4, 3, 5, 6) for empty in (False, False, True)],
}
_ROUNDS_KEPT = 3
_HELD_OUT = 20  # One part in this many.


def write_weights(path: Path, weights: Weights, **notes: str) -> None:
    metadata = notes | {"format": FORMAT, "version": str(VERSION)}
    write_whole(path, safetensors.numpy.save(weights, metadata))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("game", choices=VARIANTS)
    parser.add_argument("output", type=Path, help="written after every round")
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--rounds", type=_positive, default=8)
    parser.add_argument("--positions", type=_positive, default=300_000, help="in each round")
    parser.add_argument("--nodes", type=_positive, default=300, help="searched for each position")
    parser.add_argument("--epochs", type=_positive, default=3)
    parser.add_argument("--rate", type=float, default=0.01, help="Adam's first learning rate")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not arguments.output.parent.is_dir():
        parser.error(f"the folder {arguments.output.parent} does not exist")
    return arguments


def main() -> None:
    arguments = _arguments()
    random = np.random.default_rng(arguments.seed)
    model = unrounded(read_weights(arguments.start)) if arguments.start else first_model(random)
    rounds: list[np.ndarray] = []
    for number in range(1, arguments.rounds + 1):
        games, seed = VARIANTS[arguments.game], int(random.integers(2**62))
        samples = self_play(games, rounded(model), arguments.nodes, arguments.positions, seed)
        held_out, fresh = np.split(samples, [-(-len(samples) // _HELD_OUT)])
        rounds = [*rounds, fresh][-_ROUNDS_KEPT:]
        before = typical_error(model, held_out)
        fit(
            model,
            np.concatenate(rounds, dtype=fresh.dtype),
            arguments.epochs,
            arguments.rate,
            random,
        )
        write_weights(arguments.output, rounded(model), game=arguments.game)
        print(
            f"round {number}: error on held-out games {before:.4f} -> "
            f"{typical_error(model, held_out):.4f}, {time.process_time():.0f} s of CPU so far",
            flush=True,
        )


if __name__ == "__main__":
    main()
