"""The page in Debian's Firefox. Playwright cannot drive that, so this speaks Marionette to it."""

import itertools
import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from oware_env import records

pytestmark = pytest.mark.slow

PATIENCE = 120
SAMPLES = Path(__file__).parents[2] / "data" / "formats"
PREFERENCES = {
    "marionette.port": 0,
    "ui.prefersReducedMotion": 1,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


def eventually(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Firefox:
    """Marionette carries WebDriver's commands as JSON, each after its length and a colon."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.ask("NewSession", timeouts={"implicit": PATIENCE * 1000})

    def ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        *_, error, answer = self._receive()
        assert error is None
        return answer

    def find(self, path):
        [element] = self.ask("FindElement", using="xpath", value=path)["value"].values()
        return element

    def press(self, label):
        self.ask("ElementClick", id=self.find(f"//button[.='{label}']"))

    def choose(self, label):
        self.ask("ElementClick", id=self.find(f"//label[.='{label}']/input"))

    def upload(self, path):
        self.ask("ElementSendKeys", id=self.find("//*[@id='file']"), text=str(path))

    def run(self, script, *arguments):
        return self.ask("ExecuteScript", script=script, args=arguments)["value"]

    def await_turn(self, moves):
        self.find(f"//main[count(.//ol/li)={moves}]//*[@id='status'][.='Your move.']")

    def _receive(self):
        digits = itertools.takewhile(bytes.isdigit, iter(lambda: self._stream.read(1), b""))
        return json.loads(self._stream.read(int(b"".join(digits))))


@pytest.fixture
def firefox(tmp_path, without_a_browser):
    path = shutil.which("firefox-esr") or without_a_browser("firefox-esr is not on PATH")
    preferences = PREFERENCES | {"browser.download.dir": str(tmp_path)}
    lines = [f"user_pref({json.dumps(item)[1:-1]});\n" for item in preferences.items()]
    (tmp_path / "user.js").write_text("".join(lines))
    port_file = tmp_path / "MarionetteActivePort"
    with subprocess.Popen([path, "--headless", "--marionette", "--profile", tmp_path]) as process:
        try:
            port = eventually(lambda: port_file.exists() and port_file.read_text())
            with socket.create_connection(("127.0.0.1", int(port)), 2 * PATIENCE) as connection:
                yield Firefox(connection)
        finally:
            process.kill()


def test_firefox_plays_saves_and_shares_a_game(firefox, server, puppet, tmp_path):
    firefox.ask("Navigate", url=server.url)
    firefox.await_turn(0)
    (tmp_path / "in.ogn").write_text('[Event "Cup"] 1. F f')
    firefox.upload(tmp_path / "in.ogn")
    firefox.await_turn(2)
    firefox.ask("ElementSendKeys", id=firefox.find("//button[@id='hint']"), text="2")
    firefox.await_turn(4)
    firefox.press("Undo")
    firefox.ask("Refresh")
    firefox.await_turn(2)
    firefox.press("Redo")
    firefox.await_turn(4)

    first = firefox.ask("GetWindowHandle")["value"]
    firefox.ask("SwitchToWindow", handle=firefox.ask("NewWindow", type="tab")["handle"])
    firefox.ask("Navigate", url=server.url)
    firefox.await_turn(4)
    firefox.press("Start new game")
    firefox.await_turn(0)
    puppet.asked.clear()
    puppet.released.clear()
    firefox.ask("ElementClick", id=firefox.find("//button[contains(@class, 'legal')]"))
    assert puppet.asked.wait(PATIENCE)
    firefox.ask("CloseWindow")
    puppet.released.set()
    firefox.ask("SwitchToWindow", handle=first)
    firefox.await_turn(2)

    firefox.press("Dismiss")
    firefox.press("Resume")
    firefox.await_turn(4)
    firefox.press("Download")
    file = tmp_path / "oware.ogn"
    [record] = records.loads(eventually(lambda: file.exists() and file.read_text()))
    assert (record.moves[:3], record.tags["Event"]) == ((5, 5, 1), "Cup")


def test_firefox_teaches_opens_old_saves_and_brings_back_a_seat(firefox, server, tmp_path):
    def saved():
        game = json.loads(firefox.run("return localStorage['oware-env.game']"))
        return game["seat"], game["opponent"], game["moves"], game["played"]

    firefox.ask("Navigate", url=server.url)
    firefox.find("//*[@id='rules'][not(@hidden)][count(.//*[@class='picture'])=2]")
    for sample in ("browser-game-v2.json", "browser-game-v1.json"):
        text = (SAMPLES / sample).read_text()
        firefox.run("localStorage['oware-env.game'] = arguments[0]", text)
        firefox.ask("Refresh")
        firefox.await_turn(4)
        firefox.find("//ol/li[contains(., 'a comment')]")

    firefox.choose("Second")
    firefox.choose("Easy")
    firefox.press("Apply to this game")
    firefox.await_turn(5)
    firefox.press("Undo")
    firefox.await_turn(3)
    before = saved()
    assert before[:3] == (1, "easy", [5, 5, 1])
    firefox.press("Download")
    file = tmp_path / "oware.ogn"
    eventually(lambda: file.exists() and file.read_text())

    firefox.run("localStorage.clear()")
    firefox.ask("Refresh")
    firefox.await_turn(0)
    firefox.upload(file)
    firefox.await_turn(3)
    firefox.ask("Refresh")
    firefox.await_turn(3)
    assert saved() == before
