"""Compiling is not thinking, however long it takes."""

import os
import re
import subprocess
import sys
import time

import numba
import pytest
from cli.browser.page_steps import await_turn, button, expect, notices, pit
from numba.extending import overload

from oware_agents.exact import Hint
from oware_cli.server import opponents

pytestmark = pytest.mark.slow


def compile_slowly():
    """Keep Numba's compiler busy for longer than `hasty_server` waits for any answer."""

    def step(): ...

    @overload(step)
    def _typed():
        time.sleep(0.5 + opponents._GRACE_SECONDS)
        return lambda: 0

    numba.njit(lambda: step())()


@pytest.fixture
def hasty_page(chromium, hasty_server):
    with chromium.new_context(reduced_motion="reduce") as context:
        page = context.new_page()
        page.goto(hasty_server.url)
        await_turn(page, 0)
        yield page


def test_an_agent_that_compiles_during_its_move_is_neither_late_nor_stuck(
    hasty_page, puppet, monkeypatch
):
    monkeypatch.setattr(puppet.asked, "set", compile_slowly)
    pit(hasty_page, "A").click()
    await_turn(hasty_page, 2)
    expect(hasty_page.locator("#moves li").last).to_have_text("puppet:play played a.")
    expect(notices(hasty_page)).to_be_empty()


def test_a_hint_that_had_to_compile_is_worked_out_again(hasty_page, monkeypatch):
    calls = []

    def hint(state, seconds, history=None):
        calls.append(seconds)
        if len(calls) == 2:  # The first is the warm-up, which cannot foresee every kernel.
            compile_slowly()
        return Hint({0: len(calls) / 10}, exact=False)

    monkeypatch.setattr("oware_cli.server.app.hint", hint)
    button(hasty_page, "Hint").click()
    expect(hasty_page.locator("#story")).to_contain_text("A +0.30")


def test_on_an_empty_cache_the_first_hint_and_ones_own_agent_are_in_time(chromium, tmp_path):
    (tmp_path / "mine.py").write_text("def first(observation, mask):\n    return mask.argmax()\n")
    options = ["--game", "kalah:seeds=2", "--agent", "mine:first", "--think-seconds", "2"]
    command = [sys.executable, "-m", "oware_cli", "serve", "--port", "0", *options]
    caches = dict.fromkeys(["NUMBA_CACHE_DIR", "OWARE_CACHE_DIR"], str(tmp_path / "cache"))
    with (
        subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | caches, stdout=subprocess.PIPE, text=True
        ) as process,
        chromium.new_context(reduced_motion="reduce") as context,
    ):
        try:
            page = context.new_page()
            page.goto(re.search(r"http://\S+", process.stdout.readline())[0])
            await_turn(page, 0)
            pit(page, "A").click()
            await_turn(page, 2)
            expect(page.locator("#moves li").last).to_have_text("mine:first played a.")
            button(page, "Hint").click()
            expect(page.locator("#aside")).to_contain_text(re.compile("Exact|Estimates|too long"))
            expect(page.locator(".value:visible")).not_to_have_count(0)
        finally:
            process.kill()
