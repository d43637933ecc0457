"""What an agent is told of its episode, in one word: `view.games` and `view.first`.

Above two flags, which say whether the mover and the other player have moved yet, is an ID whose
lowest bit tells the two seats apart.
"""

from typing import Any

from oware_env._support.jit import inline

MOVED = 1


@inline
def make_ticket(identifier: Any, moved: Any) -> Any:
    return (identifier << 2) | moved


@inline
def ticket_id(ticket: Any) -> Any:
    return ticket >> 2


@inline
def has_moved(ticket: Any) -> Any:
    return ticket & MOVED != 0


@inline
def next_ticket(ticket: int, turn_passes: bool) -> int:
    """The ticket of whoever is to move, once this one's holder has."""
    passed = make_ticket(ticket_id(ticket) ^ 1, 2 | (ticket >> 1) & 1)
    return passed if turn_passes else ticket | MOVED
