"""A narrow board works wherever a game does."""

import io
import json
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import oware_env
from oware_agents import Policy, arena, exact, make_agent
from oware_env import make_game, pictures, records
from oware_env.sb3 import make_vec_env

SMALL = "oware:pits=3,seeds=2,grand_slam=forbidden"
BOARDS = [SMALL, "awari:pits=2,seeds=5", "kalah:pits=4,seeds=2"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("encoding", "shape"), [("onehot", (140,)), ("counts", (12,)), ("planes", (2, 4, 20))]
)
def test_mini_oware_has_the_spaces_of_its_own_board_in_every_form(encoding, shape):
    single = gymnasium.make("oware_env/MiniOware-v0", encoding=encoding)
    assert single.unwrapped.game == make_game("oware:pits=4,seeds=3")
    assert (single.action_space.n, single.observation_space.shape) == (4, shape)
    check_env(single.unwrapped, skip_render_check=True)
    api_test(pettingzoo.make("aec", "oware_env/minioware-v0", encoding=encoding), 200)
    for opponent in "easy", "positional:2":
        options = {"encoding": encoding, "opponent": opponent, "mask_in_observation": True}
        many = gymnasium.make_vec("oware_env/MiniOware-v0", 3, **options)
        many.reset(seed=0)
        seen = many.step([3, 3, 3])[0]
        assert seen in many.observation_space
        assert (seen["observation"] == many.states.observe(encoding)).all()
        assert (seen["action_mask"] == many.states.masks).all()
        with pytest.raises(ValueError, match="0 to 3"):
            many.step([0, 4, 0])


@pytest.mark.parametrize("text", BOARDS)
def test_every_baseline_beats_random_play_and_perfect_makes_no_mistake(text):
    names = ["minimax:4", "positional:4", "engine:300nodes", "mcts:100", "perfect"]
    for result in arena.evaluate("random", text, names, games=60, opening_moves=1).results:
        assert result.score < 0.45
    report = exact.measure_mistakes("perfect", text, "random", games=40, opening_moves=1)
    assert (report.exact["all"].accuracy, report.estimated) == (1, {})


def test_the_engine_says_that_it_has_no_weights(capsys):
    agent = make_agent("engine:1nodes", game := make_game("kalah:pits=5"), seed=0)
    from oware_agents._players.engine.agent import _say_unfitted

    _say_unfitted.cache_clear()
    make_agent("engine:1nodes", game)
    assert "no weights for 5 pits, so it uses the positional score" in capsys.readouterr().err
    start = game.initial_state()
    assert agent.act(start) in make_agent("positional:1", game).analyse(start).best_moves


@pytest.mark.parametrize("name", ["ppo", "zero:8", "transfer:zero"])
def test_shipped_networks_refuse_another_width(name):
    with pytest.raises(ValueError, match=r"6 pits of oware cannot play oware:pits=4, which has 4"):
        make_agent(name, "oware:pits=4")


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "steps"), [("ppo", 60_000), ("zero", 30_000)])
def test_a_network_trains_exports_and_plays_its_own_board_only(oware, algo, steps):
    flags = [
        "--algo",
        algo,
        "--steps",
        steps,
        "--curve-points",
        2,
        "--curve-games",
        4,
        "--threads",
        1,
    ]
    assert (
        oware(
            "train", "-g", BOARDS[2], *flags, "--keep-weights", "--no-evaluate", "--out", "run"
        ).status
        == 0
    )
    assert oware("export", "run").status == 0
    agent = make_agent(f"{algo}:run.safetensors", BOARDS[2])
    assert arena.evaluate(agent, BOARDS[2], "random", opening_moves=1).results[0].score > 0.65
    assert sum(agent.analyse(agent.game.initial_state()).probabilities.values()) == pytest.approx(1)
    assert "pits=4,seeds=2, not for kalah" in oware("rate", f"{algo}:run", "-g", "kalah").err
    found = arena.benchmark(f"{algo}:run/weights/*", BOARDS[2], measures="conversion")
    assert len(found.scorecards[0].curve) == 2


def test_users_models_and_functions_play_it():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

    oware_env.register("lab/Small-v0", "oware", pits=3, seeds=2, grand_slam="forbidden")
    env = VecNormalize(make_vec_env("lab/Small-v0", 4))
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(64)
    leftmost = Policy(lambda seen: -np.arange(3.0) + 0 * seen[:, :1], SMALL, "counts", 0.5)
    (result,) = arena.evaluate(model, SMALL, leftmost, games=20).results
    assert result.illegal_moves == result.opponent_illegal_moves == 0
    with pytest.raises(ValueError, match=r"Discrete\(3\), but oware has .* 6 actions"):
        make_agent(model, "oware")


def test_the_terminal_counts_columns_on_the_narrow_board(oware, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"5\n1\n1\nhint\nquit\n")))
    out = oware("play", "human", "human", "-g", SMALL, "--save", "g.ogn").out
    assert "has only 3 pits" in out
    assert "With perfect play" in out
    assert records.read("g.ogn")[0].moves == (0, 2)
    assert json.loads(oware("replay", "g.ogn", "--json").out)[0]["game"] == SMALL


def test_pictures_labels_and_uci_have_its_pits_alone(oware):
    start = make_game(SMALL).initial_state()
    assert pictures.text(start).split()[:3] == ["c", "b", "a"]
    assert [f">{letter}<" in pictures.svg(start) for letter in "CD"] == [True, False]
    exact.export_labels("labels.npz", SMALL, 50, encoding="counts")
    labels = exact.load_labels("labels.npz")
    assert [labels[name].shape[1] for name in ("boards", "observations", "values")] == [6, 10, 3]
    with make_agent(
        f"uci:20ms:{sys.executable} -m oware_cli uci easy --game {SMALL}", SMALL
    ) as outside:
        assert outside.act(start) in (0, 1, 2)
