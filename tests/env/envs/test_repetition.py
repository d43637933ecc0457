"""The repetition rule in batches is that of the single environment."""

import gymnasium
import numpy as np
import pytest

from oware_agents import Agent, arena
from oware_env import (
    Batch,
    GameAECEnv,
    GameEnv,
    GameVectorEnv,
    Outcome,
    Termination,
    make_game,
    records,
)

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
    (_, info), _ = native.reset(seed=list(range(3, 15))), singles.reset(seed=3)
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


def endings(game, **options):
    """How games of the first legal move end in each form, or None where they go on and on."""
    first = {"opponent": lambda _observation, mask: mask.argmax(), "seat": 0}
    single, vector = GameEnv(game, **first, **options), GameVectorEnv(game, 1, **first, **options)
    aec, batch = GameAECEnv(game, **options), Batch(game, 1, autoreset=False, **options)
    found = []
    for env, state in (
        (aec, lambda: aec.position),
        (single, lambda: single.position),
        (vector, lambda: vector.states[0]),
        (batch, lambda: batch.states[0]),
    ):
        env.reset()
        for _ in range(300):
            if legal := env.game.legal_moves(state()):
                env.step([legal[0]] if env in (vector, batch) else legal[0])
        found.append(env.game.outcome(state()))
    return found


def test_with_no_quiet_limit_a_repetition_ends_the_game_unless_that_is_turned_off():
    game = "oware:quiet_limit=none"
    circling = "0-0-0-0-0-1-0-0-0-0-0-1-23-23-S"
    assert endings(game, position=circling) == [Outcome(None, (24, 24), "repetition")] * 4
    assert endings(game, position=circling, end_on_repetition=False) == [None] * 4
    assert {end.reason for end in endings("oware", position=circling)} == {"quiet_limit"}


@pytest.mark.parametrize("game", ["kalah", "awari"])
def test_where_no_position_can_repeat_no_form_shows_a_history(game):
    class Noting(Agent):
        def choose(self, view):
            histories.append(view.history)
            return view.masks.argmax(1)

    histories = []
    options = {"opponent": Noting(game, "noting"), "seat": 1, "end_on_repetition": True}
    GameEnv(game, **options).reset()
    GameVectorEnv(game, 2, **options).reset()
    assert len(histories) >= 2
    assert set(histories) == {None}


def test_a_batch_follows_lines_that_outgrow_their_first_room(monkeypatch):
    monkeypatch.setattr("oware_env.kernels.history._FIRST_RING", 8)
    game = make_game("oware:quiet_limit=none")
    opponent = Watching(game, "watching")
    env, restored = (GameVectorEnv(game, 20, opponent=opponent) for _ in range(2))
    singles = gymnasium.vector.SyncVectorEnv([lambda: GameEnv(game, opponent=opponent)] * 20)
    env.reset(seed=list(range(20))), singles.reset(seed=0)
    longest = 0
    for step in range(150):
        restored.restore(env.snapshot())
        actions = picks(env.action_masks(), step)
        assert not env.step(actions)[3].any()
        singles.step(actions), restored.step(actions)
        assert env.positions == restored.positions == singles.get_attr("position")
        longest = max(longest, env.states.quiet.max())
    assert longest > 32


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


def test_games_whose_random_openings_repeat_a_position_are_written_too(tmp_path):
    store, game = tmp_path / "games.db", "oware:pits=2,seeds=2,quiet_limit=none"
    arena.evaluate("random", game, "easy", games=400, opening_moves=12, store=store)
    arena.write_games(store, tmp_path / "games.ogn")
    games = records.read(tmp_path / "games.ogn")
    assert len(games) == 400
    assert all(each.final.over and "OwareEnvChecksum" not in each.tags for each in games)
    assert {each.tags["OpeningMoves"] for each in games} == {"0", "12"}
