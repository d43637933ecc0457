"""Write the solved positions that accuracy is measured on. Others would be another edition.

python scripts/tuning/solved_positions.py oware awari kalah minioware

Each position comes from a game of its own. A file has the `boards`, `stores`, `turns`, `quiet` and
`values` of labels, with `format`, `version`, `edition`, and `most_seeds` for each phase.
"""

import sys
import time
from collections.abc import Sequence

import numpy as np

from oware_agents._solver.solver import Solver, solver_for
from oware_agents.arena._accuracy import SolvedPositions, file_for, in_phases, mover_keys
from oware_agents.arena._scorecard import PHASES
from oware_agents.arena._session import OPENING_MOVES
from oware_env import Agent, Game, States, make_agent, make_game
from oware_env.kernels.arrays import Numbers

EACH = 1700  # Positions for each phase and seat: 10,200 in all.
GAMES_AT_ONCE = 500
MOST_SEEDS = {  # On the board, in each phase.
    "oware": (15, 11, 7),  # The table ends at 15, and few positions of 5 or fewer are critical.
    "awari": (36, 24, 12),
    "kalah": (38, 25, 12),  # Every two seeds more make a position four times as slow to solve.
    "minioware": (24, 16, 8),
}
# No network is among them, so that the set favours none.
PLAYERS = (
    "noisy:0.2:minimax:2",
    "noisy:0.1:minimax:3",
    "noisy:0.05:minimax:5",
    "noisy:0.2:positional:2",
    "noisy:0.1:positional:3",
)


def play(game: Game, players: list[Agent], random: np.random.Generator) -> tuple[States, Numbers]:
    """The positions of some games between players drawn at random, and the game of each."""
    seated = random.integers(len(players), size=(GAMES_AT_ONCE, 2))
    states, games = States.initial(game, GAMES_AT_ONCE), np.arange(GAMES_AT_ONCE)
    met: list[tuple[States, Numbers]] = []
    while len(states):
        met.append((states, games))
        actions = (random.random(states.masks.shape) + states.masks).argmax(1)
        if len(met) > OPENING_MOVES:
            for number, player in enumerate(players):
                own = seated[games, states.turns] == number
                actions[own] = player.act_batch(states[own])
        states = states.play(actions)
        states, games = states[~states.over], games[~states.over]
    return States.concatenate(s for s, _ in met), np.concatenate([g for _, g in met])


def draw(solver: Solver, most_seeds: Sequence[int]) -> SolvedPositions:
    """Each game offers one position at random, which is kept if it is new and critical."""
    game, random = solver.game, np.random.default_rng(0)
    players = [make_agent(name, game, seed=seed) for seed, name in enumerate(PLAYERS)]
    seen = np.empty(0, np.int64)
    groups = []
    for phase in PHASES:
        for seat in 0, 1:
            kept = States.initial(game, 0)
            values = np.empty((0, game.pits), np.float32)
            while len(kept) < EACH:
                states, games = play(game, players, random)
                fits = in_phases(states, most_seeds)[phase] & (states.turns == seat)
                rows = random.permutation(np.flatnonzero(fits & (states.masks.sum(1) > 1)))
                states = states[rows[np.unique(games[rows], return_index=True)[1]]]
                keys, firsts = np.unique(mover_keys(states), return_index=True)
                states = states[np.sort(firsts[~np.isin(keys, seen)])]
                results = solver.results(states.packed)
                critical = np.nanmax(results, 1) > np.nanmin(results, 1)
                kept = States.concatenate([kept, states[critical]])
                values = np.concatenate([values, results[critical]])
                seen = np.concatenate([seen, mover_keys(states[critical])])
            chosen = random.permutation(len(kept))[:EACH]
            groups.append((kept[chosen], values[chosen]))
    in_turn = np.arange(len(groups) * EACH).reshape(len(groups), EACH).T
    order = random.permuted(in_turn, axis=1).ravel()
    states = States.concatenate(states for states, _ in groups)
    values = np.concatenate([values for _, values in groups])
    return SolvedPositions(states[order], values[order], most_seeds)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(MOST_SEEDS):
        sys.exit(f"choose among {', '.join(MOST_SEEDS)}, not {', '.join(sorted(unknown))}")
    for name in sys.argv[1:]:
        began, game = time.process_time(), make_game(name)
        solved = draw(solver_for(game), MOST_SEEDS[name])
        solved.write(file_for(game))
        seconds = time.process_time() - began
        print(f"{solved.edition}: {len(solved.states):,} positions in {seconds:.0f} CPU seconds")
