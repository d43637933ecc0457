"""The computer's side: who can be played, their moves within a time limit, and their failures.

The roster is settled at start-up, and a request can only pick from it. Slow work runs on daemon
threads, so that even a user's agent that never returns holds up neither a request nor the end of
the process.
"""

import asyncio
import contextvars
import logging
import math
import sysconfig
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import oware_agents
import oware_cli
import oware_env
from oware_agents import Minimax
from oware_agents._players import MAX_DEPTH
from oware_agents._search import Budget, remind, think, warm_up
from oware_agents._solver import solves_whole_games
from oware_cli.clock import CLOCK
from oware_cli.rulebook import title
from oware_env import Agent, Game, IllegalMoveError, Oware, State, make_agent, make_game
from oware_env._support.checks import shown
from oware_env._support.threads import enforce_time_limit, time_limit

T = TypeVar("T")

MOST_SEARCHES = 4
_GRACE_SECONDS = 2.0  # For a search to notice its limit and answer.
_WAIT_SECONDS = 1.0  # How long a request waits on a preparation before it says "not yet".
WARM_UP_SECONDS = 0.25
_LONGEST_MESSAGE = 200  # Characters of an agent's error that the page is given.


class NotYetError(Exception):
    """The same request will be answered later. The message says what the wait is for."""


class StuckError(Exception):
    """An agent is still busy with a move whose time ran out."""


class MoveLock:
    """Lets an agent think about one move at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._overdue_at = math.inf

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        """Wait for the lock, within the caller's time limit, to keep it for about `seconds`."""
        while not self._lock.acquire(timeout=0.02):
            if CLOCK.now() > self._overdue_at:
                raise StuckError
            enforce_time_limit()
        self._overdue_at = CLOCK.now() + seconds + _GRACE_SECONDS
        try:
            yield
        finally:
            self._overdue_at = math.inf
            self._lock.release()


class Thinker:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._searches = 0
        self._preparations: dict[Hashable, Future[Any]] = {}

    @property
    def preparing(self) -> bool:
        return not all(job.done() for job in self._preparations.values())

    def begin(self, key: Hashable, prepare: Callable[[], T]) -> Future[T]:
        """Start `prepare` in the background, unless it has been started under this key."""
        if key not in self._preparations:
            self._preparations[key] = _started(prepare)
        return self._preparations[key]

    async def prepared(self, key: Hashable, prepare: Callable[[], T], message: str) -> T:
        """The result of `prepare`, which runs once a key with no limit, and again if it failed."""
        job = self.begin(key, prepare)
        if not await _finished(job, _WAIT_SECONDS):
            raise NotYetError(message)
        if job.exception() and self._preparations.get(key) is job:
            del self._preparations[key]
        return job.result()

    async def think(self, search: Callable[[], T], abandoned: Callable[[], Awaitable[bool]]) -> T:
        """The result of `search`, or TimeoutError. It is stopped if nobody waits any longer."""
        if self._searches >= MOST_SEARCHES:
            raise NotYetError("The server is busy with other games.")
        stop = threading.Event()

        def limited() -> T:
            with time_limit(math.inf, stop):
                return search()

        job, deadline = _started(limited), CLOCK.now() + self.seconds
        self._searches += 1
        try:
            while not await _finished(job, 0.02):
                if await abandoned():
                    raise NotYetError("The request was withdrawn.")
                if CLOCK.now() > deadline:
                    stop.set()
                if CLOCK.now() > deadline + _GRACE_SECONDS:
                    raise TimeoutError
            return job.result()
        finally:
            stop.set()
            self._searches -= 1


def _started(work: Callable[[], T]) -> Future[T]:
    job: Future[T] = Future()

    def run() -> None:
        try:
            job.set_result(work())
        except Exception as error:
            job.set_exception(error)
        except BaseException as error:  # Such as sys.exit() in a user's agent.
            job.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__))

    settings = contextvars.copy_context()  # Such as how many threads a search may use.
    threading.Thread(target=settings.run, args=[run], name="oware-thinking", daemon=True).start()
    return job


async def _finished(job: Future[Any], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not job.done() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)
    return job.done()


_MINIMAX, _SEARCH, _LEARNED, _OWN = "Minimax", "Search", "Learned", "Yours"


@dataclass(frozen=True)
class Opponent:
    """An entry on the page's menu. Those without a group are the headline levels.

    One without a `game` plays under any rule options, and is made afresh for each move. The others
    are made once for their `game` (a user's is `made` at start-up, ours on first use) and play one
    move at a time.
    """

    name: str
    label: str
    group: str | None
    game: Game | None = None
    made: Agent | None = None
    lock: MoveLock = field(default_factory=MoveLock)


