import copy
import pickle
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageSequence

from oware_env import Kalah, Oware, oware_v0, pictures
from oware_env.records import Record

STATE = Oware().position("4-0-13-1-2-7-0-3-1-0-5-2-7-3-N")
TEXT = """\
        f    e    d    c    b    a
+----+----+----+----+----+----+----+----+
|  N |  2 |  5 |  0 |  1 |  3 |  0 |    |  North
|  3 +----+----+----+----+----+----+  7 |
|    |  4 |  0 | 13 |  1 |  2 |  7 |  S |  South
+----+----+----+----+----+----+----+----+
        A    B    C    D    E    F
North to move"""


def showing(mode):
    env = oware_v0.env(render_mode=mode, position=STATE)
    env.reset()
    return env


def test_ansi_shows_the_board_as_south_sees_it():
    assert showing("ansi").render() == TEXT


@pytest.mark.skipif(sys.platform != "linux", reason="DISPLAY decides only on Linux")
def test_human_prints_text_without_a_display(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = showing("human")
    capsys.readouterr()
    assert env.render() is None
    assert capsys.readouterr().out == TEXT + "\n\n"


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")
def test_human_opens_a_window_on_a_display_and_can_still_be_pickled():
    pytest.importorskip("tkinter")
    program = (
        "import pickle, PIL.ImageGrab, oware_env\n"
        "env = oware_env.oware_v0.env(render_mode='human')\n"
        "env.reset()\n"
        "env.render()\n"
        "pickle.dumps(env)\n"
        "print((165, 105, 58) in [c for _, c in PIL.ImageGrab.grab().getcolors(2**20)])\n"
        "env.close()\n"
    )
    command = ["xvfb-run", "-a", "-s", "-screen 0 800x600x24", sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1:] == ["True"]
    assert "to move" not in done.stdout


def test_an_unknown_mode_is_refused_and_a_known_one_survives_copying():
    with pytest.raises(ValueError, match="did you mean 'rgb_array'"):
        showing("rgbarray")
    assert pickle.loads(pickle.dumps(copy.deepcopy(showing("ansi")))).render() == TEXT


def test_an_environments_frames_are_the_pictures_of_its_positions():
    env = gymnasium.make("oware_env/Kalah-v0", render_mode="rgb_array", opponent="random", seat=0)
    env.reset(seed=0)
    first = env.render()
    env.step(2)
    assert (first.shape, first.dtype) == ((336, 640, 3), np.uint8)
    assert np.array_equal(env.render(), pictures.rgb_array(env.unwrapped.position))
    assert not np.array_equal(env.render(), first)


def test_a_state_draws_itself_with_each_count_in_its_place():
    assert STATE._repr_svg_() == pictures.svg(STATE)
    labels = ElementTree.fromstring(pictures.svg(STATE)).findall("{*}text")
    counts = [(float(t.get("y")), float(t.get("x")), t.text) for t in labels if t.text.isdigit()]
    assert " ".join(text for *_, text in sorted(counts)) == "3 2 5 0 1 3 0 4 0 13 1 2 7 7"


@pytest.mark.parametrize("moves", [[], [2, 5, 0]])
def test_a_gif_has_a_frame_for_each_state_and_ends_on_the_last(tmp_path, moves):
    record = Record(Kalah(), moves)
    pictures.write_gif(tmp_path / "game.gif", record, seconds=0.5)
    with Image.open(tmp_path / "game.gif") as gif:
        frames = [(f.info["duration"], f.convert("RGB")) for f in ImageSequence.Iterator(gif)]
    assert [duration for duration, _ in frames] == [500] * len(moves) + [3000]
    error = np.abs(np.array(frames[-1][1], int) - pictures.rgb_array(record.final))
    assert error.max() < 64


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[render\] extra"):
        pictures.rgb_array(STATE)
