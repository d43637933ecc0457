"""On a phone, the board and the buttons stay where they are whatever the page says."""

import random

import pytest
from cli.browser.page_steps import PHONE, await_turn, button, expect, notices, pit, upload

from oware_env import Awari

pytestmark = pytest.mark.slow

WATCH = """() => {
    const fixed = "#help, #board, #undo, #redo, #download, #upload, #start, #others";
    const places = () => [...document.querySelectorAll(fixed)].map((node) => {
        const { x, y, width, height } = node.getBoundingClientRect();
        return [x, y, width, height];
    });
    window.layouts = new Set([JSON.stringify(places())]);
    new MutationObserver(() => layouts.add(JSON.stringify(places()))).observe(document.body, {
        subtree: true, childList: true, attributes: true,
    });
}"""


@pytest.fixture
def watched(visit):
    """Open the page on a phone, and note its layout after every change."""

    def open_page(saved):
        page = visit(saved, **PHONE)
        expect(page.locator("#moves li")).to_have_count(len(saved["moves"]))
        expect(page.locator("#told")).not_to_be_empty()
        page.evaluate(WATCH)
        return page

    return open_page


def assert_nothing_moved(page):
    assert page.evaluate("[...layouts].slice(1)") == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_nothing_moves_as_a_whole_game_of_awari_is_undone(watched):
    game, rng, moves = Awari(), random.Random(3), []
    state = game.initial_state()
    while not state.over:
        moves.append(rng.choice(game.legal_moves(state)))
        state = game.play(state, moves[-1])
    page = watched({"game": "awari", "moves": moves})
    expect(button(page, "Play again")).to_be_visible()
    stories = {page.locator("#story").inner_text()}
    while button(page, "Undo").is_enabled():
        button(page, "Undo").tap()
        expect(page.locator(".legal")).not_to_have_count(0)
        stories.add(page.locator("#story").inner_text())
    assert max(map(len, stories)) > 3 * min(map(len, stories))
    assert_nothing_moved(page)


def test_nothing_moves_as_notices_come_and_go(watched):
    page = watched({"moves": [5, 5]})
    for text, reason in [("1. A B", "North's turn"), ("hello", "cannot read")]:
        upload(page, text)
        expect(notices(page)).to_contain_text(reason)
    names = f'[South "{"Ama " * 30}"] [North "{"Kofi " * 30}"] [Result "0-1"]'
    upload(page, f"{names} {{{'A long story. ' * 90}}} 1. F (1. A) f {{{'So. ' * 300}}}")
    expect(page.locator("#status")).to_contain_text("the record's result is 0-1")
    expect(notices(page).locator(".notice")).to_have_count(2)
    board, floating = page.locator(".tools").bounding_box(), page.locator("#alerts").bounding_box()
    assert board["y"] + board["height"] <= floating["y"]
    button(page, "Dismiss").last.tap()
    button(page, "Go back to it").tap()
    await_turn(page, 2)
    button(page, "Hint").tap()
    expect(page.locator(".value:visible")).not_to_have_count(0)
    assert_nothing_moved(page)


def test_a_very_long_error_is_cut_short_and_moves_nothing(watched, puppet):
    page = watched({"moves": [], "opponent": "puppet:play"})
    puppet.error = ValueError("weights\n" * 5000)
    pit(page, "A").tap()
    expect(notices(page)).to_contain_text("… (conftest.py, line")
    assert len(notices(page).inner_text()) < 400
    for label in ("Try again", "Let Ruthless take over", "Dismiss"):
        expect(button(page, label)).to_be_in_viewport(ratio=1)
    assert_nothing_moved(page)
