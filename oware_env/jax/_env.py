"""The JAX environments, for two players or for one learner: rewards, endings and restarts."""

import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from oware_env._agents.view import View
from oware_env._batch.games import Games, checked_limit
from oware_env._batch.opponents import Opponents, checked_seat
from oware_env._batch.setup import Setup
from oware_env._batch.step import RANDOM_SEAT, START_ATTEMPTS
from oware_env._core.game import Game
from oware_env._core.states import States
from oware_env._support.checks import flag, shown, whole_number
from oware_env.jax._rules import (
    MOST_COUNTED,
    Position,
    either,
    legal_moves,
    margin_for,
    observe,
    play,
    positions_of,
    states_of,
)
from oware_env.kernels.rng import draw_each, fraction


class _Fields(NamedTuple):
    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    reward: Array
    position: Position
    steps: Array
    key: Array
    memory: Any = ()


# Weak references to the `rewards` that were read last, and to the `reward` of the same state.
_last_read: ContextVar[tuple[Any, Any] | None] = ContextVar("last_read", default=None)


class State(_Fields):
    """One game, as a pytree. All but `reward` are as in pgx, and any other field is internal.

    Attributes:
        current_player: The player to move, or against an opponent the learner's seat.
        observation: What that player sees.
        legal_action_mask: True for each legal action, and all True once the game has ended.
        rewards: What the last step gave player 0 and player 1.
        reward: What it gave the player who took it.
        terminated: Whether the game has ended.
        truncated: Whether it has reached `max_episode_steps`.
    """

    __slots__ = ()

    @property
    def rewards(self) -> Array:
        rewards = super().rewards
        if isinstance(rewards, Array) and isinstance(self.reward, Array):
            _last_read.set((weakref.ref(rewards), weakref.ref(self.reward)))
        return rewards

    def replace(self, **changes: Any) -> "State":
        """A copy with some fields changed. `rewards=other.rewards` brings `other.reward` too."""
        # pgx's auto_reset hands a new game the old one's `rewards`, and not who moved last.
        if "rewards" in changes and (last := _last_read.get()):
            rewards, reward = (reference() for reference in last)
            if rewards is changes["rewards"] and reward is not None:
                changes.setdefault("reward", reward)
        return self._replace(**changes)


