"""Positions and their values, from games that the engine plays against itself."""

from collections.abc import Sequence

import numpy as np

from oware_agents._players.engine.agent import Search, Table, new_workspace
from oware_agents._players.engine.evaluation import (
    FEATURES,
    POINTS_A_LOGIT,
    Weights,
    describe,
    phase_of,
)
from oware_agents._players.engine.search import deepen
from oware_agents._search import Budget
from oware_env import Game
from oware_env._support.jit import inline, kernel
from oware_env._support.threads import HALT, Halt
from oware_env.kernels.bits import Position, turn_of
from oware_env.kernels.rng import RandomBits, any_move, below, draw, new_streams
from oware_env.kernels.rules import is_decided, legal_moves, margin, play, result_for

SAMPLE = np.dtype(
    [
        ("features", np.uint16, (FEATURES,)),
        ("phase", np.uint8),
        ("lead", np.int8),
        ("turn", np.int8),
        ("in_game", np.bool_),
        ("score", np.float32),  # The mover's expected score, from 0 to 1.
    ],
    align=True,
)
_LONGEST_OPENING = 12
_LONGEST_GAME = 400
_DETOUR_ODDS = 3  # One move in this many also labels a position that random moves lead to.
_LONGEST_DETOUR = 4
_FORESIGHT = 0.7  # TD(lambda): how much of a label comes from what the game went on to show.


@inline
def _after_random_moves(position: Position, most: int, rules: int, stream: RandomBits) -> Position:
    for _ in range(1 + below(draw(stream, 0), most)):
        if not is_decided(position, rules):
            action = any_move(legal_moves(position, rules), draw(stream, 0))
            position = play(position, action, rules)
    return position


@kernel
def _label(
    position: Position, in_game: bool, sample: np.record, search: Search, table: Table, halt: Halt
) -> None:
    deepen(position, False, search, table, halt)
    describe(position, search[0].rules, sample.features)
    sample.phase, sample.lead, sample.turn = phase_of(position), margin(position), turn_of(position)
    sample.in_game = in_game
    sample.score = 1 / (1 + np.exp(-search[0].value / POINTS_A_LOGIT))


@inline
def _blend_in_hindsight(samples: np.ndarray, count: int, last: Position) -> None:
    later = (result_for(last, 0) + 1) / 2  # For player 0.
    for index in range(count - 1, -1, -1):
        sample = samples[index]
        if sample.in_game:
            searched = sample.score if sample.turn == 0 else 1 - sample.score
            later = _FORESIGHT * later + (1 - _FORESIGHT) * searched
            sample.score = later if sample.turn == 0 else 1 - later


@kernel
def _play_game(
    start: Position,
    stream: RandomBits,
    samples: np.ndarray,
    search: Search,
    table: Table,
    halt: Halt,
) -> int:
    """Fill `samples` from one game, and return how many there are."""
    rules, count = search[0].rules, 0
    position = _after_random_moves(start, _LONGEST_OPENING, rules, stream)
    while not is_decided(position, rules):
        if count + 2 > len(samples):
            return 0
        if below(draw(stream, 0), _DETOUR_ODDS) == 0:
            # A search mostly evaluates positions that good play never reaches.
            detour = _after_random_moves(position, _LONGEST_DETOUR, rules, stream)
            if not is_decided(detour, rules):
                _label(detour, np.bool_(False), samples[count], search, table, halt)  # type: ignore[arg-type]
                count += 1
        _label(position, np.bool_(True), samples[count], search, table, halt)  # type: ignore[arg-type]
        count += 1
        position = play(position, search[0].best, rules)
    _blend_in_hindsight(samples, count, position)
    return count


def self_play(
    games: Sequence[Game], weights: Weights, nodes: int, count: int, seed: int
) -> np.ndarray:
    """`count` samples, from games that take the variants in turn at `nodes` a move."""
    samples, filled = np.zeros(count + 2 * _LONGEST_GAME, SAMPLE), 0
    stream, halt = new_streams(seed, 1), np.zeros(1, HALT)
    workspaces = [new_workspace(game.rules, Budget(nodes=nodes), weights) for game in games]
    while filled < count:
        for game, (search, table) in zip(games, workspaces, strict=True):
            if filled < count:
                room = samples[filled : filled + 2 * _LONGEST_GAME]
                start = game.initial_state().packed
                filled += _play_game(start, stream, room, search, table, halt)
    return samples[:count]
