"""One server and one Chromium for all of these tests."""

import json
import os
import shutil
import threading
import time

import pytest

KEY = "oware-env.game"
PATIENCE = 120  # Seconds. A cold kernel cache on a loaded machine needs many of them.
NO_BACKGROUND_NETWORKING = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Server:
    """The real application on a loopback port, which it keeps across restarts."""

    def __init__(self, roster, seconds):
        self.roster, self.seconds, self.port = roster, seconds, 0

    def start(self):
        import uvicorn

        from oware_cli.server.app import build_app, listen
        from oware_cli.server.opponents import Thinker

        listener = listen("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        app = build_app(self.roster, Thinker(self.seconds))
        config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=0)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()
        while not self._server.started and self._thread.is_alive():
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture(scope="session")
def puppet():
    """A user's agent, offered as "puppet:play", which tests can hold up or break."""
    import sys
    from types import ModuleType

    def play(_observation, mask):
        module.asked.set()
        module.released.wait(PATIENCE)
        if module.error:
            raise module.error
        return int(mask.argmax())

    module = sys.modules["puppet"] = ModuleType("puppet")
    vars(module).update(play=play, asked=threading.Event(), released=threading.Event(), error=None)
    yield module
    del sys.modules["puppet"]


@pytest.fixture(autouse=True)
def _obedient_puppet(puppet):
    puppet.asked.clear()
    puppet.released.set()
    puppet.error = None
    yield
    puppet.released.set()


@pytest.fixture(scope="session")
def roster(puppet):
    from oware_cli.server.opponents import Roster
    from oware_env import Awari, Kalah, Oware

    return Roster([Oware(), Awari(), Kalah(), Kalah(seeds=2), Oware(None, pits=2)], ["puppet:play"])


@pytest.fixture(scope="session")
def server(roster):
    running = Server(roster, PATIENCE)
    running.start()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def hasty_server(roster):
    running = Server(roster, 0.3)
    running.start()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def without_a_browser():
    def give_up(reason):
        if os.environ.get("OWARE_REQUIRE_BROWSER") == "1":
            pytest.fail(f"OWARE_REQUIRE_BROWSER is set, but {reason}")
        pytest.skip(reason)

    return give_up


# Not for the session: Playwright's event loop would outlive these tests and upset later ones.
@pytest.fixture(scope="module")
def chromium(without_a_browser):
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        without_a_browser("chromium is not on PATH")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        without_a_browser("playwright is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=NO_BACKGROUND_NETWORKING)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def desktop(chromium):
    """One tab for most tests: a new one costs more than the test does."""
    return chromium.new_context().new_page()


@pytest.fixture
def visit(chromium, desktop, server):
    """Open the page with `saved` in storage: text as it is, or changes to a new version 1 game."""
    problems = []
    watchers = {
        "pageerror": lambda error: problems.append(error),
        "request": lambda r: server.url in r.url or problems.append(f"loaded {r.url}"),
        "console": lambda m: "Content Security" in m.text and problems.append(m.text),
    }
    opened = []

    def open_page(saved=None, motion="reduce", **device):
        if isinstance(saved, dict):
            new = {"version": 1, "game": "oware", "start": None, "moves": [], "seat": 0}
            new |= {"end_on_repetition": False, "comments": {}, "tags": {}, "opponent": "easy"}
            saved = json.dumps(new | saved)
        page = chromium.new_context(**device).new_page() if device else desktop
        page.context.set_default_timeout(PATIENCE * 1000)
        page.emulate_media(reduced_motion=motion)
        page.goto(f"{server.url}images/icon.svg")  # The page's origin, without its scripts.
        page.evaluate("localStorage.clear()")
        if saved is not None:
            page.evaluate("([key, text]) => localStorage[key] = text", [KEY, saved])
        if page not in opened:
            for event, watcher in watchers.items():
                page.on(event, watcher)
            opened.append(page)
        page.goto(server.url)
        return page

    yield open_page
    for page in opened:
        for event, watcher in watchers.items():
            page.remove_listener(event, watcher)
        for tab in page.context.pages:
            if tab is not desktop:
                tab.close()
    desktop.goto(f"{server.url}images/icon.svg")
    assert not problems
