"""Lists of agents, in the ways that people write them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from oware_agents._players.minimax import DEEPEST
from oware_agents.arena._play.players import Player
from oware_agents.arena._play.session import Session
from oware_env._support.checks import InputTypeError, shown, typed_number
from oware_env._support.plugins import path_as_name

Lineup = Any  # One agent, a list of them, or a mapping from names to agents.

_RANGE = re.compile(r"(minimax|positional):(\d+)(?:-|\.\.)(\d+)", re.IGNORECASE)


def line_up(session: Session, agents: Lineup) -> list[Player]:
    """Players with distinct names. A name given twice plays once."""
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str):
                raise InputTypeError(f"the names of agents must be text, not {shown(name)}")
        return [session.player(agent, name) for name, agent in agents.items()]
    listed: list[Any] = []
    for agent in as_list(agents):
        if isinstance(agent, str):
            listed += [name for name in dict.fromkeys(names_in(agent)) if name not in listed]
        else:
            listed.append(agent)
    return told_apart([session.player(agent) for agent in listed])


def as_list(agents: Any) -> list[Any]:
    """One agent or several, with paths as names, in an order that repeats."""
    single = (
        isinstance(agents, str | Mapping) or callable(agents) or not isinstance(agents, Iterable)
    )
    listed = [path_as_name(agent) for agent in ([agents] if single else agents)]
    return sorted(listed, key=str) if isinstance(agents, set | frozenset) else listed


def told_apart(players: list[Player]) -> list[Player]:
    """Number the players that share a name, as two lambdas or two models do."""
    taken: set[str] = set()
    for player in players:
        name, number = player.name, 1
        while player.name in taken:
            number += 1
            player.name = f"{name} #{number}"
        taken.add(player.name)
    return players


def names_in(text: str) -> Iterator[str]:
    """The names in "easy,minimax:2-4". A command after `uci:` keeps its commas, as does a path."""
    rest = text.strip()
    while rest:
        family, _, argument = rest.partition(":")
        is_path = os.path.exists(rest) or ("," not in family and os.path.exists(argument))  # noqa: PTH110
        whole = family.lower() == "uci" or is_path
        name, _, rest = (rest, "", "") if whole else map(str.strip, rest.partition(","))
        if depths := _RANGE.fullmatch(name):
            deepest = DEEPEST[family := depths[1].lower()]
            low = typed_number(f"the first depth of {name}", depths[2], 1, deepest)
            high = typed_number(f"the last depth of {name}", depths[3], low, deepest)
            yield from (f"{family}:{depth}" for depth in range(low, high + 1))
        elif name:
            yield name
