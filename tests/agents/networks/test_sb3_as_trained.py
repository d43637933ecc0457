"""A Stable-Baselines3 model plays as a plain loop over it does in its own training environment."""

import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from oware_agents import Policy, make_agent
from oware_agents.arena import evaluate, write_games
from oware_agents.arena.sb3 import RatingCallback
from oware_env import Kalah, records
from oware_env.sb3 import make_vec_env

GAME = Kalah()  # Its extra moves put an agent's turns out of step with the opponent's.
OPPONENT = "engine:20nodes"
ALGORITHMS = [PPO, A2C, DQN, QRDQN, TRPO, MaskablePPO, RecurrentPPO]


class WithMask(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        mask = spaces.Box(0, 1, (6,), np.float32)
        self.observation_space = spaces.Dict(observation=env.observation_space, action_mask=mask)

    def observation(self, observation):
        return {
            "observation": observation,
            "action_mask": self.unwrapped.action_masks().astype("f"),
        }


def environment(layers, seat="random", encoding="onehot", inner=None):
    def make():
        env = gymnasium.make("oware_env/Kalah-v0", opponent=OPPONENT, seat=seat, encoding=encoding)
        return WithMask(env) if "dict" in layers else inner(env) if inner else env

    env = DummyVecEnv([make])
    for layer in layers:
        if layer == "stack":
            env = VecFrameStack(
                env, 13 if encoding == "counts" else 3
            )  # 13 x 16 is one-hot's size.
        elif layer in ("normalise", "rewards"):
            env = VecNormalize(env, norm_obs=layer == "normalise", clip_obs=3)
    return env


def trained(algorithm, env, callback=None, **policy):
    name = "MultiInput" if isinstance(env.observation_space, spaces.Dict) else "Mlp"
    options = {"n_steps": 32, "batch_size": 32}
    if algorithm is RecurrentPPO:
        name, policy = f"{name}Lstm", policy | {"lstm_hidden_size": 12, "n_lstm_layers": 2}
    elif algorithm in (DQN, QRDQN):
        options = {"buffer_size": 99, "learning_starts": 32}
    elif algorithm is A2C:
        options = {}
    policy = {"net_arch": [16]} | policy
    model = algorithm(f"{name}Policy", env, policy_kwargs=policy, seed=0, device="cpu", **options)
    return model.learn(64, callback)


def scores(model, observation, memory):
    seen, _ = model.policy.obs_to_tensor(observation)
    with torch.no_grad():
        if isinstance(model, DQN):
            return model.q_net(seen)[0].numpy()
        if isinstance(model, QRDQN):
            return model.quantile_net(seen)[0].mean(0).numpy()
        if isinstance(model, RecurrentPPO):
            state = tuple(map(torch.as_tensor, memory or np.zeros((2, 2, 1, 12), "f")))
            found, _ = model.policy.get_distribution(seen, state, torch.zeros(1))
        else:
            found = model.policy.get_distribution(seen)
    return found.distribution.logits[0].numpy()


def plain_loop(model, env, start, masked):
    """The model's moves in one game. Unmasked, they are those of the library's own `predict`."""
    env.set_options({"position": start})
    observation, memory, moves, done = env.reset(), None, [], False
    while not done:
        legal = env.env_method("action_masks")[0]
        best = np.where(legal, scores(model, observation, memory), -np.inf).argmax()
        (predicted,), memory = model.predict(observation, memory, deterministic=True)
        action = best if masked else predicted
        moves += [action] if legal[action] else []
        observation, _, (done,), _ = env.step(np.array([action]))
    return moves


def arena_games(agent, folder):
    store = folder / f"{len(list(folder.iterdir()))}.db"
    (result,) = evaluate(agent, GAME, OPPONENT, games=8, store=store, name="model").results
    write_games(store, folder / "games.ogn")
    return records.read(folder / "games.ogn"), result.unmasked_illegal


def assert_played_as_trained(model, games, layers, encoding="onehot", masked=True):
    for record in games:
        seat, states = int(record.tags["North"] == "model"), record.states()
        env = wrapper = environment(layers, seat, encoding)
        while hasattr(wrapper, "venv"):
            if isinstance(wrapper, VecNormalize) and wrapper.norm_obs:
                wrapper.obs_rms, wrapper.training = model.get_vec_normalize_env().obs_rms, False
            wrapper = wrapper.venv
        turns = list(zip(states, record.moves, strict=False))[4:]
        ours = [move for state, move in turns if state.turn == seat]
        assert ours == plain_loop(model, env, states[4], masked)


def save(model, folder):
    model.save(folder / "mine.zip")
    if normaliser := model.get_vec_normalize_env():
        normaliser.save(folder / "vecnormalize.pkl")
    return f"ppo:{folder / 'mine.zip'}"


CASES = [
    *(
        pytest.param(a, layers, "onehot", marks=pytest.mark.slow(boundscheck=True))
        for a in ALGORITHMS
        for layers in ("", "normalise", "stack", "dict")
    ),
    (PPO, "normalise stack", "onehot"),
    (DQN, "stack normalise", "counts"),
    (A2C, "stack", "counts"),
    (MaskablePPO, "normalise", "planes"),
    (PPO, "dict normalise stack", "planes"),
    (MaskablePPO, "rewards", "counts"),
    (RecurrentPPO, "dict normalise stack", "counts"),
]


@pytest.mark.parametrize(("algorithm", "layers", "encoding"), CASES)
def test_the_object_and_the_zip_play_the_games_of_a_plain_loop(
    algorithm, layers, encoding, tmp_path
):
    model = trained(algorithm, environment(layers.split(), encoding=encoding))
    games, unmasked = arena_games(model, tmp_path)
    assert_played_as_trained(model, games, layers.split(), encoding)
    assert arena_games(save(model, tmp_path), tmp_path) == (games, unmasked)
    assert all(record.outcome for record in games)


@pytest.mark.slow(boundscheck=True)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_unmasked_it_plays_and_forfeits_as_predict_does(algorithm, tmp_path):
    layers = ["stack", "normalise"]
    model = trained(algorithm, environment(layers), activation_fn=torch.nn.ELU)
    games, _ = arena_games(f"unmasked:{save(model, tmp_path)}", tmp_path)
    assert_played_as_trained(model, games, layers, masked=False)
    assert any("Termination" in record.tags for record in games)
    assert arena_games(Policy(model, GAME, masked=False), tmp_path)[0] == games


@pytest.fixture(scope="module")
def recurrent():
    return trained(RecurrentPPO, environment(["normalise", "stack"]))


@pytest.mark.slow(boundscheck=True)
def test_it_plays_the_same_through_act_and_as_a_training_opponent(recurrent, tmp_path):
    agent, other = make_agent(recurrent, GAME), make_agent(OPPONENT, GAME)
    for record in arena_games(recurrent, tmp_path)[0]:
        seat, start = int(record.tags["North"] == "model"), record.states()[4]
        state = start
        while not state.over:
            state = GAME.play(state, (agent if state.turn == seat else other).act(state))
        assert state == record.final
        options = {"opponent": recurrent, "seat": 1 - seat, "position": start}
        env = gymnasium.make_vec("oware_env/Kalah-v0", 2, **options)
        env.reset()
        for _ in range(2):  # The second game must not remember the first.
            while not env.step(other.act_batch(env.states))[2].all():
                pass
            assert set(env.states) == {record.final}
            env.step([0, 0])


@pytest.mark.slow(boundscheck=True)
def test_a_model_with_memory_forgets_old_games_in_a_long_run(monkeypatch):
    monkeypatch.setattr("oware_env._agents.agent._FEWEST_MOVES_KEPT", 1)
    agent = make_agent(trained(A2C, environment(["stack"])), GAME)
    env = gymnasium.make_vec("oware_env/Kalah-v0", 16, opponent=agent, autoreset_mode="SameStep")
    _, info = env.reset(seed=0)
    sizes = []
    for _ in range(3):
        for _ in range(150):
            *_, info = env.step(info["action_mask"].argmax(1))
        sizes.append(len(pickle.dumps(agent)))
    assert sizes[2] < 1.05 * sizes[0]


def test_the_callback_rates_a_normalised_model_without_disturbing_it():
    callback = RatingCallback(GAME, every=64, games=10)
    rated = trained(MaskablePPO, environment(["normalise"]), callback)
    plain = trained(MaskablePPO, environment(["normalise"]))
    assert all(map(torch.equal, rated.policy.parameters(), plain.policy.parameters()))
    from oware_agents.arena import rate

    assert (
        callback.history[-1][1].results == rate(plain, GAME, games=10, name="MaskablePPO").results
    )


def test_an_export_keeps_the_statistics_and_refuses_memory(oware, recurrent, tmp_path):
    model = trained(MaskablePPO, environment(["normalise"]))
    named = f"{save(model, tmp_path)[4:]}+{tmp_path / 'vecnormalize.pkl'}"
    assert oware("export", named, "--game", "kalah").status == 0
    games, _ = arena_games(str(tmp_path / "mine.safetensors"), tmp_path)
    assert_played_as_trained(model, games, ["normalise"])
    refused = oware("export", save(recurrent, tmp_path)[4:], "--game", "kalah", "--force")
    assert (refused.status, "play it as it is, as ppo:" in refused.err) == (1, True)


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_missing_or_foreign_statistics_are_refused_with_what_to_pass(algorithm, tmp_path):
    model = trained(algorithm, environment(["normalise"]))
    name, own = save(model, tmp_path), tmp_path / "kept.pkl"
    (tmp_path / "vecnormalize.pkl").rename(own)
    missing = r"statistics are missing.*MODEL\.zip\+STATISTICS\.pkl"
    for agent in (
        name,
        algorithm.load(name[4:]),
        algorithm.load(name[4:], environment(["normalise"])),
    ):
        with pytest.raises(ValueError, match=missing):
            make_agent(agent, GAME)
    trained(A2C, environment(["normalise"], seat=1)).env.save(tmp_path / "vecnormalize.pkl")
    with pytest.raises(ValueError, match=missing):
        make_agent(name, GAME)
    loaded = algorithm.load(name[4:], VecNormalize.load(own, environment([])))
    expected = arena_games(model, tmp_path)
    assert arena_games(f"{name}+{own}", tmp_path) == arena_games(loaded, tmp_path) == expected


def test_a_checkpoint_finds_the_statistics_that_were_saved_with_it(tmp_path):
    model = trained(
        PPO, environment(["normalise"]), CheckpointCallback(32, tmp_path, save_vecnormalize=True)
    )
    agent = make_agent(f"ppo:{tmp_path / 'rl_model_32_steps.zip'}", GAME)
    saved = VecNormalize.load(tmp_path / "rl_model_vecnormalize_32_steps.pkl", environment([]))
    model = PPO.load(tmp_path / "rl_model_32_steps.zip", saved)
    assert_played_as_trained(model, arena_games(agent, tmp_path)[0], ["normalise"])


def scaled(env):
    return wrappers.TransformObservation(env, lambda seen: 2 * seen - 1, env.observation_space)


def stacked_by_gymnasium(env):
    return wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 30))


