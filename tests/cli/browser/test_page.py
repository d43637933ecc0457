"""The page, as a person meets it in Chromium."""

import itertools
import re

import pytest
from cli.browser.page_steps import (
    assert_shows_the_saved_game,
    await_turn,
    button,
    download,
    expect,
    notices,
    pick,
    pit,
    saved,
    upload,
)

from oware_env import Oware, make_game, records

pytestmark = pytest.mark.slow

ENDED = re.compile("won|draw")


@pytest.mark.parametrize(
    ("game", "level", "seat"),
    [("Oware", "Ruthless", "First"), ("Awari", "Easy", "Second"), ("Kalah", "Ruthless", "Second")],
)
def test_a_whole_game_ends_with_the_right_verdict_and_record(visit, game, level, seat):
    page = visit()
    for choice in (game, level, seat):
        page.get_by_role("radio", name=choice, exact=True).check()
    button(page, "Start new game").click()
    status = page.locator("#status")
    while True:
        page.locator(".legal, #again:visible").first.wait_for()
        if ENDED.search(status.inner_text()):
            break
        page.locator(".legal").first.dispatch_event("click")
    state = assert_shows_the_saved_game(page)
    winner, you = state.game.outcome(state).winner, int(seat == "Second")
    verdict = {you: "You won", 1 - you: f"{level} won", None: "The game is a draw"}[winner]
    assert status.inner_text() == f"{verdict}, {max(state.stores)} to {min(state.stores)}."
    assert state.game == make_game(game)

    [record] = records.loads(download(page))
    assert record.final == state
    assert record.tags["South" if you else "North"] == level.lower()

    button(page, "Play again").click()
    expect(status).to_have_text("Your move.")
    assert len(saved(page)["moves"]) < len(record.moves)


def test_play_again_starts_what_the_form_shows_and_a_finished_game_has_no_apply(visit):
    page = visit({"start": "4-0-0-0-0-2-1-2-5-0-0-0-20-14-S"})
    await_turn(page, 0)
    page.get_by_role("radio", name="Ruthless").check()
    pit(page, "F").click()
    expect(page.locator("#status")).to_have_text("You won, 25 to 14.")
    for choice in ("Second", "Oware"):
        page.get_by_role("radio", name=choice, exact=True).check()
    expect(button(page, "Apply to this game")).to_be_hidden()
    page.get_by_role("radio", name="Awari").check()
    button(page, "Play again").click()
    expect(page.locator("#title")).to_have_text("Awari")
    assert saved(page).items() >= {"game": "awari", "opponent": "ruthless", "seat": 1}.items()
    expect(button(page, "Apply to this game")).to_be_visible()


def test_a_new_game_with_no_quiet_limit_is_under_the_repetition_rule(visit):
    page = visit()
    page.get_by_role("radio", name="no limit on moves without a capture").check()
    button(page, "Start new game").click()
    expect(page.locator(".legal")).to_have_count(2)
    assert saved(page)["end_on_repetition"] is True


def test_a_reload_on_the_computers_turn_resumes_the_game(visit, puppet):
    page = visit({"opponent": "puppet:play"})
    await_turn(page, 0)
    puppet.released.clear()
    pit(page, "C").click()
    assert puppet.asked.wait(120)
    page.reload()
    expect(page.locator("#status")).to_have_text("puppet:play is thinking…")
    puppet.released.set()
    await_turn(page, 2)
    page.reload()
    await_turn(page, 2)
    assert saved(page)["moves"] == [2, 0]
    assert_shows_the_saved_game(page)


def test_a_move_made_while_the_server_is_lost_is_played_when_it_returns(visit, server):
    page = visit({})
    await_turn(page, 0)
    server.stop()
    try:
        pit(page, "A").click()
        expect(page.get_by_text("The server is not answering")).to_be_visible()
        assert saved(page)["moves"] == [0]
    finally:
        server.start()
    await_turn(page, 2)
    expect(page.get_by_text("The server is not answering")).to_be_hidden()
    assert_shows_the_saved_game(page)


