import io

import brute_force
import numpy as np
import pytest
import reference
import torch

from oware_agents.arena import evaluate
from oware_agents.training._settings import ZeroSettings
from oware_agents.training._zero import ZeroTrainer
from oware_env import States
from oware_env._support.threads import time_limit, using_threads

SMALL = {"hidden": (64, 16), "n_envs": 8, "n_steps": 16, "window": 300, "batch_size": 64}
UNLIMITED = "oware:quiet_limit=none"


def trainer(**settings):
    return ZeroTrainer(ZeroSettings.read(SMALL | {"device": "cpu"} | settings))


def states_of(learner, samples):
    return States.from_packed(learner.game, samples["position"])


@pytest.mark.parametrize("name", ["awari", "kalah:seeds=3"])
def test_targets_are_the_true_results_where_search_can_prove_them(name):
    # Extra moves are everywhere in this endgame, and half of the moves are played at random.
    learner = trainer(game=name, simulations=3000, random_moves=0.5, td_lambda=1.0)
    start = learner.game.position([0, 0, 0, 1, 2, 1, 0, 0, 0, 1, 2, 1], stores=(14, 14))
    learner._positions[:] = learner._plan["start"] = start.packed
    samples = learner._play()
    states = states_of(learner, samples)
    truth = [max(brute_force.move_results(state).values()) for state in states]
    assert set(truth) == {-1, 0, 1}
    assert np.abs(samples["value"] - truth).max() < 0.05
    for state, policy, value in zip(states, samples["policy"], truth, strict=True):
        assert brute_force.move_results(state)[policy.argmax()] == value


def test_policy_targets_are_distributions_over_legal_moves(game):
    learner = trainer(game=str(game), n_steps=37, simulations=1)
    samples = learner._play()
    assert np.abs(samples["value"]).max() <= 1
    for state, policy in zip(states_of(learner, samples), samples["policy"], strict=True):
        assert tuple(np.flatnonzero(policy)) == reference.legal_moves(game, reference.plain(state))
        assert policy.sum() == pytest.approx(1)


def test_self_play_is_the_same_on_any_threads_and_differs_by_seed():
    with using_threads(1):
        alone = trainer()._play()
    with using_threads(3):
        assert trainer()._play().tobytes() == alone.tobytes()
    assert trainer(seed=1)._play().tobytes() != alone.tobytes()


def test_the_exported_network_chooses_as_it_does_in_torch(game):
    learner = trainer(game=str(game), steps=500)
    for _ in range(3):
        learner.advance()
    samples = learner._play()
    rows, legal, *_ = learner._tensors(samples)
    expected = learner.model(rows)[:, :6].masked_fill(~legal, -np.inf).argmax(1).tolist()
    assert learner.agent().act_batch(states_of(learner, samples)).tolist() == expected


def test_with_no_quiet_limit_self_play_ends_a_game_on_its_first_repetition():
    # Each side has one legal move throughout, and the twelfth brings the start back: a draw.
    learner = trainer(game=UNLIMITED, n_steps=5, opening_moves=0)
    start = learner.game.position("0-0-0-0-0-1-0-0-0-0-0-1-23-23-S")
    learner._positions[:] = learner._plan["start"] = start.packed
    rounds = [learner._play().reshape(8, 5) for _ in range(6)]
    first_game = np.hstack(rounds)[0]
    assert states_of(learner, first_game).quiet.tolist() == [move % 12 for move in range(30)]
    assert first_game["value"][8:12].tolist() == [0] * 4  # The search has proved it.


@pytest.mark.parametrize(
    ("stop", "game"), [(0, "oware"), (1, "oware"), (3, "oware"), (3, f"{UNLIMITED},pits=3,seeds=2")]
)
def test_a_resumed_run_equals_an_unbroken_one(stop, game):
    unbroken, resumed = (trainer(steps=640, game=game) for _ in range(2))
    file = io.BytesIO()
    for round_ in range(5):
        if round_ == stop:
            torch.save(unbroken.state_dict(), file)
        unbroken.advance()
    file.seek(0)
    resumed.load_state_dict(torch.load(file, weights_only=True))
    while resumed.steps < unbroken.steps:
        resumed.advance()
    np.testing.assert_equal(resumed.network().layers, unbroken.network().layers)


def test_an_interrupted_round_changes_nothing():
    learner = trainer(simulations=3000, n_envs=200, n_steps=2, window=400)
    before = {name: learner.state_dict()[name].clone() for name in ("positions", "streams")}
    with pytest.raises(TimeoutError), time_limit(0.05):
        learner.advance()
    torch.testing.assert_close({name: learner.state_dict()[name] for name in before}, before)
    assert learner.steps == 0


def test_a_second_of_training_learns_a_small_game():
    learner = trainer(
        game="awari:seeds=2", steps=25_000, window=5_000, batch_size=128, learning_rate=0.01
    )

    def score():
        match = evaluate(
            learner.agent(), learner.game, ["easy"], games=400, opening_moves=2, seed=0
        )
        return match.results[0].score

    before = score()
    while learner.steps < learner.settings.steps:
        learner.advance()
    assert score() > before + 0.15


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": ()}, "at least one width"),
        ({"window": 100}, "window must hold a round of n_envs times n_steps, 128, not 100"),
        ({"simulations": 0}, "simulations cannot be 0: .* greater than or equal to 1"),
        ({"device": "abacus"}, "abacus"),
        ({"device": "cuda:99"}, "cuda:99"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        trainer(**settings)


def test_a_run_can_start_from_a_trained_network(tmp_path):
    first = trainer(game="awari")
    first.advance()
    first.save_model(tmp_path)
    further, states = (
        trainer(game="awari", seed=1, start_from=str(tmp_path)),
        States(reference.random_states(first.game, 50)),
    )
    expected = first.network().outputs(states, 1)
    assert further.network().outputs(states, 1) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match=r"widths \(8,\), but .* \(64, 16\)"):
        trainer(game="awari", hidden=(8,), start_from=str(tmp_path))
    with pytest.raises(ValueError, match="trained for awari, not for kalah"):
        trainer(game="kalah", start_from=str(tmp_path))
