"""Which rungs a ladder has, and the matches that place them."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from oware_agents._solver.solver import solves_quickly
from oware_agents.arena._play.players import Player
from oware_agents.arena._play.session import Session
from oware_agents.arena._results.ladder import LadderMatch, pairings
from oware_agents.arena._statistics.elo import fit
from oware_env import Game

Chain = dict[str, float]  # Rungs from weak to strong, each with the minimax depth that costs alike.

_REACH = 2  # Each rung plays this many of the rungs below it.
_LAST_CHEAP_DEPTH = 8
_THINNING = 0.65  # A depth costs twice the one before, so deep matches get fewer games.
_WIDE_THINNING = 2  # A wide ladder has some nine times the matches, so it thins out sooner.
_CROSSINGS = 2
_WIDEST_CROSSING = 400  # Elo. A more lopsided match says little.
_NOISE = 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05
_NODES = 1, 30, 100, 200, 300, 500, 1000, 2000, 3000, 5000, 10_000, 30_000, 100_000


def chains_of(game: Game, depth: int, wide: bool) -> list[Chain]:
    """A chain for each family. On a wide ladder, the engine's goes as far as `depth` allows."""
    minimax: Chain = {f"minimax:{d}": d for d in range(1, depth + 1)}
    if not wide:
        return [{"random": 0} | minimax]
    positional = {f"positional:{d}": d + 1 for d in range(1, min(max(depth - 2, 1), 20) + 1)}
    engine = {f"engine:{n}nodes": max(math.log2(n) - 1, 5) for n in _NODES if n < 2 ** (depth + 3)}
    chains = [
        _noisy("minimax:1", (0.6, 0.3))
        | {"minimax:1": 1}
        | _noisy("minimax:2", (0.2, 0.1, 0.05))
        | minimax,
        _noisy("positional:2", (0.8, 0.6, 0.4))
        | {"positional:1": 2}
        | _noisy("positional:2", (0.2, 0.1, 0.05))
        | positional,
        _noisy("engine:1nodes", _NOISE, 5)
        | engine
        | ({"perfect": 12} if solves_quickly(game) else {}),
    ]
    return [{"random": 0} | {n: cost + _WIDE_THINNING for n, cost in c.items()} for c in chains]


def calibrate(
    session: Session, players: Mapping[str, Player], chains: list[Chain], pairs: int
) -> list[LadderMatch]:
    """Play up each chain, and then across: each rung meets the nearest of every other family.

    Chains that have met only at `random` drift apart, so the nearest are looked for twice.
    """
    costs = {name: cost for chain in chains for name, cost in chain.items()}
    played: dict[frozenset[str], LadderMatch] = {}

    def play(meetings: Iterable[tuple[str, str]]) -> None:
        wanted = {}
        for names, (one, other) in {frozenset(each): each for each in meetings}.items():
            if names not in played:
                match = session.match(players[one], players[other], f"ladder: {one} v {other}")
                share = _THINNING ** max(
                    costs[one] - _LAST_CHEAP_DEPTH, costs[other] - _LAST_CHEAP_DEPTH, 0
                )
                wanted[match] = max(round(pairs * share), 1)
        for result in session.play(wanted):
            played[frozenset((result.agent, result.opponent))] = LadderMatch.of(result)

    play(
        (name, lower)
        for chain in map(list, chains)
        for rung, name in enumerate(chain)
        for lower in chain[max(rung - _REACH, 0) : rung]
    )
    for _ in range(_CROSSINGS * (len(chains) > 1)):
        fitted, _ = fit(len(costs), pairings(list(costs), list(played.values())))
        # Whole points, so that the last bits of a fit cannot choose the matches.
        play(_crossings(chains, dict(zip(costs, np.round(fitted), strict=True))))
    return list(played.values())


def _crossings(chains: list[Chain], elos: dict[str, float]) -> Iterable[tuple[str, str]]:
    for chain in chains:
        for name in (name for name in elos if name not in chain):
            nearest = min(chain, key=lambda other: abs(elos[other] - elos[name]))
            if abs(elos[nearest] - elos[name]) < _WIDEST_CROSSING:
                yield name, nearest


def _noisy(agent: str, shares: Iterable[float], cost: float = 0) -> Chain:
    return {f"noisy:{share}:{agent}": cost for share in shares}
