"""The `awari` command: the classic terminal game against minimax."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from oware_cli.console import ask, one_line_errors

if TYPE_CHECKING:
    from oware_env import State

USAGE = """\
Usage: awari <level> <initial player>
                |            |
               1-25    0-cpu, 1-player"""

_LEVELS = {str(level) for level in range(1, 26)}
_COLUMNS = ("1", "2", "3", "4", "5", "6")
_PERSON, _CPU = 0, 1
_STARTERS = {"0": _CPU, "1": _PERSON}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments in (["-h"], ["--help"]):
        print(USAGE)
        sys.exit(0)
    if len(arguments) != 2 or arguments[0] not in _LEVELS or arguments[1] not in _STARTERS:
        print(USAGE, file=sys.stderr)
        sys.exit(2)
    with one_line_errors("awari"), suppress(EOFError):
        _play(int(arguments[0]), _STARTERS[arguments[1]])
    sys.exit(0)


def _play(level: int, starter: int) -> None:
    from oware_agents import Minimax
    from oware_env import Awari

    game = Awari()
    cpu, state = Minimax(game, level), game.position(game.initial_state().board, turn=starter)
    print(_board(state), flush=True)
    while (outcome := game.outcome(state)) is None:
        if state.turn == _PERSON:
            action = _ask_move(state)
        else:
            action = cpu.act(state)
            print(f"CPU[{cpu.nodes}]> {_COLUMNS[::-1][action]}")
        state = game.play(state, action)
        print(_board(state), flush=True)
    verdict = {_PERSON: "PLAYER wins", _CPU: "CPU wins", None: "Draw"}[outcome.winner]
    print(f"{verdict}, {max(outcome.scores)} to {min(outcome.scores)}.")


def _ask_move(state: State) -> int:
    while True:
        typed = ask("PLAYER> ")
        if typed.lower() in ("q", "quit", "exit"):
            raise EOFError
        if typed not in _COLUMNS:
            print("Type a column from 1 to 6.")
        elif _COLUMNS.index(typed) not in state.game.legal_moves(state):
            print(f"House {typed} is empty.")
        else:
            return _COLUMNS.index(typed)


def _board(state: State) -> str:
    houses = len(_COLUMNS)
    lines = [
        "_" * 48,
        "",
        _row(reversed(state.board[houses:])),
        f"{state.stores[_CPU]:6}  {'|====' * houses}|{state.stores[_PERSON]:4}",
        _row(state.board[:houses]),
        "",
        " " * 8 + "".join(f"  ({column})" for column in _COLUMNS),
        "",
    ]
    return "\n".join(lines)


def _row(counts: Iterable[int]) -> str:
    return " " * 8 + "".join(f"|{count:3} " for count in counts) + "|"
