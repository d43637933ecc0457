"""Working out a Stable-Baselines3 model's game and its Feed, from what it kept of its training.

A model keeps the last observations that it saw, in its saved file too. They must decode to
positions of the game that encode to the same observations, or else the model is refused.
"""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from oware_env._agents.sb3 import decoding, wrappers
from oware_env._agents.sb3.feed import Feed, Parts, Statistics, is_mask, parts_of
from oware_env._agents.sb3.wrappers import FEED_IT_YOURSELF, LIBRARIES
from oware_env._core.game import Game, make_game
from oware_env.kernels.observe import ENCODINGS, layout_of

_QUIET, _TO_MOVE = -2, -1  # In a flattened observation of any encoding.
_MOST_ROWS = 256
_TELLING_ROWS = 16  # In Oware, so many games have never all just seen a capture.


def feed_of(model: Any, name: str, game: Game) -> Feed:
    """Refuses a model that was fed in an unknown way, or in another game without `any_rules`."""
    evidence = _Evidence(model, name, game)
    games = evidence.games()
    proven = evidence.statistics_are_proven(games)
    wrappers.check_wrappers(model, name, evidence.frames)
    if games == [evidence.live_game] and evidence.latest:
        wrappers.check_positions(model, name, evidence.newest(evidence.latest[evidence.board]))
    if game not in games and not getattr(model, "any_rules", False):
        simplest = {other.name: str(other) for other in reversed(games)}.values()
        saved = name if name.startswith("ppo:") else "ppo:MODEL.zip"
        raise ValueError(
            f"the model {name} was trained for {' or '.join(sorted(simplest, key=len))}, not for "
            f"{game}, to judge by what it saw: name its game, or play it anyway as "
            f"transfer:{saved}. If a wrapper changed what it saw, {FEED_IT_YOURSELF}"
        )
    return Feed(evidence.spaces, evidence.encoding, evidence.frames, evidence.statistics, proven)


class _Evidence:
    """`fed` is what the policy last saw. `seen` and `latest` are from before any VecNormalize."""

    def __init__(self, model: Any, name: str, game: Game) -> None:
        self.model, self.name, self.game = model, name, game
        self.spaces = parts_of(model.observation_space)
        self.board = next((key for key in self.spaces if not is_mask(key)), None)
        self.live_game = wrappers.game_of(model)
        stated = getattr(model.action_space, "oware_env_game", None)
        self.stated_game = make_game(stated) if stated and _has_learned_once(model) else None
        self.fed = parts_of(getattr(model, "_last_obs", None))  # Loading with env= drops it.
        self.original = parts_of(getattr(model, "_last_original_obs", None))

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
            self.latest = parts_of(vars(model.get_vec_normalize_env()).get("old_obs"))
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
            games = [game for game in games if decoding.quiet_limit(game) <= 1] or games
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
            if any(decoding.whole(shares, game.total_seeds) for game in games):
                return True
        wrappers.check_none_outside_statistics(self.model, self.name)
        # Statistics from another time in its training cannot be told from another model's.
        if math.isclose(now.running.count, self.model.num_timesteps + len(fed), abs_tol=0.5):
            raise ValueError(
                f"the statistics given for {self.name} are another model's. If they are its own, "
                f"a wrapper changed the normalised observations: {FEED_IT_YOURSELF}"
            )
        return False

    def newest(self, stacks: Any) -> Any:
        """The newest frame of each row, as `counts` has it."""
        return decoding.as_counts(stacks[..., -self.width :], self.game.pits)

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
        space, actions = self.model.observation_space, self.model.action_space
        if not layouts or getattr(actions, "n", None) != pits:
            sizes = " or ".join(str(layout_of(encoding, pits).shape) for encoding in ENCODINGS)
            raise ValueError(
                f"the model {self.name} maps {space.shape or space} to {actions}, but {self.game} "
                f"has observations of shape {sizes}, alone, stacked or in a Dict with a mask, and "
                f"{pits} actions. Otherwise, {FEED_IT_YOURSELF}"
            )
        return layouts

    def _giving(self, encoding: str, seen: list[Parts]) -> list[Game]:
        """The games that give all these observations."""
        seen = [{key: rows[:_MOST_ROWS] for key, rows in parts.items()} for parts in seen if parts]
        if any(parts.keys() != self.spaces.keys() for parts in seen):
            return []
        rivals = decoding.rival_games([parts[self.board] for parts in seen], self.game.pits)
        games = [*filter(None, [self.game, self.live_game, self.stated_game]), *rivals]
        for parts in seen:
            masks = [part for key, part in parts.items() if is_mask(key)]
            games = [g for g in games if decoding.gives(g, encoding, parts[self.board], masks)]
        return games

    def _input_levels(self) -> Any:
        """For each input: 0 if it was always 0 in training, 1 if always 1. None if nothing tells.

        Adam and RMSprop keep each weight's mean squared gradient. In the first layer that is 0 for
        an input of 0, and the bias's own for an input of 1.
        """
        policy = getattr(self.model, "policy", self.model)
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
        model = self.model
        normaliser: Any = getattr(model, "get_vec_normalize_env", lambda: None)()
        parts = parts_of(normaliser.obs_rms) if normaliser and normaliser.norm_obs else {}
        if self.fed:
            normalised = True
        elif self.levels is not None:
            normalised = not self._was_always_to_move()
        elif normaliser:
            normalised = normaliser.norm_obs
        else:  # An off-policy model keeps original observations even with no VecNormalize.
            normalised = bool(self.original) and not hasattr(model, "buffer_size")
        # A trained model that was loaded beside a new VecNormalize has lost its statistics.
        lost = any(running.count < 1 and model.num_timesteps for running in parts.values())
        if normalised and (lost or not parts):
            raise ValueError(
                f"the model {self.name} was trained under VecNormalize, and its statistics are "
                "missing: pass them, as Algorithm.load(MODEL, env=VecNormalize.load(STATISTICS, "
                "env)) or by the name ppo:MODEL.zip+STATISTICS.pkl. If another wrapper changed "
                f"what it saw, {FEED_IT_YOURSELF}"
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
            f"changed them: {FEED_IT_YOURSELF}"
        )


def _has_learned_once(model: Any) -> bool:
    """If so, its action space is that of its last game. Loading it elsewhere keeps the old one.

    Each `learn` counts its steps afresh, or notes where it began, but all updates add up.
    """
    updates = vars(model).get("_n_updates")
    if updates is None or vars(model).get("_num_timesteps_at_start"):
        return False
    if "_n_calls" in vars(model):  # DQN's count of the batch's steps adds up too.
        return vars(model)["_n_calls"] * model.n_envs <= model.num_timesteps
    rollouts = model.num_timesteps / (getattr(model, "n_steps", 1) * model.n_envs)
    return updates <= rollouts * getattr(model, "n_epochs", 1)


def _before_update(statistics: Statistics, raw: Any) -> Statistics:
    """As they were before they took in `raw`."""
    running = copy.deepcopy(statistics.running)
    running.update_from_moments(raw.mean(axis=0), raw.var(axis=0), -len(raw))
    running.var = running.var.clip(min=0)
    return replace(statistics, running=running)
