"""The JAX form is a second statement of the rules, and these hold it to the kernels."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import VARIANTS, random_states

from oware_agents import Agent, exact, make_agent
from oware_env import Batch, Kalah, States, make_game

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.stacks


@pytest.fixture(scope="module", autouse=True)
def _imports():
    global jax, make
    import jax

    from oware_env.jax import make


def keys(count, seed=0):
    return jax.random.split(jax.random.key(seed), count)


def any_legal(masks, random):
    return (random.random(masks.shape) * masks).argmax(1)


def stepper(env):
    return jax.jit(jax.vmap(env.step))


@pytest.mark.parametrize("number", range(len(VARIANTS)), ids=lambda n: str(VARIANTS[n]))
def test_a_million_moves_agree_with_the_kernels(number):
    game, encoding = VARIANTS[number], ("onehot", "counts", "planes")[number % 3]
    options = {"encoding": encoding, "capture_reward": 0.25, "end_on_repetition": False}
    env, starts = make(game, **options), random_states(game, 600)
    step, random, moves = stepper(env), np.random.default_rng(0), 0
    batch = Batch(game, 600, autoreset=False, **options)
    first = env.from_states(States(starts), keys(1)[0])
    while moves < 10**6 / len(VARIANTS):
        state, ours = first, batch.reset(options={"position": starts})
        for _ in range(40):
            live = ours.masks.any(1)
            assert env.to_states(state) == batch.states
            assert (state.terminated == ~live).all()
            assert (state.legal_action_mask == (ours.masks | ~live[:, None])).all()
            assert (state.current_player == ours.turns).all()
            assert (state.rewards == ours.rewards).all()
            np.testing.assert_allclose(state.observation, ours.observations, rtol=2e-7)
            actions, moves = any_legal(ours.masks, random), moves + live.sum()
            state, ours = step(state, actions), batch.step(actions)
    others = jax.vmap(env.observe)(state, 1 - state.current_player)
    np.testing.assert_allclose(others, batch.states.observe(encoding, 1 - ours.turns), rtol=2e-7)


@pytest.mark.parametrize("action", [2, -1, 6, 258])
def test_an_illegal_action_forfeits_and_a_finished_game_stays(action):
    env = make("kalah")
    step = jax.jit(env.step)
    before = step(env.init(jax.random.PRNGKey(0)), 2)
    lost = step(before, action)
    assert (lost.rewards.tolist(), lost.reward, lost.terminated) == ([-1, 1], -1, True)
    assert lost.legal_action_mask.all()
    later = step(lost, 0)
    assert (later.rewards.tolist(), later.terminated) == ([0, 0], True)
    assert env.to_states(later) == env.to_states(before)


def test_auto_reset_starts_again_in_the_same_step_and_a_limit_truncates():
    env = make("awari", auto_reset=True, max_episode_steps=3, opening_moves=2)
    state, step = jax.vmap(env.init)(keys(2000)), stepper(env)
    openings = set(States.initial(env.game, 1).expand()[0].expand()[0])
    assert set(first := env.to_states(state)) == openings
    for count in 1, 2, 3, 1:
        state = step(state, state.legal_action_mask.argmax(1))
        assert (state.truncated == (count == 3)).all()
        if count == 3:
            assert set(env.to_states(state)) == openings
            assert env.to_states(state) != first
            assert (state.observation == env.to_states(state).observe()).all()
    state = step(state, np.full(2000, 9))
    assert (state.terminated & (state.reward == -1)).all()
    assert set(env.to_states(state)) == openings


@pytest.mark.parametrize(
    ("text", "name", "in_graph"),
    [
        ("oware", "random", None),
        ("oware:grand_slam=forbidden", "minimax:2", None),
        ("kalah", "easy", None),
        ("awari:pits=4", "minimax:3", True),
        ("oware", "positional:3", None),
    ],
)
def test_the_opponent_chooses_among_exactly_the_baselines_best_moves(text, name, in_graph):
    env = make(text, opponent=name, in_graph=in_graph)
    game, agent, step = env.game, make_agent(name, text), stepper(env)

    def replies(state, seat):
        if state.over or state.turn == seat:
            return {state}
        moves = game.legal_moves(state) if name == "random" else agent.analyse(state).best_moves
        return set().union(*(replies(game.play(state, move), seat) for move in moves))

    starts = States(random_states(game, 25))[np.repeat(np.arange(25), 150)]
    state, actions = env.from_states(starts, keys(1)[0]), starts.masks.argmax(1)
    found = env.to_states(step(state, actions))
    for row in range(0, len(starts), 150):
        after = game.play(starts[row], actions[row])
        assert set(found[row : row + 150]) == replies(after, starts[row].turn)
    calls_host = "callback" in str(jax.make_jaxpr(step)(state, actions))
    assert calls_host == (name == "positional:3")


def played(env, games, moves, seed=0):
    def move(state, _):
        after = jax.vmap(env.step)(state, state.legal_action_mask.argmax(1))
        return after, (state.current_player, after.reward, after.terminated, after.observation)

    run = jax.jit(lambda keys: jax.lax.scan(move, jax.vmap(env.init)(keys), length=moves)[1])
    return jax.tree.map(np.asarray, run(keys(games, seed)))


def test_a_callback_follows_the_key_whatever_the_batch_and_rewards_have_the_learners_sign():
    env = make("kalah", opponent={"ruthless": 1, "zero": 1}, auto_reset=True, encoding="counts")
    seats, rewards, ended, seen = played(env, 64, 40)
    assert (seen[:, :8] == played(env, 8, 40)[3]).all()
    assert (seen[:, :8] != played(env, 8, 40, seed=1)[3]).any()
    assert (seen[..., -1] == 1).all()
    assert [rewards[ended & (seats == seat)].mean() < -0.9 for seat in (0, 1)] == [True, True]
    assert not rewards[~ended].any()


@pytest.mark.parametrize("opponent", [None, "random"])
@pytest.mark.parametrize("jitted", [False, True])
def test_pgxs_auto_reset_starts_again_and_keeps_the_last_movers_reward(opponent, jitted):
    from pgx.experimental import act_randomly, auto_reset

    env = make("kalah:seeds=2", opponent=opponent, encoding="counts")
    step = jax.vmap(auto_reset(jax.jit(env.step) if jitted else env.step, env.init))

    def move(state, key):
        action = act_randomly(key, state.legal_action_mask)
        after = step(state, action, jax.random.split(key, 64))
        return after, (state.current_player, after, jax.vmap(env.observe)(after))

    with jax.checking_leaks():
        _, played = jax.lax.scan(move, jax.vmap(env.init)(keys(64)), keys(120, seed=1))
    movers, states, seen = jax.tree.map(np.asarray, played)
    ended = states.terminated
    assert (states.reward == np.where(movers, states.rewards[..., 1], states.rewards[..., 0])).all()
    endings = set(zip(movers[ended], states.reward[ended], strict=True))
    assert endings >= {(0, 1), (0, -1), (1, 1), (1, -1)}
    assert not states.reward[~ended].any()
    assert ended.sum(0).min() > 1
    assert not env.to_states(states).over.any()
    assert (seen == states.observation).all()


def test_replace_changes_only_the_given_fields_of_an_unrelated_state():
    env = make("kalah")
    start = env.init(keys(1)[0])
    assert env.step(start, 9).rewards.tolist() == [-1, 1]
    changed = start.replace(rewards=jax.numpy.ones(2))
    assert (changed.rewards.tolist(), changed.reward, start.rewards.any()) == ([1, 1], 0, False)
    assert (env.id, env.version) == ("kalah", "v0")


def test_nearby_seeds_and_keys_share_no_games():
    env = make("oware", opponent="random", opening_moves=20, encoding="counts")
    nearby = jax.vmap(jax.random.key)(np.arange(128))
    starts = jax.vmap(env.init)(jax.numpy.concatenate([keys(128, 0), keys(128, 1), nearby]))
    assert len(set(env.to_states(starts))) == 3 * 128


def test_a_fixed_seat_holds_in_given_positions():
    env = make("oware", opponent="random", seat=1)
    state = env.from_states(States.initial(env.game, 3), keys(1)[0])
    assert state.current_player.tolist() == env.to_states(state).turns.tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="before the learner can move"):
        make("kalah:pits=2,seeds=1", opponent="random", seat=1, position="0-1-1-1-1-0-S")
    with pytest.raises(ValueError, match="before the learner can move"):
        make("awari:pits=2,seeds=2", opponent="minimax:2", seat=1)
    with pytest.raises(ValueError, match="expected one JAX key"):
        env.init(0)


def test_make_names_an_opponent_that_cannot_reply_and_offers_only_options_that_work():
    with pytest.raises(ValueError, match="exact play is out of reach"):
        make("oware", opponent="perfect", seat=0)
    with pytest.raises(ValueError, match="played illegally"):
        make("oware", opponent=lambda seen, mask: 9, seat=0)
    with pytest.raises(TypeError, match=r"position, opening_moves, end_on_repetition, pits,"):
        make("oware", colour="red")


def test_an_agent_with_memory_is_told_its_games_apart():
    class Remembering(Agent):
        remembers = True

        def choose(self, view):
            for state, game, first in zip(view.states, view.games, view.first, strict=True):
                assert (game not in stored) == first
                assert sum(state.stores) >= stored.get(game, 0)
                stored[game] = sum(state.stores)
            return view.masks.argmax(1)

    stored = {}
    env = make("awari", opponent=Remembering(make_game("awari"), "m"), auto_reset=True, seat=1)
    stored.clear()  # Of the game that `make` rehearsed.
    seats, _, ended, _ = played(env, 16, 60)
    assert (seats == 1).all()
    assert len(stored) == 16 + ended.sum() > 40


SHARDED = """
import hashlib, jax, numpy as np
from oware_env.jax import make
mesh = jax.sharding.Mesh(np.array(jax.devices()), "games")
keys = jax.random.split(jax.random.key(0), 64)
keys = jax.device_put(keys, jax.NamedSharding(mesh, jax.P("games")))
for opponent in None, "random", "minimax:4":
    env = make("kalah", opponent=opponent, auto_reset=True, opening_moves=2)
    def move(state, _):
        return jax.vmap(env.step)(state, state.legal_action_mask.argmax(1)), state.rewards
    def run(keys):
        return jax.lax.scan(move, jax.vmap(env.init)(keys), length=50)
    state, rewards = jax.jit(run)(keys)
    if jax.device_count() > 1:
        explicit, out = jax.make_mesh((4,), ("games",)), (jax.P("games"), jax.P(None, "games"))
        mapped = jax.shard_map(run, mesh=explicit, in_specs=jax.P("games"), out_specs=out)
        other, _ = jax.jit(mapped)(jax.device_put(keys, jax.NamedSharding(explicit, out[0])))
        assert np.array_equal(other.observation, state.observation)
    assert opponent != "random" or len(state.observation.devices()) == jax.device_count()
    seen = np.append(state.observation, rewards)
    print(hashlib.sha256(seen.tobytes()).hexdigest())
