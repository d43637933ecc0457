"""A step of a batch of games, compiled: the learner's move, replies, restarts and observations.

A step writes new records and leaves the old ones alone, so one that fails has nothing to undo.
Where an opponent has no compiled move, its game waits in its `phase`. `Games` then asks the agent,
and calls `advance` again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oware_env._support.jit import cold_path, inline, kernel
from oware_env.kernels.arrays import ILLEGAL, Flags, Numbers
from oware_env.kernels.bits import (
    MOST_PITS,
    NO_MOVES,
    Position,
    Positions,
    has_move,
    is_over,
    position_at,
    set_position,
    turn_of,
)
from oware_env.kernels.compiled_moves import call_move
from oware_env.kernels.history import Lines, begin_line, play_on
from oware_env.kernels.observe import Floats, Masks, write_mask, write_observation
from oware_env.kernels.options import pits_of
from oware_env.kernels.rng import RandomBits, any_move, below, draw, fraction, random_opening
from oware_env.kernels.rules import legal_moves, margin_for, result_for

ON_ILLEGAL = ("forfeit", "raise", "random")
FORFEIT, RAISE, REPLACE = range(len(ON_ILLEGAL))
NEXT_STEP, SAME_STEP, NO_AUTORESET = range(3)
RANDOM_SEAT, BOTH_SEATS = -1, -2
START_ATTEMPTS = 100  # When the opponent ends the game before the learner has moved.

# A game's phase. Between steps every game is READY. In the last three its step has failed.
READY, REPLYING, FORFEITED, STARTING, OPENING, BAD_ACTION, BAD_REPLY, NO_START = range(8)
NO_REPLY, _ILLEGAL_REPLY = -1, -2

GAME = np.dtype(
    [
        ("position", np.int64, 3),
        ("rng", np.int64),
        ("episode", np.int64),  # Player 0's ID for it, in `view.games`. Player 1's is the next.
        ("steps", np.int64),
        ("opponent", np.int32),  # An index into `Opponents.agents`.
        ("seat", np.int8),  # The learner's. With BOTH_SEATS it follows the turn.
        ("phase", np.int8),
        ("reply", np.int8),  # The move of an opponent that was asked in Python.
        ("attempts", np.int8),  # Starts in a row that left the learner no move.
        ("movers", np.int8),  # A bit for each player who has moved.
        ("finished", np.bool_),
        ("cut_short", np.bool_),  # It has finished only by running out of steps.
    ],
    align=True,
)
OPTIONS = np.dtype(
    [
        ("rules", np.int64),
        ("encoding", np.int64),
        ("capture_reward", np.float64),
        ("on_illegal", np.int64),
        ("opening_moves", np.int64),
        ("max_episode_steps", np.int64),  # 0 for no limit.
        ("autoreset", np.int64),
        ("seat", np.int64),
    ]
)
Records = Any  # An array of GAME. In kernels, a field of it is an attribute.
Record = Any
Options = Any  # One record of OPTIONS.


class Context(NamedTuple):
    """What a step reads and never changes."""

    options: NDArray[Any]  # One record.
    starts: Positions  # One for all the games, or one each.
    opponents: Numbers  # For each, its entry in its mix, and the words of any compiled move.
    odds: NDArray[np.float64]  # The cumulative chances of the current mix, which end in 1.


class Step(NamedTuple):
    """What a step gives, a row a game. Rewards and flags start as zeros."""

    observations: Floats  # Flat, whatever the encoding.
    masks: Masks
    seats: Numbers
    opponents: Numbers
    rewards: Floats  # The learner's, or with BOTH_SEATS those of player 0 and player 1 in turn.
    terminated: Flags
    truncated: Flags
    illegal: Flags


@inline
def position_of(game: Record) -> Position:
    return game.position[0], game.position[1], game.position[2]


@inline
def _set_position(game: Record, position: Position) -> None:
    game.position[0], game.position[1], game.position[2] = position


@inline
def reward_for(before: Position, after: Position, player: int, capture_reward: float) -> float:
    shaping = capture_reward * (margin_for(after, player) - margin_for(before, player))
    return shaping + is_over(after) * result_for(after, player)


@inline
def seat_from(noise: int, seat: int) -> int:
    return below(noise, 2) if seat == RANDOM_SEAT else seat


@inline
def opponent_from(noise: int, odds: NDArray[np.float64]) -> int:
    point, index = fraction(noise), 0
    while odds[index] <= point:
        index += 1
    return index


@cold_path
def _start(
    games: Records, row: int, episode: int, context: Context, lines: Lines | None
) -> Position:
    game, options, starts = games[row], context.options[0], context.starts
    position = position_at(starts, min(np.int64(row), len(starts) - 1))  # type: ignore[arg-type]
    position, _ = random_opening(
        position, options.opening_moves, options.rules, draw, games.rng, row
    )
    if lines is not None:
        begin_line(lines, row, position)
    if options.seat != BOTH_SEATS:
        game.seat = seat_from(draw(games.rng, row), options.seat)
        game.opponent = opponent_from(draw(games.rng, row), context.odds)
    game.episode, game.steps, game.reply, game.movers = episode, 0, NO_REPLY, 0
    game.finished = game.cut_short = False
    return position


@inline
def _play(
    game: Record, position: Position, action: int, rules: int, lines: Lines | None, row: int
) -> Position:
    game.movers |= 1 << turn_of(position)
    return play_on(position, action, rules, lines, row)


@inline
def _opponents_action(
    rules: int, games: Records, row: int, position: Position, opponents: Numbers
) -> int:
    """Its compiled move, or else the reply that Python has left, which may be NO_REPLY."""
    game = games[row]
    words = opponents[np.uint64(game.opponent)][1:]
    if words[0]:
        action = call_move(words, position, draw(games.rng, row), rules)
        legal = 0 <= action < MOST_PITS and has_move(legal_moves(position, rules), action)
        return action if legal else _ILLEGAL_REPLY
    action, game.reply = np.int64(game.reply), NO_REPLY  # type: ignore[assignment]
    return action


@inline
def _score(
    game: Record,
    row: int,
    before: Position,
    after: Position,
    phase: int,
    options: Options,
    out: Step,
) -> None:
    """Give the step's reward and flags. As in TimeLimit, an ended game can be truncated too."""
    reward = reward_for(before, after, np.int64(game.seat), options.capture_reward)  # type: ignore[arg-type]
    reward = -1.0 if phase == FORFEITED else reward
    ended = is_over(after) | (phase == FORFEITED)
    if options.seat == BOTH_SEATS:
        both = out.rewards[2 * np.int64(row) :]
        both[game.seat], both[1 - game.seat] = reward, 0.0 - reward
    else:
        out.rewards[row] = reward
    game.steps += 1
    truncated = 0 < options.max_episode_steps <= game.steps
    out.terminated[row], out.truncated[row] = ended, truncated
    game.finished, game.cut_short = ended | truncated, truncated & (not ended)