def beside(key, space, value):
    """Wraps an environment in a Dict whose other entry is `value(env)`."""

    def wrap(env):
        both = spaces.Dict({"observation": env.observation_space, key: space})
        return wrappers.TransformObservation(
            env, lambda seen: {"observation": seen, key: value(env.unwrapped)}, both
        )

    return wrap


inverted = beside("mask", spaces.MultiBinary(6), lambda env: 1 - env.action_masks().astype("i1"))
two_boards = beside("start", spaces.Box(0, 1, (208,)), lambda _: GAME.observe(GAME.initial_state()))


@pytest.mark.parametrize("space", [spaces.MultiBinary(6), spaces.Box(0, 1, (6,), np.int8)])
def test_a_mask_of_integers_is_fed_as_one_of_floats_is(space, tmp_path):
    inner = beside("action_mask", space, lambda env: env.action_masks().astype("i1"))
    model = trained(MaskablePPO, environment([], inner=inner))
    assert_played_as_trained(model, arena_games(save(model, tmp_path), tmp_path)[0], ["dict"])


def test_a_wrapper_that_renumbers_the_actions_is_refused():
    def turned(action):
        return lambda env: wrappers.TransformAction(env, action, env.action_space)

    make_agent(trained(PPO, environment([], inner=turned(int))), GAME)
    model = trained(PPO, environment([], inner=turned(lambda action: 5 - action)))
    with pytest.raises(ValueError, match="TransformAction changes the actions"):
        make_agent(model, GAME)


