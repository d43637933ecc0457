"""The one rule for outputs, on every option that names a file."""

import csv
import inspect
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image

from oware_agents import arena
from oware_cli.main import build_app
from oware_env import records

FORMATS = Path(__file__).parents[1] / "data" / "formats"
WEIGHTS = Path(arena.__file__).parents[1] / "_networks" / "weights"
OLD_REPORT = Path(__file__).parents[1] / "data" / "old-report"
SMALL = "-g awari --starts 2 --budget 50"

# A quick use of each command that writes, and a file that it reads.
COMMANDS = {
    "analyse": ("game.ogn", "game.ogn"),
    "benchmark": (
        f"m=sample:1:ppo:*.safetensors {SMALL} --measures exploited",
        "model.safetensors",
    ),
    "compare": ("easy model.safetensors -g awari --max-games 2", "model.safetensors"),
    "evaluate": ("easy --opponents random,mine:play --games 2", "mine.py"),
    "exploit": (f"mine:play {SMALL} --out found.ogn", "mine.py"),
    "export": ("run", "run/checkpoint.pt"),
    "label": ("awari:seeds=1 --positions 5 --agent mine:play", "mine.py"),
    "ladder": ("-g awari --add ppo:model.safetensors --games 2", "model.safetensors"),
    "play": ("easy noisy:0.1:ppo:model.safetensors -g awari", "model.safetensors"),
    "rate": ("easy -g awari --games 2 --ladder ladder.json", "ladder.json"),
    "replay": ("game.ogn", "game.ogn"),
    "tournament": ("easy ppo:model.safetensors -g awari --games 2", "model.safetensors"),
    "train": ("--steps 4 --n-envs 2 --n-steps 2 --curve-points 0 --no-evaluate", "game.ogn"),
}
ONLY_READ = {
    *((command, "ladder") for command in ("benchmark", "ladder", "rate")),
    ("benchmark", "verify"),
    *(("export", "run"), ("replay", "file"), ("train", "config"), ("train", "resume")),
}
NAMES = {"plot": "out.png", "gif": "out.gif", "file": "out.npz"}
IN_A_FOLDER = {("train", "out"): "settings.json"}


def path_options():
    functions = {found.name: found.callback for found in build_app().registered_commands}
    for command, parsed in typer.main.get_command(build_app()).commands.items():
        function = functions[command]
        for option in parsed.params:
            annotation = str(inspect.signature(function).parameters[option.name].annotation)
            names_a_file = "pathlib" in annotation or option.metavar in ("FILE", "FOLDER")
            if names_a_file and (command, option.name) not in ONLY_READ:
                yield pytest.param(command, option, id=f"{command}-{option.name}")


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    shutil.copy(WEIGHTS / "awari-ppo.safetensors", "model.safetensors")
    shutil.copytree(FORMATS / "zero-run-1", "run")
    arena.load_ladder("awari").save("ladder.json")
    Path("game.ogn").write_text('[Variant "Awari"]\n[Seeds "1"]\n\n1. A *\n')
    Path("mine.py").write_text("def play(observation, mask):\n    return mask.argmax()\n")


@pytest.fixture
def refused(oware):
    def refused(*arguments):
        before, ran = snapshot(), oware(*arguments)
        assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1), ran.err
        assert snapshot() == before
        return ran.err

    return refused


@pytest.mark.parametrize(("command", "option"), list(path_options()))
def test_every_output_spares_foreign_files_and_inputs_and_replaces_its_own(
    oware, refused, command, option
):
    typed, source = COMMANDS[command]
    out = Path(NAMES.get(option.name, "out"))
    flag = [word for word in option.opts[:1] if word.startswith("-")]
    line = [command, *typed.split(), *flag, out]
    force = [] if command == "train" else ["--force"]
    inside = "results.json" if option.name == "report" else IN_A_FOLDER.get((command, option.name))
    file = out / inside if inside else out
    file.parent.mkdir(exist_ok=True)

    file.write_text('{"mine": true}')
    assert "out" in refused(*line)
    file.unlink()
    for link in os.link, os.symlink:
        link(Path(source).resolve(), file)
        assert "out" in refused(*line, *force)
        file.unlink()

    assert oware(*line).status == 0
    if command == "train":  # Its weights cannot be made again.
        assert "--resume out" in refused(*line)
        return
    names = set(snapshot())
    assert oware(*line).status == 0
    assert set(snapshot()) == names
    if option.name != "store":
        file.write_bytes(file.read_bytes() + b"my note\n")
        assert "--force" in refused(*line)
        assert oware(*line, "--force").status == 0
        assert b"my note" not in file.read_bytes()


def test_the_walk_reaches_every_command_that_writes():
    assert {each.values[0] for each in path_options()} == COMMANDS.keys()