def test_a_restart_while_the_computer_thinks_loses_nothing(visit, server, puppet):
    puppet.released.clear()
    page = visit({"opponent": "puppet:play", "moves": [4]})
    assert puppet.asked.wait(120)
    server.stop()
    puppet.released.set()
    server.start()
    await_turn(page, 2)
    assert saved(page)["moves"] == [4, 0]


def test_an_opponent_that_is_no_longer_offered_is_replaced_and_the_game_kept(visit):
    page = visit({"opponent": "ppo:gone", "moves": [3]})
    expect(notices(page)).to_contain_text("does not offer ppo:gone")
    await_turn(page, 2)
    assert saved(page)["opponent"] == "ruthless"


def test_a_failing_agent_can_be_retried_or_replaced(visit, puppet):
    puppet.error = RuntimeError("<b>no</b> weights")
    page = visit({"opponent": "puppet:play", "seat": 1})
    expect(notices(page)).to_contain_text("could not move: RuntimeError: <b>no</b> weights")
    puppet.error = None
    button(page, "Try again").click()
    await_turn(page, 1)
    puppet.error = RuntimeError("again")
    pit(page, "a").click()
    expect(notices(page)).to_contain_text("could not move: RuntimeError: again")
    page.get_by_label("Other opponents").select_option("minimax:3")
    button(page, "Apply to this game").click()
    await_turn(page, 3)


def test_try_again_outlasts_the_notice_of_a_failure(visit, puppet):
    puppet.error = StopIteration()
    page = visit({"opponent": "puppet:play", "moves": [0]})
    expect(notices(page)).to_contain_text(re.compile(r"StopIteration \(conftest.py, .* in play\)"))
    button(page, "Dismiss").click()
    expect(page.locator("#status")).to_have_text("The game is paused.")
    puppet.error = None
    button(page, "Try again").click()
    await_turn(page, 2)
    expect(button(page, "Try again")).to_be_hidden()
    expect(button(page, "Hint")).to_be_focused()


def test_ruthless_can_take_over_from_a_failing_agent(visit, puppet):
    puppet.error = KeyError(3)
    page = visit({"opponent": "puppet:play", "moves": [0]})
    button(page, "Let Ruthless take over").click()
    await_turn(page, 2)
    expect(page.locator("#moves bdi")).to_have_text(["You", "Ruthless"])
    expect(notices(page)).to_be_empty()


def test_undo_after_quick_redos_takes_back_just_one_move(visit):
    page = visit({"moves": [0, 0, 1, 1, 2, 2, 3, 3]})
    await_turn(page, 8)
    for _ in range(4):
        page.keyboard.press("u")
    await_turn(page, 0)
    # In one task, so that no answer from the server comes in between.
    page.evaluate("[redo, redo, redo, undo].forEach((button) => button.click())")
    assert saved(page)["moves"] == [0, 0, 1, 1]
    await_turn(page, 4)


def test_each_move_of_a_run_is_told_in_order(visit):
    start = "1-1-1-1-1-1-2-0-0-3-2-1-17-17-S"
    page = visit({"game": "kalah", "start": start, "moves": [0, 5, 4, 5, 3, 5, 4]})
    await_turn(page, 7)
    story = page.locator("#story").inner_text()
    assert re.findall(r"Easy played (\w)", story) == list("fefdfe")
    assert story.count("extra move") == 5


def test_perfect_says_why_it_cannot_play_oware(visit):
    page = visit({"game": "awari"})
    await_turn(page, 0)
    others = page.get_by_label("Other opponents")
    others.select_option("perfect")
    page.get_by_role("radio", name="Oware", exact=True).check()
    expect(page.get_by_text("Perfect cannot play: this game is too big to solve.")).to_be_visible()
    expect(others.locator("option[value=perfect]:disabled")).to_contain_text("too big to solve")