def test_a_wrapper_that_changes_normalised_observations_is_refused():
    class Times(VecEnvWrapper):
        def reset(self):
            return factor * self.venv.reset()

        def step_wait(self):
            seen, *rest = self.venv.step_wait()
            return factor * seen, *rest

    factor = 1
    make_agent(trained(PPO, Times(environment(["normalise"]))), GAME)
    factor = -1
    with pytest.raises(ValueError, match="Times changes what the model"):
        make_agent(trained(PPO, Times(environment(["normalise"]))), GAME)


def test_ars_plays_the_same_as_an_object_and_as_a_zip(tmp_path):
    model = ARS("MlpPolicy", environment([]), n_delta=2, zero_policy=False, seed=0).learn(8)
    assert arena_games(model, tmp_path) == arena_games(save(model, tmp_path), tmp_path)


@pytest.mark.parametrize(
    "inner", [scaled, wrappers.NormalizeObservation, stacked_by_gymnasium, inverted, two_boards]
)
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_that_was_fed_in_an_unknown_way_is_refused(algorithm, inner, tmp_path):
    model = trained(algorithm, environment([], inner=inner))
    for agent in model, save(model, tmp_path):
        with pytest.raises(ValueError, match=r"feed it yourself, as Policy\("):
            make_agent(agent, GAME)


def test_a_model_of_the_native_batch_plays_under_its_statistics(tmp_path):
    env = VecNormalize(make_vec_env(GAME, 4, opponent="random"), clip_obs=3)
    model = trained(MaskablePPO, env)
    assert_played_as_trained(model, arena_games(model, tmp_path)[0], ["normalise"])


def test_a_function_may_hold_an_unpickled_normaliser(tmp_path):
    normaliser = pickle.loads(pickle.dumps(environment(["normalise"])))

    def play(observation, mask):
        return np.where(mask, normaliser.normalize_obs(observation)[:6], -99).argmax()

    (result,) = evaluate(play, GAME, "random", games=4, store=tmp_path / "run.db").results
    assert (result.games, result.illegal_moves) == (4, 0)


def test_a_model_with_a_predict_of_its_own_is_asked_through_it_and_still_normalised():
    class Contrary(MaskablePPO):
        def predict(self, observation, deterministic, action_masks):
            seen.append(observation)
            return 5 - action_masks[:, ::-1].argmax(1), None

    seen, model, start = [], trained(Contrary, environment(["normalise"])), GAME.initial_state()
    assert make_agent(model, GAME).act(start) == 5
    assert (seen[0][0] == model.env.normalize_obs(GAME.observe(start))).all()