def test_sealed_outputs_are_valid_in_their_formats(oware):
    oware("ladder", "-g", "awari", "--plot", "l.png")
    oware("replay", "game.ogn", "--gif", "g.gif")
    for name in "l.png", "g.gif":
        with Image.open(name) as image:
            image.verify()
    oware("label", "awari:seeds=1", "l.npz", "--positions", 5)
    with np.load("l.npz") as labels:
        assert len(labels["values"]) == 5
    oware("evaluate", "easy", "--games", 2, "--csv", "r.csv", "--ogn", "g.ogn")
    rows = list(csv.reader(io.StringIO(Path("r.csv").read_text("utf-8-sig"))))
    assert (len(rows), len(set(map(len, rows)))) == (7, 1)
    assert len(records.read("g.ogn")) == 12


def test_a_paper_that_holds_our_table_and_an_output_of_another_kind_are_the_users(oware, refused):
    line = ["benchmark", "easy", "-g", "awari", "--measures", "ratings", "--games", 6]
    oware(*line, "--latex", "t.tex", "--markdown", "t.md", "--csv", "t.csv")
    Path("paper.tex").write_text("\\section{Results}\n" + Path("t.tex").read_text())
    Path("t.csv").write_bytes(Path("t.csv").read_bytes().replace(b"easy", b"best", 1))
    for option, name in ("--latex", "paper.tex"), ("--latex", "t.md"), ("--csv", "t.csv"):
        assert f"{name} exists" in refused(*line, option, name)


@pytest.mark.parametrize(
    ("agent", "source"),
    [
        ("ppo:a,b c/m", "a,b c/m.zip"),
        ("ppo:m.zip+stats.pkl", "stats.pkl"),
        ("logs/m_5_steps.zip", "logs/m_vecnormalize_5_steps.pkl"),
        ("transfer:zero:800:run", "run/model.safetensors"),
        ("zero:run/model.safetensors", "run/settings.json"),
        ("noisy:0.5:pack.inner:play", "pack/inner.py"),
        ("uci:20ms:java -jar 'my engine.jar'", "my engine.jar"),
        ("ppo:~/m.zip", "m.zip"),
    ],
)
def test_force_never_replaces_a_file_behind_an_agents_name(refused, monkeypatch, agent, source):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    for file in map(Path, (source, "m.zip", "logs/m_5_steps.zip")):
        file.parent.mkdir(exist_ok=True)
        file.write_text("# mine")
    assert "it is an input" in refused("evaluate", agent, "--csv", source, "--force")


@pytest.mark.parametrize(
    "options",
    [
        "--store r/results.json --report r",
        "--csv r/scores.png --report r",
        "--csv r --report r",
        "--csv new/a --ogn new/../new/a",
        "--csv a --ogn a/b",
        "--store new/s.db --csv new/s.db-journal",
    ],
)
def test_two_outputs_cannot_share_a_file(refused, options):
    assert "two outputs" in refused("evaluate", "easy", *options.split(), "--force")


def test_a_store_is_never_replaced_and_never_removes_a_users_file(refused):
    shutil.copy(FORMATS / "arena-store-v1.db", "old.db")
    assert "a results store" in refused("evaluate", "easy", "--csv", "old.db", "--force")
    Path("new.db-journal").write_text("my diary")
    assert "new.db-journal exists" in refused("evaluate", "easy", "--store", "new.db")


def test_a_refused_command_makes_no_folder(refused):
    refused("evaluate", "nobody", "--report", "a/b", "--csv", "c/d.csv", "--store", "e/f.db")
    refused("benchmark", "easy", "-g", "oware:quiet_limit=none", "--store", "e/f.db")


@pytest.mark.slow
def test_a_file_that_appears_during_the_games_is_kept_and_so_are_the_results(oware):
    with Path("mine.py").open("a") as source:
        source.write("import os\nos.mkdir('r')\nopen('r/results.json', 'w').write('{}')\n")
        source.write("open('a.csv', 'w').write('mine')\n")
    ran = oware("evaluate", "mine:play", "--games", 2, "--csv", "a.csv", "--report", "r")
    assert (Path("a.csv").read_text(), os.listdir("r")) == ("mine", ["results.json"])  # noqa: PTH208
    assert "goes to a.2.csv" in ran.err
    assert "mine:play" in Path("a.2.csv").read_text("utf-8")
    assert Path("r.2/report.html").exists()


def files_in(folder):
    return {file.name for file in Path(folder).iterdir()}


RATING = {"report.html", "results.json", "results.csv", "rating.png", "scores.png"}
RATING |= {"rating.pdf", "scores.pdf"}