class Env:
    """What `make` returns. Its methods are pure and take one game: use `jax.vmap` for many.

    To share games among devices, use `jax.shard_map`, `jax.pmap`, or `jit` on a mesh with `Auto`
    axes. On `Explicit` axes, the default of `jax.make_mesh`, only `shard_map` works.

    Attributes:
        game: The rules, as an `oware_env.Game`.
        id: The game's text.
        version: "v0".
        num_players: Always 2.
        num_actions: The pits on each side.
        observation_shape: The shape of one observation.
    """

    num_players = 2
    version = "v0"

    def __init__(self, _setup: Setup, _limit: int | None, _auto_reset: bool) -> None:
        self._setup, self._limit, self._auto_reset = _setup, _limit, _auto_reset
        self.game, self.id = _setup.game, str(_setup.game)
        self.num_actions, self.observation_shape = self.game.pits, _setup.layout.shape
        with jax.ensure_compile_time_eval():  # An environment may be made under `jit`.
            start = positions_of(States([_setup.position]))  # type: ignore[list-item]
            self._start = jax.tree.map(lambda rows: rows[0], start)

    def init(self, key: Array) -> State:
        """A new game. The key draws its opening, and whatever else is left to chance."""
        return varying(self._begin(words := _words_of(key), jnp.bool_(True)), words)

    def step(self, state: State, action: Any, key: "Array | None" = None) -> State:
        """Play one move, and any replies of an opponent.

        Args:
            state: One game.
            action: An integer scalar. An illegal or out-of-range one forfeits.
            key: It is optional, since a state carries its own RNG state. A key is mixed into that,
                and so gives other replies.

        Raises:
            ValueError: If `state` is a batch, or `action` is not one integer.
        """
        _require_one_game("step", state)
        action = jnp.asarray(action)
        if not jnp.issubdtype(action.dtype, jnp.integer):
            raise ValueError(f"an action must be an integer, not {action.dtype}")
        if action.shape:
            raise ValueError(
                f"a game's action must have shape (), not {action.shape}: for n games, give "
                "jax.vmap(env.step) actions of shape (n,)"
            )
        given = state if key is None else state._replace(key=state.key ^ _words_of(key))
        if self._auto_reset:
            after = self._moved(given, action, idle=state.position.over)
            ended = after.terminated | after.truncated
            fresh = self._begin(after.key, ended)._replace(**_outcome(after))
            return self._observed(either(ended, fresh, after))
        ended = state.terminated | state.truncated
        after = self._observed(self._moved(given, action, idle=ended))
        return either(ended, state._replace(reward=after.reward, rewards=after.rewards), after)

    def observe(self, state: State, player: Any = None) -> Array:
        """What either player sees: by default, the one to move."""
        _require_one_game("observe", state)
        if player is None:
            player = state.current_player
        elif not isinstance(player, jax.core.Tracer):
            whole_number("player", player, 0, 1)
        return observe(state.position, player, self.game, self._setup.encoding)

    def from_states(self, states: States, key: Array) -> State:
        """A batch of games in the positions of an `oware_env.States`. Not for use under `jit`.

        It takes one key. With a random seat, the learner is the side to move.
        """
        positions = positions_of(States(states, self.game))
        keys = jax.vmap(_words_of)(jax.random.split(_key_of(_words_of(key)), len(positions.turn)))
        return jax.vmap(lambda *each: self._observed(self._seated(self._at(*each))))(
            positions, keys
        )

    def to_states(self, state: State) -> States:
        """The positions of a game or a batch, as `oware_env.States`. Not for use under `jit`.

        A forfeited game comes back as it stood before the illegal move.
        """
        return states_of(state.position, self.game)

    def __repr__(self) -> str:
        return f"<JAX environment of {self.game}>"

    def _moved(self, state: State, action: Array, idle: Array) -> State:
        """After the action and any replies, with the rewards and flags. An idle game earns 0."""
        mover, chosen = state.current_player, jnp.arange(self.num_actions) == action
        legal = (state.legal_action_mask & chosen).any() & ~idle
        position = either(legal, play(state.position, action, self.game), state.position)
        after = self._answered(state._replace(position=position), legal)

        margin = margin_for(after.position, mover)
        gain = self._setup.capture_reward * (margin - margin_for(state.position, mover))
        result = after.position.over * jnp.sign(margin)
        reward = jnp.float32(jnp.where(legal, gain + result, jnp.where(idle, 0, -1)))
        steps = state.steps + 1
        return after._replace(
            reward=reward,
            rewards=jnp.where(jnp.arange(2) == mover, reward, 0 - reward),
            terminated=after.position.over | ~legal,
            truncated=steps >= min(self._limit, MOST_COUNTED) if self._limit else jnp.bool_(False),
            steps=steps,
        )

    def _begin(self, key: Array, wanted: Array) -> State:
        """A new game, which need be sound only if it is `wanted`."""
        position = self._start
        if self._setup.opening_moves:
            key, draws = drawn(key, self._setup.opening_moves)
            (position, _), _ = jax.lax.scan(self._open, varying((position, False), key), draws)
        return self._observed(self._at(position, key))

    def _open(self, opening: tuple[Position, Any], draw: Array) -> tuple[Any, None]:
        """A random move, unless this or an earlier one would have ended the game."""
        position, stopped = opening
        after = play(position, any_of(legal_moves(position, self.game), draw), self.game)
        return (either(stopped | after.over, position, after), stopped | after.over), None

    def _at(self, position: Position, key: Array) -> State:
        nothing, no = jnp.float32(0), jnp.bool_(False)
        unseen = jnp.zeros(self.observation_shape, jnp.float32), jnp.zeros(self.num_actions, bool)
        flags = jnp.zeros(2, jnp.float32), position.over, no, nothing
        return State(position.turn, *unseen, *flags, position, jnp.int32(0), key)

    def _seated(self, state: State) -> State:
        """A game in a given position, once it is the caller's turn."""
        return state

    def _answered(self, state: State, moved: Array) -> State:
        """The state once it is again the caller's turn."""
        return state._replace(current_player=state.position.turn)

    def _observed(self, state: State) -> State:
        finished = state.position.over if self._auto_reset else state.terminated
        return state._replace(
            observation=observe(
                state.position, state.current_player, self.game, self._setup.encoding
            ),
            legal_action_mask=legal_moves(state.position, self.game) | finished,
        )


def _require_one_game(method: str, state: State) -> None:
    if not isinstance(state, State):
        raise ValueError(f"{method} takes a state from init first, not {shown(state)}")
    if state.terminated.shape:
        raise ValueError(
            f"{method} takes one game, not a batch of shape {state.terminated.shape}: use "
            f"jax.vmap(env.{method})"
        )


def _outcome(state: State) -> dict[str, Array]:
    """The fields that tell what a step did."""
    return {name: getattr(state, name) for name in ("reward", "rewards", "terminated", "truncated")}


