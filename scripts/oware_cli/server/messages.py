"""What the page sends, and what it is told.

A request carries the whole game, so the server keeps none. Games, hints and records are worked out
in full, so the page needs to know no rule. Holes are numbered as in a `Trace`: South's pits,
North's pits, and then their stores.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from oware_agents.exact import RESULT_WORDS, Hint
from oware_cli import rulebook
from oware_cli.narration import Trace, events, pit_letter, situation, trace, traces
from oware_env import Game, IllegalMoveError, State, make_game, records
from oware_env.notation import move_letter, read_move
from oware_env.records import Record

MOST_MOVES = 5000  # Three times the longest game that the default quiet limit allows.

Short = Annotated[str, Field(max_length=100)]


class GameRequest(BaseModel):
    """A game: its text, its first position's text unless that is the usual one, and its actions."""

    model_config = ConfigDict(extra="forbid", strict=True)

    game: Short
    start: Short | None = None
    moves: Annotated[list[int], Field(max_length=MOST_MOVES, fail_fast=True)] = []
    end_on_repetition: bool = False

    def rules(self) -> Game:
        return make_game(self.game)

    def record(
        self, tags: dict[str, str] | None = None, comments: dict[int, str] | None = None
    ) -> Record:
        game = self.rules()
        start = None if self.start is None else game.position(self.start)
        return Record(
            game, self.moves, start, tags, comments, end_on_repetition=self.end_on_repetition
        )

    def live_states(self) -> list[State]:
        """The game so far, if there is a move to choose at its end."""
        states = self.record().states()
        if states[-1].over:
            raise ValueError(f"there is no move to choose: the game is over in {states[-1]}")
        return states


class ViewRequest(GameRequest):
    names: tuple[Short, Short] = ("South", "North")
    movers: Annotated[list[Short], Field(max_length=MOST_MOVES, fail_fast=True)] = []


class ReplyRequest(GameRequest):
    opponent: str


class RecordRequest(GameRequest):
    tags: dict[str, str] = {}
    comments: dict[int, str] = {}


Json = dict[str, Any]


def summary(record: Record) -> Json:
    return {"title": rulebook.title(record.game), "result": record.result}


def game_view(record: Record, names: Sequence[str], movers: Sequence[str] = ()) -> Json:
    """`names` hold the two sides now. `movers` played the moves, as far as they are known."""
    game, state, moves = record.game, record.final, traces(record)
    last = moves[-1] if moves else None
    legal, outcome = game.legal_moves(state), game.outcome(state)
    return {
        "game": str(game),
        "family": game.name,
        "title": rulebook.title(game),
        "name": rulebook.name(game),
        "variation": rulebook.variation(game),
        "rules": _rules(record),
        "position": str(state),
        "board": state.board,
        "stores": state.stores,
        "letters": [pit_letter(pit, state) for pit in range(2 * game.pits)],
        "turn": state.turn,
        "over": state.over,
        "winner": outcome and outcome.winner,
        "legal": [{"action": action, "lands": trace(state, action).path[-1]} for action in legal],
        "illegal": {a: _refusal(state, a) for a in range(game.pits) if a not in legal},
        "situation": situation(state, names, last),
        "moves": _moves(moves, names, movers),
        "last": last and _animation(last),
    }


_SCALE = "Estimates, from \N{MINUS SIGN}1 (loss) to +1 (win)"


def hint_view(state: State, hint: Hint) -> Json:
    top = max(hint.values.values())
    lost = round(top, 2) == -1
    best = [] if lost else [a for a, value in sorted(hint.values.items()) if value == top]
    texts = {action: _value_text(value, hint) for action, value in sorted(hint.values.items())}
    letters = {action: move_letter(state.turn, action) for action in texts}
    if lost:
        advice = "Every move loses" if hint.exact else "Every move seems to lose"
    elif len(best) == len(texts) > 1:
        advice = "Every move is as good as another"
    else:
        advice = f"Try {' or '.join(letters[action] for action in best)}"
    basis = "Exact, with perfect play" if hint.exact else _SCALE
    listed = ", ".join(f"{letters[action]} {text}" for action, text in texts.items())
    values = [{"action": a, "text": text, "best": a in best} for a, text in texts.items()]
    return {"values": values, "exact": hint.exact, "summary": f"{advice}. {basis}: {listed}."}


def _value_text(value: float, hint: Hint) -> str:
    if hint.exact:
        return RESULT_WORDS[int(value)]
    return f"{value:+.2f}".replace("-", "\N{MINUS SIGN}") if round(value, 2) else "0.00"


def _refusal(state: State, action: int) -> str:
    try:
        read_move(state, letter := move_letter(state.turn, action))
    except IllegalMoveError as reason:
        return f"{letter} cannot be played: {reason}."
    raise AssertionError(f"{letter} is legal in {state}")


def _rules(record: Record) -> list[Json]:
    examples = rulebook.examples(record.game)
    return [
        {"topic": topic, "text": text, "example": _example(examples.get(topic))}
        for topic, text in rulebook.rules(record.game, record.end_on_repetition).items()
    ]


def _example(move: Trace | None) -> Json | None:
    if move is None:
        return None
    before = move.before
    pit, end = pit_letter(move.origin, before), move.path[-1]
    where = f"pit {pit_letter(end, before)}" if end < len(before.board) else "a store"
    told = [f"You sowed pit {pit} as far as {where}.", *events(move, ["You", "Your opponent"])]
    return {"holes": [*before.board, *before.stores], "told": " ".join(told), **_animation(move)}


def _moves(moves: list[Trace], names: Sequence[str], movers: Sequence[str]) -> list[Json]:
    told, names = [], list(names)
    # Backwards, because what follows a move is about whoever played next.
    for index, move in reversed(list(enumerate(moves))):
        player, following = move.before.turn, situation(move.after, names, move)
        if index < len(movers):
            names[player] = movers[index]
        told.append(
            {
                "player": player,
                "letter": pit_letter(move.origin, move.before),
                "captured": move.captured,
                "spared": move.spared,
                "events": events(move, names),
                "situation": following,
            }
        )
    return told[::-1]


def _animation(move: Trace) -> Json:
    return {
        "origin": move.origin,
        "path": move.path,
        "captured": sorted(move.captured, reverse=True),
        "spared": sorted(move.spared),
        "swept": sorted(move.swept),
    }


MOST_GAMES = 2000


def write_record(asked: RecordRequest) -> Json:
    return {"text": records.dumps(asked.record(asked.tags, asked.comments))}


def read_records(data: bytes) -> Json:
    warnings: list[str] = []
    found = records.loads(data, on_warning=warnings.append, max_games=MOST_GAMES)
    if not found:
        raise ValueError("it holds no game")
    for number, record in enumerate(found, 1):
        if len(record.moves) > MOST_MOVES:
            raise ValueError(f"game {number} passes the page's limit of {MOST_MOVES:,} moves")
    return {"records": [_for_the_page(record) for record in found], "warnings": warnings}


def _for_the_page(record: records.Record) -> Json:
    return {
        "game": str(record.game),
        "start": None if record.start == record.game.initial_state() else str(record.start),
        "moves": record.moves,
        "end_on_repetition": record.end_on_repetition,
        "comments": record.comments,
        "tags": {"South": "?", "North": "?"} | record.tags,
        "turn": None if record.final.over else record.final.turn,
        "summary": summary(record),
    }
