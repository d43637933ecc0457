import re
import shlex
import tomllib

import pytest

SHARED = {
    "game": "kalah:seeds=3",
    "seed": 7,
    "steps": 1234,
    "threads": 3,
    "device": "cuda:1",
    "checkpoint_seconds": 1.5,
    "curve_points": 3,
    "curve_games": 8,
    "curve_opponents": ["easy", "mcts:9"],
    "hidden": [4, 8],
    "n_envs": 5,
    "n_steps": 6,
    "opening_moves": 2,
    "batch_size": 9,
    "learning_rate": 0.125,
}
SETTINGS = {
    "ppo": {
        **SHARED,
        "opponents": ["random", "minimax:7"],
        "curriculum": True,
        "pass_score": 0.7,
        "self_play": 0.25,
        "pool_size": 11,
        "snapshot_steps": 12,
        "encoding": "counts",
        "capture_reward": 0.3,
        "n_epochs": 13,
        "gamma": 0.4,
        "gae_lambda": 0.45,
        "clip_range": 0.55,
        "ent_coef": 0.65,
        "vf_coef": 0.75,
    },
    "zero": {
        **SHARED,
        "simulations": 14,
        "random_moves": 0.35,
        "td_lambda": 0.15,
        "window": 99,
        "reuse": 2.5,
        "weight_decay": 0.05,
        "value_weight": 4.5,
    },
}


@pytest.fixture
def shown(oware):
    def show(*flags):
        done = oware("train", "--show-settings", *flags)
        assert (done.status, done.err) == (0, "")
        return tomllib.loads(done.out)

    return show


@pytest.mark.parametrize("algo", SETTINGS)
@pytest.mark.parametrize("joint", "-_")
@pytest.mark.parametrize("style", ["spaces", "equals", "repeated"])
def test_every_setting_is_a_flag(shown, algo, joint, style):
    flags = []
    for name, value in SETTINGS[algo].items():
        flag = f"--{name.replace('_', joint)}"
        values = list(map(str, value if isinstance(value, list) else [value]))
        flags += {
            "spaces": [flag, *values],
            "equals": [f"{flag}={','.join(values)}"],
            "repeated": [word for each in values for word in (flag, each)],
        }[style]
    found = shown("--algo", algo, *flags)
    assert {name: found[name] for name in SETTINGS[algo]} == SETTINGS[algo]


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ("--hidden 4,8 16", {"hidden": [4, 8, 16]}),
        ("--hidden 4", {"hidden": [4]}),
        ("--hidden=4 8", {"hidden": [4, 8]}),
        ("--curve_opponents=easy random", {"curve_opponents": ["easy", "random"]}),
        ("--hidden 4 --seed 1 8", {"hidden": [4, 8], "seed": 1}),
        ("-- --gamma 0.5", {"gamma": 0.5}),
        ("--gamma= 0.5", {"gamma": 0.5}),
        ("--curriculum", {"curriculum": True}),
        ("--curriculum=", {"curriculum": True}),
        ("--curriculum TRUE", {"curriculum": True}),
        ("--curriculum --gamma 1", {"curriculum": True, "gamma": 1.0}),
        ("--no-curriculum --curriculum", {"curriculum": True}),
        ("--curriculum --no-curriculum", {}),
        ("--curriculum=false", {}),
        ("--curve-opponents ''", {"curve_opponents": []}),
        ("--opponents 'uci:java -jar a,b.jar'", {"opponents": ["uci:java -jar a,b.jar"]}),
        ("--opponents easy,minimax:2..3", {"opponents": ["easy", "minimax:2", "minimax:3"]}),
        ("--learning-rate 1 --learning_rate 5e-1", {"learning_rate": 0.5}),
        ("--steps 5e6 --n-envs 1e2", {"steps": 5_000_000, "n_envs": 100}),
        ("--n_envs 1_000", {"n_envs": 1000}),
        ("-g Kalah", {"game": "kalah"}),
        ("--device=a=b", {"device": "a=b"}),
    ],
)
def test_a_released_spelling_changes_only_what_it_names(shown, flags, changed):
    assert shown(*shlex.split(flags)) == shown() | changed


def test_a_switch_in_a_file_can_be_turned_off(shown, tmp_path):
    (tmp_path / "run.toml").write_text("curriculum = true\n")
    assert shown("--config", tmp_path / "run.toml")["curriculum"] is True
    assert shown("--config", tmp_path / "run.toml", "--no-curriculum")["curriculum"] is False


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--simulations 8", "unknown setting 'simulations'"),
        ("--algo zero --gamma 0.5", "unknown setting 'gamma'"),
        ("--gam 0.5", "unknown setting 'gam'"),
        ("--gamma", "gamma"),
        ("--gamma -1", "gamma cannot be '-1': input should be greater than or equal to 0"),
        ("--curriculum maybe", "curriculum cannot be 'maybe': input should be a valid boolean"),
    ],
)
def test_a_flag_that_does_not_fit_is_refused_in_one_line(oware, flags, message):
    refused = oware("train", "--show-settings", *flags.split())
    assert (refused.status, refused.out, refused.err.count("\n")) == (1, "", 1)
    assert message in refused.err


@pytest.mark.parametrize("algo", SETTINGS)
def test_the_help_lists_every_setting(oware, shown, algo):
    listed = re.findall(r"^\W*(?:-\w, )?--([\w-]+)", oware("train", "--help").out, re.MULTILINE)
    names = {*shown("--algo", algo), *SETTINGS[algo]}
    assert {name.replace("_", "-") for name in names} - set(listed) == set()