def _words_of(key: Array) -> Array:
    """A state's key is two plain words, which every library can store and stack."""
    try:
        return jax.random.bits(key, (2,), jnp.uint32)
    except (TypeError, ValueError):
        found = f"{key.dtype} of shape {key.shape}" if hasattr(key, "shape") else shown(key)
        raise ValueError(
            f"expected one JAX key, such as jax.random.key(0), not {found}. To begin n games, "
            "use jax.vmap(env.init)(jax.random.split(key, n))"
        ) from None


def _key_of(words: Array) -> Array:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def drawn(key: Array, count: int) -> tuple[Array, Array]:
    """The next key, and `count` random 32-bit words."""
    words = jax.random.bits(_key_of(key), (len(key) + count,), jnp.uint32)
    return words[: len(key)], words[len(key) :]


def varying(values: Any, key: Array) -> Any:
    """The same values, marked as differing between devices as `key` does.

    `shard_map` refuses a loop that carries a constant in, and a game's own value out.
    """
    return either(key[0] == key[0], values, values)


def any_of(mask: Array, draw: Array) -> Array:
    """A uniform choice among a mask's actions, by 32 random bits."""
    return (mask.cumsum(dtype=jnp.uint32) <= draw % mask.sum(dtype=jnp.uint32)).sum(dtype=jnp.int32)


# The single-learner environment, whose opponent plays in the graph or on the host


_ILLEGAL = -1000


class Memory(NamedTuple):
    """What tells the opponent one game from another."""

    episode: Array  # 64 random bits, which also draw the opponent from a mix.
    has_moved: Array


class Versus(Env):
    """`current_player` is the learner's seat. With a `depth`, minimax is played in the graph."""

    def __init__(
        self,
        setup: Setup,
        limit: int | None,
        auto_reset: bool,
        opponents: Opponents,
        seat: int,
        depth: int | None,
    ) -> None:
        super().__init__(setup, limit, auto_reset)
        self._opponents, self._seat, self._depth = opponents, seat, depth

    def _begin(self, key: Array, wanted: Array) -> State:
        """The start is drawn again if the opponent ends the game before the learner has moved."""

        def start(attempt: tuple[State, Array]) -> tuple[State, Array]:
            key, (draw,) = drawn(attempt[0].key, 1)
            seat = jnp.int32(draw % 2 if self._seat == RANDOM_SEAT else self._seat)
            state = Env._begin(self, key, wanted)._replace(current_player=seat)
            return varying(self._answered(state, is_due(attempt)), key), attempt[1] + 1

        def is_due(attempt: tuple[State, Array]) -> Array:
            state, count = attempt
            return wanted & ((count == 0) | state.position.over) & (count < START_ATTEMPTS)

        blank = self._at(self._start, key)
        state, _ = jax.lax.while_loop(is_due, start, varying((blank, jnp.int32(0)), key))
        return self._observed(state._replace(terminated=state.position.over))

    def _seated(self, state: State) -> State:
        if self._seat != RANDOM_SEAT:
            state = self._answered(
                state._replace(current_player=jnp.int32(self._seat)), jnp.bool_(True)
            )
        return state._replace(terminated=state.position.over)

    def _at(self, position: Position, key: Array) -> State:
        key, episode = drawn(key, 2)
        return super()._at(position, key)._replace(memory=Memory(episode, jnp.bool_(False)))

    def _answered(self, state: State, moved: Array) -> State:
        def is_due(turn: tuple[Position, Array, Memory]) -> Array:
            return moved & ~turn[0].over & (turn[0].turn != state.current_player)

        def reply(turn: tuple[Position, Array, Memory]) -> tuple[Position, Array, Memory]:
            position, (key, noise), memory = turn[0], drawn(turn[1], 2), turn[2]
            if self._depth is None:
                # Under vmap this runs for every game while any is due, so the host is told which.
                shown = is_due(turn), position, noise, memory
                answer = jax.ShapeDtypeStruct((), jnp.int32)
                action = jax.pure_callback(self._ask, answer, *shown, vmap_method="broadcast_all")
            else:
                values = move_values(position, self._depth, self.game)
                action = any_of(values == values.max(), noise[0])
            memory = memory._replace(has_moved=memory.has_moved | True)
            return play(position, action, self.game), key, memory

        position, key, memory = jax.lax.while_loop(
            is_due, reply, varying((state.position, state.key, state.memory), state.key)
        )
        return state._replace(position=position, key=key, memory=memory)

    def _ask(self, due: Any, position: Position, noise: Any, memory: Memory) -> Any:
        """On the host: the opponents' moves in the games that are due, of a batch of any shape."""
        actions, games = np.zeros(np.shape(due), np.int32), np.flatnonzero(due)
        noise, episodes = (
            np.ravel(words).view(np.int64)[games] for words in (noise, memory.episode)
        )
        ids, first = (episodes >> 3) & (2**60 - 1), ~np.ravel(memory.has_moved)[games]
        view = View(self.game, states_of(position, self.game, games).packed, noise, ids, first)
        points: Any = fraction(draw_each(episodes))  # type: ignore[arg-type]
        drawn = self._opponents.odds.searchsorted(points, "right")
        actions.flat[games] = self._opponents.ask(drawn, view)
        return actions


