"""What the page may send. A request carries the whole game, so the server keeps none."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from oware_env import Game, State, make_game
from oware_env.records import Record

MOST_BYTES = 1_000_000
MOST_MOVES = 5000  # Three times the longest game that the default quiet limit allows.

Short = Annotated[str, Field(max_length=100)]


class GameRequest(BaseModel):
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
