"""Records going into the page and out again, and who is credited with each move."""

import pytest
from cli.browser.page_steps import (
    PHONE,
    apply,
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

from oware_env import records

pytestmark = pytest.mark.slow


def test_a_win_stays_credited_against_the_opponent_who_lost(visit):
    page = visit({"start": "4-0-0-0-0-2-1-2-5-1-0-0-20-13-N", "moves": [3, 5]})
    expect(page.locator("#status")).to_have_text("You won, 25 to 13.")
    page.get_by_label("Other opponents").select_option("minimax:25")
    page.get_by_role("radio", name="Second").check()
    expect(page.locator("#players bdi")).to_have_text(["You", "Easy"])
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


AMA_AND_KOFI = '[South "Ama"] [North "Kofi"] [QuietLimit "60"] 1. F f 2. B e'
HANDED_OVER = (
    '[South "easy, then Human from move 3"] [North "Human, then easy from move 4"] '
    '[QuietLimit "60"] 1. F f 2. B e'
)


@pytest.mark.parametrize(
    ("record", "steps"),
    [
        (None, ["Ruthless"]),
        (None, ["Ruthless", "Undo", "Undo"]),
        (None, ["Second"]),
        (None, ["Second", "Undo"]),
        (None, ["Ruthless", "Second", "Undo", "Undo"]),
        (AMA_AND_KOFI, ["Ruthless"]),
        (AMA_AND_KOFI, ["Ruthless", "Second", "Undo"]),
        (f"{AMA_AND_KOFI} 0-1", ["Ruthless"]),
        (None, ["Ruthless", "Second", "Easy", "First", "Ruthless"]),
        (HANDED_OVER, ["Undo", "Undo"]),
        (HANDED_OVER, ["Ruthless", "Undo"]),
    ],
)
def test_a_download_brings_back_the_same_seat_and_opponent(visit, record, steps):
    def settled():
        expect(page.locator(".legal")).not_to_have_count(0)
        game = saved(page)
        return game["seat"], game["opponent"], game["moves"], game["played"]

    page = visit({"moves": [] if record else [5, 5, 1, 4]})
    settled()
    if record:
        upload(page, record)
    expect(page.locator("#moves li")).to_have_count(4)
    for step in steps:
        if step == "Undo":
            button(page, step).click()
        else:
            apply(page, step)
        before = settled()
    text = download(page)
    page = visit({"opponent": "random", "seat": 1 - before[0]})
    settled()
    upload(page, text)
    expect(notices(page)).to_contain_text("Opened")
    assert settled() == before
    assert download(page) == text


def test_a_change_of_seat_just_before_the_end_leaves_two_players(visit):
    page = visit({"start": "0-0-0-0-0-2-1-2-5-1-0-0-23-14-N", "moves": [3], "opponent": "ruthless"})
    await_turn(page, 1)
    apply(page, "Second")
    expect(page.locator("#status")).to_have_text("Ruthless won, 28 to 14.")
    text = download(page)
    page = visit({})
    await_turn(page, 0)
    upload(page, text)
    expect(page.locator("#status")).to_have_text("Ruthless won, 28 to 14.")
    expect(page.locator("#players bdi")).to_have_text(["You", "Ruthless"])
    assert (saved(page)["seat"], saved(page)["opponent"]) == (1, "ruthless")


@pytest.mark.parametrize(
    ("moves", "result"), [("CeCcAdEbDaBfEeCfEcDaEbF", "33-7"), ("FfBe 1-0", "1-0")]
)
def test_a_records_result_stays_its_players_after_another_opponent_is_chosen(visit, moves, result):
    page = visit({})
    await_turn(page, 0)
    upload(page, f'[South "Ama"] [North "Kofi"] [QuietLimit "60"] {moves}')
    expect(page.locator("#status")).to_contain_text("Ama won")
    button(page, "Undo").click()
    expect(page.locator("#status")).to_have_text("Your move.")
    apply(page, "Ruthless")
    button(page, "Redo").click()
    expect(page.locator("#status")).to_contain_text("Ama won")
    button(page, "Start new game").click()
    expect(page.locator("#recent")).to_contain_text(f"Ama against Kofi Ama won ({result})")


@pytest.mark.parametrize("south", ["Ama", "Human", "human"])
def test_a_record_that_is_only_looked_at_comes_back_as_it_was(visit, south):
    record = records.Record("oware", [5, 5], None, {"South": south, "North": "Kofi"})
    page = visit({})
    await_turn(page, 0)
    upload(page, records.dumps(record))
    await_turn(page, 2)
    assert records.loads(download(page)) == [record]


def test_three_rounds_can_be_told_apart_on_a_phone(visit):
    players = {"South": "Ama Serwaa Boateng", "North": "Kofi Mensah", "Event": "Kumasi Open"}
    won = records.loads("CeCcAdEbDaBfEeCfEcDaEbF")[0].moves
    rounds = [
        records.Record("minioware", [0], None, players | {"Round": 1, "Result": "0-1"}),
        records.Record("oware", [0], None, players | {"Round": 2, "Result": "24-24"}),
        records.Record("oware", won, None, players | {"Round": 3, "Date": "2024.03.02"}),
    ]
    facts = [
        "round 1 · Kofi Mensah won (0-1) · MiniOware · 1 move",
        "round 2 · A draw (24-24) · Oware · 1 move",
        "round 3 · 2024.03.02 · Ama Serwaa Boateng won (33-7) · Oware · 23 moves",
    ]
    rows = [f"Ama Serwaa Boateng against Kofi Mensah Kumasi Open · {text}" for text in facts]

    def assert_shown_whole(listings, texts):
        expect(listings).to_contain_text(texts)
        assert listings.evaluate_all(
            """rows => rows.every((row) =>
                row.scrollWidth <= row.clientWidth && row.getBoundingClientRect().right <= 390)"""
        )

    page = visit({}, **PHONE)
    await_turn(page, 0)
    for number, record in enumerate(rounds, 1):
        upload(page, records.dumps(rounds))
        assert_shown_whole(page.locator("#picked .listing"), rows)
        pick(page, number)
        expect(notices(page)).to_contain_text(f"Opened game {number}")
        expect(page.locator("#moves li")).to_have_count(len(record.moves))
    button(page, "Play again").click()
    page.reload()
    assert_shown_whole(page.locator("#recent .listing"), rows[::-1])


def test_variations_are_said_to_be_left_out_and_an_opening_comment_is_shown(visit):
    page = visit({})
    await_turn(page, 0)
    upload(page, "1. A (1. B) a *\n\n" * 6 + "{The final, in the rain.} 1. F f (1... a 2. B) *")
    pick(page, 7)
    expect(notices(page)).to_contain_text("game 7: only its main line is read, and not the variat")
    expect(notices(page)).to_contain_text("The final, in the rain.")
    page.reload()
    await_turn(page, 2)
    expect(page.get_by_text("The final, in the rain.")).to_be_visible()
    button(page, "Undo").click()
    expect(page.locator("#story")).to_contain_text("The final, in the rain.")


def test_failed_uploads_share_one_notice_which_a_success_clears(visit):
    page = visit({})
    await_turn(page, 0)
    for text, reason in [("1. A B", "North's turn"), ("hello", "cannot read"), ("", "no game")]:
        upload(page, text)
        expect(notices(page).locator(".notice")).to_contain_text([reason])
        expect(notices(page).locator(".notice")).to_have_count(1)
    upload(page, "1. F f")
    expect(notices(page).locator(".notice span")).to_have_text(["Opened a.ogn."])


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