def test_undo_takes_back_the_persons_move_even_while_the_computer_thinks(visit, puppet):
    page = visit({"opponent": "puppet:play", "moves": [5, 5]})
    await_turn(page, 2)
    puppet.released.clear()
    pit(page, "A").click()
    assert puppet.asked.wait(120)
    button(page, "Undo").click()
    puppet.released.set()
    await_turn(page, 2)
    button(page, "Undo").click()
    await_turn(page, 0)
    expect(button(page, "Undo")).to_be_disabled()
    button(page, "Redo").click()
    await_turn(page, 2)
    assert saved(page)["moves"] == [5, 5]


def test_only_legal_pits_are_marked_and_the_others_say_why(visit):
    page = visit({"start": "1-0-0-0-3-4-0-0-0-0-0-0-20-20-S"})
    await_turn(page, 0)
    expect(page.locator("#story")).to_contain_text("You must feed the empty row")
    expect(page.locator(".legal .letter")).to_have_text(["E", "F"])
    expect(pit(page, "A")).to_be_disabled()
    page.keyboard.press("1")
    expect(page.locator("#story")).to_contain_text("A cannot be played: the opponent has no seeds")
    assert saved(page)["moves"] == []


def test_a_grand_slam_is_still_explained_after_the_reply(visit):
    page = visit({"start": "4-0-0-0-0-2-1-2-0-0-0-0-20-19-S"})
    await_turn(page, 0)
    pit(page, "F").click()
    await_turn(page, 2)
    expect(page.locator("#story")).to_contain_text("Grand slam")


def test_a_narrow_board_plays_and_gives_way_to_a_wide_one(visit):
    page = visit(
        {"game": "oware:pits=4,seeds=3,grand_slam=capture", "seat": 1}, motion="no-preference"
    )
    await_turn(page, 1)
    for key in "64":
        page.keyboard.press(key)
    await_turn(page, 3)
    assert saved(page)["moves"][1] == 3
    assert len(assert_shows_the_saved_game(page).board) == 8
    expect(page.locator("#rules")).to_contain_text("and it captures them all")
    upload(page, "1. F f")
    expect(page.locator(".hole")).to_have_count(14)
    assert len(assert_shows_the_saved_game(page).board) == 12