@inline
def _act(
    rules: int,
    games: Records,
    row: int,
    action: int,
    options: Options,
    lines: Lines | None,
    out: Step,
) -> tuple[Position, int]:
    """Play the learner's action, and give the position and the phase that follow."""
    game = games[row]
    position = position_of(game)
    if not 0 <= action < pits_of(rules):
        return position, BAD_ACTION
    if game.finished:  # It ignores its action.
        return position, READY if options.autoreset == NO_AUTORESET else STARTING
    legal = legal_moves(position, rules)
    if not has_move(legal, action):
        out.illegal[row] = True
        if options.on_illegal != REPLACE:
            return position, BAD_ACTION if options.on_illegal == RAISE else FORFEITED
        action = any_move(legal, draw(games.rng, row))
    return _play(game, position, action, rules, lines, row), REPLYING


@inline
def _observe(
    rules: int, game: Record, position: Position, row: int, context: Context, out: Step
) -> None:
    options = context.options[0]
    if options.seat == BOTH_SEATS:
        game.seat = turn_of(position)
    write_observation(rules, options.encoding, position, np.int64(game.seat), out.observations[row])  # type: ignore[arg-type]
    # A learner may value the last observation of a truncated episode, so that one keeps its mask.
    playable = not game.finished or (game.cut_short and options.seat != BOTH_SEATS)
    write_mask(legal_moves(position, rules) if playable else NO_MOVES, rules, out.masks[row])
    out.seats[row], out.opponents[row] = game.seat, context.opponents[np.uint64(game.opponent), 0]


