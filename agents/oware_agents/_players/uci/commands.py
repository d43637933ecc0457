"""The two UCI commands that have arguments: `position` and `go`."""

import itertools
from collections.abc import Sequence

from oware_agents._search.budget import MOST_MILLISECONDS, MOST_NODES, Budget
from oware_env import Game, IllegalMoveError, Oware, State, make_game
from oware_env._support.checks import shown, typed_number
from oware_env.kernels.repetition import first_repeat, identity
from oware_env.notation import move_letter, portable_text, read_move

NOT_READY = "info string the agent is not ready: a stand-in plays until it is"
_NUMBERED = ("movetime", "depth", "nodes", "wtime", "btime", "winc", "binc", "movestogo")
_MOVES_TO_PLAN_FOR = 30


def read_position(game: Game, words: list[str]) -> tuple[State, list[State] | None]:
    """The state that the words after `position` describe, and its history under the repetition
    rule, or None if they show that rule not to be in force. Moves may be joined or spaced.
    """
    split = words.index("moves") if "moves" in words else len(words)
    origin, letters = words[:split], "".join(words[split + 1 :])
    # Other programs have no quiet limit, so their games go on where ours would have ended.
    endless = make_game(game, quiet_limit=None) if isinstance(game, Oware) else game
    if origin == ["startpos"]:
        states = [endless.initial_state()]
    elif len(origin) == 2 and origin[0] == "fen":
        states = [endless.position(origin[1])]
    else:
        raise ValueError(
            f"position takes 'startpos' or 'fen POSITION', not {shown(' '.join(origin))}"
        )
    for number, letter in enumerate(letters, 1):
        try:
            states.append(endless.play(states[-1], read_move(states[-1], letter)))
        except IllegalMoveError as error:
            raise ValueError(f"move {number}, {shown(letter)}, is illegal: {error}") from None
    last, limit = states[-1], getattr(game, "quiet_limit", None)
    counted = states[0].quiet > 0 and last.quiet <= (limit or last.quiet)
    state = game.position(str(last) if counted else portable_text(last))
    # Only a sender that plays by our quiet limit gives a count, or holds back the moves.
    by_quiet_limit = limit is not None and (counted or not letters)
    played_past_a_repeat = first_repeat(each.packed for each in states[:-1]) is not None
    if not isinstance(game, Oware) or by_quiet_limit or played_past_a_repeat:
        return state, None
    earlier = [portable_text(each) for each in states[:-1] if each.stores == state.stores]
    return state, [*map(game.position, earlier), state]


def position_command(line: Sequence[State]) -> str:
    """The first of these states, and the moves that lead through the others."""
    letters = "".join(itertools.starmap(_letter_between, itertools.pairwise(line)))
    return f"position fen {portable_text(line[0])}" + (f" moves {letters}" if letters else "")


def _letter_between(state: State, after: State) -> str:
    for action in state.game.legal_moves(state):
        if identity(state.game.play(state, action).packed) == identity(after.packed):
            return move_letter(state.turn, action)
    raise ValueError(f"the history has a gap: no move leads from {state} to {after}")


def go_command(budget: Budget) -> str:
    limits = {"movetime": budget.milliseconds, "nodes": budget.nodes, "depth": budget.depth}
    return " ".join(["go", *(f"{word} {limit}" for word, limit in limits.items() if limit)])


def read_go(words: list[str], turn: int) -> Budget:
    """The budget that the words after `go` set. As UCI asks, unknown words are passed over."""
    numbers = {
        word: typed_number(f"the {word} of go", value, -MOST_NODES, MOST_NODES)
        for word, value in zip(words, [*words[1:], ""], strict=False)
        if word in _NUMBERED
    }
    clock, increment = ("wtime", "winc") if turn == 0 else ("btime", "binc")
    if clock in numbers and "movetime" not in numbers:
        share = numbers[clock] // max(numbers.get("movestogo", _MOVES_TO_PLAN_FOR), 1)
        numbers["movetime"] = min(share + numbers.get(increment, 0), numbers[clock] // 2)
    if "infinite" in words or "ponder" in words:
        numbers.pop("movetime", None)

    def limit(word: str, most: int) -> int | None:
        return min(max(numbers[word], 1), most) if word in numbers else None

    return Budget(
        limit("movetime", MOST_MILLISECONDS),
        limit("nodes", MOST_NODES),
        limit("depth", MOST_NODES),
        infinite="infinite" in words or "ponder" in words,
    )
