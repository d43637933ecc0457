"""A vector environment's games in progress, as arrays of numbers that any library can store.

Version 1 has no `version` and no `settings`, so only its arrays can show that it does not fit.
`settings` is JSON as UTF-8 bytes. Its `opponents` are names with weights as shares of the largest.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_env._batch.games import Games, Result
from oware_env._batch.opponents import Opponent, Opponents, is_built_in, make_opponent
from oware_env._batch.setup import Setup
from oware_env._batch.step import GAME, NO_REPLY, RANDOM_SEAT, Records
from oware_env._core.states import States
from oware_env._support.files import check_version
from oware_env.kernels.history import Lines, Replayed, begin_lines, first_positions, new_lines
from oware_env.kernels.rng import new_ids

VERSION = 2

# Each array that has a row for every game: its field in the games' records, and its stored type.
_ARRAYS = {
    "positions": ("position", np.int64),
    "streams": ("rng", np.int64),
    "seats": ("seat", np.int64),
    "facing": ("opponent", np.int64),
    "steps": ("steps", np.int64),
    "finished": ("finished", np.bool_),
    "cut_short": ("cut_short", np.bool_),
}
_NOT_IN_EVERY_VERSION_1 = ("steps", "finished", "cut_short")


def take(games: Games) -> dict[str, NDArray[Any]]:
    games.require_started("snapshot()")
    games.update_opponents()
    earlier = [[each.agent.name, each.entry, each.owned] for each in games.opponents.earlier]
    settings = json.dumps(_settings(games) | {"earlier_opponents": earlier})
    arrays = _arrays_of(games.records)
    arrays |= games.lines._asdict() if games.lines else {}
    arrays["version"] = np.array(VERSION)
    arrays["settings"] = np.frombuffer(settings.encode(), np.uint8)
    return {name: array.copy() for name, array in arrays.items()}


def restore(games: Games, snapshot: Mapping[str, Any], offered: Sequence[Any]) -> Result:
    """Check and take up saved games. Every agent will see them as new episodes."""
    if league := games.opponents.league:
        games.update_opponents()
        offered = [*offered, *league._former_members()]
    saved, earlier, blank = dict(snapshot), [], _arrays_of(np.zeros(games.count, GAME))
    if "version" in saved:
        check_version("the snapshot", np.asarray(saved["version"]), VERSION)
        settings = _saved_settings(saved)
        for name, ours in _settings(games).items():
            if settings[name] != ours:
                error = ValueError(
                    f"the snapshot was taken with {name}={settings[name]!r}, but this "
                    f"environment has {name}={ours!r}"
                )
                if league and name == "opponents":
                    error.add_note(
                        "a league changes as it plays: save it when you take the snapshot, and "
                        "restore the games against that saved league"
                    )
                raise error
        earlier = settings["earlier_opponents"]
    else:
        for name in _NOT_IN_EVERY_VERSION_1:
            saved.setdefault(name, blank[name])

    arrays = {name: _like(array, saved, name) for name, array in blank.items()}
    states = _checked_states(games, arrays, len(games.opponents.mix) + len(earlier))
    lines = _saved_lines(games, saved, states, arrays["finished"])
    opponents = _saved_opponents(games, earlier, offered)
    records = np.zeros(games.count, GAME)
    for name, (field, _) in _ARRAYS.items():
        records[field] = arrays[name]
    records["episode"], records["reply"] = new_ids() + 2 * np.arange(games.count), NO_REPLY
    result = games.result(records, games.look(records, opponents))
    games.records, games.lines, games.started = records, lines, True
    games.adopt(opponents)
    return result


def _arrays_of(records: Records) -> dict[str, NDArray[Any]]:
    return {name: records[field].astype(kind) for name, (field, kind) in _ARRAYS.items()}


def _settings(games: Games) -> dict[str, Any]:
    """What an environment must share with a snapshot, as JSON gives it back."""
    mix = zip(games.opponents.mix, games.opponents.weights, strict=True)
    return {
        "game": str(games.setup.game),
        "end_on_repetition": games.setup.end_on_repetition,
        "seat": "random" if games.seat == RANDOM_SEAT else games.seat,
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


def _like(array: NDArray[Any], saved: Mapping[str, Any], name: str) -> NDArray[Any]:
    found = np.asarray(saved.get(name))
    if (found.dtype, found.shape) != (array.dtype, array.shape):
        raise ValueError(f"the saved {name} must be {array.dtype} of shape {array.shape}")
    return np.array(found, order="C")


def _checked_states(games: Games, arrays: dict[str, NDArray[Any]], opponents: int) -> States:
    """Each game must have finished, or wait for the learner."""
    states = States.from_packed(games.setup.game, arrays["positions"])
    seats, indices = arrays["seats"], arrays["facing"]
    damaged = ~arrays["finished"] & (states.over | (states.turns != seats))
    damaged |= (seats < 0) | (seats > 1) | (indices < 0)
    if damaged.any():
        raise ValueError(f"the saved game {states[damaged.argmax()]} is damaged")
    if games.seat != RANDOM_SEAT and (seats != games.seat).any():
        raise ValueError(
            f"the snapshot has learners in seat {1 - games.seat}, but this environment has "
            f"seat={games.seat}"
        )
    if indices.max() >= opponents:
        raise ValueError(
            f"the snapshot has games against a mix of {indices.max() + 1} opponents or more, but "
            f"this environment has {opponents}"
        )
    return states


def _saved_lines(
    games: Games, saved: Mapping[str, Any], states: States, finished: NDArray[np.bool_]
) -> Lines | None:
    """The histories that the repetition rule needs."""
    if games.lines is None:
        if "marks" in saved:
            raise ValueError(
                "the snapshot was taken with end_on_repetition=True, but this environment has "
                "end_on_repetition=False"
            )
        return None
    lines, rows = new_lines(games.count), np.arange(games.count)
    if "marks" not in saved and "version" not in saved:  # Its games count repeats from here on.
        begin_lines(lines, rows, states.packed.copy())
        return lines
    marks = np.array(np.asarray(saved.get("marks")), order="C")
    lines = Lines(_like(lines.heads, saved, "heads"), marks)
    States.from_packed(states.game, first_positions(lines))
    if not lines.fit_their_rings():
        raise ValueError("the saved histories are damaged")
    for row, line in enumerate(Replayed(lines, rows, states.game.rules)):
        arrives = finished[row] or (line[-1] == states.packed[row]).all()
        if len(line) != lines.lengths[row] + 1 or not arrives:
            raise ValueError(f"the saved game {states[row]} is damaged")
    return lines


def _saved_opponents(games: Games, earlier: list[Any], offered: Sequence[Any]) -> Opponents:
    at_hand = [make_opponent(player, -1, games.setup) for player in offered]
    at_hand += games.opponents.earlier
    found = [
        _find(name, entry, named, at_hand + games.opponents.mix, games.setup)
        for name, entry, named in earlier
    ]
    # Those at hand stay listed until the next step, which closes any that no game needs.
    return games.opponents.with_earlier(found + at_hand)


def _find(name: str, entry: int, named: bool, at_hand: list[Opponent], setup: Setup) -> Opponent:
    """An earlier opponent. `named` says that it was given by its name, and not as an object."""
    if namesakes := [opponent for opponent in at_hand if opponent.agent.name == name]:
        likeliest = max(namesakes, key=lambda opponent: opponent.entry in (entry, -1))
        return likeliest._replace(entry=entry, league=None)
    if named and is_built_in(name):
        return make_opponent(name, entry, setup)
    raise ValueError(
        f"some games in the snapshot are against {name}, which set_opponent had replaced: "
        "pass that agent in earlier_opponents=[...]"
    )
