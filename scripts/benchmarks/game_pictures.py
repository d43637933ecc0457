"""Redraw the picture on each game's page: docs/images/oware.svg, awari.svg and kalah.svg."""

from pathlib import Path

import typer

from oware_agents import make_agent
from oware_env import Game, State, make_game, pictures
from oware_env.notation import move_letter


def middle_game(game: Game) -> State:
    """From a game of minimax against itself, where South's move gains the most seeds.

    Only positions in which both players have scored and half of the seeds are in play count.
    """
    agent, state = make_agent("minimax:4", game, seed=0), game.initial_state()
    gains = {}
    while not state.over:
        after = game.play(state, agent.act(state))
        under_way = min(state.stores) > 0 and sum(state.board) >= game.total_seeds / 2
        if state.turn == 0 and under_way and not after.over:
            gains[state] = after.stores[0] - state.stores[0]
        state = after
    return max(gains, key=gains.__getitem__)


def main(folder: Path = Path("docs/images")) -> None:
    for name in "oware", "awari", "kalah":
        game = make_game(name)
        state = middle_game(game)
        (folder / f"{name}.svg").write_text(pictures.svg(state) + "\n", "utf-8")
        gains = {
            move_letter(0, action): game.play(state, action).stores[0] - state.stores[0]
            for action in game.legal_moves(state)
        }
        print(f"{name} {state}: the seeds that South's moves gain are {gains}")


if __name__ == "__main__":
    typer.run(main)
