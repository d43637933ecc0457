"""A vector environment's games in progress, as arrays of numbers that any library can store.

Version 1 has no `version` and no `settings`, so only its arrays can show that it does not fit.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._core.states import States
from oware_env._envs.opponents import Opponent, make_opponent
from oware_env._envs.setup import Setup
from oware_env._envs.versus import Versus
from oware_env._support.formats import check_version
from oware_env.kernels.episodes import RANDOM_SEAT
from oware_env.kernels.lines import Lines, Replayed, begin_lines, first_positions, new_lines

VERSION = 2

_ARRAYS = ("positions", "streams", "seats", "facing", "steps", "finished", "cut_short")
_NOT_IN_EVERY_VERSION_1 = ("steps", "finished", "cut_short")
# The names that a snapshot may have made into agents: none reads a file or runs a program.
_BUILT_IN = re.compile(
    r"(noisy:[\d.]+:|sample:[\d.]+:)*"
    r"(random|easy|ruthless|ppo|zero|perfect|engine|(minimax|positional|elo|mcts):\d+"
    r"|engine:\d+(nodes|ms))"
)


def take(games: Versus) -> dict[str, NDArray[Any]]:
    games.require_started("snapshot()")
    games.drop_idle_opponents()
    earlier = [[agent.name, entry, owned] for agent, entry, owned in games.opponents.earlier]
    settings = json.dumps(_settings(games) | {"earlier_opponents": earlier})
    arrays = {name: getattr(games, name) for name in _ARRAYS}
    arrays |= games.lines._asdict() if games.lines else {}
    arrays["version"] = np.array(VERSION)
    arrays["settings"] = np.frombuffer(settings.encode(), np.uint8)
    return {name: array.copy() for name, array in arrays.items()}


def restore(games: Versus, snapshot: Mapping[str, Any], offered: Sequence[Any]) -> None:
    """Check and take up saved games. Call it within `games.changing()`."""
    saved, earlier = dict(snapshot), []
    if "version" in saved:
        check_version("the snapshot", np.asarray(saved["version"]), VERSION)
        settings = _saved_settings(saved)
        for name, ours in _settings(games).items():
            if settings[name] != ours:
                raise ValueError(
                    f"the snapshot was taken with {name}={settings[name]!r}, but this "
                    f"environment has {name}={ours!r}"
                )
        earlier = settings["earlier_opponents"]
    else:
        for name in _NOT_IN_EVERY_VERSION_1:
            saved.setdefault(name, np.zeros_like(getattr(games, name)))

    for name in _ARRAYS:
        _fill(getattr(games, name), saved, name)
    _check_games(games, len(games.opponents.mix) + len(earlier))
    _restore_lines(games, saved)
    _restore_opponents(games, earlier, offered)
    games.meet_afresh()
    games.started = True


def _settings(games: Versus) -> dict[str, Any]:
    """What an environment must share with a snapshot, as JSON gives it back."""
    mix = zip(games.opponents.mix, games.opponents.weights, strict=True)
    return {
        "game": str(games.setup.game),
        "end_on_repetition": games.setup.end_on_repetition,
        "seat": "random" if games.chosen_seat == RANDOM_SEAT else games.chosen_seat,
        "opponents": [[opponent.agent.name, round(weight, 9)] for opponent, weight in mix],
    }


def _saved_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    try:
        found = json.loads(np.asarray(saved["settings"]).tobytes())
        settings = {
            name: found[name] for name in ("game", "end_on_repetition", "seat", "opponents")
        }
        settings["earlier_opponents"] = [
            (str(name), int(entry), bool(named))
            for name, entry, named in found["earlier_opponents"]
        ]
    except (KeyError, TypeError, ValueError):
        raise ValueError("the snapshot is damaged: its settings cannot be read") from None
    return settings


def _fill(array: NDArray[Any], saved: Mapping[str, Any], name: str) -> None:
    found = np.asarray(saved.get(name))
    if (found.dtype, found.shape) != (array.dtype, array.shape):
        raise ValueError(f"the saved {name} must be {array.dtype} of shape {array.shape}")
    array[:] = found


def _check_games(games: Versus, opponents: int) -> None:
    """Each must have finished, or wait for the learner."""
    states = States.from_packed(games.setup.game, games.positions)
    damaged = ~games.finished & (states.over | (states.turns != games.seats))
    damaged |= (games.seats < 0) | (games.seats > 1) | (games.facing < 0)
    if damaged.any():
        raise ValueError(f"the saved game {states[damaged.argmax()]} is damaged")
    if games.chosen_seat != RANDOM_SEAT and (games.seats != games.chosen_seat).any():
        raise ValueError(
            f"the snapshot has learners in seat {1 - games.chosen_seat}, but this environment "
            f"has seat={games.chosen_seat}"
        )
    if games.facing.max() >= opponents:
        raise ValueError(
            f"the snapshot has games against a mix of {games.facing.max() + 1} opponents or "
            f"more, but this environment has {opponents}"
        )


def _restore_lines(games: Versus, saved: Mapping[str, Any]) -> None:
    """The histories that the repetition rule needs."""
    if games.lines is None:
        if "marks" in saved:
            raise ValueError(
                "the snapshot was taken with end_on_repetition=True, but this environment has "
                "end_on_repetition=False"
            )
        return
    game, lines = games.setup.game, new_lines(games.count)
    if "marks" not in saved and "version" not in saved:  # Its games count repeats from here on.
        begin_lines(lines, games.everyone, games.positions)
        games.lines = lines
        return
    _fill(lines.heads, saved, "heads")
    lines = Lines(lines.heads, np.array(np.asarray(saved.get("marks")), order="C"))
    States.from_packed(game, first_positions(lines))
    if not lines.fit_their_rings():
        raise ValueError("the saved histories are damaged")
    for row, line in enumerate(Replayed(lines, games.everyone, game.rules)):
        arrives = games.finished[row] or (line[-1] == games.positions[row]).all()
        if len(line) != lines.lengths[row] + 1 or not arrives:
            raise ValueError(f"the saved game {games.state(row)} is damaged")
    games.lines = lines


def _restore_opponents(games: Versus, earlier: list[Any], offered: Sequence[Any]) -> None:
    at_hand = [make_opponent(player, -1, games.setup) for player in offered]
    at_hand += games.opponents.earlier
    found = [
        _find(name, entry, named, at_hand + games.opponents.mix, games.setup)
        for name, entry, named in earlier
    ]
    # Those at hand stay listed until the next step, which closes any that no game needs.
    games.opponents = games.opponents.with_earlier(found + at_hand)


def _find(name: str, entry: int, named: bool, at_hand: list[Opponent], setup: Setup) -> Opponent:
    """An earlier opponent. `named` says that it was given by its name, and not as an object."""
    if namesakes := [opponent for opponent in at_hand if opponent.agent.name == name]:
        likeliest = max(namesakes, key=lambda opponent: opponent.entry in (entry, -1))
        return likeliest._replace(entry=entry)
    if named and _BUILT_IN.fullmatch(name):
        return make_opponent(name, entry, setup)
    raise ValueError(
        f"some games in the snapshot are against {name}, which set_opponent had replaced: "
        "pass that agent in earlier_opponents=[...]"
    )
