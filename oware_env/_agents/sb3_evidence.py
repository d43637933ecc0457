"""Working out a Stable-Baselines3 model's game and preprocessing, from what it has kept.

A model keeps the last observations that it saw, in its saved file too. They must decode to
positions of the game that encode to the same observations, or else the model is refused.

VecNormalize's statistics, or else the optimiser's state, cover all of training. They must show a
to-move input that was always 1, and a quiet count if the game has a limit. The action space names
the game of a model that was trained once, and a live model's environment shows its wrappers. Where
nothing tells, as for a bare policy with no optimiser state, observations are fed raw.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from oware_env._agents.agent import can_follow
from oware_env._agents.sb3_model import (
    LIBRARIES,
    Parts,
    Preprocessing,
    Statistics,
    Training,
    is_mask,
    parts_of,
)
from oware_env._core.game import MOST_SEEDS_A_PIT, Awari, Game, Kalah, Oware, make_game
from oware_env._core.state import State
from oware_env._core.states import States
from oware_env.kernels.observe import (
    AFTER_PITS,
    ENCODINGS,
    PLANE_QUIET,
    ROW_STORE,
    SEEDS,
    layout_of,
)

_QUIET, _TO_MOVE = -2, -1  # In a flattened observation of any encoding.
_MOST_ROWS = 256
_TELLING_ROWS = 16  # In Oware, so many games have never all just seen a capture.
_TOLERANCE = 1e-5
_QUIET_LIMITS = np.arange(2, 251)
_FEED_IT_YOURSELF = (
    "feed it yourself, as Policy(function, game) with a function that prepares the observations"
)
_DISTINCT_COUNTS = 7  # Two games seldom hold so many different counts of seeds by chance.


def preprocessing_of(
    training: Training, name: str, game: Game, any_rules: bool = False
) -> Preprocessing:
    """Refuses a model that was fed in an unknown way, or in another game without `any_rules`."""
    evidence = _Evidence(training, name, game)
    games = evidence.games()
    proven = evidence.statistics_are_proven(games)
    _check_wrappers(training.env, name, evidence.frames)
    if games == [evidence.live_game] and evidence.latest:
        _check_positions(training.env, name, evidence.newest(evidence.latest[evidence.board]))
    if game not in games and not any_rules:
        simplest = {other.name: str(other) for other in reversed(games)}.values()
        saved = name if name.startswith("ppo:") else "ppo:MODEL.zip"
        raise ValueError(
            f"the model {name} was trained for {' or '.join(sorted(simplest, key=len))}, not for "
            f"{game}, to judge by what it saw: name its game, or play it anyway as "
            f"transfer:{saved}. If a wrapper changed what it saw, {_FEED_IT_YOURSELF}"
        )
    return Preprocessing(
        evidence.spaces, evidence.encoding, evidence.frames, evidence.statistics, proven
    )


class _Evidence:
    """`fed` is what the policy last saw. `seen` and `latest` are from before any VecNormalize."""

    def __init__(self, training: Training, name: str, game: Game) -> None:
        self.training, self.name, self.game = training, name, game
        self.kept = kept = training.attributes
        self.spaces = parts_of(kept["observation_space"])
        self.board = next((key for key in self.spaces if not is_mask(key)), None)
        self.live_game = _game_of(training.env)
        stated = getattr(kept["action_space"], "oware_env_game", None)
        self.stated_game = make_game(stated) if stated and _has_learned_once(kept) else None
        self.fed = parts_of(kept.get("_last_obs"))  # Loading with env= drops it.
        self.original = parts_of(kept.get("_last_original_obs"))

        layouts = self._layouts()
        plain = [each for each in layouts if self.fed and self._giving(each, [self.fed])]
        self.seen = [self.fed if plain else self.original or self.fed]
        encodings = plain or [each for each in layouts if self._giving(each, self.seen)]
        if not encodings:
            raise self._changed()
        self.encoding, self.frames = encodings[0], layouts[encodings[0]]
        self.width = layout_of(self.encoding, game.pits).shape[-1]

        self.levels = self._input_levels()
        self.statistics = {} if plain else self._statistics()
        self.latest = self.fed
        if statistics := self.statistics.get(self.board):
            self.latest = parts_of(vars(training.normaliser).get("old_obs"))
            self.seen.append(self.latest)
            self.levels = statistics.running.mean if statistics.running.count >= 1 else None

    def games(self) -> list[Game]:
        """Those that it may have been trained for, the simplest first."""
        games = self._giving(self.encoding, self.seen)
        if self.levels is not None:
            # VecFrameStack begins with zeros. Other stacks begin with copies of the first frame.
            oldest = self.levels[..., : self.width].flat[_TO_MOVE]
            padded = self.levels.shape[-1] == self.width or abs(oldest - 1) > 1e-6
            if not (padded and self._was_always_to_move()) or self.levels.flat[_QUIET] > 1:
                raise self._changed()
        if self.live_game and self.fed:  # It may be learning this game after another.
            games = [game for game in games if game == self.live_game]
        elif self._shows_no_quiet_count():
            games = [game for game in games if _quiet_limit(game) <= 1] or games
        if not games:
            raise self._changed()
        for known in self.live_game, self.stated_game:
            if known and known in games:
                return [known]
        return games

    def statistics_are_proven(self, games: list[Game]) -> bool:
        """Whether they turn what it last saw into whole seeds. Refuses those that must and fail."""
        if not (self.fed and self.board in self.statistics):
            return False
        now = self.statistics[self.board]
        fed = self.fed[self.board][..., -now.deviation.shape[-1] :]
        unclipped = np.abs(self.newest(fed)[:, :_QUIET]) < now.clip
        candidates = [now]
        if self.latest:  # Callbacks run after the statistics take in a step, before the model does.
            candidates.append(_before_update(now, self.latest[self.board]))
        for statistics in candidates:
            raw = fed * statistics.deviation + statistics.running.mean
            shares = self.newest(raw)[:, :_QUIET][unclipped]
            if any(_whole(shares, game.total_seeds) for game in games):
                return True
        _check_none_outside_statistics(self.training.env, self.name)
        # Statistics from another time in its training cannot be told from another model's.
        if math.isclose(now.running.count, self.kept["num_timesteps"] + len(fed), abs_tol=0.5):
            raise ValueError(
                f"the statistics given for {self.name} are another model's. If they are its own, "
                f"a wrapper changed the normalised observations: {_FEED_IT_YOURSELF}"
            )
        return False

    def newest(self, stacks: Any) -> Any:
        """The newest frame of each row, as `counts` has it."""
        return _as_counts(stacks[..., -self.width :], self.game.pits)

    def _layouts(self) -> dict[str, int]:
        """Each encoding that the model's spaces could hold, with the number of frames."""
        pits, layouts = self.game.pits, {}
        shapes = {key: space.shape for key, space in self.spaces.items()}
        for encoding in ENCODINGS:
            *cells, width = layout_of(encoding, pits).shape
            frames = (shapes.get(self.board) or (0,))[-1] // width
            masks: Parts = {key: (pits * frames,) for key in shapes if is_mask(key)}
            if shapes == masks | {self.board: (*cells, width * frames)}:
                layouts[encoding] = frames
        space, actions = self.kept["observation_space"], self.kept["action_space"]
        if not layouts or getattr(actions, "n", None) != pits:
            sizes = " or ".join(str(layout_of(encoding, pits).shape) for encoding in ENCODINGS)
            raise ValueError(
                f"the model {self.name} maps {space.shape or space} to {actions}, but {self.game} "
                f"has observations of shape {sizes}, alone, stacked or in a Dict with a mask, and "
                f"{pits} actions. Otherwise, {_FEED_IT_YOURSELF}"
            )
        return layouts

    def _giving(self, encoding: str, seen: list[Parts]) -> list[Game]:
        """The games that give all these observations."""
        seen = [{key: rows[:_MOST_ROWS] for key, rows in parts.items()} for parts in seen if parts]
        if any(parts.keys() != self.spaces.keys() for parts in seen):
            return []
        rivals = _rival_games([parts[self.board] for parts in seen], self.game.pits)
        games = [*filter(None, [self.game, self.live_game, self.stated_game]), *rivals]
        for parts in seen:
            masks = [part for key, part in parts.items() if is_mask(key)]
            games = [g for g in games if _gives(g, encoding, parts[self.board], masks)]
        return games

    def _input_levels(self) -> Any:
        """For each input: 0 if it was always 0 in training, 1 if always 1. None if nothing tells.

        Adam and RMSprop keep each weight's mean squared gradient. In the first layer that is 0 for
        an input of 0, and the bias's own for an input of 1.
        """
        policy = self.training.policy
        optimiser: Any = getattr(policy, "optimizer", None)
        if not (
            type(policy).__module__.startswith(LIBRARIES)
            and type(optimiser).__module__.startswith("torch.")
            and policy.features_extractor_class.__module__.startswith(LIBRARIES)
            and not any(group.get("weight_decay") for group in optimiser.param_groups)
        ):
            return None
        first = getattr(policy, "lstm_actor", policy)
        states = (optimiser.state.get(parameter, {}) for parameter in first.parameters())
        moments = [s[key] for s in states for key in ("exp_avg_sq", "square_avg") if key in s]
        sizes = [math.prod(space.shape) for space in self.spaces.values()]
        bias = next((moment.double().sum() for moment in moments if moment.ndim == 1), 0)
        if not bias > 0 or moments[0].shape[1:] != (sum(sizes),):
            return None
        levels = (moments[0].double().sum(dim=0) / bias).split(sizes)
        board = dict(zip(self.spaces, levels, strict=True))[self.board]
        return board.numpy(force=True).reshape(self.spaces[self.board].shape)

    def _shows_no_quiet_count(self) -> bool:
        """In all of its training, or in many of its last games. Oware would have shown one."""
        if self.levels is not None and self.levels.flat[_QUIET] <= 1e-8:
            return True
        if not self.seen[0]:
            return False
        counts = self.newest(self.seen[0][self.board])
        scored = counts[counts[:, _QUIET - 2 : _QUIET].any(axis=1)]  # Those with seeds in a store.
        return len(np.unique(scored, axis=0)) >= _TELLING_ROWS and not scored[:, _QUIET].any()

    def _was_always_to_move(self) -> bool:
        """It was not if it was normalised, or if that entry held the seat."""
        return abs(self.levels.flat[_TO_MOVE] - 1) < 0.01

    def _statistics(self) -> dict[str | None, Statistics]:
        """For a model whose last observations, if it has any, were not plain ones."""
        normaliser = self.training.normaliser
        parts = parts_of(normaliser.obs_rms) if normaliser and normaliser.norm_obs else {}
        if self.fed:
            normalised = True
        elif self.levels is not None:
            normalised = not self._was_always_to_move()
        elif normaliser:
            normalised = normaliser.norm_obs
        else:  # An off-policy model keeps original observations even with no VecNormalize.
            normalised = bool(self.original) and "buffer_size" not in self.kept
        # A trained model that was loaded beside a new VecNormalize has lost its statistics.
        lost = any(running.count < 1 and self.kept["num_timesteps"] for running in parts.values())
        if normalised and (lost or not parts):
            raise ValueError(
                f"the model {self.name} was trained under VecNormalize, and its statistics are "
                "missing: pass them, as Algorithm.load(MODEL, env=VecNormalize.load(STATISTICS, "
                "env)) or by the name ppo:MODEL.zip+STATISTICS.pkl. If another wrapper changed "
                f"what it saw, {_FEED_IT_YOURSELF}"
            )
        if not normalised and (not parts or self.board in parts):
            return {}
        given = parts_of(normaliser.observation_space)
        for key, space in self.spaces.items():
            *cells, width = space.shape
            shapes = space.shape, (*cells, width // self.frames)
            if given.keys() != self.spaces.keys() or given[key].shape not in shapes:
                raise ValueError(f"the statistics given for {self.name} are of other observations")
        terms = normaliser.epsilon, normaliser.clip_obs
        return {key: Statistics(running, *terms) for key, running in parts.items()}

    def _changed(self) -> ValueError:
        return ValueError(
            f"the model {self.name} saw observations that its game never gives, so a wrapper "
            f"changed them: {_FEED_IT_YOURSELF}"
        )


def _has_learned_once(kept: dict[str, Any]) -> bool:
    """If so, its action space is that of its last game. Loading it elsewhere keeps the old one.

    Each `learn` counts its steps afresh, or notes where it began, but all updates add up.
    """
    updates = kept.get("_n_updates")
    if updates is None or kept.get("_num_timesteps_at_start"):
        return False
    if "_n_calls" in kept:  # DQN's count of the batch's steps adds up too.
        return kept["_n_calls"] * kept["n_envs"] <= kept["num_timesteps"]
    rollouts = kept["num_timesteps"] / (kept.get("n_steps", 1) * kept["n_envs"])
    return updates <= rollouts * kept.get("n_epochs", 1)


def _before_update(statistics: Statistics, raw: Any) -> Statistics:
    """As they were before they took in `raw`."""
    running = copy.deepcopy(statistics.running)
    running.update_from_moments(raw.mean(axis=0), raw.var(axis=0), -len(raw))
    running.var = running.var.clip(min=0)
    return replace(statistics, running=running)


# From observations back to positions, and so to the games that could have given them


def _as_counts(frames: Any, pits: int) -> Any:
    """Observations of any encoding in `counts`: pits, stores, the quiet count and who moves."""
    if frames.ndim == 2:
        return frames[:, -(2 * pits + AFTER_PITS) :]
    seeds = frames[..., SEEDS].reshape(len(frames), -1)
    return np.hstack([seeds, frames[:, :, 0, ROW_STORE], frames[:, 0, 0, PLANE_QUIET:]])


def _decoded(frames: Any, encoding: str, game: Game) -> States | None:
    """The positions of `game` that encode to these very observations, if there are such."""
    counts = _as_counts(frames, game.pits)
    if not _close(counts, counts.clip(0, 1)):
        return None
    seeds = np.rint(counts[:, :-2] * game.total_seeds).astype(int)
    quiet = np.rint(counts[:, -2] * _quiet_limit(game)).astype(int)
    try:
        states = States.from_arrays(game, seeds[:, :-2], seeds[:, -2:], 0, quiet)
    except ValueError:
        return None
    return states if _close(states.observe(encoding), frames) else None


def _gives(game: Game, encoding: str, boards: Any, masks: list[Any]) -> bool:
    """Whether `game` gives these observations and masks, alone or stacked by VecFrameStack."""
    *cells, width = layout_of(encoding, game.pits).shape
    count, rest = divmod(boards.shape[-1], width)
    if rest or list(boards.shape[1:-1]) != cells:
        return False
    frames = np.stack(np.split(boards, count, axis=-1), axis=1)
    # The zeros from before the game began come first.
    played: Any = frames.reshape(len(frames), count, -1).any(axis=2)
    if not played[:, -1].all() or (played[:, :-1] > played[:, 1:]).any():
        return False
    if (states := _decoded(frames[played], encoding, game)) is None:
        return False
    # Each later frame is another position, with more seeds captured or a higher quiet count.
    rows = played.nonzero()[0]
    progress = states.stores.sum(axis=1) * (_quiet_limit(game) + 1) + states.quiet
    invalid = (np.diff(progress) < 0) | (np.diff(states.keys()) == 0)
    if invalid[rows[1:] == rows[:-1]].any():
        return False
    legal = states.masks[played.sum(axis=1).cumsum() - 1]
    return all(_close(mask[:, -game.pits :], legal) for mask in masks)


def _rival_games(boards: list[Any], pits: int) -> list[Game]:
    """Games of this width whose observations differ, those with the fewest options first."""
    quiet = np.array([share for rows in boards for share in rows.reshape(len(rows), -1)[:, -2]])
    counts = np.outer(_QUIET_LIMITS, quiet.clip(0, 1))
    fitting = _QUIET_LIMITS[(np.abs(counts - np.rint(counts)) < 1e-3).all(axis=1)]
    limit = int(fitting[0]) if len(fitting) and quiet.any() else None
    games: list[Game] = []
    for seeds in range(1, MOST_SEEDS_A_PIT + 1):
        size: Any = {"seeds": seeds, "pits": pits}
        games += [Oware(**size), Awari(**size), Kalah(**size), Oware(limit, **size)]
    return sorted(games, key=lambda game: len(str(game)))


def _quiet_limit(game: Game) -> int:
    """0 for a game whose observations hold no quiet count."""
    return getattr(game, "quiet_limit", None) or 0


def _whole(shares: Any, total: int) -> bool:
    return _close(shares, np.rint(shares * total) / total)


def _close(found: Any, wanted: Any) -> bool:
    return np.allclose(found, wanted, rtol=0, atol=_TOLERANCE)


# What a live model's environment shows: its game, and wrappers that matter


def _game_of(venv: Any) -> Game | None:
    games = set(_attribute(venv, "game", Game))
    return games.pop() if len(games) == 1 else None


def _check_positions(venv: Any, name: str, counts: Any) -> None:
    """Refuse a model whose latest observations, in `counts`, rearrange its games' positions."""
    positions = _attribute(venv, "position", State)
    if len(positions) != len(counts):
        return
    game, actual = positions[0].game, States(positions).observe("counts")
    seeds = np.sort(actual[:, :-2])
    if not _close(np.sort(counts[:, :-2]), seeds):
        return  # The environment has played on without the model.
    for row in np.flatnonzero(~np.isclose(counts, actual).all(axis=1)):
        pair = _decoded(np.array([counts[row], actual[row]]), "counts", game)
        same_seeds = _close(counts[row, :-2], actual[row, :-2])
        is_distinctive = len(set(seeds[row])) >= _DISTINCT_COUNTS
        # During a callback the model is a step behind, so the position can follow what it saw.
        if same_seeds or (is_distinctive and pair and not can_follow(*pair)):
            raise _changed("a wrapper", f"what the model {name} sees of {positions[row]}")


def _check_none_outside_statistics(venv: Any, name: str) -> None:
    """For observations that its VecNormalize does not explain: blame a user's wrapper around it."""
    for env in _vector_layers(venv):
        if "norm_obs" in vars(env):
            return
        if not type(env).__module__.startswith(LIBRARIES):
            raise _changed(type(env).__name__, f"what the model {name} sees")


def _check_wrappers(venv: Any, name: str, frames: int) -> None:
    layers = list(_vector_layers(venv))
    if not layers:
        return
    stacks = (vars(env)["stacked_obs"] for env in layers if "stacked_obs" in vars(env))
    if frames != math.prod(stack.n_stack for stack in stacks):
        raise ValueError(
            f"the frames of the model {name} were not stacked by VecFrameStack: {_FEED_IT_YOURSELF}"
        )
    env = layers[-1]
    # The wrappers of a SubprocVecEnv are in other processes, and can only be called.
    positions = _attribute(venv, "position", State) if hasattr(env, "remotes") else []
    if positions and env.env_is_wrapped(gymnasium.ActionWrapper)[0]:
        legal = positions[0].game.legal_moves(positions[0])
        if any(env.env_method("action", action, indices=0) != [action] for action in legal):
            raise _changed("a wrapper", f"the actions of the model {name}")
    wrapper = next(iter(getattr(env, "envs", ())), None)
    while isinstance(wrapper, gymnasium.Wrapper):
        if isinstance(wrapper, gymnasium.ObservationWrapper) and _alters(wrapper):
            raise _changed(type(wrapper).__name__, f"what the model {name} sees")
        if isinstance(wrapper, gymnasium.ActionWrapper) and _renumbers(wrapper):
            raise _changed(type(wrapper).__name__, f"the actions of the model {name}")
        wrapper = wrapper.env


def _vector_layers(venv: Any) -> Iterator[Any]:
    env = venv
    while env is not None:
        yield env
        env = getattr(env, "venv", None)


def _attribute(venv: Any, name: str, kind: type) -> list[Any]:
    """That of each environment, if they can be asked and all have one of this kind."""
    env: Any = getattr(venv, "unwrapped", None)
    if not hasattr(env, "has_attr") or vars(env).get("closed") or vars(env).get("waiting"):
        return []
    if not env.has_attr(name):
        return []
    found = env.get_attr(name)
    return found if all(isinstance(each, kind) for each in found) else []


def _alters(wrapper: Any) -> bool:
    shape = wrapper.env.observation_space.shape
    if not (shape and wrapper.observation_space.shape):
        return False
    probe = np.linspace(0.1, 0.9, math.prod(shape), dtype=np.float32)
    return not np.array_equal(np.ravel(wrapper.observation(probe.reshape(shape).copy())), probe)


def _renumbers(wrapper: Any) -> bool:
    """One that only mends illegal actions leaves the legal ones alone."""
    try:
        legal = np.flatnonzero(wrapper.unwrapped.action_masks())
    except (AttributeError, RuntimeError, gymnasium.error.ResetNeeded):
        legal = np.arange(wrapper.env.action_space.n)
    return any(wrapper.action(action) != action for action in legal)


def _changed(wrapper: str, what: str) -> ValueError:
    return ValueError(f"{wrapper} changes {what}: {_FEED_IT_YOURSELF}")
