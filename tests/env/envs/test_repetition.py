"""The repetition rule in batches is that of the single environment."""

import gymnasium
import numpy as np
import pytest

from oware_agents import Agent, arena
from oware_env import Batch, GameAECEnv, GameEnv, GameVectorEnv, Termination, make_game, records

SMALL = "oware:pits=3,quiet_limit=none,seeds=2"


class Watching(Agent):
    """Its move depends on the whole of each line."""

    fails = False

    def choose(self, view):
        assert not self.fails, "failed"
        assert [line[-1] for line in view.history] == list(view.states)
        assert view[::-1].history == view.history[::-1]
        counts = [int(line.keys().sum() % 7) for line in view.history]
        return [
            np.flatnonzero(mask)[n % mask.sum()] for mask, n in zip(view.masks, counts, strict=True)
        ]


def picks(masks, step):
    return np.array([np.flatnonzero(m)[step % m.sum()] if m.any() else 0 for m in masks])


@pytest.mark.parametrize("text", [SMALL, "oware:pits=4,quiet_limit=30,seeds=2", "oware:seeds=1"])
@pytest.mark.parametrize("opponent", ["random", "minimax:3", "engine:50nodes", Watching])
def test_a_batch_plays_the_games_of_single_environments(text, opponent):
    opponent = Watching(make_game(text), "watching") if opponent is Watching else opponent
    options = {"opponent": opponent, "end_on_repetition": True, "opening_moves": 2}
    native = GameVectorEnv(text, 12, on_illegal="random", **options)
    singles = gymnasium.vector.SyncVectorEnv(
        [lambda: GameEnv(text, on_illegal="random", **options)] * 12
    )
    (_, info), _ = native.reset(seed=3), singles.reset(seed=3)
    repeats = 0
    for step in range(200):
        actions = picks(info["action_mask"], step) * (step % 5 > 0)
        *found, info = native.step(actions)
        assert all(map(np.array_equal, found, singles.step(actions)[:4]))
        assert native.positions == singles.get_attr("position")
        ends = (native.game.outcome(state) for state in native.states[found[2]])
        repeats += sum(end.reason is Termination.REPETITION for end in ends)
    assert repeats > 0


def test_a_two_player_batch_ends_where_the_aec_environment_does():
    batch = Batch(SMALL, 40, autoreset=False, end_on_repetition=True, opening_moves=5)
    step, envs = batch.reset(seed=0), [GameAECEnv(SMALL, end_on_repetition=True) for _ in range(40)]
    for env, state in zip(envs, batch, strict=True):
        env.reset(options={"position": state})
    while (live := step.masks.any(1)).any():
        step = batch.step(actions := picks(step.masks, 0))
        for row in np.flatnonzero(live):
            envs[row].step(actions[row])
        assert batch.positions == tuple(env.position for env in envs)
    assert Termination.REPETITION in [batch.game.outcome(state).reason for state in batch]


def test_a_failed_step_and_a_snapshot_both_keep_the_history():
    opponent = Watching(make_game(SMALL), "watching")
    envs = [GameVectorEnv(SMALL, 30, opponent=opponent, end_on_repetition=True) for _ in range(3)]
    steady, failing, restored = envs
    steady.reset(seed=0), failing.reset(seed=0)
    for step in range(60):
        actions, opponent.fails = picks(steady.action_masks(), step), True
        with pytest.raises(AssertionError, match="failed"):
            failing.step(actions)
        opponent.fails = False
        restored.restore(steady.snapshot())
        for env in envs:
            env.step(actions)
        assert steady.states == failing.states == restored.states
    with pytest.raises(ValueError, match="damaged"):
        restored.restore(steady.snapshot() | {"marks": steady.snapshot()["marks"] | 7})


def test_a_line_at_the_limit_is_truncated(monkeypatch):
    monkeypatch.setattr("oware_env._envs.boards.LONGEST_LINE", 9)
    batch = Batch("oware:quiet_limit=none", 50, autoreset=False, end_on_repetition=True)
    step, cut = batch.reset(seed=0), []
    while step.masks.any():
        step = batch.step((np.random.default_rng(len(cut)).random((50, 6)) * step.masks).argmax(1))
        cut += batch.states.quiet[step.truncated].tolist()
    assert set(cut) == {9}


def test_the_arena_ends_each_game_on_its_first_repeat_however_long(tmp_path):
    store, game = tmp_path / "games.db", "oware:quiet_limit=none"
    found = arena.evaluate(
        "positional:4", game, "positional:3", games=300, opening_moves=0, store=store
    )
    arena.write_games(store, tmp_path / "games.ogn")
    games = records.read(tmp_path / "games.ogn")
    assert found.results[0].endings["repetition"] > 10
    assert max(len(each.moves) for each in games) > 256
    for each in games:
        assert records.Record(game, each.moves, end_on_repetition=True).final == each.final
        assert each.final.over
