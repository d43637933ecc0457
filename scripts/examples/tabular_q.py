"""Tabular Q-learning by self-play on a small Oware, plotted against the exact answer.

python scripts/examples/tabular_q.py [STEPS [PLOT.png]]
"""

import sys
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from oware_agents import exact, make_agent
from oware_env import Batch, States, make_game

GAME = make_game("oware:pits=3,seeds=1")
GAMES, STRETCH, REPLAYS, MOST_ROWS = 1000, 8, 10, 10**6


class Learner:
    """The game leaves nothing to chance, so each move need be kept once, and learned at rate 1."""

    def __init__(self) -> None:
        self.row_of: defaultdict[int, int] = defaultdict(lambda: len(self.row_of))
        self.q, self.results = np.zeros((2, MOST_ROWS, GAME.pits))
        self.tries, self.next_rows = np.zeros((2, MOST_ROWS, GAME.pits), np.int64)
        self.legal, self.goes_on = np.zeros((2, MOST_ROWS, GAME.pits), bool)
        self.positions, self.moves = States.initial(GAME, MOST_ROWS).packed.copy(), 0

    def rows(self, states: States) -> list[int]:
        rows = [self.row_of[key] for key in states.keys().tolist()]
        self.legal[rows], self.positions[rows] = states.masks, states.packed
        return rows

    def values(self, rows: list[int] | slice) -> np.ndarray:
        return np.where(self.legal[rows], self.q[rows], -np.inf)

    def choices(self, states: States) -> np.ndarray:
        """Its moves. Being asked teaches it nothing: a position that is new has values of 0."""
        rows = [self.row_of.get(key, -1) for key in states.keys().tolist()]
        return np.where(states.masks, self.q[rows], -np.inf).argmax(1)

    def play(self, random: np.random.Generator) -> None:
        """Short stretches of games from anywhere that it has been, or long lines go unseen."""
        states = States.from_packed(
            GAME, self.positions[random.integers(len(self.row_of), size=GAMES)]
        )
        for _ in range(STRETCH):
            rows = self.rows(states)
            untried = random.random(states.masks.shape) - self.tries[rows]
            actions = np.where(states.masks, untried, -np.inf).argmax(1)
            after = states.play(actions)
            self.tries[rows, actions] += 1
            self.results[rows, actions] = after.results * (1 - 2 * states.turns)
            self.goes_on[rows, actions], self.moves = ~after.over, self.moves + len(states)
            going = np.flatnonzero(~after.over)
            states = after[going]
            self.next_rows[np.take(rows, going), actions[going]] = self.rows(states)

    def replay(self) -> None:
        """Learn from every move so far. In Oware the turn always passes, so the sign changes."""
        known = slice(len(self.row_of))
        later = self.values(known).max(1)[self.next_rows[known]]
        self.q[known] = self.results[known] - self.goes_on[known] * later


def yardstick() -> tuple[States, np.ndarray]:
    """Positions of random games in which the choice matters, and which moves keep the result."""
    batch, anyone, seen = Batch(GAME, 100), make_agent("random", GAME, seed=0), []
    batch.reset(seed=0)
    for _ in range(60):
        seen.append(batch.states)
        batch.step(anyone.act_batch(batch))
    states = States.concatenate(seen)
    best = [exact.solve(state).best_moves for state in states]
    keeps = np.array([[action in moves for action in range(GAME.pits)] for moves in best])
    matters = (keeps != states.masks).any(1)
    return states[matters], keeps[matters]


def main(steps: int = 400_000, plot: str = "tabular_q.png") -> None:
    learner, random = Learner(), np.random.default_rng(0)
    (test, keeps), curve = yardstick(), []
    start = learner.rows(States.initial(GAME, 1))
    while learner.moves < steps:
        kept = keeps[np.arange(len(test)), learner.choices(test)]
        curve.append([learner.moves, kept.mean(), *learner.values(start)[0]])
        learner.play(random)
        for _ in range(REPLAYS):
            learner.replay()

    moves, shares, *learned = np.array(curve).T
    solved = exact.solve(GAME.initial_state()).values
    print(f"{shares[-1]:.1%} of {len(test):,} choices keep the true result, from {shares[0]:.1%}")
    print(f"first moves: learned {[int(line[-1]) for line in learned]}, true {[*solved.values()]}")
    figure = Figure((9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(moves, shares)
    left.axhline(1, color="grey", linestyle="--")
    left.set(xlabel="Moves of self-play", title="Choices that keep the true result")
    for action, line in enumerate(learned):
        shift = 0.02 * (action - 1)  # So that equal values do not hide each other.
        right.plot(moves, line + shift, color=f"C{action}", label=f"Action {action}")
        right.axhline(solved[action] + shift, color=f"C{action}", linestyle="--", linewidth=0.8)
    right.set(xlabel="Moves of self-play", yticks=[-1, 0, 1], title="First moves (dashed: exact)")
    right.legend()
    for axes in left, right:
        axes.ticklabel_format(axis="x", scilimits=(0, 4))
    figure.savefig(plot, dpi=110)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])  # type: ignore[arg-type]
