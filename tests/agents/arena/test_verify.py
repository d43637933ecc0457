"""A benchmark's report can be checked by someone who has nothing else."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from oware_agents import Policy, arena
from oware_agents._networks.network import SHIPPED, load_network
from oware_agents._players.noisy import calibration
from oware_agents.arena import _figures, _measures, _replay, _results, _scorecard, _verify
from oware_env._support.outputs import sealing
from oware_env.sb3 import make_vec_env

GAME = "oware:pits=4,seeds=3"
DATA = Path(__file__).parents[2] / "data"
QUICK = {"measures": ["head_to_head"], "games": 8}


def mlp(seed, game=GAME, **options):
    torch.manual_seed(seed)
    pits = 4 if game == GAME else 6
    layers = torch.nn.Linear(2 * pits + 4, 8), torch.nn.Tanh(), torch.nn.Linear(8, pits)
    return Policy(torch.nn.Sequential(*layers), game, "counts", **options)


def first_move(_observation, mask):
    return mask.argmax()


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def edit_json(file, change):
    data = json.loads(file.read_bytes())
    change(data)
    file.write_text(json.dumps(data))


def forge(found, folder, change):
    """Write a report whose every file and checksum agrees with a changed result."""
    data = found.to_dict()
    change(data)
    forged = _verify._built(arena.Benchmark, data)
    object.__setattr__(forged, "_replay", found._replay)
    forged.write_report(folder)


@pytest.fixture(autouse=True)
def _in_a_folder_without_plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(arena.Benchmark, "_plots", lambda _: {})  # They take most of the time.


@pytest.fixture(scope="module")
def found():
    methods = {"mine": [{10: mlp(0), 20: mlp(1)}, mlp(2, temperature=0.5)], "easy": "easy"}
    measures = ["ratings", "accuracy", "exploited", "head_to_head"]
    return arena.benchmark(methods, GAME, measures=measures, games=2, starts=2, budget=20, seed=3)


@pytest.fixture
def report(found):
    return found.write_report("report").parent


def test_a_moved_report_holds_without_its_models_and_is_left_as_it_was(oware, monkeypatch):
    shutil.copytree(DATA / "formats" / "zero-run-1", "run")
    shutil.copy(SHIPPED / "kalah-ppo.safetensors", "k.safetensors")
    game = str(load_network(Path("run/model.safetensors")).game)
    line = [
        "benchmark",
        "zero:8:run",
        "noisy:0.1:sample:2:transfer:k.safetensors",
        "unmasked:zero:run",
    ]
    line += ["-g", game, "--measures", "head_to_head", "--games", "8", "--report", "report"]
    assert oware(*line).status == 0
    shutil.rmtree("run")
    Path("k.safetensors").unlink()
    Path("elsewhere").mkdir()
    before = contents(Path("report").rename("a,b=c: d"))
    monkeypatch.chdir("elsewhere")
    ran = oware("benchmark", "--verify", "../a,b=c: d", "--threads", 1)
    assert (ran.status, ran.out.splitlines()[-1]) == (0, "The report holds.")
    assert shlex.join(["oware", *line]) in ran.out
    assert contents("../a,b=c: d") == before


def test_every_checkpoint_is_played_again_even_with_the_line_ends_of_windows(report):
    for file in report.iterdir():
        if file.suffix != ".safetensors":
            file.write_bytes(re.sub(rb"\r?\n", b"\r\n", file.read_bytes()))
    checked = arena.verify(report)
    assert (checked.holds, checked.unchecked, len(checked.checked)) == (True, {}, 4), checked


def test_the_command_of_a_python_benchmark_gives_its_figures(oware, found, report, monkeypatch):
    monkeypatch.chdir(report)
    ran = oware(*shlex.split(json.loads(Path("replay.json").read_bytes())["command"])[1:], "--json")
    again, first = json.loads(ran.out), found.to_dict()
    assert [len(run["curve"]) for run in again["scorecards"][0]["runs"]] == [2, 0]
    for measure in "ratings", "accuracy", "exploited", "queries":
        assert again[measure] == first[measure] is not None


def test_the_weights_are_those_that_were_measured():
    model = PPO("MlpPolicy", make_vec_env("oware_env/Kalah-Random-v0", 2), seed=0, device="cpu")
    model.save("sb3.zip")
    policy = mlp(0, "kalah")
    found = arena.benchmark([policy, model, "sb3.zip"], "kalah", **QUICK)
    for weights in (*policy.network.parameters(), *model.policy.parameters()):
        torch.nn.init.zeros_(weights)
    Path("sb3.zip").unlink()
    checked = arena.verify(found.write_report("report").parent)
    assert (checked.holds, len(checked.checked)) == (True, 3), checked


def test_a_tie_that_torch_breaks_otherwise_spoils_neither_the_report_nor_the_rating():
    layer = torch.nn.Linear(16, 6).double()
    torch.nn.init.zeros_(layer.weight)
    layer.bias.data = 1 + 1e-12 * torch.arange(6.0).double()  # Equal in single precision.
    policy = Policy(layer, "awari", "counts")
    found = arena.benchmark(policy, "awari", measures=["ratings"], games=20)
    rating = arena.rate(policy, "awari", games=20)
    assert found.scorecards[0].ratings["minimax"] == arena.Elo(rating.elo, rating.interval)
    assert arena.verify(found.write_report("report").parent).holds


@pytest.mark.slow
def test_built_in_agents_replay_in_every_measure_on_another_number_of_threads():
    agents = ["engine:50nodes", "mcts:10", "perfect", "positional:2", "noisy:0.00001:ruthless"]
    sizes = {"games": 4, "starts": 4, "budget": 50}
    found = arena.benchmark(agents, GAME, **sizes, store="games.db", version="v", threads=2)
    checked = arena.verify(found.write_report("report").parent, threads=1)
    assert (checked.holds, list(checked.checked)) == (True, agents), checked


def test_a_ladder_given_by_file_goes_with_the_report():
    arena.load_ladder(GAME, wide=True).save("ladder.json")
    found = arena.benchmark("easy", GAME, measures=["ratings"], games=2, ladder="ladder.json")
    Path("ladder.json").unlink()
    assert arena.verify(found.write_report("report").parent).holds
    edit_json(Path("report/replay-ladder.json"), lambda data: data["rungs"][1].update(elo=1))
    with pytest.raises(ValueError, match="not those of the edition"):
        arena.verify("report")


def test_the_least_change_to_one_weight_fails_though_its_checksum_is_redone(oware, report):
    file = report / "weights-1-at-10-steps.safetensors"
    weights = load_network(file).weights
    bias = weights.layers[0].bias.copy()
    bias[0] = np.nextafter(bias[0], np.float32(9))
    layers = weights.layers[0]._replace(bias=bias), weights.layers[1]
    file.write_bytes(weights._replace(layers=layers).to_bytes())
    ran = oware("benchmark", "--verify", report)
    assert ran.status == 1
    assert f"the weights in {file.name} are not those" in ran.out


def reseal(file):
    """Give an edited file a checksum that matches."""
    blank = re.sub(rb"(oware-env:[a-z]+:)[0-9a-f]{16}", rb"\g<1>" + b"0" * 16, file.read_bytes())
    with sealing(file) as scratch:
        scratch.write_bytes(blank)


def change_figure(file, figure):
    """Put a 1 at the first place that the pattern finds."""
    text, changes = re.subn(figure, "1", file.read_bytes().decode(), count=1)
    assert changes == 1
    file.write_bytes(text.encode())


def as_a_later_release(monkeypatch):
    """Other words, some with numbers, in every kind of text, and another version."""
    finding, rows = _scorecard._finding, _scorecard._name
    monkeypatch.setattr("importlib.metadata.version", lambda _: "9.1.0")
    monkeypatch.setattr(_scorecard, "_finding", lambda *a: f"At the 5% level: {finding(*a)}")
    monkeypatch.setattr(_scorecard, "_name", lambda card: f"{rows(card)}, in 1 row")
    monkeypatch.setattr(_scorecard, "_explanations", lambda _: ["See table 2."])
    monkeypatch.setattr(_scorecard, "_warnings", lambda _: ["Train 5 runs."])
    monkeypatch.setattr(_scorecard, "PANEL", "another name for it")
    monkeypatch.setattr(_results, "WILSON", "Wilson (1927)")
    monkeypatch.setattr(arena.Benchmark, "citation", "Version 9.1.0 of 2030")
    monkeypatch.setitem(_figures.TITLES, "overall", "Rating (0 is random)")
    records_of = _measures.records_of
    monkeypatch.setattr(
        _measures, "records_of", lambda given, *a: records_of(given | {"command": "renamed"}, *a)
    )


def test_a_report_holds_in_a_release_with_other_words(found, report, monkeypatch):
    as_a_later_release(monkeypatch)
    later = found.write_report("later").parent
    for name in "results.json", "results.csv", "scorecards.csv", "scorecards.md", "report.html":
        assert (later / name).read_bytes() != (report / name).read_bytes()
    checked = arena.verify(report)
    assert (checked.holds, checked.unchecked) == (True, {}), checked


def test_a_stored_report_holds():
    checked = arena.verify(DATA / "formats" / "report-1")
    assert (checked.holds, checked.unchecked, len(checked.checked)) == (True, {}, 3), checked


def test_a_report_of_elo_holds_after_a_new_calibration(monkeypatch):
    arena.benchmark(["elo:300", "easy"], "awari", **QUICK).write_report("report")
    curve = {"depth": 4, "shares": [0, 1], "elos": [300, 0]}
    monkeypatch.setitem(calibration()["games"], "awari", [curve])
    assert arena.verify("report").holds


@pytest.mark.parametrize("name", ["it's #1 | a&b_2", '-3 \N{MINUS SIGN}4 "5" 6\\', "a\x017"])
def test_a_name_is_never_taken_for_a_changed_figure(name):
    arena.benchmark({name: "easy", "8": "random"}, GAME, **QUICK).write_report("report")
    checked = arena.verify("report")
    assert checked.holds, checked


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("results.json", r'(?<="mean_length": )'),
        ("results.json", r"(?= Elo \()"),
        ("results.csv", r"(?<=,random,)"),
        ("scorecards.csv", r"(?<=step 20\",)"),
        ("scorecards.md", r"(?<=± )"),
        ("scorecards.md", r"(?= Elo \()"),
        ("scorecards.tex", r"(?<=\\pm\$ )"),
        ("scorecards.tex", r"(?= Elo \()"),
        ("report.html", r"(?<=<td>)(?=\d)"),
        ("report.html", r"(?= Elo \()"),
        ("exploits.ogn", r'(?<=\[Result ")'),
    ],
)
def test_one_changed_figure_fails_though_the_checksum_is_redone(
    report, monkeypatch, name, figure, later
):
    change_figure(report / name, figure)
    reseal(report / name)
    digest = _replay.figures_digest(json.loads((report / "results.json").read_bytes()))
    edit_json(report / "replay.json", lambda record: record.update(figures=digest))
    if later:
        as_a_later_release(monkeypatch)
    checked = arena.verify(report)
    assert not checked.holds
    assert checked.differences[0].startswith(name)


@pytest.mark.parametrize("name", ["results.json", "scorecards.md", "scorecards.tex", "report.html"])
def test_a_changed_note_fails_by_the_checksum(report, name):
    change_figure(report / name, "(?= games a family)")
    (difference,) = arena.verify(report).differences
    assert difference.startswith(name)


def test_timings_are_not_figures(report):
    edit_json(report / "results.json", lambda data: data["results"][0].update(seconds_per_move=9))
    assert arena.verify(report).holds


def test_a_figure_that_is_changed_everywhere_fails_in_the_replay(found):
    forge(found, "report", lambda data: data["scorecards"][0]["exploited"].update(score=0.123))
    (difference,) = arena.verify("report").differences
    assert "mine / exploited / score is 0.123, and the replay gives" in difference


def test_an_agent_that_is_named_like_a_field_of_words_is_checked_too():
    found = arena.benchmark({"warnings": "easy"}, GAME, measures=["accuracy"])
    forge(found, "report", lambda data: data["scorecards"][0]["accuracy"].update(score=0.123))
    (difference,) = arena.verify("report").differences
    assert "warnings / accuracy / score is 0.123" in difference


def test_the_others_are_checked_where_some_agents_cannot_be():
    gelu = mlp(0)
    gelu.network[1] = torch.nn.GELU()
    methods = {"f": first_move, "a": [mlp(1), mlp(2)], "b": [mlp(3), gelu], "c": "random"}
    methods["clock"] = "engine:1ms"
    sizes = {"games": 4, "starts": 2, "budget": 20}
    found = arena.benchmark(methods, GAME, measures=["exploited", "head_to_head"], **sizes)
    checked = arena.verify(found.write_report("report").parent)
    assert checked.holds, checked
    assert list(checked.checked) == ["a, run 1", "a, run 2", "b, run 1", "c"]
    for agent, reason in ("f", "Python code"), ("b, run 2", "gelu"), ("clock", "under a clock"):
        assert reason in checked.unchecked[agent]

    def change(data):
        data["scorecards"][2]["runs"][0]["exploited"]["score"] = 0.123
        data["scorecards"][1]["head_to_head"]["c"]["score"] = 0.123

    forge(found, "report", change)
    assert len(arena.verify("report").differences) == 2


@pytest.mark.parametrize("other", [first_move, "easy"])
def test_a_report_in_which_nothing_can_be_checked_fails(oware, other):
    arena.benchmark([first_move, other], GAME, **QUICK).write_report("report")
    ran = oware("benchmark", "--verify", "report")
    assert (ran.status, ran.out.splitlines()[-1]) == (1, "Nothing could be checked.")


@pytest.mark.parametrize(
    "name",
    [
        "marker:play",
        "noisy:0.1:sample:1:marker:play",
        f"noisy:0.1:uci:{sys.executable} marker.py",
        "transfer:ppo:model.zip",
        "ppo:../weights-1.safetensors",
        "ppo:weights-8.safetensors",  # A folder, which could hold a zip.
        "ppo:weights-9.safetensors",  # A link.
    ],
)
def test_nothing_that_the_folder_names_is_run(oware, name):
    report = arena.benchmark([mlp(0), "easy"], GAME, **QUICK).write_report("report").parent
    Path("marker.py").write_text("open('ran', 'w').close()")
    shutil.copy(report / "weights-1.safetensors", ".")
    (report / "weights-8.safetensors").mkdir()
    shutil.copy("weights-1.safetensors", report / "weights-8.safetensors" / "model.safetensors")
    (report / "weights-9.safetensors").symlink_to(Path("weights-1.safetensors").absolute())
    edit_json(report / "replay.json", lambda r: r["agents"]["Sequential"].update(plays_as=name))
    ran = oware("benchmark", "--verify", report)
    assert (ran.status, Path("ran").exists()) == (1, False)
    assert re.search("Sequential: .*(neither built in|holds no file)", ran.out)


def test_another_release_and_other_arithmetic_are_said(found, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("importlib.metadata.version", lambda _: "99.0")
        earlier.setattr(_replay, "arithmetic", lambda: "other")
        found.write_report("report")
    checked = arena.verify("report")
    assert checked.holds, checked
    assert "made with oware-env 99.0" in str(checked)
    assert "rounds a network's outputs differently" in str(checked)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda r: shutil.rmtree(r) or shutil.copytree(DATA / "old-report", r), "release 0.2"),
        (lambda r: arena.evaluate("easy", GAME, "random", games=2).write_report(r), "`oware eval"),
        (shutil.rmtree, "no such folder"),
        (lambda r: (r / "replay.json").unlink(), "has no replay.json"),
        (lambda r: (r / "results.json").write_text('{"form'), "results.json is damaged"),
        (lambda r: edit_json(r / "results.json", lambda d: d.pop("results")), "has no 'results'"),
        (lambda r: edit_json(r / "results.json", lambda d: d.update(scorecards=3)), "damaged"),
        (lambda r: edit_json(r / "replay.json", lambda d: d.update(version=2)), "upgrade"),
    ],
)
def test_what_cannot_be_verified_gets_one_line(oware, report, damage, message):
    damage(report)
    ran = oware("benchmark", "--verify", report)
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert message in ran.err


def test_verify_takes_no_agent_and_no_setting(oware, report):
    assert "takes no AGENT" in oware("benchmark", "easy", "--verify", report).err
    assert "takes no --seed" in oware("benchmark", "--seed", 0, "--verify", report).err
    assert "AGENT" in oware("benchmark").err


def test_a_new_report_takes_away_the_earlier_weights_but_never_an_input(oware, report):
    own, before = report / "weights-2.safetensors", contents(report)
    ran = oware("rate", own, "-g", GAME, "--games", 2, "--report", report, "--force")
    assert "it is an input" in ran.err
    with pytest.raises(ValueError, match="it is an input"):
        arena.benchmark({"a": f"sample:1:{own}", "b": "easy"}, GAME, **QUICK).write_report(report)
    assert contents(report) == before

    shutil.copy(own, report / "weights-7.safetensors")
    arena.benchmark(["easy", "random"], GAME, **QUICK).write_report(report)
    assert [file.name for file in report.glob("weights-*")] == ["weights-7.safetensors"]
