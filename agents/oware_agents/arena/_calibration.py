"""Building a ladder: which rungs it has, and which matches rate them.

The rungs' intervals cover sampling error, but not match-ups that no one Elo scale fits. Much of the
error is in the first step above `random`, and so moves all the rungs together.
"""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np

from oware_agents._players.minimax import MAX_DEPTH
from oware_agents._solver.solver import solves_quickly
from oware_agents.arena._ladder import Ladder, LadderMatch, Rung, cost_of, fit_rungs, thinned
from oware_agents.arena._players import Player, depth_in
from oware_agents.arena._session import OPENING_MOVES, Options, Session, pairs_in
from oware_agents.arena._statistics import Z
from oware_env import Game
from oware_env._support.checks import flag, whole_number

Chain = list[str]  # Rungs from weak to strong.
Meeting = tuple[str, str]

_REACH = 2  # Each rung plays this many of the rungs below it.
_WIDE_THINNING = 2  # The other families have some eight times the matches, so they thin out sooner.
_CROSSINGS = 2
_WIDEST_CROSSING = 400  # Elo. A more lopsided match says little.
_NOISE = 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05
_NODES = 1, 30, 100, 200, 300, 500, 1000, 2000, 3000, 5000, 10_000, 30_000, 100_000


def build_ladder(
    game: Game | str = "oware",
    *,
    depth: int = 14,
    games: int = 4000,
    opening_moves: int = OPENING_MOVES,
    wide: bool = False,
    **options: Unpack[Options],
) -> Ladder:
    """Calibrate a ladder of `random` and minimax. The defaults give the shipped ladders' rungs.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        depth: The deepest minimax rung.
        games: How many each rung plays against each of the two below it. Past depth 8, each depth
            plays 65% as many as the one before.
        opening_moves: How many random moves begin each pair of games.
        wide: Whether to fit the positional and engine families around those rungs, which keep
            the ratings that they have without it.
        **options: `seed`, `encoding`, `mask_in_observation`, `on_illegal`, `store`, `version`,
            `threads`, `ray` and `progress`, as for `evaluate`.

    Returns:
        The ladder, which `save` writes to a file.

    Raises:
        ValueError: If an argument is out of range, or the store holds another run.
    """
    depth, pairs = whole_number("depth", depth, 1, MAX_DEPTH), pairs_in(games)
    with Session(game, opening_moves, options) as session:
        depths = ["random", *(f"minimax:{each}" for each in range(1, depth + 1))]
        families = _families(session.game, depth) if flag("wide", wide) else []
        names = list(dict.fromkeys(name for chain in families or [depths] for name in chain))
        players = {name: session.player(name) for name in names}
        kind = {"wide": True} if wide else {}
        settings = session.start("ladder", depth=depth, games=2 * pairs, **kind)
        matches = _play(session, players, _neighbours(depths), pairs)
        minimax_settings = {name: value for name, value in settings.items() if name not in kind}
        ladder = _ladder_of(minimax_settings, depths, matches)
        if not wide:
            return ladder

        def play_new(meetings: Iterable[Meeting]) -> list[LadderMatch]:
            met = {frozenset((match.agent, match.opponent)) for match in matches}
            new = {frozenset(each): each for each in meetings if not set(each) <= set(depths)}
            wanted = (each for both, each in new.items() if both not in met)
            return _play(session, players, wanted, pairs, _WIDE_THINNING)

        matches += play_new(meeting for chain in families for meeting in _neighbours(chain))
        # Families that have met only at `random` drift apart, so the nearest are sought twice.
        for _ in range(_CROSSINGS):
            # Whole points, so that the last bits of a fit cannot choose the matches.
            elos = dict(zip(names, np.round(fit_rungs(names, matches).elos), strict=True))
            matches += play_new(_crossings(families, elos))
    return _ladder_of(settings | {"scale": ladder.edition}, names, matches)


def _families(game: Game, depth: int) -> list[Chain]:
    """A chain for each family. The positional and engine rungs cost no more than `depth` does."""
    minimax = [
        *_noisy("minimax:1", (0.6, 0.3)),
        "minimax:1",
        *_noisy("minimax:2", (0.2, 0.1, 0.05)),
        *(f"minimax:{each}" for each in range(2, depth + 1)),
    ]
    positional = [
        *_noisy("positional:2", (0.8, 0.6, 0.4)),
        "positional:1",
        *_noisy("positional:2", (0.2, 0.1, 0.05)),
        *(f"positional:{each}" for each in range(2, min(depth - 2, 20) + 1)),
    ]
    engine = _noisy("engine:1nodes", _NOISE)
    engine += [f"engine:{nodes}nodes" for nodes in _NODES if math.log2(nodes) < depth + 3]
    if solves_quickly(game):
        engine.append("perfect")
    return [["random", *chain] for chain in (minimax, positional, engine)]


def _noisy(agent: str, shares: Iterable[float]) -> Chain:
    return [f"noisy:{share}:{agent}" for share in shares]


def _neighbours(chain: Chain) -> Iterable[Meeting]:
    for place, name in enumerate(chain):
        for lower in chain[max(place - _REACH, 0) : place]:
            yield name, lower


def _crossings(families: list[Chain], elos: dict[str, float]) -> Iterable[Meeting]:
    """Each rung meets the nearest of every other family."""
    for chain in families:
        for name in (name for name in elos if name not in chain):
            nearest = min(chain, key=lambda other: abs(elos[other] - elos[name]))
            if abs(elos[nearest] - elos[name]) < _WIDEST_CROSSING:
                yield name, nearest


def _play(
    session: Session,
    players: Mapping[str, Player],
    meetings: Iterable[Meeting],
    pairs: int,
    extra_cost: float = 0,
) -> list[LadderMatch]:
    wanted = {}
    for one, other in meetings:
        match = session.match(players[one], players[other], f"ladder: {one} v {other}")
        share = thinned(max(cost_of(one), cost_of(other)) + extra_cost)
        wanted[match] = max(round(pairs * share), 1)
    return [LadderMatch.of(result) for result in session.play(wanted)]


def _ladder_of(settings: dict[str, Any], names: list[str], matches: list[LadderMatch]) -> Ladder:
    elos, covariance = fit_rungs(names, matches)
    half_widths = Z * np.sqrt(np.diag(covariance))
    rungs = [
        Rung(name, None, round(elo, 1), (round(elo - half_width, 1), round(elo + half_width, 1)))
        for name, elo, half_width in zip(names, elos.tolist(), half_widths.tolist(), strict=True)
    ]
    if "scale" in settings:
        rungs[1:] = sorted(rungs[1:], key=lambda rung: rung.elo)
    scale = Ladder(settings, tuple(rungs), tuple(matches))
    return dataclasses.replace(scale, rungs=tuple(_with_depth(rung, scale) for rung in rungs))


def _with_depth(rung: Rung, scale: Ladder) -> Rung:
    own = depth_in(rung.name)
    depth = scale.depth_of(rung.elo) if own is None else float(own)
    return dataclasses.replace(rung, depth=None if depth is None else round(depth, 2))
