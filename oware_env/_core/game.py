"""The three games as immutable values: the checked way in to the rule kernels."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from oware_env._core.encodings import encoding_named, observe
from oware_env._core.state import (
    PICKLE_VERSION,
    TERMINATIONS,
    TURN_LETTERS,
    IllegalMoveError,
    Outcome,
    State,
    portable_text,
    trusted_state,
)
from oware_env._support.checks import (
    InputTypeError,
    flag,
    one_of,
    shown,
    typed_number,
    unknown,
    whole_number,
)
from oware_env._support.files import check_version
from oware_env.kernels import bits, legal_moves
from oware_env.kernels.arrays import play_one, settle_one
from oware_env.kernels.bits import MOST_PITS
from oware_env.kernels.observe import Floats
from oware_env.kernels.options import GRAND_SLAMS, pack_rules
from oware_env.kernels.rules import result_for

_MOST_QUIET_MOVES = 10**15
MOST_SEEDS_A_PIT = 6
_MINI_OPTIONS = "pits=4,seeds=3"
_RULES = (
    "name",
    "rules",
    "total_seeds",
    "initial_state",
    "position",
    "legal_moves",
    "play",
    "outcome",
    "observe",
)


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """The base class of `Oware`, `Awari` and `Kalah`: one game's rules, with its options.

    A game is frozen and hashable, and holds no position: its methods take and return a `State`.
    `str(game)` is the text that `make_game` reads. A subclass may add methods. One that replaces a
    rule is refused, since compiled code would ignore it.

    Attributes:
        name: "oware", "awari" or "kalah", without the options.
        pits: The pits on each side, which is also the number of actions.
    """

    name: ClassVar[str]
    pits: int = field(default=MOST_PITS, kw_only=True)

    def __post_init__(self) -> None:
        self._keep("pits", whole_number("pits", self.pits, bits.FEWEST_PITS, MOST_PITS))
        if hasattr(self, "seeds"):
            self._keep("seeds", whole_number("seeds", self.seeds, 1, MOST_SEEDS_A_PIT))

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in _RULES if cls.__module__ != __name__ else ():
            definer = next((base for base in cls.__mro__ if name in vars(base)), Game)
            if definer not in (Game, *GAMES.values()):
                raise TypeError(
                    f"{cls.__name__} cannot replace {name}: batches and agents play the compiled "
                    "rules, and would ignore it. Use the game's options, or wrap the environment"
                )

    @functools.cached_property
    def rules(self) -> int:
        """The game and its options as `oware_env.kernels` takes them."""
        options = dataclasses.asdict(self)
        options.pop("seeds", None)
        return pack_rules(self.name, self.total_seeds, **options)

    @functools.cached_property
    def total_seeds(self) -> int:
        """The seeds in play, on the board and in the stores together."""
        if not hasattr(self, "seeds"):
            raise TypeError("Game has no rules of its own: use Oware, Awari or Kalah")
        return 2 * self.pits * self.seeds

    def initial_state(self) -> State:
        """The first position: the same seeds in every pit, and player 0 to move."""
        side = bits.pack_side([self.total_seeds // (2 * self.pits)] * self.pits, 0)
        return trusted_state(self, *settle_one(side, side, 0, 0, self.rules))

    def position(
        self,
        board: Iterable[int] | str,
        stores: Iterable[int] = (0, 0),
        turn: int = 0,
        quiet: int = 0,
    ) -> State:
        """Any position, from its parts or from position text.

        Args:
            board: The seeds in player 0's pits and then player 1's, or the text of a position.
            stores: The seeds that each player has won.
            turn: The player to move, 0 or 1.
            quiet: The moves in a row that captured nothing. Only Oware counts them.

        Returns:
            The state. One in which the rules end the game is finished, with any seeds that they
            award moved to the stores.

        Raises:
            ValueError: If the parts have the wrong shape, or do not hold the game's seeds.
        """
        if isinstance(board, str):
            if (tuple(stores), turn, quiet) != ((0, 0), 0, 0):
                raise ValueError("position text already holds the stores, turn and quiet count")
            return self.position(*_read_position(board, self))
        pits = self._seed_counts("board", board, 2 * self.pits)
        stored = self._seed_counts("stores", stores, 2)
        if (total := sum(pits + stored)) != self.total_seeds:
            raise ValueError(
                f"the position holds {total} seeds, but {self} has {self.total_seeds} seeds"
            )
        turn = whole_number("turn", turn, 0, 1)
        quiet = whole_number(f"the quiet count of {self}", quiet, 0, self._most_quiet_moves())
        sides = (
            bits.pack_side(pits[: self.pits], stored[0]),
            bits.pack_side(pits[self.pits :], stored[1]),
        )
        settled = settle_one(sides[turn], sides[1 - turn], turn, quiet, self.rules)
        return trusted_state(self, *settled)

    def legal_moves(self, state: State) -> tuple[int, ...]:
        """The actions open to the player to move: empty once the game is over."""
        return bits.MOVES_IN_SET[self._own(state)._moves]

    def play(self, state: State, action: int) -> State:
        """Play a move.

        Args:
            state: A state of this game.
            action: A pit of the mover's row, counted from 0 in sowing order.

        Returns:
            The state after it. Its `turn` is the same player's after an extra move.

        Raises:
            IllegalMoveError: If the rules do not allow it.
        """
        state = self._own(state)
        try:
            action = whole_number("an action", action, 0, self.pits - 1)
        except ValueError as error:
            raise IllegalMoveError(str(error)) from None
        if not bits.has_move(state._moves, action):
            raise illegal_move(state, action)
        return trusted_state(self, *play_one(state.packed, action, self.rules))

    def outcome(self, state: State) -> Outcome | None:
        """How the game ended, or None while it goes on."""
        state = self._own(state)
        if not state.over:
            return None
        winner = {1: 0, 0: None, -1: 1}[result_for(state.packed, 0)]
        return Outcome(winner, state.stores, TERMINATIONS[bits.ending_of(state.packed)])

    def observe(self, state: State, encoding: str = "onehot", player: int | None = None) -> Floats:
        """The observation that an environment gives.

        Args:
            state: A state of this game.
            encoding: "onehot", "counts" or "planes".
            player: Whose view it is, 0 or 1. The default is the player to move.

        Returns:
            A new float32 array, with values in [0, 1].
        """
        state = self._own(state)
        player = state.turn if player is None else whole_number("player", player, 0, 1)
        return observe(state.packed, player, self.rules, encoding_named(encoding, self.pits))

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that make it. Those that are keyword-only are left out at their defaults."""
        fields = dataclasses.fields(self)
        stated = (f.name for f in fields if not f.kw_only or getattr(self, f.name) != f.default)
        return {name: getattr(self, name) for name in stated}

    def __eq__(self, other: object) -> bool:
        """A subclass has the rules of its base, so it is the same game."""
        if not isinstance(other, Game):
            return NotImplemented
        return self is other or (self.name, self._options) == (other.name, other._options)

    def __hash__(self) -> int:
        return hash(self._options)

    @functools.cached_property
    def _options(self) -> tuple[Any, ...]:
        return dataclasses.astuple(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": PICKLE_VERSION} | self.options  # Not `rules`, whose layout may change.

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_version("the pickled game", saved.pop("version", 1), PICKLE_VERSION)
        vars(self).update(saved)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"{type(self).__qualname__}({options})"

    def __str__(self) -> str:
        options = ",".join(
            f"{option.name}={getattr(self, option.name)}".lower()
            for option in dataclasses.fields(self)
            if getattr(self, option.name) != option.default
        )
        return f"{self.name}:{options}" if options else self.name

    def _own(self, state: State) -> State:
        """`state` as a state of this game. One made under other options is checked afresh."""
        if not isinstance(state, State):
            raise InputTypeError(f"expected a State of {self}, not {shown(state)}")
        if state.game is self or state.game == self:
            return state
        if (state.game.name, state.game.pits) != (self.name, self.pits):
            raise ValueError(f"the state {state} belongs to {state.game}, not to {self}")
        if state.game.total_seeds != self.total_seeds:
            raise ValueError(
                f"the state {state} belongs to {state.game}, not to {self}: it holds "
                f"{state.game.total_seeds} seeds, but {self} has {self.total_seeds} seeds"
            )
        quiet = state.quiet if self._most_quiet_moves() else 0
        return self.position(state.board, state.stores, state.turn, quiet)

    def _state(self, position: bits.Position) -> State:
        """The state for a position that a kernel made under these rules."""
        return trusted_state(self, position, legal_moves(position, self.rules))

    def _seed_counts(self, what: str, counts: Iterable[int], length: int) -> list[int]:
        if not isinstance(counts, Iterable) or len(listed := list(counts)) != length:
            raise ValueError(f"{what} must be {length} seed counts in {self}, not {shown(counts)}")
        return [whole_number(f"a count in {what}", n, 0, self.total_seeds) for n in listed]

    def _most_quiet_moves(self) -> int:
        return 0

    def _keep(self, option: str, checked: Any) -> None:
        object.__setattr__(self, option, checked)


@dataclass(frozen=True, eq=False, repr=False)
class Oware(Game):
    """Oware by the Abapa rules. Each argument is an attribute too.

    Args:
        quiet_limit: The game ends after this many moves in a row without a capture, from 1 to 250.
            None sets no limit.
        pits: The pits on each side, from 2 to 6.
        seeds: The seeds in each pit at the start, from 1 to 6.
        grand_slam: The rule for a move that would capture all of the opponent's seeds. Under "void"
            it captures none, under "capture" it takes them, and under "forbidden" it is legal only
            if there is no other move.

    Raises:
        ValueError: If an option is out of range.
    """

    name = "oware"
    quiet_limit: int | None = 60
    seeds: int = field(default=4, kw_only=True)
    grand_slam: str = field(default="void", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("grand_slam", one_of("grand_slam rule", self.grand_slam, GRAND_SLAMS))
        if self.quiet_limit is not None:
            limit = whole_number("quiet_limit, unless None,", self.quiet_limit, 1, 250)
            self._keep("quiet_limit", limit)

    def _most_quiet_moves(self) -> int:
        return self.quiet_limit or _MOST_QUIET_MOVES


@dataclass(frozen=True, eq=False, repr=False)
class Awari(Game):
    """A Kalah-like game that sows into both stores. Each argument is an attribute too.

    Args:
        seeds: The seeds in each pit at the start, from 1 to 6.
        pits: The pits on each side, from 2 to 6.

    Raises:
        ValueError: If an option is out of range.
    """

    name = "awari"
    seeds: int = 3


@dataclass(frozen=True, eq=False, repr=False)
class Kalah(Game):
    """Kalah. Each argument is an attribute too.

    Args:
        seeds: The seeds in each pit at the start, from 1 to 6.
        capture_empty: Whether a last seed in an empty pit of one's own is captured even if the
            opposite pit is empty.
        pits: The pits on each side, from 2 to 6.

    Raises:
        ValueError: If an option is out of range.
    """

    name = "kalah"
    seeds: int = 4
    capture_empty: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("capture_empty", flag("capture_empty", self.capture_empty))


GAMES: dict[str, type[Game]] = {game.name: game for game in (Oware, Awari, Kalah)}


def make_game(game: Game | str, **options: Any) -> Game:
    """Make a game.

    Args:
        game: A game, or text such as "oware" or "kalah:seeds=3,capture_empty=true".
        **options: Rule options, which override those of `game`.

    Raises:
        ValueError: If the name or an option is unknown, or a value is out of range.
    """
    if isinstance(game, Game) and not options:
        return game
    if isinstance(game, Game):
        kind, options = type(game), dataclasses.asdict(game) | options
    elif isinstance(game, str):
        name, _, listed = game.strip().lower().partition(":")
        if name == "minioware":
            name, listed = "oware", f"{_MINI_OPTIONS},{listed}"
        kind = GAMES[one_of("game", name, GAMES)]
        options = dict(_read_option(text) for text in listed.split(",") if text.strip()) | options
    else:
        raise InputTypeError(f"a game must be a Game or one of {', '.join(GAMES)}: {shown(game)}")
    for option in options:
        if option not in rule_options(kind):
            raise InputTypeError(unknown(f"{kind.name} option", option, rule_options(kind)))
    return kind(**options)


def rule_options(game: Game | type[Game]) -> list[str]:
    return [option.name for option in dataclasses.fields(game)]


def why_illegal(state: State, action: int) -> str:
    """The reason that an action from 0 to 5 is not among the legal moves."""
    if state.over:
        return "the game is over"
    if action >= (pits := state.game.pits):
        return f"{state.game} has only {pits} pits a side"
    if (seeds := state.board[pits * state.turn + action]) == 0:
        return "that pit is empty"
    if action + seeds >= pits:
        return "it would capture all of the opponent's seeds, which these rules forbid"
    return "the opponent has no seeds and must be fed"


def illegal_move(state: State, action: int, context: str = "") -> IllegalMoveError:
    legal = ", ".join(map(str, bits.MOVES_IN_SET[state._moves])) or "none"
    return IllegalMoveError(
        f"{context}action {action} is illegal in {state}: {why_illegal(state, action)} "
        f"(legal actions: {legal})"
    )


def _read_option(text: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.partition("="))
    words = {"none": None, "true": True, "false": False, "": True}
    number = value.isascii() and value.isdigit() and len(value) < 30
    return name.replace("-", "_"), int(value) if number else words.get(value, value)


def _read_position(text: str, game: Game) -> tuple[list[int], list[int], int, int]:
    fields = [field.strip() for field in text.upper().split("-")]
    holes = next((n for n, field in enumerate(fields) if field in tuple(TURN_LETTERS)), 0)
    seeds, turn, quiet = fields[:holes], fields[holes], fields[holes + 1 :]
    if holes != 2 * game.pits + 2 or len(quiet) > 1:
        found = f", which has {holes - 2} pits," if 2 < holes != 2 * game.pits + 2 else ""
        example = game.play(game.initial_state(), game.pits - 1)
        raise ValueError(
            f"cannot read the position {shown(text)}{found} for {game}: expected "
            f"{2 * game.pits} pits, two stores and S or N, joined by hyphens, as in "
            f"{portable_text(example)}"
        )
    counts = [typed_number(f"each count in {shown(text)}", n, 0) for n in seeds + (quiet or ["0"])]
    return counts[:-3], counts[-3:-1], TURN_LETTERS.index(turn), counts[-1]