"""


def test_one_device_and_four_play_the_same_games():
    one, four = (
        subprocess.run(
            [sys.executable, "-c", SHARDED],
            env=os.environ | {"JAX_NUM_CPU_DEVICES": str(count)},
            capture_output=True,
            text=True,
        )
        for count in (1, 4)
    )
    assert four.returncode == 0, four.stderr[-2000:]
    assert one.stdout == four.stdout
    assert len(set(one.stdout.split())) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"end_on_repetition": True}, "holds no history"),
        ({"quiet_limit": None}, "give end_on_repetition=False"),
        ({"on_illegal": "raise"}, "always forfeits"),
        ({"encoding": "hot"}, "unknown encoding"),
        ({"oponent": "easy"}, "did you mean 'opponent'"),
        ({"pits": 7}, "2 to 6"),
        ({"seat": 1}, "name one"),
        ({"opponent": "minimax:5", "in_graph": True}, "to depth 4"),
        ({"opponent": "nobody"}, "unknown agent"),
    ],
)
def test_make_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        make("oware", **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env, _: env.init(keys(3)), r"one JAX key.*vmap\(env.init\)"),
        (lambda env, _: jax.vmap(env.init)(jax.random.PRNGKey(0)), "random.split"),
        (lambda env, one: env.step(one, np.zeros(3, int)), r"vmap\(env.step\)"),
        (lambda env, one: env.step(one, 2.0), "an integer, not float32$"),
        (lambda env, one: env.step(2, one), "a state from init first"),
        (lambda env, _: env.step(jax.vmap(env.init)(keys(6)), 0), r"vmap\(env.step\)"),
        (lambda env, _: env.observe(jax.vmap(env.init)(keys(6)), 0), r"vmap\(env.observe\)"),
        (lambda env, one: env.observe(one, 2), "from 0 to 1, not 2"),
        (lambda _, one: make("oware:pits=4").to_states(one), "6 pits a side, but oware:pits=4"),
        (lambda _, one: make("awari").to_states(one), "not a position of awari"),
    ],
)
def test_a_common_mistake_is_named(mistake, message):
    env = make("oware")
    with pytest.raises(ValueError, match=message):
        mistake(env, env.init(keys(1)[0]))


def test_a_grand_slam_that_bares_the_board_ends_by_majority():
    env = make("oware:grand_slam=capture")
    before = States([env.game.position("2-2-0-0-0-0-0-0-0-0-0-2-23-19-N")])
    state = env.from_states(before, keys(1)[0])
    assert all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(state))
    (after,) = env.to_states(stepper(env)(state, np.array([5])))
    assert (env.game.outcome(after).reason, after.stores) == ("majority", (23, 25))
    assert env.to_states(env.from_states(States([after]), keys(1)[0]))[0] == after


def test_a_key_given_to_step_varies_the_reply_and_games_that_share_one_stay_apart():
    env = make("oware", opponent="random", seat=0)
    one, many = env.init(keys(1)[0]), jax.vmap(env.init)(keys(100))
    by_key = jax.vmap(env.step, (None, None, 0))(one, 0, keys(100))
    by_game = jax.vmap(env.step, (0, None, None))(many, 0, keys(1)[0])
    assert len(set(env.to_states(by_key))) == len(set(env.to_states(by_game))) == 6


def test_an_environment_can_be_made_under_jit():
    state = jax.jit(lambda key: (env := make("kalah")).step(env.init(key), 2))(keys(1)[0])
    assert make("kalah").to_states(state)[0] == Kalah().play(Kalah().initial_state(), 2)


@pytest.mark.parametrize("kind", ["threefry2x32", "rbg"])
@pytest.mark.parametrize("wide", [False, True])
def test_any_kind_of_key_and_either_width_of_numbers_will_do(kind, wide):
    env = make("kalah", opponent="minimax:4", opening_moves=4, auto_reset=True)
    with jax.enable_x64(wide):
        state = jax.vmap(env.init)(jax.random.split(jax.random.key(0, impl=kind), 20))
        after = stepper(env)(state, state.legal_action_mask.argmax(1))
        assert len(set(env.to_states(after))) > 15
        assert jax.tree.all(jax.tree.map(lambda a, b: a.dtype == b.dtype, state, after))


def example(name, *arguments):
    command = [sys.executable, ROOT / "scripts/examples" / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "Elo" in done.stdout.splitlines()[-1]
    return float(re.search(r"^random +\d+ +\d+ +\d+ +([\d.]+)", done.stdout, re.MULTILINE)[1])


@pytest.mark.parametrize(("name", "length"), [("jax_ppo.py", "200000"), ("jax_mctx.py", "50")])
def test_an_example_soon_beats_random_play(name, length):
    assert example(name, length) > 0.8


def test_the_gumbel_search_keeps_the_sign_across_extra_moves():
    game, search = Kalah(), runpy.run_path(str(ROOT / "scripts/examples/jax_mctx.py"))["search"]
    random = np.random.default_rng(0)
    boards = random.multinomial(5, [1 / 12] * 12, 600)
    states = States.from_arrays(game, boards, (21, 22))
    chosen = []
    for state in states[~states.over]:
        found = exact.solve(state)
        again = all(game.play(state, move).turn == 0 for move in found.best_moves)
        chosen += [(state, found.best_moves)] * (
            again and found.result > min(found.values.values())
        )
    assert len(chosen) > 20
    blank = [np.zeros((208, 1), "f"), np.zeros((1, 7), "f")]
    state = make(game).from_states(States([state for state, _ in chosen]), keys(1)[0])
    actions = jax.jit(search, static_argnums=3)(blank, keys(1)[0], state, 200).action.tolist()
    assert np.mean([a in best for a, (_, best) in zip(actions, chosen, strict=True)]) > 0.9


def test_the_manuals_code_runs():
    text, namespace = (ROOT / "docs" / "jax.md").read_text(), {}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(block, namespace)
    assert "env" in namespace
