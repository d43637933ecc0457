"""The two UCI commands that have arguments: `position` and `go`."""

from oware_agents._search.budget import MOST_MILLISECONDS, MOST_NODES, Budget
from oware_env import Game, IllegalMoveError, Oware, State
from oware_env._support.checks import shown, typed_number
from oware_env.notation import portable_text, read_move

_NUMBERED = ("movetime", "depth", "nodes", "wtime", "btime", "winc", "binc", "movestogo")
_MOVES_TO_PLAN_FOR = 30


def read_position(game: Game, words: list[str]) -> State:
    """The state that the words after `position` describe. Moves may be joined or spaced."""
    split = words.index("moves") if "moves" in words else len(words)
    origin, letters = words[:split], "".join(words[split + 1 :])
    # Other programs have no quiet limit, so their games go on where ours would have ended.
    endless = Oware(quiet_limit=None) if isinstance(game, Oware) else game
    if origin == ["startpos"]:
        state = endless.initial_state()
    elif len(origin) == 2 and origin[0] == "fen":
        state = endless.position(origin[1])
    else:
        raise ValueError(
            f"position takes 'startpos' or 'fen POSITION', not {shown(' '.join(origin))}"
        )
    counts_quiet_moves = state.quiet > 0
    for number, letter in enumerate(letters, 1):
        try:
            state = endless.play(state, read_move(state, letter))
        except IllegalMoveError as error:
            raise ValueError(f"move {number}, {shown(letter)}, is illegal: {error}") from None
    if counts_quiet_moves and state.quiet <= (getattr(game, "quiet_limit", None) or state.quiet):
        return game.position(str(state))
    return game.position(portable_text(state))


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