@pytest.mark.parametrize("release", [pytest.param("this", marks=pytest.mark.slow), "last"])
def test_a_report_takes_away_the_earlier_reports_own_files_and_no_others(oware, release):
    if release == "this":
        oware("benchmark", "easy", *SMALL.split(), "--games", 6, "--report", "rep")
    else:
        shutil.copytree(OLD_REPORT, "rep")
    assert {"scorecards.tex", "exploits.ogn", "exact.png"} < files_in("rep")
    Path("rep/notes.txt").write_text("mine")
    shutil.copy("rep/exact.png", "rep/figure.png")
    Path("rep/scorecards.md").write_bytes(Path("rep/scorecards.md").read_bytes() + b"My view.\n")
    assert oware("rate", "easy", "-g", "awari", "--games", 2, "--report", "rep").status == 0
    assert files_in("rep") == RATING | {"notes.txt", "figure.png", "scorecards.md"}


def test_a_report_refuses_exploits_that_came_with_no_report_and_an_edited_old_page(oware, refused):
    oware("exploit", "easy", *SMALL.split(), "--out", "exploits.ogn")
    assert "exploits.ogn exists" in refused("benchmark", "easy", "--report", ".")
    page = shutil.copytree(OLD_REPORT, Path("rep")) / "report.html"
    page.write_bytes(page.read_bytes().replace(b"</h1>", b"</h1>\n<p>My view.</p>"))
    assert "report.html exists" in refused("rate", "easy", "--report", "rep")


def test_write_report_obeys_the_same_rule():
    arena.tournament("easy,random", "awari", games=2).write_report("rep")
    rating = arena.rate("easy", "awari", games=2)
    Path("rep/scores.png").write_text("mine")
    before = snapshot()
    with pytest.raises(FileExistsError, match=r"scores\.png"):
        rating.write_report("rep")
    assert snapshot() == before
    rating.write_report("rep", force=True)
    assert files_in("rep") == RATING


def test_a_game_that_a_person_played_stays_when_another_is_saved(oware, monkeypatch):
    for typed in "A\n", "B\nsave g.ogn\nC\n", "A\n":
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert oware("play", "human", "human", "--save", "g.ogn").status == 0
    assert [game.moves for game in records.read("g.ogn")] == [(1, 2), (0,)]
    for _ in range(2):
        oware("play", "easy", "random", "--save", "g.ogn")
    assert [game.tags["South"] for game in records.read("g.ogn")] == ["human", "human", "easy"]


def test_the_prompt_never_saves_over_the_opponent(oware, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("save mine.py\n"))
    assert "Not saved" in oware("play", "mine:play", "--force").out
    assert Path("mine.py").read_text().startswith("def play")


def test_other_weights_other_annotated_games_and_added_agents_need_force(oware, refused):
    assert "these weights" in refused("export", "run", "--out", "model.safetensors")
    oware("analyse", "game.ogn", "--out", "noted.ogn")
    Path("game.ogn").write_text(Path("game.ogn").read_text().replace("1. A", "1. B"))
    assert "these games" in refused("analyse", "game.ogn", "--out", "noted.ogn")
    rebuild = ["ladder", "-g", "awari", "--rebuild", "--depth", 1, "--games", 20, "--out", "l.json"]
    assert [oware(*rebuild).status for _ in range(2)] == [0, 0]
    oware("ladder", "-g", "awari", "--add", "mine:play", "--games", 2, "--out", "l.json")
    assert "holds more" in refused(*rebuild)
    noted = json.loads(Path("l.json").read_text()) | {"note": "for the paper"}
    Path("l.json").write_text(json.dumps(noted))
    assert "holds more" in refused("ladder", "-g", "awari", "--add", "easy", "--out", "l.json")


# Neither agent moves until both commands have looked at their outputs.
WAITING = """
import pathlib, time
pathlib.Path(__name__ + ".ready").touch()
for _ in range(6000):
    if len(list(pathlib.Path().glob("*.ready"))) < 2:
        time.sleep(0.05)
def play(observation, mask):
    return mask.argmax()
"""


def at_once(line):
    commands = []
    for name in "one", "two":
        Path(f"{name}.py").write_text(WAITING)
        commands.append([sys.executable, "-m", "oware_cli", *line.format(f"{name}:play").split()])
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in running] == [0, 0]


@pytest.mark.slow
def test_two_agents_added_to_a_ladder_at_once_are_both_kept():
    at_once("ladder -g awari --add {} --games 2 --out l.json")
    ladder = arena.load_ladder("awari", "l.json")
    assert {a.name for a in ladder.agents} & ladder.ratings.keys() >= {"one:play", "two:play"}
    assert not list(Path().glob(".*"))


@pytest.mark.slow
@pytest.mark.parametrize("out", ["", "--out exploits.ogn"])
def test_two_searches_for_exploits_at_once_are_both_kept(out):
    at_once(f"exploit {{}} {SMALL} {out}")
    games = [game for file in Path().glob("exploits*") for game in records.read(file)]
    assert {game.tags["South"] for game in games} >= {"one:play", "two:play"}
