"""Many games at once: their records, and the loop that runs a step and asks agents on the way."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from gymnasium.error import ResetNeeded

from oware_env._agents.agent import Agent
from oware_env._agents.view import View
from oware_env._batch import step
from oware_env._batch.opponents import Opponent, Opponents, no_move_left
from oware_env._batch.setup import Setup
from oware_env._batch.step import GAME, Context, Records, Step
from oware_env._core.game import illegal_move
from oware_env._core.state import IllegalMoveError, State
from oware_env._core.states import MOST_STATES, States, trusted_states
from oware_env._support.checks import InputTypeError, checked_seed, shown, whole_number
from oware_env._support.limits import require_memory
from oware_env._support.threads import Halt, checked_threads, is_brief, spread, using_threads
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Positions, new_positions, pack_positions, unpack_position
from oware_env.kernels.history import Lines, Replayed, begin_lines, new_lines
from oware_env.kernels.observe import Floats
from oware_env.kernels.rng import RandomBits, first_seed, new_ids, new_streams

Seeds = int | Sequence[int | None] | None

# NumPy makes a small array sooner from a dtype than from a type.
_FLOAT32, _INT8, _INT64, _BOOL = map(np.dtype, (np.float32, np.int8, np.int64, np.bool_))
_NO_ACTIONS = np.empty(0, np.int64)
_NO_RECORDS = np.empty(0, GAME)
_SECONDS_A_GAME = 3e-8  # Of a step, beside the opponent's move and the observation.
_SECONDS_A_NUMBER = 2e-10  # Of an observation.


class NotStartedError(ResetNeeded, RuntimeError, AttributeError):
    """As an AttributeError, it lets `hasattr` ask about the position before the first reset."""


class Result(NamedTuple):
    """A step, with what it takes Python to add."""

    step: Step
    exact_values: Floats | None

    def infos(self) -> dict[str, Any]:
        """The learners' infos, as arrays."""
        infos: dict[str, Any] = {
            "action_mask": self.step.masks,
            "illegal_move": self.step.illegal,
            "seat": self.step.seats,
            "opponent": self.step.opponents,
        }
        if self.exact_values is not None:
            infos["exact_values"] = self.exact_values
        return infos


