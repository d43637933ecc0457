"""What one match came to."""

from dataclasses import dataclass, field

from oware_env import Termination

FORFEIT = "illegal_move"
ENDINGS = (*(reason.value for reason in Termination), FORFEIT)


@dataclass(frozen=True)
class SeatResult:
    """The agent's games from one seat."""

    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class MatchResult:
    """How `agent` did against `opponent`. Only the games count when two results are compared."""

    agent: str
    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    """Points a game: 1 for a win, 1/2 for a draw."""
    interval: tuple[float, float]
    """A 95% interval for the score."""
    pairs: tuple[int, ...]
    """How many pairs of games gave the agent 0, 1/2, 1, 3/2 and 2 points."""
    seats: tuple[SeatResult, SeatResult]
    """As player 0, who moves first, and as player 1."""
    mean_margin: float | None
    """The agent's seeds less the opponent's, over the games that nobody forfeited."""
    mean_length: float
    endings: dict[str, int]
    distinct_games: int
    illegal_moves: int
    opponent_illegal_moves: int
    first_illegal_move: str | None
    opponent_first_illegal_move: str | None
    seconds_per_move: float = field(compare=False)
    opponent_seconds_per_move: float = field(compare=False)
    unmasked_illegal: float | None = field(default=None, compare=False)
    """For a policy, the share of its moves in which its choice without the mask was illegal."""
    opponent_unmasked_illegal: float | None = field(default=None, compare=False)
    unchecked_games: int = field(default=0, compare=False)
    """Games from a store that nothing shows to be these players' own."""
    replaced_moves: int = 0
    """Illegal moves that gave way to random ones, under `on_illegal="random"`."""
    opponent_replaced_moves: int = 0
