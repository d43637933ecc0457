"""Many states at once, as arrays."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oware_env._core.encodings import encoding_named, observe_batch
from oware_env._core.game import Game, make_game
from oware_env._core.state import PICKLE_VERSION, TERMINATIONS, State, with_reason
from oware_env._support.checks import InputTypeError, shown, whole_number
from oware_env._support.files import check_version
from oware_env._support.limits import require_memory
from oware_env.kernels import arrays, bits
from oware_env.kernels.arrays import ILLEGAL, NONE_FOUND, Flags, Numbers
from oware_env.kernels.bits import MOST_PITS, Positions, new_positions
from oware_env.kernels.observe import Floats

MOST_STATES = 10**8


class States:
    """Any number of states of one game. It is immutable, and its arrays have a row for each state.

    It has a length, and iterates. An integer index gives a `State`, and a slice, a list of rows or
    a boolean array gives `States`.

    Args:
        states: The states, in order.
        game: Their game. It is needed only if there may be no states, or to adopt some made under
            other options.

    Raises:
        ValueError: If a state does not fit the game.
    """

    _game: Game
    _packed: Positions

    def __init__(self, states: Iterable[State], game: Game | str | None = None) -> None:
        if isinstance(states, str) or not isinstance(states, Iterable):
            raise InputTypeError(f"expected a sequence of states, not {shown(states)}")
        if isinstance(states, States) and game in (None, states.game):
            vars(self).update(vars(states))
            return
        listed = list(states)
        game = _one_game(listed, State, "row") if game is None else make_game(game)
        for row, state in enumerate(listed):
            if type(state) is not State or state.game is not game:
                with _naming(row):
                    listed[row] = game._own(state)
        packed = bits.pack_positions([state.packed for state in listed])
        vars(self).update(_game=game, _packed=read_only(packed))

    @staticmethod
    def initial(game: Game | str, n: int) -> States:
        """`n` copies of the game's first position."""
        game, n = make_game(game), whole_number("the number of states", n, 0, MOST_STATES)
        first = bits.pack_positions([game.initial_state().packed])
        require_memory(f"{n:,} states", n * first.nbytes)
        return trusted_states(game, first.repeat(n, 0))

    @staticmethod
    def concatenate(parts: Iterable[States]) -> States:
        """The parts end to end. Raises ValueError if there are none, or their games differ."""
        parts = list(parts)
        game = _one_game(parts, States, "part")
        return trusted_states(game, np.concatenate([part.packed for part in parts]))

    @staticmethod
    def from_arrays(
        game: Game | str,
        boards: ArrayLike,
        stores: ArrayLike = (0, 0),
        turns: ArrayLike = 0,
        quiet: ArrayLike = 0,
    ) -> States:
        """Make states from their parts, as `Game.position` does for one.

        Args:
            game: A game, or its text.
            boards: Shape (n, 2 * pits): player 0's pits, and then player 1's.
            stores: Shape (n, 2), or one pair for every row.
            turns: The player to move: shape (n,), or one value for every row.
            quiet: The moves in a row that captured nothing, likewise.

        Raises:
            ValueError: If the shapes do not fit, or a row does not hold the game's seeds.
        """
        game, boards = make_game(game), _as_array(boards)
        count = len(boards) if boards.ndim else 1
        given = [
            _rows("boards", boards, count, (2 * game.pits,)),
            _rows("stores", stores, count, (2,)),
        ]
        given += [_rows("turns", turns, count, ()), _rows("quiet", quiet, count, ())]
        for row in _doubtful_rows(game, *given):
            with _naming(row):
                game.position(*(column[row : row + 1].tolist()[0] for column in given))
        boards, stores, turns, quiet = (np.array(column, np.int64) for column in given)
        sides = bits.pack_sides(np.dstack([boards.reshape(count, 2, game.pits), stores]))
        packed = new_positions(count)
        arrays.settle_each(sides, turns, quiet, game.rules, packed)
        return trusted_states(game, packed)

    @staticmethod
    def from_packed(game: Game | str, packed: ArrayLike) -> States:
        """The states in an array that `oware_env.kernels` filled. Every row is checked."""
        game, packed = make_game(game), np.array(packed, order="C")
        if packed.dtype != np.int64 or packed.shape[1:] != new_positions(0).shape[1:]:
            raise ValueError(
                f"expected an array like states.packed, not {packed.dtype} of shape {packed.shape}"
            )
        row = arrays.first_unsound(packed, game._most_quiet_moves(), game.rules)
        if row != NONE_FOUND:
            raise ValueError(
                f"row {row} is not a position of {game}: it is damaged, unwritten or another game's"
            )
        return trusted_states(game, packed)

    @property
    def game(self) -> Game:
        """The game that they are all states of."""
        return self._game

    @property
    def packed(self) -> Positions:
        """The positions as `oware_env.kernels` takes them."""
        return self._packed

    @functools.cached_property
    def boards(self) -> Numbers:
        """Shape (n, 2 * pits): player 0's pits, and then player 1's."""
        pits = bits.unpack_sides(self._packed)[:, :, : self._game.pits]
        return read_only(pits.astype(np.int64).reshape(-1, 2 * self._game.pits))

    @functools.cached_property
    def stores(self) -> Numbers:
        """Shape (n, 2): the seeds that each player has won."""
        return read_only(bits.unpack_sides(self._packed)[:, :, bits.STORE].astype(np.int64))

    @functools.cached_property
    def turns(self) -> Numbers:
        """Shape (n,): the player to move, 0 or 1."""
        return read_only(bits.turn_of(bits.columns(self._packed)))

    @functools.cached_property
    def quiet(self) -> Numbers:
        """Shape (n,): the moves in a row that captured nothing. Only Oware counts them."""
        return read_only(bits.quiet_of(bits.columns(self._packed)))

    @functools.cached_property
    def over(self) -> Flags:
        """Shape (n,): whether each game has ended."""
        return read_only(bits.is_over(bits.columns(self._packed)))

    @functools.cached_property
    def masks(self) -> Flags:
        """Shape (n, pits): True for each legal action."""
        masks = np.empty((len(self), self._game.pits), np.bool_)
        arrays.write_masks(self._packed, self._game.rules, masks.view(np.int8))
        return read_only(masks)

    @functools.cached_property
    def results(self) -> Numbers:
        """Player 0's +1, 0 or -1. A game that goes on has 0."""
        return read_only(np.sign(self.stores[:, 0] - self.stores[:, 1]) * self.over)

    def play(self, actions: ArrayLike) -> States:
        """Play an action in each state.

        Args:
            actions: An integer for each state. A finished one ignores its action, and stays.

        Raises:
            IllegalMoveError: If any other is illegal. It names the row.
        """
        checked, refused = checked_actions(self, actions, "actions")
        for row, action in itertools.islice(refused, 1):
            with _naming(row):
                self._game.play(self[row], action)
        after = new_positions(len(self))
        arrays.play_each(self._packed, checked, self._game.rules, after)
        return trusted_states(self._game, after)

    def expand(self) -> tuple[States, Numbers, Numbers]:
        """Play every legal move.

        Returns:
            The states that the moves lead to, the row that each came from, and its action. They
            are ordered by row and then by action.
        """
        count = int(np.count_nonzero(self.masks))
        require_memory("the children of these states", count * (self._packed.strides[0] + 16))
        children, parents, actions = new_positions(count), *np.empty((2, count), np.int64)
        arrays.expand_each(self._packed, self._game.rules, children, parents, actions)
        return trusted_states(self._game, children), parents, actions

    def observe(self, encoding: str = "onehot", player: ArrayLike | None = None) -> Floats:
        """The observations that an environment gives.

        Args:
            encoding: "onehot", "counts" or "planes".
            player: Whose view it is: 0, 1, or one of those for each row. The default is whoever is
                to move.

        Returns:
            A float32 array, with a row for each state.
        """
        players = self.turns if player is None else _rows("player", player, len(self), ())
        if player is not None:
            for row in np.flatnonzero(_outside(players, 1)).tolist():
                with _naming(row):
                    whole_number("player", players[row], 0, 1)
        observers, named = np.array(players, np.int64), encoding_named(encoding, self._game.pits)
        return observe_batch(self._packed, self._game.rules, named, observers)[0]

    def keys(self) -> Numbers:
        """A number for each state, shared only by equal states of the game. It is not a hash.

        It leaves out why a game ended. Quiet counts past 511 count as 511.
        """
        keys = np.empty(len(self), np.int64)
        arrays.write_keys(self._packed, keys)
        return keys

    def __setattr__(self, name: str, _value: Any = None) -> NoReturn:
        raise AttributeError(f"States are immutable: cannot change {name!r}")

    __delattr__ = __setattr__

    def __len__(self) -> int:
        return len(self._packed)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> State: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> States: ...
    def __getitem__(self, index: Any) -> State | States:
        if isinstance(index, int | np.integer) and not isinstance(index, bool):
            return self._game._state(bits.unpack_position(self._packed[index]))
        if isinstance(index, slice):
            return trusted_states(self._game, np.ascontiguousarray(self._packed[index]))
        rows = np.asarray(index)
        if rows.dtype == np.bool_ and rows.shape == (len(self),):
            rows = rows.nonzero()[0]
        if (
            isinstance(index, tuple)
            or rows.ndim != 1
            or (rows.size and rows.dtype.kind not in "iu")
        ):
            raise InputTypeError(
                f"{len(self):,} states take an integer, a slice, a row of integers or a mask of "
                f"that length as an index, not {shown(index)}"
            )
        return trusted_states(self._game, self._packed.take(rows.astype(np.intp, copy=False), 0))

    def __iter__(self) -> Iterator[State]:
        return (self._game._state(bits.unpack_position(words)) for words in self._packed)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, States):
            return NotImplemented
        return self._game == other._game and np.array_equal(self._packed, other._packed)

    def __repr__(self) -> str:
        return f"<{len(self):,} states of {self._game}>"

    def __deepcopy__(self, _memo: object) -> States:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """The arguments of `from_arrays`, and the rows that ended for each reason."""
        endings = bits.ending_of(bits.columns(self._packed))
        reasons = {name.value: np.flatnonzero(endings == n) for n, name in TERMINATIONS.items()}
        return {
            "version": PICKLE_VERSION,
            "game": self._game,
            "boards": self.boards.astype(np.uint8),
            "stores": self.stores.astype(np.uint8),
            "turns": self.turns.astype(np.uint8),
            "quiet": np.array(self.quiet),
            "reasons": reasons,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_version("the pickled states", saved["version"], PICKLE_VERSION)
        arguments = (saved[name] for name in ("game", "boards", "stores", "turns", "quiet"))
        packed = States.from_arrays(*arguments).packed.copy()
        for reason, rows in saved["reasons"].items():
            packed[rows] = np.stack(with_reason(bits.columns(packed[rows]), reason), 1)
        vars(self).update(vars(States.from_packed(saved["game"], packed)))


def trusted_states(game: Game, packed: Positions) -> States:
    """Wrap what a kernel wrote, unchecked. Nothing may change the array afterwards."""
    states = object.__new__(States)
    states.__dict__.update(_game=game, _packed=read_only(packed))
    return states


def read_only(array: Any) -> Any:
    view = array[...]
    view.setflags(write=False)
    return view


def checked_actions(
    states: States, given: Any, what: str
) -> tuple[Numbers, Iterable[tuple[int, Any]]]:
    """A copy with ILLEGAL for whatever is no legal action, and those rows with what they held."""
    listed = isinstance(given, list | tuple | range)
    shape = (len(given),) if listed else getattr(given, "shape", None)
    if shape != (len(states),):
        found = shown(given) if shape is None else f"of shape {tuple(shape)}"
        raise ValueError(
            f"{what} must be {len(states):,} integers, one for each state, not {found}"
        )
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu":
        actions = np.array(given, np.int64)
    else:
        given = given if listed else given.tolist()
        actions = np.fromiter(map(_action, given), np.int64, len(states))
    if not arrays.strike_illegal(states.packed, states.game.rules, actions):
        return actions, ()
    rows = np.flatnonzero((actions == ILLEGAL) & ~states.over).tolist()
    return actions, ((row, given[row]) for row in rows)


def _action(answer: Any) -> Any:
    if type(answer) is np.int64:  # By far the commonest, and the kernel checks its range.
        return answer
    try:
        return whole_number("an action", answer, 0, MOST_PITS - 1)
    except ValueError:
        return ILLEGAL


@contextmanager
def _naming(row: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise type(error)(f"row {row}: {error}") from None


def _one_game(parts: list[Any], kind: Any, what: str) -> Game:
    if not parts:
        raise ValueError("with no states there is no game: use States.initial(game, 0)")
    for index, part in enumerate(parts):
        if not isinstance(part, kind):
            raise InputTypeError(f"{what} {index}: expected a {kind.__name__}, not {shown(part)}")
        if part.game is not parts[0].game and part.game != parts[0].game:
            raise ValueError(
                f"{what} {index} is of {part.game}, but {what} 0 is of {parts[0].game}"
            )
    return parts[0].game


def _as_array(given: Any) -> NDArray[Any]:
    """Integers, or else the values as they were given, so that an error can name the right one."""
    with suppress(ValueError):
        if (array := np.asarray(given)).dtype.kind in "iu":
            return array
    return np.array(given, object)


def _rows(what: str, given: Any, count: int, shape: tuple[int, ...]) -> NDArray[Any]:
    array, whole = _as_array(given), (count, *shape)
    if array.shape == (count,) and array.dtype == object and any(map(np.iterable, array)):
        return array  # Rows of unequal length, the first wrong one of which will be named.
    if array.shape == whole or (array.shape == shape and what != "boards"):
        return np.broadcast_to(array, whole)
    wanted = f"(n, {shape[0]})" if what == "boards" else whole
    raise ValueError(f"{what} must have shape {wanted}, not {array.shape}")


def _outside(column: NDArray[Any], most: int) -> Any:
    """The rows that may hold something other than whole numbers from 0 to `most`."""
    if column.dtype == object:
        return np.ones(len(column), np.bool_)
    return ((column < 0) | (column > most)).any(tuple(range(1, column.ndim)))


def _doubtful_rows(game: Game, boards: Any, stores: Any, turns: Any, quiet: Any) -> Numbers:
    doubtful = _outside(boards, game.total_seeds) | _outside(stores, game.total_seeds)
    doubtful |= _outside(turns, 1) | _outside(quiet, game._most_quiet_moves())
    if not doubtful.all():
        doubtful |= boards.sum(1) + stores.sum(1) != game.total_seeds
    return np.flatnonzero(doubtful)