class Games:
    """`count` games. With `opponents` a learner has one seat of each, and otherwise both.

    `records` has a row for each game, with the fields of `step.GAME`. `lines` has their histories,
    under the repetition rule. A step or a reset that raises leaves both as they were.
    """

    def __init__(
        self,
        setup: Setup,
        count: int,
        *,
        opponents: Opponents | None = None,
        seat: int = step.BOTH_SEATS,
        autoreset: int = step.NO_AUTORESET,
        max_episode_steps: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.setup, self.seat, self._autoreset = setup, seat, autoreset
        self.count = whole_number("the number of environments", count, 1, MOST_STATES)
        self._limit, self._threads = checked_limit(max_episode_steps), checked_threads(threads)
        # Two steps' observations and records are alive at once.
        each = 8 * setup.layout.size + 260
        if setup.end_on_repetition:
            each += sum(part.nbytes for part in new_lines(1))
        require_memory(f"{self.count:,} environments", self.count * each)
        self.records = np.zeros(self.count, GAME)
        self.records["rng"] = new_streams(None, self.count)
        self.lines = new_lines(self.count) if setup.end_on_repetition else None
        self.started = False
        self._starts = self._start_positions(setup.position)
        self.records["position"] = self._starts
        self.adopt(opponents or Opponents([], [], []))
        self._spare = self.records.copy()  # What the next step writes.
        self._finals = self.records.copy() if autoreset == step.SAME_STEP else _NO_RECORDS

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_context": None}  # It has addresses, which hold in this process only.

    def reset(self, seed: Seeds, position: Any = None, rows: Numbers | None = None) -> Result:
        """Seed and start `rows`, or all, from `position`: one for all, or a list of one each."""
        if rows is not None and len(rows) < self.count:
            self.require_started("a partial reset")
        rows = np.arange(self.count) if rows is None else rows
        self.opponents.require_own_process()
        self.update_opponents()
        context, records = self._usual_context(), self.records.copy()
        if position is not None:
            usual = Context(*self._context_with(self.opponents))
            usual.options["opening_moves"] = 0
            context = tuple(usual._replace(starts=self._start_positions(position)))
        if isinstance(seed, list | tuple | np.ndarray):
            seeds = self._one_each("seeds", seed)
            for row in rows:
                if seeds[row] is not None:
                    records["rng"][row] = new_streams(checked_seed(seeds[row]), 1)[0]
        elif seed is not None:
            first = first_seed(whole_number("seed", seed, 0))
            records["rng"][rows] = new_streams(first, self.count)[rows]
        records["phase"][rows] = step.STARTING
        return self._run(records, _NO_ACTIONS, context)

    def step(self, actions: Any) -> Result:
        """Play an action in every game, and the opponents' replies."""
        actions = self._checked(actions)
        if self.opponents.earlier or self.opponents.league:
            self.update_opponents()
        result = self._run(self._spare, actions, self._context or self._usual_context())
        if self.opponents.has_league:
            self._report(result.step.terminated.nonzero()[0])
        return result

    def look(self, records: Records, opponents: Opponents | None = None) -> Step:
        """The observations of some records that are READY, with no rewards or flags."""
        context = self._context_with(opponents) if opponents else self._usual_context()
        out = self._new_step(len(records))
        arrays = context, self.lines, tuple(out), _NO_RECORDS
        step.advance(0, len(records), records, records, _NO_ACTIONS, False, 0, *arrays)
        return out

    def result(self, records: Records, out: Step) -> Result:
        return Result(out, self._exact_values(records, out) if self.setup.exact_values else None)

    def endings(self, out: Step, rows: Numbers) -> Result:
        """How those games ended, which the latest step, `out`, has already restarted."""
        records = self._finals.take(rows)
        last = self.look(records)
        last.illegal[:] = out.illegal[rows]
        return self.result(records, last)

    def adopt(self, opponents: Opponents) -> None:
        """Take these opponents. The records' indices must already be theirs."""
        self.opponents = opponents
        self._context: tuple[Any, ...] | None = None  # A Context, as the kernel takes it.
        self._seconds_a_game = _SECONDS_A_GAME + _SECONDS_A_NUMBER * self.setup.layout.size
        self._seconds_a_game += opponents.seconds_a_move
        self._is_brief = is_brief(self.count * self._seconds_a_game)

    def set_opponents(self, opponents: Opponents) -> None:
        """Draw new games from this mix. Those in progress keep their opponents."""
        old, self.records = self.opponents, self.records.copy()
        before = old.mix + old.earlier
        if old.league and old.league is not opponents.league:
            before = [own._replace(league=old.league) for own in old.mix] + old.earlier
        earlier = [own for own in before if not _is_among(own, opponents.mix)]
        self.adopt(opponents.with_earlier(earlier))
        if self.started:
            places = {id(own): place for place, own in enumerate(opponents.mix + earlier)}
            moved = np.array([places[id(own)] for own in before])
            self.records["opponent"] = moved[self.records["opponent"]]
        self.drop_idle_opponents()

    def update_opponents(self) -> None:
        """Follow any change in the league, and let go of the opponents that no game has."""
        if (renewed := self.opponents.renewed(self.setup)) is not self.opponents:
            self.set_opponents(renewed)
        else:
            self.drop_idle_opponents()

    def drop_idle_opponents(self) -> None:
        if self.opponents.earlier:
            indices = self.records["opponent"]
            kept, indices[:] = self.opponents.without_idle(indices)
            if kept is not self.opponents:
                self.adopt(kept)

    def place(self, positions: Positions, rngs: RandomBits) -> None:
        """Begin each game at a live position, with that RNG state and no random opening."""
        self.records = np.zeros(self.count, GAME)
        self.records["position"], self.records["rng"] = positions, rngs
        self.records["episode"] = new_ids() + 2 * np.arange(self.count)
        if self.lines:
            begin_lines(self.lines, np.arange(self.count), positions)
        self.started = True

    def view(self, rows: Numbers, agent: Agent | None = None) -> View:
        """Some live games, with noise from their own RNGs, or from that of `agent`."""
        return self._view(self.records, self.lines, rows, agent)

    def play(self, rows: Numbers, actions: Numbers) -> None:
        """Play checked actions in some games, with no reward or observation. ILLEGAL forfeits."""
        self.lines = self.lines and self.lines.with_room()
        step.play_each(self.records, rows, actions, self.setup.game.rules, self.lines)

    def ask(self, agent: Agent) -> Numbers:
        """An agent's action for each game, or 0, which will be ignored, for a finished one."""
        self.require_started("asking an agent to move")
        rows, actions = np.flatnonzero(~self.records["finished"]), np.zeros(self.count, np.int64)
        actions[rows] = agent._answers(self.view(rows, agent))
        return actions

    def state(self, row: int) -> State:
        return self.setup.game._state(unpack_position(self.records["position"][row]))

    def states(self) -> States:
        self.require_started("asking for positions")
        return trusted_states(self.setup.game, self.records["position"].copy())

    def observations(self, out: Step) -> Any:
        """A step's observations, as the observation space has them."""
        shape = self.setup.layout.shape
        observations = out.observations if len(shape) == 1 else out.observations.reshape(-1, *shape)
        return self.setup.in_space(observations, out.masks)

    def each_observation(self, out: Step) -> Iterator[Any]:
        """The same, as a single environment's space has each."""
        observations = out.observations.reshape(-1, *self.setup.layout.shape)
        return map(self.setup.in_space, observations, out.masks)

    def require_started(self, what: str) -> None:
        if not self.started:
            raise NotStartedError(f"call reset() before {what}")

    def _run(self, records: Records, actions: Numbers, context: tuple[Any, ...]) -> Result:
        """Bring `records` to READY, asking opponents as they are needed, and then adopt them."""
        out, lines = self._new_step(self.count), self.lines and self.lines.for_a_step()
        arrays = context, lines, tuple(out), self._finals
        phase, row = self._advance(self.records, records, actions, False, new_ids(), *arrays)
        while phase == step.REPLYING:
            rows = np.flatnonzero(records["phase"])  # Every other game is READY.
            view = self._view(records, lines, rows)
            with using_threads(self._threads):
                records["reply"][rows] = self.opponents.ask(records["opponent"][rows], view)
            phase, row = self._advance(self.records, records, _NO_ACTIONS, True, new_ids(), *arrays)
        if phase != step.READY:
            self._fail(phase, int(row), records, actions, Context(*context))
        result = self.result(records, out)
        self.records, self._spare, self.lines, self.started = records, self.records, lines, True
        return result

    def _report(self, rows: Numbers) -> None:
        if len(rows):
            ended = (self._finals if self._autoreset == step.SAME_STEP else self.records).take(rows)
            scores = np.empty(len(rows))
            step.write_scores(ended, scores)
            self.opponents.report(ended["opponent"], scores.tolist())

    def _advance(self, *arguments: Any) -> tuple[int, int]:
        """`step.advance` for all the games, on as many threads as pay."""
        if self._is_brief:
            return step.advance(0, self.count, *arguments)
        endings = []

        def work(part: slice, _halt: Halt) -> None:
            endings.append(step.advance(part.start, part.stop, *arguments))

        with using_threads(self._threads):
            spread(work, self.count, self._seconds_a_game)
        return max(endings, key=lambda ending: (ending[0], -ending[1]))  # The worst, and earliest.

    def _fail(
        self, phase: int, row: int, records: Records, actions: Numbers, context: Context
    ) -> NoReturn:
        game = self.setup.game
        if phase == step.BAD_ACTION:
            self._check_range(actions)
            raise illegal_move(self.state(row), actions[row], f"environment {row}: ")
        if phase == step.NO_START:
            start = context.starts[min(row, len(context.starts) - 1)]
            raise no_move_left(game._state(unpack_position(start)))
        name = self.opponents.agents[records["opponent"][row]].name
        state = game._state(unpack_position(records["position"][row]))
        raise IllegalMoveError(f"the compiled move of the agent {name} is illegal in {state}")

    def _usual_context(self) -> tuple[Any, ...]:
        self._context = self._context or self._context_with(self.opponents)
        return self._context

    def _context_with(self, opponents: Opponents) -> tuple[Any, ...]:
        setup, options = self.setup, np.zeros(1, step.OPTIONS)
        options["rules"] = setup.game.rules
        options["encoding"] = setup.layout.code
        options["capture_reward"] = setup.capture_reward
        options["on_illegal"] = setup.on_illegal
        options["opening_moves"] = setup.opening_moves
        options["max_episode_steps"] = self._limit or 0
        options["autoreset"] = self._autoreset
        options["seat"] = self.seat
        return tuple(Context(options, self._starts, opponents.table, opponents.odds))

    def _new_step(self, count: int) -> Step:
        return Step(
            np.empty((count, self.setup.layout.size), _FLOAT32),
            np.empty((count, self.setup.game.pits), _INT8),
            np.empty(count, _INT64),
            np.empty(count, _INT64),
            np.zeros(2 * count if self.seat == step.BOTH_SEATS else count, _FLOAT32),
            np.zeros(count, _BOOL),
            np.zeros(count, _BOOL),
            np.zeros(count, _BOOL),
        )

    def _exact_values(self, records: Records, out: Step) -> Floats:
        with using_threads(self._threads):
            return self.setup.values_of(records["position"], out.masks)

    def _view(
        self, records: Records, lines: Lines | None, rows: Numbers, agent: Agent | None = None
    ) -> View:
        game, count = self.setup.game, len(rows)
        positions, episodes = new_positions(count), np.empty(count, np.int64)
        noise = np.empty(count, np.int64) if agent is None else agent._noise(count)
        first = np.empty(count, np.bool_)
        step.gather(records, rows, agent is None, positions, noise, episodes, first)
        histories = lines and Replayed(lines, rows, game.rules)
        return View(game, positions, noise, episodes, first, _lines=histories)

    def _checked(self, actions: Any) -> Numbers:
        """A copy of a step's actions, whose range the kernel will check."""
        self.require_started("step()")
        actions = np.asarray(actions)
        if actions.dtype is _INT64 and actions.shape == (self.count,):
            return actions.copy()
        if actions.shape != (self.count,):
            raise ValueError(f"actions must have shape ({self.count},), not {actions.shape}")
        if actions.dtype.kind not in "iu":
            raise InputTypeError(
                f"actions must be whole numbers from 0 to {self.setup.game.pits - 1}, "
                f"not {actions.dtype} values such as {shown(actions[0])}"
            )
        if actions.dtype.kind == "u":  # The largest would wrap round.
            self._check_range(actions)
        return actions.astype(np.int64)

    def _check_range(self, actions: Numbers) -> None:
        last = self.setup.game.pits - 1
        if (outside := (actions < 0) | (actions > last)).any():
            row = outside.argmax()
            whole_number(f"the action for environment {row}", actions[row], 0, last)

    def _start_positions(self, position: Any) -> Positions:
        if isinstance(position, States):
            states = States(self._one_each("positions", position), self.setup.game)
            if states.over.any():
                row = states.over.argmax()
                raise ValueError(f"cannot start from row {row}: the game is over in {states[row]}")
            return states.packed.copy()
        if isinstance(position, list | tuple):
            starts = map(self.setup.live_state, self._one_each("positions", position))
            return pack_positions([state.packed for state in starts])
        return pack_positions([self.setup.live_state(position).packed])

    def _one_each(self, what: str, values: Any) -> Any:
        if len(values) != self.count:
            raise ValueError(f"expected {self.count} {what}, one an environment, not {len(values)}")
        return values


def _is_among(opponent: Opponent, others: list[Opponent]) -> bool:
    return any(opponent is other for other in others)


def checked_limit(steps: int | None) -> int | None:
    """As in `gymnasium.make`, -1 lifts the limit that an ID has."""
    if steps is None or (type(steps) is int and steps == -1):
        return None
    return min(whole_number("max_episode_steps", steps, 1), np.iinfo(np.int64).max)