def move_values(position: Position, depth: int, game: Any) -> Array:
    """Each action's store difference `depth` moves ahead, by plain minimax. At 0, all are equal."""

    def value(action: Array) -> Array:
        after = play(position, action, game)
        if depth == 1:
            return margin_for(after, position.turn)
        best = move_values(after, depth - 1, game).max()
        later = jnp.where(after.turn == position.turn, best, -best)
        return either(after.over, margin_for(after, position.turn), later)

    values = jax.vmap(value)(jnp.arange(game.pits)) if depth else 0
    return jnp.where(legal_moves(position, game), values, _ILLEGAL)


# Checking the options, and choosing the form


_USUALLY_IN_GRAPH, _DEEPEST_IN_GRAPH = 2, 4  # Each depth costs six times the one before.
_REFUSED = {
    "exact_values": (False, "ask `perfect` about env.to_states(state)"),
    "mask_in_observation": (False, "the mask is state.legal_action_mask"),
    "on_illegal": ("forfeit", "an illegal move always forfeits"),
}


def make(
    game: Game | str = "oware",
    *,
    opponent: Any = None,
    seat: int | str = "random",
    in_graph: bool | None = None,
    auto_reset: bool = False,
    max_episode_steps: int | None = None,
    **options: Any,
) -> Env:
    """Make an environment for two players, or with an `opponent`, for one learner.

    An opponent is tried for one step here, since a later error surfaces inside one of JAX's own.
    Against one with memory, do not step the same state twice: its episode ID follows the key.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        opponent: An agent or a mix of agents, as for `oware_env.GameEnv`.
        seat: The learner is player 0, player 1, or "random" for each game.
        in_graph: Whether the opponent plays inside the compiled graph, and not through a callback.
            By default, "random" and minimax to depth 2 do. True allows up to depth 4.
        auto_reset: Whether the step that ends a game also begins the next. Its flags and rewards
            are then the old game's, whose last observation is not kept.
        max_episode_steps: Truncate games after this many steps.
        **options: The game's rule options, and `encoding`, `capture_reward`, `opening_moves` and
            `position`, as for `oware_env.GameEnv`.

    Raises:
        ValueError: If an option is unknown or cannot be honoured, such as `end_on_repetition`.
    """
    for name, (usual, advice) in _REFUSED.items():
        if options.get(name, usual) != usual:
            raise ValueError(f"the JAX form cannot honour {name}={shown(options[name])}: {advice}")
    setup = Setup(game, make, False, _REFUSED, **options)
    if setup.end_on_repetition:
        raise ValueError(
            f"the JAX form cannot end {setup.game} on a repetition, as a state holds no history: "
            "use gymnasium.make_vec, or give end_on_repetition=False for games that play on"
        )
    terms = setup, checked_limit(max_episode_steps), flag("auto_reset", auto_reset)
    if opponent is None:
        if (seat, in_graph) != ("random", None):
            raise ValueError("seat and in_graph are for playing against an opponent: name one")
        return Env(*terms)
    seat, opponents = checked_seat(seat), Opponents.given(opponent, setup)
    _rehearse(Games(setup, 1, opponents=opponents, seat=seat))
    agent, *others = opponents.agents
    depth = getattr(agent, "minimax_depth", None) if agent.compiled and not others else None
    if in_graph is None:
        in_graph = depth is not None and depth <= _USUALLY_IN_GRAPH
    elif flag("in_graph", in_graph) and (depth is None or depth > _DEEPEST_IN_GRAPH):
        raise ValueError(
            f"only random, or minimax to depth {_DEEPEST_IN_GRAPH}, can play in the graph, not "
            f"{shown(opponent)}"
        )
    return Versus(*terms, opponents, seat, depth if in_graph else None)


def _rehearse(games: Games) -> None:
    """Play a start and one step, while a fault in either can still raise a plain error."""
    games.step(games.reset(0).step.masks.argmax(axis=1))
