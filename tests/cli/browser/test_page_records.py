"""Records going into the page and out again, and who is credited with each move."""

import pytest
from cli.browser.page_steps import (
    apply,
    await_turn,
    button,
    download,
    expect,
    notices,
    pit,
    saved,
    upload,
)

from oware_env import records

pytestmark = pytest.mark.slow


def test_a_win_stays_credited_against_the_opponent_who_lost(visit):
    page = visit({"start": "4-0-0-0-0-2-1-2-5-1-0-0-20-13-N", "moves": [3, 5]})
    expect(page.locator("#status")).to_have_text("You won, 25 to 13.")
    page.get_by_label("Other opponents").select_option("minimax:25")
    apply(page, "Second")
    expect(page.locator("#player-near bdi")).to_have_text("Easy")
    expect(page.locator("#status")).to_have_text("You won, 25 to 13.")
    [record] = records.loads(download(page))
    assert (record.tags["South"], record.tags["North"]) == ("Human", "easy")


def test_moves_keep_their_players_through_a_change_of_seat_and_a_file(visit):
    page = visit({"moves": [5, 5], "opponent": "puppet:play"})
    await_turn(page, 2)
    apply(page, "Second")
    await_turn(page, 3)
    pit(page, "b").click()
    await_turn(page, 5)
    movers = ["You", "puppet:play", "puppet:play", "You", "puppet:play"]
    expect(page.locator("#moves bdi")).to_have_text(movers)
    text = download(page)
    page = visit({})
    await_turn(page, 0)
    upload(page, text)
    expect(page.locator("#moves bdi")).to_have_text(movers)
    assert download(page) == text


def test_a_records_tags_and_result_outlive_a_move_that_is_undone(visit):
    tags = {"South": "Ama", "North": "Kofi", "Event": "Cup", "Date": "2020.01.02", "Result": "0-1"}
    record = records.Record("oware", [5, 5], None, tags | {"Comment": "An opening"}, {0: "bold"})
    page = visit({})
    await_turn(page, 0)
    upload(page, records.dumps(record))
    expect(page.locator("#status")).to_have_text("Kofi won: the record's result is 0-1.")
    pit(page, "B").click()
    await_turn(page, 4)
    [longer] = records.loads(download(page))
    assert (longer.result, longer.tags["Event"]) == ("*", "Cup")
    button(page, "Undo").click()
    assert records.loads(download(page)) == [record]
    button(page, "Undo").click()
    await_turn(page, 0)
    pit(page, "A").click()
    await_turn(page, 2)
    assert records.loads(download(page))[0].result == "*"


def test_ones_own_game_from_the_computers_turn_goes_on_as_it_was(visit, puppet):
    puppet.released.clear()
    page = visit({"moves": [5], "opponent": "puppet:play"})
    expect(page.locator("#status")).to_have_text("puppet:play is thinking…")
    text = download(page)
    page = visit({"seat": 1})
    await_turn(page, 1)
    puppet.released.set()
    upload(page, text)
    await_turn(page, 2)
    assert (saved(page)["seat"], saved(page)["opponent"]) == (0, "puppet:play")


@pytest.mark.parametrize("opponent", ["ppo", "puppet:play"])
def test_another_programs_file_keeps_the_opponent_and_its_rules_to_itself(visit, opponent):
    page = visit({"opponent": opponent})
    await_turn(page, 0)
    upload(page, "1. F f")
    await_turn(page, 2)
    pit(page, "B").click()
    await_turn(page, 4)
    assert saved(page)["game"] == "oware:quiet_limit=none"
    assert saved(page)["played"][-1]["by"] == opponent
    button(page, "Start new game").click()
    assert (saved(page)["game"], saved(page)["opponent"]) == ("oware", opponent)


def test_notices_stack_and_are_dismissed_one_by_one(visit):
    page = visit({"opponent": "ppo", "moves": [5, 5]})
    await_turn(page, 2)
    upload(page, '[Variant "Kalah"] [Seeds "2"] [Event "a"] [Event "b"] 1. A')
    stack = notices(page).locator(".notice")
    expect(stack).to_contain_text(
        ["is kept", "Event", "trained for other rules. Ruthless takes over"]
    )
    button(stack.first, "Dismiss").click()
    expect(stack).to_contain_text(["Event", "Ruthless takes over"])
    expect(stack).to_have_count(2)