@kernel
def advance(
    start: int,
    stop: int,
    before: Records,
    games: Records,
    actions: Numbers,
    resuming: bool,
    first_episode: int,
    context_fields: tuple[Any, ...],
    lines: Lines | None,
    out_fields: tuple[Any, ...],
    finals: Records,
) -> tuple[int, int]:
    """Take the rows from `start` to `stop` on until they are READY, and observe them.

    With `actions`, a step begins: `games` is filled from `before`. With none, `games` go on from
    their phases, and `resuming` passes over those that an earlier call has observed. `finals` gets
    the games that SAME_STEP restarts, as they ended. The `Context` and the `Step` come as plain
    tuples, which Numba takes in faster than named ones.

    Returns READY, or REPLYING if some games wait for Python, or else a failed phase and its row.
    """
    context, out = Context(*context_fields), Step(*out_fields)
    options = context.options[0]
    rules, ending = options.rules, READY
    for row in range(np.uint64(start), np.uint64(stop)):  # Unsigned indices need no test of sign.
        game = games[row]
        if len(actions):
            games[row] = before[row]
            position, phase = _act(rules, games, row, actions[row], options, lines, out)
        elif resuming and game.phase == READY:
            continue
        else:
            position, phase = position_of(game), int(game.phase)

        while READY < phase < BAD_ACTION:
            if phase == STARTING:
                position = _start(
                    games, row, first_episode + 2 * np.int64(row).item(), context, lines
                )
                phase = OPENING
            opponents_turn = turn_of(position) != game.seat and options.seat != BOTH_SEATS
            if opponents_turn and not is_over(position):
                action = _opponents_action(rules, games, row, position, context.opponents)
                if action == NO_REPLY:
                    break
                if action == _ILLEGAL_REPLY:
                    phase = BAD_REPLY
                else:
                    position = _play(game, position, action, rules, lines, row)
            elif phase != OPENING:
                _score(game, row, position_of(before[row]), position, phase, options, out)
                phase = READY
                if game.finished and options.autoreset == SAME_STEP:
                    _set_position(game, position)
                    game.phase, phase = READY, STARTING
                    finals[row] = games[row]
            elif is_over(position):
                game.attempts += 1
                phase = STARTING if game.attempts < START_ATTEMPTS else NO_START
            else:
                phase, game.attempts = READY, 0

        _set_position(game, position)
        game.phase = phase
        if phase == READY:
            _observe(rules, game, position, row, context, out)
        elif phase >= BAD_ACTION:
            return phase, row
        else:
            ending = REPLYING
    return ending, 0


@kernel
def write_scores(games: Records, scores: NDArray[np.float64]) -> None:
    """The learners' 1, 1/2 or 0 in terminated games. One that is not over was forfeited."""
    for row in range(len(games)):
        position = position_of(games[row])
        result = result_for(position, np.int64(games[row].seat)) if is_over(position) else -1  # type: ignore[arg-type]
        scores[row] = (1 + result) / 2


@kernel
def gather(
    games: Records,
    rows: Numbers,
    draws: bool,
    positions: Positions,
    noise: RandomBits,
    episodes: Numbers,
    first: Flags,
) -> None:
    """Write what a View shows of those rows to the players to move, and draw `noise` if asked."""
    for index, row in enumerate(rows):
        game = games[np.uint64(row)]
        turn = turn_of(position_of(game))
        set_position(positions, index, position_of(game))
        episodes[index], first[index] = game.episode + turn, (game.movers >> turn) & 1 == 0
        if draws:
            noise[index] = draw(games.rng, row)


@kernel
def play_each(
    games: Records, rows: Numbers, actions: Numbers, rules: int, lines: Lines | None
) -> None:
    """Play a checked action in each of those rows, for a caller who plays both seats itself.

    ILLEGAL forfeits, which finishes the game where it stands.
    """
    for index, row in enumerate(rows):
        game = games[np.uint64(row)]
        if actions[index] != ILLEGAL:
            _set_position(game, _play(game, position_of(game), actions[index], rules, lines, row))
        game.finished = actions[index] == ILLEGAL or is_over(position_of(game))
        game.seat = turn_of(position_of(game))
