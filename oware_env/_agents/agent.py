"""What an agent is to an environment."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oware_env._agents.torch_modules import as_array, evaluation_mode
from oware_env._agents.view import View, ask_one
from oware_env._core.game import Game, make_game
from oware_env._core.state import State
from oware_env._core.states import States
from oware_env._support.checks import InputTypeError, checked_seed, shown
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position, Positions, pack_positions
from oware_env.kernels.compiled_moves import CompiledMove
from oware_env.kernels.rng import RandomBits, draw_many, draw_one, new_ids, new_streams

# People give an agent and its environment the same seed, and the two must not then draw alike.
_AGENT_SALT = 0xA6E7 * 2**48


class Agent:
    """A player of one game. `make_agent` makes one, or you can write a subclass.

    A subclass defines `choose`, and sets the attributes below to say what it can do. As a context
    manager, an agent calls `close` on leaving. A subclass that replaces `choose` inherits none of
    `compiled`, `choose_one` and `compiled_move`.

    Args:
        game: The game that it plays, or its text.
        name: What results and messages call it.
        seed: Seeds `act` and `act_batch`. Environments and matches use their own seeds.

    Attributes:
        game: The `Game` that it plays.
        name: Its name.
    """

    batched = True
    """Whether it answers a view as a whole. If so, a match's batches never vary in size."""
    clocked = False
    """Whether it thinks for a set time. If so, matches play one of its games at a time."""
    compiled = False
    """Whether it runs as compiled code, and no move depends on an earlier one.

    If so, it may be asked for moves that are never played.
    """
    remembers = False
    """Whether it keeps memory through each game, by `View.games` and `View.first`."""
    seconds_a_move: float | None = None
    """A rough, fixed estimate, or None. A slow agent is rated on fewer games by default."""
    choose_one: Callable[[Position, int], int] | None = None
    """None, or `choose` for one packed position and its 64 random bits, with no history.

    With it, `act` of `random` or `minimax:2` is ten times as fast.
    """

    def __init__(self, game: Game, name: str, seed: int | None = None) -> None:
        self.game = make_game(game)
        self.name = name
        seed = checked_seed(seed)
        self._stream = new_streams(None if seed is None else seed + _AGENT_SALT, 1)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # What a base class declared is about its own `choose`, not about a replacement.
        for name in "compiled", "compiled_move", "choose_one":
            declaring = next(base for base in cls.__mro__ if name in vars(base))
            if cls.choose is not getattr(declaring, "choose", cls.choose):
                setattr(cls, name, vars(Agent)[name])

    @functools.cached_property
    def analyses(self) -> bool:
        """Whether it has `analyse(state)`, which returns an `Analysis` of each move."""
        return hasattr(self, "analyse")

    def choose(self, view: View) -> Any:
        """Choose moves in a batch of games. This is the method that a subclass defines.

        Args:
            view: A `View` of the one or more games in which it is to move.

        Returns:
            An action for each game, as a list or an array. The caller checks that they are legal.
        """
        if type(self).act is Agent.act:
            raise NotImplementedError(
                f"{type(self).__name__} must define choose(view) or act(state)"
            )
        return list(acts_on(self.act, view))

    def act(self, state: State, history: Iterable[State] | None = None) -> int:
        """Choose a move in one position.

        For an agent that `remembers`, a state that can follow its last one continues that game.

        Args:
            state: A position of the agent's game.
            history: The game's states, up to and including `state`. It puts the repetition rule in
                force.

        Returns:
            A legal action for the player to move.

        Raises:
            ValueError: If the game is over, or the state is of another game.
            IllegalMoveError: If the agent chose an illegal move.
        """
        state = self.game._own(state)
        if state.over:
            raise ValueError(f"{self.name} has no move to choose: the game is over in {state}")
        lines = None if history is None else [_line(state, history)]
        episode, first = self._episode_of(state) if self.remembers else (new_ids(), True)
        noise = draw_one(self._stream, 0)
        return ask_one(self, state.packed, state._moves, noise, episode, first, lines)

    def act_batch(self, states: Iterable[State], *, threads: int | None = None) -> Numbers:
        """Choose a move in each of many positions, as `act` would on each in turn.

        Outside a `Batch` or a vector environment, each state counts as the first move of a new
        game.

        Args:
            states: `States`, any iterable of states, a `Batch` or a vector environment.
            threads: How many cores to use. The default is all.

        Returns:
            An integer array, with an action for each.
        """
        with using_threads(checked_threads(threads)):
            if hasattr(states, "_ask"):  # A Batch knows its episodes, and skips finished ones.
                return states._ask(self)
            return self._answers(Agent.view(self, states))

    def view(
        self, states: Iterable[State], histories: Iterable[Iterable[State]] | None = None
    ) -> View:
        """Make a `View` for `choose`, in which each state begins a new episode.

        Args:
            states: The positions. Their random bits are drawn from this agent's seed.
            histories: For each state, the `history` that `act` takes.

        Raises:
            ValueError: If a game is over, or there is not one history for each state.
        """
        states = States(states, self.game)
        if states.over.any():
            row = states.over.argmax()
            raise ValueError(f"row {row} has no move to choose: the game is over in {states[row]}")
        lines = None
        if histories is not None:
            if len(listed := list(histories)) != len(states):
                raise ValueError(f"{len(states)} states need as many histories, not {len(listed)}")
            lines = list(map(_line, states, listed))
        episodes, first = new_ids() + np.arange(len(states)), np.ones(len(states), np.bool_)
        noise = self._noise(len(states))
        return View(self.game, states.packed, noise, episodes, first, _lines=lines)

    def compiled_move(self) -> CompiledMove | None:
        """The move of `choose` as a `CompiledMove`, or None if there is none.

        A vector environment's step against it never leaves compiled code. It is shown no history
        and no episode ID.
        """
        return None

    def load_memory(self, view: View, *shape: int) -> NDArray[np.float32]:
        """Read each game's memory, such as a recurrent network's hidden state.

        Args:
            view: What `choose` was given.
            *shape: The shape of one game's memory.

        Returns:
            A float32 array with a row for each game: what `save_memory` last kept, or zeros at the
            agent's first move.
        """
        return self._game_memory.load(view, shape)

    def save_memory(self, view: View, rows: Any) -> None:
        """Keep each game's memory for `load_memory`. That of games long unseen is dropped.

        A game is dropped after 262,144 moves in other games, or 64 times the largest batch if that
        is more. Going on with it then raises RuntimeError.

        Args:
            view: What `choose` was given.
            rows: An array or a tensor, with a row for each game.
        """
        self._game_memory.save(view, as_array(rows))

    @functools.cached_property
    def _game_memory(self) -> Memory:
        return Memory()

    def fingerprint(self) -> str | None:
        """Text that changes whenever its moves might, or None if it has no such text.

        A results store keeps it, to tell whether a resumed run has the same agent.
        """
        return None

    def close(self) -> None:
        """Release whatever the agent holds, such as an outside process."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<agent {self.name} for {self.game}>"

    def _episode_of(self, state: State) -> tuple[int, bool]:
        """The ID of the episode that `state` continues or begins, and whether it begins it."""
        games = vars(self).setdefault("_games_by_seat", {})
        last, game = games.get(state.turn, (None, None))
        going_on = last is not None and can_follow(last, state)
        games[state.turn] = state, game if going_on else new_ids()
        return games[state.turn][1], not going_on

    def _noise(self, count: int) -> RandomBits:
        noise = np.zeros(count, np.int64)
        if type(self).act is Agent.act:  # Another `act` draws its own.
            draw_many(self._stream, noise)
        return noise

    def _answers(self, view: View) -> Numbers:
        if type(self).act is Agent.act:
            return view.ask(self)
        view._require_player(self)
        with evaluation_mode(self):
            return view._checked(self.name, [self.act(state) for state in view.states])


def acts_on(act: Callable[..., Any], view: View) -> Iterator[Any]:
    """A user's `act` on each game, with the history if there is one and it takes one."""
    if view.history and "history" in inspect.signature(act).parameters:
        pairs = zip(view.states, view.history, strict=True)
        return (act(state, history=history) for state, history in pairs)
    return (act(state) for state in view.states)