_FOR_ANY_RULES = [
    Opponent(name, label, group)
    for name, label, group in [
        ("easy", "Easy", None),
        ("ruthless", "Ruthless", None),
        ("random", "Random", "Chance"),
        ("engine:100ms", "Engine, 0.1 s", _SEARCH),
        ("engine:1000ms", "Engine, 1 s", _SEARCH),
        ("mcts:1000", "MCTS, 1,000", _SEARCH),
        ("mcts:10000", "MCTS, 10,000", _SEARCH),
        ("mcts:100000", "MCTS, 100,000", _SEARCH),
    ]
]
_LEARNERS = {"ppo": "PPO", "zero": "Zero", "zero:100ms": "Zero, 0.1 s"}
_DEPTHS = [
    Opponent(f"minimax:{depth}", f"Minimax {depth}", _MINIMAX) for depth in range(1, MAX_DEPTH + 1)
]


class Roster:
    """The built-in agents that work for each of `games`, after the user's `own`."""

    def __init__(
        self,
        games: Sequence[Game],
        own: Sequence[str] = (),
        encoding: str = "onehot",
        mask_in_observation: bool = False,
    ) -> None:
        self.games = list(dict.fromkeys(games))
        self._own: dict[Game, list[Opponent]] = {game: [] for game in self.games}
        self._built_in = {game: list(_built_in(game)) for game in self.games}
        try:
            for name in dict.fromkeys(own):
                self._add_own(name, encoding, mask_in_observation)
        except BaseException:
            self.close()
            raise

    def nearest(self, game: Game) -> Game:
        """The game on offer that is most like `game`, or itself if none has its name."""
        family = [offered for offered in self.games if offered.name == game.name]
        alike = [offered for offered in family if _play_alike(offered, game)]
        return game if game in self.games else [*alike, *family, game][0]

    def opponents(self, game: Game) -> list[Opponent]:
        """For any game: a record may bring rule options that were not offered."""
        home = self.nearest(game)
        home = home if _play_alike(home, game) else game
        own, built_in = self._own.get(home, []), self._built_in.get(home, [])
        built_in = [each for each in built_in if each.name != "perfect" or home == game]
        taken = {opponent.name for opponent in own}
        rest = [*_FOR_ANY_RULES, *built_in, *_DEPTHS]
        return [*own, *(opponent for opponent in rest if opponent.name not in taken)]

    def absent(self, game: Game) -> list[tuple[Opponent, str]]:
        """Those that a person might look for and cannot play in this game, each with the reason."""
        unserved = f"the server was not started with --game {game}"
        unsolved = unserved if solves_whole_games(game) else "this game is too big to solve"
        untrained = unserved if game == make_game(game.name) else "it was trained for other rules"
        own = {opponent.name: opponent for made in self._own.values() for opponent in made}
        wanted = [
            *((o, f"it was made for {title(o.game)}") for o in own.values() if o.game),
            (Opponent("perfect", "Perfect", _SEARCH), unsolved),
            *(
                (Opponent(name, label, _LEARNED), untrained)
                for name, label in _LEARNERS.items()
                if name not in own
            ),
        ]
        present = {opponent.name for opponent in self.opponents(game)}
        return [(opponent, reason) for opponent, reason in wanted if opponent.name not in present]

    def opponent(self, game: Game, name: str) -> Opponent:
        offered = {opponent.name: opponent for opponent in self.opponents(game)}
        if name not in offered:
            raise ValueError(
                f"{shown(name)} is not offered for {game}: start the server with --agent to add it"
            )
        return offered[name]

    def close(self) -> None:
        for opponents in self._own.values():
            for opponent in opponents:
                if opponent.made:
                    opponent.made.close()

    def _add_own(self, name: str, encoding: str, mask_in_observation: bool) -> None:
        """Offer it for the games that it can be made for: a policy usually knows only one."""
        failures = []
        for game, opponents in self._own.items():
            try:
                made = make_agent(
                    name, game, encoding=encoding, mask_in_observation=mask_in_observation
                )
                opponents.append(Opponent(name, name, _OWN, game, made))
            except ValueError as error:
                failures.append(error)
        if len(failures) == len(self.games):
            raise failures[0]


def _play_alike(one: Game, other: Game) -> bool:
    """The quiet limit changes neither the board nor the moves, and most files do not state it."""
    any_limit = {"quiet_limit": None}
    return (one.name, one.options | any_limit) == (other.name, other.options | any_limit)


