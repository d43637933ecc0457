"""A game's title and rules in words, and moves that show them, all from the game's own options.

tests/cli/test_rulebook.py plays games by these sentences alone, so a new one needs a reading there.
"""

import functools
import random

from oware_cli.narration import Trace, counted, listed, trace
from oware_env import Awari, Game, Kalah, Oware, make_game
from oware_env.kernels.rules import is_decided

_MINI = make_game("minioware")


def name(game: Game) -> str:
    return "MiniOware" if _is_mini(game) else game.name.title()


def variation(game: Game) -> str:
    """How its options differ from those that go with its name, as "with 3 seeds a pit", or ""."""
    usual = _MINI if _is_mini(game) else make_game(game.name)
    changed = [
        _option_in_words(option, value)
        for option, value in game.options.items()
        if value != getattr(usual, option)
    ]
    return f"with {listed(changed)}" if changed else ""


def title(game: Game) -> str:
    return f"{name(game)} {variation(game)}".strip()


def _is_mini(game: Game) -> bool:
    return (game.name, game.pits, game.total_seeds) == (_MINI.name, _MINI.pits, _MINI.total_seeds)


def _option_in_words(option: str, value: int | str | None) -> str:
    match option, value:
        case "pits", _:
            return f"{value} pits a side"
        case "seeds", int(seeds):
            return f"{counted(seeds, 'seed')} a pit"
        case "quiet_limit", int(moves):
            return f"a limit of {counted(moves, 'move')} without a capture"
        case "quiet_limit", None:
            return "no limit on moves without a capture"
        case "grand_slam", "capture":
            return "grand slams that capture"
        case "grand_slam", "forbidden":
            return "grand slams forbidden"
        case "capture_empty", True:
            return "captures opposite an empty pit"
    raise NotImplementedError(f"the option {option}={value} has no wording")


def rules(game: Game, end_on_repetition: bool) -> dict[str, str]:
    """Each topic's text. The first three, "Aim", "Sowing" and "Capturing", are enough to begin."""
    seeds = counted(game.total_seeds // (2 * game.pits), "seed")
    aim = (
        f"Each player has a store and a row of {game.pits} pits, which start with {seeds} each. "
        "Whoever ends with more seeds in their store wins, and equal stores draw."
    )
    if isinstance(game, Oware):
        return {"Aim": aim, **_oware_rules(game, end_on_repetition)}
    return {"Aim": aim, **_kalah_rules(game)}


_SOWING = (
    "On your turn, lift all the seeds from one of your pits and drop them one by one into the "
    "pits that follow, anticlockwise."
)
_SWEEP = "Each player then adds the seeds left in their own row to their store."
_NO_SWEEP = "The seeds left on the board then count for nobody."
_GRAND_SLAMS = {
    "void": "It may be played, but it captures nothing.",
    "capture": "It may be played, and it captures them all.",
    "forbidden": "It may be played only if you have no other kind of move, and then it captures.",
}


def _oware_rules(game: Oware, end_on_repetition: bool) -> dict[str, str]:
    endings = ["The game also ends if the player to move has no seeds, or must feed and cannot."]
    if game.quiet_limit == 1:
        endings.append("It also ends after any move that captures nothing.")
    elif game.quiet_limit:
        endings.append(
            f"It also ends after {game.quiet_limit} moves in a row that capture nothing, "
            "counting both players' moves."
        )
    if end_on_repetition:
        endings.append("It also ends if a position comes again, with the same player to move.")
    return {
        "Sowing": f"{_SOWING} The stores are skipped.",
        "Capturing": (
            "If your last seed makes 2 or 3 in one of your opponent's pits, those seeds go to your "
            "store. So do those of the pit before it if it holds 2 or 3, and so on back along that "
            "row, stopping at the first pit that holds any other number."
        ),
        "A full lap": (
            f"A sowing of {2 * game.pits} or more seeds goes right round the board, and always "
            "skips the pit that it came from."
        ),
        "Grand slam": (
            "A move that would capture every seed in your opponent's row is a grand slam. "
            f"{_GRAND_SLAMS[game.grand_slam]}"
        ),
        "Feeding": (
            "If your opponent's row is empty you must feed it, by playing a pit whose seeds "
            "reach that row."
        ),
        "The end": f"{_majority(game)} {_NO_SWEEP}",
        "Other endings": " ".join([*endings, _SWEEP]),
    }


def _kalah_rules(game: Game) -> dict[str, str]:
    if isinstance(game, Awari):
        stores = "Both stores get a seed as you pass them."
        end = f"{_majority(game)} It also ends when either row is empty. {_NO_SWEEP}"
    else:
        stores = "Your store gets a seed as you pass it, but your opponent's is skipped."
        end = f"The game ends when either row is empty. {_SWEEP}"
    if isinstance(game, Kalah) and game.capture_empty:
        nothing_opposite = "If the pit opposite is empty, your last seed still goes to your store."
    else:
        nothing_opposite = "If the pit opposite is empty, nothing is captured."
    return {
        "Sowing": f"{_SOWING} {stores} If the last seed falls in your store, you move again.",
        "Capturing": (
            "If your last seed falls in an empty pit of your own row, it goes to your store with "
            f"all the seeds in the pit opposite. {nothing_opposite}"
        ),
        "A full lap": "A sowing that goes right round the board also sows the pit it came from.",
        "The end": end,
    }


def _majority(game: Game) -> str:
    return (
        f"The game ends as soon as a store holds {game.total_seeds // 2 + 1} or more seeds, "
        f"which is more than half of the {game.total_seeds}."
    )


_EXAMPLE_GAMES, _EXAMPLE_MOVES = 30, 100


@functools.lru_cache(maxsize=64)
def examples(game: Game) -> dict[str, Trace]:
    """A move of South's for "Sowing", and one for "Capturing" if seeded games come upon any."""
    start = game.initial_state()
    openings = [trace(start, action) for action in game.legal_moves(start)]
    found = {"Sowing": min(openings, key=_unfit_as_a_sowing)}
    rng, captures = random.Random(0), []
    for _ in range(_EXAMPLE_GAMES):
        state = start
        for _ in range(_EXAMPLE_MOVES):
            move = trace(state, rng.choice(game.legal_moves(state)))
            if move.captured and state.turn == 0:
                captures.append(move)
            if (state := move.after).over:
                break
    if captures:
        found["Capturing"] = min(captures, key=_unfit_as_a_capture)
    return found


def _unfit_as_a_sowing(move: Trace) -> tuple[bool, bool]:
    """The best does nothing but sow, and turns the corner into the other row."""
    pits = move.before.game.pits
    return bool(move.captured or move.spared), not pits <= move.path[-1] < 2 * pits


def _unfit_as_a_capture(move: Trace) -> tuple[bool, bool, bool, int]:
    """The best takes five seeds in mid-game by a short sowing, on a board that is easy to count."""
    short, taken = 2 <= len(move.path) <= 3, sum(move.captured.values())
    decided = is_decided(move.after.packed, move.after.game.rules)
    return decided, not short, taken != 5, max(move.before.board)
