"""Pickled games and states hold public names and plain values."""

import io
import pickle

import pytest
from reference import VARIANTS

import oware_env
from oware_env import Batch, Oware, States, make_agent, make_game


class Mine(Oware):
    pass


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module.startswith("numpy") or (module == "oware_env" and name in oware_env.__all__)
        return super().find_class(module, name)


def whole_games(game):
    batch, agent = Batch(game, 60, autoreset=False), make_agent("random", game, seed=0)
    step, seen = batch.reset(seed=0), [batch.states]
    while step.masks.any():
        step = batch.step(agent.act_batch(batch))
        seen.append(batch.states)
    return States.concatenate(seen[::7] + seen[-1:]), batch.states


@pytest.mark.parametrize(
    "game", [*VARIANTS, make_game("oware:pits=3,seeds=2,quiet_limit=none")], ids=str
)
def test_every_state_comes_back_the_same_from_public_names_alone(game):
    states, finished = whole_games(game)
    kept = game, states, states[:0], [*states[:200], *finished], game.outcome(finished[0])
    found = PublicOnly(io.BytesIO(pickle.dumps(kept))).load()
    assert found == kept
    assert list(map(game.legal_moves, found[3])) == list(map(game.legal_moves, kept[3]))


def test_no_packed_word_is_stored():
    state = Oware().initial_state()
    word = state.packed[0].to_bytes(6, "little")
    assert word not in pickle.dumps(state)
    assert States([state]).packed.tobytes() not in pickle.dumps(States([state]))


def test_a_subclass_comes_back_as_itself():
    game = pickle.loads(pickle.dumps(Mine(30, pits=4).initial_state())).game
    assert (type(game), game.options) == (Mine, {"quiet_limit": 30, "pits": 4})


@pytest.mark.parametrize("value", [Oware(), Oware().initial_state(), States.initial("oware", 1)])
def test_a_newer_pickle_is_refused(value):
    blank = type(value).__new__(type(value))
    with pytest.raises(ValueError, match="format version 3"):
        blank.__setstate__(value.__getstate__() | {"version": 3})