def _line(state: State, history: Iterable[State]) -> Positions:
    """The end of `history`, from its last capture on."""
    if isinstance(history, str) or not isinstance(history, Iterable):
        raise InputTypeError(f"a history must be the game's states, not {shown(history)}")
    backwards = map(state.game._own, reversed(list(history)))
    quiet = list(itertools.takewhile(lambda earlier: earlier.stores == state.stores, backwards))
    if quiet[:1] != [state]:
        raise ValueError(f"a history must end with the position to move in, which is {state}")
    return pack_positions([earlier.packed for earlier in reversed(quiet)])


def can_follow(last: State, state: State) -> bool:
    """Whether `state` can be its player's next turn after `last`. UCI sends no quiet count."""
    reached = States([last])
    while len(reached := reached.expand()[0]):
        again = reached.turns == last.turn
        same = (reached.boards == state.board).all(1) & (reached.stores == state.stores).all(1)
        if (again & same).any():
            return True
        reached = reached[~again]
    return False


# What an agent remembers of each game in play


_FEWEST_MOVES_KEPT = 2**18
_BATCHES_KEPT = 64  # The other player may have many extra moves in a row.


class Memory:
    """An array for each game, which starts as zeros.

    No agent is told that a game has ended. One is taken to have ended when the agent has since
    chosen a great many moves in others.
    """

    def __init__(self) -> None:
        self._games: OrderedDict[int, tuple[int, Any]] = OrderedDict()  # When last seen, and what.
        self._moves = 0
        self._moves_kept = _FEWEST_MOVES_KEPT

    def load(self, view: View, shape: tuple[int, ...]) -> Any:
        rows = np.zeros((len(view), *shape), np.float32)
        games = view.games.tolist()
        for row in np.flatnonzero(~view.first).tolist():
            if games[row] not in self._games:
                raise RuntimeError(
                    f"an agent with memory was asked about {view.states[row]}, in a game that it "
                    f"has not seen in its last {self._moves_kept:,} moves: give an environment "
                    "that waits so long an agent of its own"
                )
            _, rows[row] = self._games[games[row]]
        return rows

    def save(self, view: View, rows: Any) -> None:
        self._moves += len(view)
        self._moves_kept = max(self._moves_kept, _BATCHES_KEPT * len(view))
        for game, row in zip(view.games.tolist(), rows, strict=True):
            self._games[game] = self._moves, row.astype(np.float32)  # A copy frees the batch.
            self._games.move_to_end(game)
        while self._games:
            last_seen, _ = next(iter(self._games.values()))
            if self._moves - last_seen <= self._moves_kept:
                break
            self._games.popitem(last=False)