def _built_in(game: Game) -> Iterator[Opponent]:
    # Not made here, because that would build its table for people who never choose it.
    if solves_whole_games(game):
        yield Opponent("perfect", "Perfect", _SEARCH, game)
    for name, label in _LEARNERS.items():
        with suppress(ValueError, OSError):  # It has no weights for these rules.
            make_agent(name.partition(":")[0], game)
            yield Opponent(name, label, _LEARNED, game)


_LIBRARIES = [
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *(package.__path__[0] for package in (oware_agents, oware_cli, oware_env)),
]


class AgentError(Exception):
    """An agent could not be made, or failed to choose a move."""


def reported(label: str, error: Exception) -> AgentError:
    """Log the traceback, and give the error's type and its place in the user's own code."""
    logging.getLogger(__name__).error("oware: %s could not move", label, exc_info=error)
    # On its way out through a generator, Python turns a StopIteration into a RuntimeError.
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        error = error.__cause__
    message = " ".join(str(error).split())
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]}…"
    reason = ": ".join(filter(None, [type(error).__name__, message]))
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _LIBRARIES))]
    # An illegal answer is found after the agent has returned, so no line is to blame.
    if own or not isinstance(error, IllegalMoveError):
        place = (own or frames)[-1]
        reason += f" ({Path(place.filename).name}, line {place.lineno}, in {place.name})"
    return AgentError(f"{label} could not move: {reason}")


_INSTANT_DEPTH = 6  # Over in microseconds. It is also the depth of `ruthless`.


@dataclass(frozen=True)
class Reply:
    action: int
    comment: str | None = None


async def reply(
    opponent: Opponent,
    states: list[State],
    thinker: Thinker,
    abandoned: Callable[[], Awaitable[bool]],
    repetition_rule: bool = False,
) -> Reply:
    """The computer's move. Running out of time still gives one, with a comment saying whose."""
    actual = states[-1]
    states = [_as_in(opponent.game, state) for state in states]
    state = states[-1]
    game = state.game
    message = f"{opponent.label} is getting ready. The first time, this can take a minute or two."
    key = opponent.name, opponent.game
    # Plain minimax moves, each deeper than the last, to fall back on.
    found: list[tuple[int, int]] = []

    def search() -> int:
        found.append((_INSTANT_DEPTH, Minimax(actual.game, _INSTANT_DEPTH).act(actual)))
        agent = kept or make_agent(opponent.name, game)
        if agent.compiled and len(moves := game.legal_moves(state)) == 1:
            return moves[0]  # A search would spend its whole budget on it.
        lock = opponent.lock if kept else MoveLock()
        with lock.held(thinker.seconds), _blaming(opponent):
            remind(agent, states, repetition_rule)
            for thought in think(agent, state, Budget(), states if repetition_rule else None):
                if thought.stand_in and (thought.depth or 0) > _INSTANT_DEPTH:
                    found.append((thought.depth or 0, thought.action))
            return thought.action

    try:
        kept = await thinker.prepared(key, lambda: _prepare(opponent, game), message)
        return Reply(await thinker.think(search, abandoned))
    except (NotYetError, AgentError):
        raise
    except StuckError:
        raise AgentError(
            f"{opponent.label} is stuck: it has still not answered an earlier move. "
            "Restarting the server frees it."
        ) from None
    except Exception as error:
        if not (isinstance(error, TimeoutError) and found):
            raise reported(opponent.label, error) from error
        depth, action = found[-1]
        late = f"{opponent.label} ran out of time ({thinker.seconds:g} s)"
        return Reply(action, f"{late}, so this is the move of minimax at depth {depth}.")


@contextmanager
def _blaming(opponent: Opponent) -> Iterator[None]:
    """Tell an agent's own TimeoutError from the one with which our time limit stops it."""
    try:
        yield
    except TimeoutError as error:
        enforce_time_limit()
        raise reported(opponent.label, error) from error


def _as_in(game: Game | None, state: State) -> State:
    """`state` under an opponent's own quiet limit, with as many moves left as that allows."""
    if game == state.game or not (isinstance(game, Oware) and isinstance(state.game, Oware)):
        return state
    own, actual = game.quiet_limit, state.game.quiet_limit
    quiet = max(0, own - (actual - state.quiet)) if own and actual else 0
    return game.position(state.board, state.stores, state.turn, quiet)


def _prepare(opponent: Opponent, game: Game) -> Agent | None:
    """Compile what the opponent needs, and return the agent if it is one to keep."""
    start = game.initial_state()
    Minimax(game, _INSTANT_DEPTH).act(start)
    agent = opponent.made or make_agent(opponent.name, game)
    with suppress(Exception), time_limit(WARM_UP_SECONDS):  # A real move will report any failure.
        warm_up(agent, WARM_UP_SECONDS)
    return agent if opponent.game else None