def test_the_keyboard_plays_and_a_screen_reader_is_told(visit):
    page = visit({"game": "kalah"})
    await_turn(page, 0)
    for key in ("Tab", "Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    await_turn(page, 1)
    expect(page.get_by_role("button", name="Your pit C, 0 seeds")).to_be_focused()
    expect(page.get_by_role("img", name="Your store, 1 seed")).to_be_visible()
    spoken = page.get_by_role("log").locator("p").last
    expect(spoken).to_have_text(re.compile("You played C, sowing 4 seeds.* extra move.* Your move"))
    page.keyboard.press("b")
    expect(spoken).to_contain_text("Your row: 4, 4, 0, 5, 5, 5; store 1.")
    page.keyboard.press("u")
    await_turn(page, 0)


@pytest.mark.parametrize(("key", "letter"), [("ArrowRight", "A"), ("ArrowLeft", "F")])
def test_the_arrows_work_on_a_fresh_page(visit, key, letter):
    page = visit()
    await_turn(page, 0)
    page.keyboard.press(key)
    expect(pit(page, letter)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#moves li").first).to_have_text(f"You played {letter}.")


def test_the_arrows_still_choose_among_radio_buttons(visit):
    page = visit({})
    await_turn(page, 0)
    page.get_by_role("radio", name="First").press("ArrowRight")
    expect(page.get_by_role("radio", name="Second")).to_be_checked()


def test_no_button_loses_the_focus_by_being_pressed(visit):
    page = visit({"moves": [5, 5]})
    await_turn(page, 2)
    page.get_by_role("radio", name="Second").check()
    button(page, "Apply to this game").press("Enter")
    await_turn(page, 3)
    expect(button(page, "Apply to this game")).to_be_focused()
    page.keyboard.press("Enter")  # There is nothing more to apply.
    assert (saved(page)["seat"], len(saved(page)["moves"])) == (1, 3)
    presses = ["Start new game", "Dismiss", "Remove", "Put it back", "Resume", "How to play"]
    for label in [*presses, "Got it"]:
        button(page, label).press("Enter")
        expect(page.locator("#status")).to_have_text("Your move.")
        expect(page.locator("button:focus")).to_be_visible()


def test_a_hint_puts_a_value_on_each_legal_pit(visit):
    page = visit({"start": "1-0-0-0-0-1-1-0-1-0-0-0-23-21-S"})
    await_turn(page, 0)
    button(page, "Hint").click()
    expect(page.locator(".legal .value:visible")).to_have_count(2)
    expect(pit(page, "F").locator(".value.best")).to_be_visible()
    expect(page.locator("#story")).to_contain_text(re.compile("Exact|Estimates"))


def test_text_from_a_record_stays_text(visit):
    markup = "<img src=x onerror=alert(1)>"
    chosen = records.Record(
        Oware(), [5, 5, 1], None, {"South": markup, "Comment": markup}, {0: markup}
    )
    page = visit({})
    await_turn(page, 0)
    upload(page, records.dumps([records.Record("kalah", [0]), chosen]))
    expect(page.locator("#picked label").last).to_contain_text(f"{markup} against North")
    pick(page, 2)
    await_turn(page, 3)
    expect(page.locator("#moves li").first).to_have_text(f"{markup} played F. {markup}")
    assert page.locator("img").count() == 0
    assert assert_shows_the_saved_game(page) == chosen.final


def test_a_bad_file_is_refused_with_the_reason_and_the_game_is_kept(visit):
    page = visit({"moves": [5, 5]})
    await_turn(page, 2)
    for text, reason in [("1. A a 2. A", "that pit is empty"), (" " * 2_000_000, "too large")]:
        upload(page, text)
        expect(notices(page)).to_contain_text(reason)
    assert saved(page)["moves"] == [5, 5]


@pytest.mark.parametrize(("motion", "animated"), [("no-preference", True), ("reduce", False)])
def test_seeds_move_unless_motion_is_reduced(visit, motion, animated):
    page = visit({"start": "4-0-0-0-0-2-1-2-5-0-0-0-20-14-S"}, motion)
    await_turn(page, 0)
    page.evaluate(
        """() => {
            const animate = Element.prototype.animate;
            Element.prototype.animate = function (...given) {
                window.animated = true;
                return animate.apply(this, given);
            };
        }"""
    )
    pit(page, "F").click()
    expect(page.locator("#status")).to_have_text("You won, 25 to 14.")
    assert page.evaluate("Boolean(window.animated)") == animated
    assert_shows_the_saved_game(page)


def test_a_small_phone_shows_the_whole_board_with_pits_big_enough_to_tap(visit):
    phone = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True}
    page = visit({"tags": {"North": "W" * 300}}, **phone)
    await_turn(page, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    board, bowl = page.locator("#board").bounding_box(), pit(page, "F").bounding_box()
    assert board["y"] + board["height"] < 568
    assert min(bowl["width"], bowl["height"]) >= 40
    button(page, "Hint").tap()
    expect(page.locator(".value:visible")).to_have_count(6)
    sizes = page.locator(".row .letter, .value:visible").evaluate_all(
        "nodes => nodes.map(node => parseFloat(getComputedStyle(node).fontSize))"
    )
    assert min(sizes) >= 13
    values = [value.bounding_box() for value in page.locator(".value:visible").all()]
    assert all(a["x"] + a["width"] <= b["x"] for a, b in itertools.pairwise(values))
    pit(page, "F").tap()
    await_turn(page, 2)
