"""What the page shows someone who has never seen the game."""

import pytest
from cli.browser.page_steps import PHONE, await_turn, button, expect, pit, upload

from oware_cli import rulebook
from oware_env import make_game

pytestmark = pytest.mark.slow

LAPTOP = {"viewport": {"width": 1280, "height": 720}}
BEFORE_A_CAPTURE = [0, 5, 2, 2, 1, 4]  # A f C c B e, after which E captures.


def marked(page, mark):
    """The note on each pit with this mark, by the pit's letter."""
    return page.locator(f".hole.{mark}").evaluate_all(
        """holes => Object.fromEntries(holes.map((hole) => [
            hole.querySelector(".letter").textContent,
            JSON.parse(getComputedStyle(hole.querySelector(".bowl"), "::after").content),
        ]))"""
    )


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_first_visit_opens_on_the_rules_and_a_later_one_on_the_board(visit, device):
    page = visit(**device)
    await_turn(page, 0)
    pictures = page.locator("#rules").get_by_role("img")
    expect(pictures).to_have_count(2)
    for seen in [*pictures.all(), page.locator("#basics"), page.get_by_text("The rest of the")]:
        expect(seen).to_be_in_viewport(ratio=1)
    button(page, "Got it").click()
    expect(page.locator("#board")).to_be_in_viewport(ratio=1)
    page.reload()
    await_turn(page, 0)
    expect(page.locator("#rules")).to_be_hidden()
    expect(button(page, "How to play")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    ("name", "title", "words"),
    [
        ("oware", "Oware", "stopping at the first pit that holds any other number"),
        ("oware:quiet_limit=10", "Oware with a limit of 10 moves without a capture", "10 moves"),
        ("minioware", "MiniOware", "13 or more seeds"),
        ("awari", "Awari", "Both stores get a seed"),
        ("kalah:capture_empty=true", "Kalah with captures opposite an empty pit", "still goes"),
    ],
)
def test_the_title_rules_and_pictures_are_those_of_the_game_in_play(visit, name, title, words):
    page, game = visit({"game": name}), make_game(name)
    await_turn(page, 0)
    expect(page).to_have_title(title)
    assert " ".join(page.locator("#title, #variation").all_inner_texts()).strip() == title
    button(page, "How to play").click()
    shown = page.locator("#rules").inner_text()
    for text in [words, *rulebook.rules(game, False).values(), "from \N{MINUS SIGN}1, a sure loss"]:
        assert text in shown

    for picture, move in zip(
        page.locator(".picture").all(), rulebook.examples(game).values(), strict=True
    ):
        before, after = picture.locator("svg").evaluate_all(
            """boards => boards.map((board) => {
                const cups = [];
                for (const { classList } of board.querySelectorAll(".cup, .dot")) {
                    if (classList.contains("cup")) cups.push([0, classList.contains("captured")]);
                    else cups.at(-1)[0] += 1;
                }
                return cups;
            })"""
        )
        assert [seeds for seeds, _ in before] == [*move.before.board, *move.before.stores]
        assert {n: seeds for n, (seeds, ringed) in enumerate(after) if ringed} == move.captured
        left = tuple(0 if ringed else seeds for seeds, ringed in after[:-2])
        assert left == move.after.board


def test_the_rules_follow_an_upload(visit):
    page = visit({})
    await_turn(page, 0)
    button(page, "How to play").click()
    upload(page, '[QuietLimit "none"] [EndOnRepetition "true"] 1. F f')
    expect(page.locator("#rules")).to_contain_text("if a position comes again")
    expect(page.locator("#rules")).not_to_contain_text("60 moves")


@pytest.mark.parametrize("seat", [0, 1])
def test_the_board_shows_that_sowing_goes_anticlockwise(visit, seat):
    page = visit({"seat": seat})
    await_turn(page, seat)
    track = page.get_by_role("img", name="Seeds are sown anticlockwise")
    expect(track).to_be_visible()
    far, near = track.evaluate(
        """(node) => ["::before", "::after"].map((part) => {
            const { top, rotate, backgroundImage } = getComputedStyle(node, part);
            return { top: parseFloat(top), rotate, arrows: backgroundImage.includes("arrow.svg") };
        })"""
    )
    assert far["arrows"] == near["arrows"] is True
    assert far["top"] < near["top"]
    assert (far["rotate"], near["rotate"]) == ("180deg", "none")  # The arrow points to the right.
    for row, leftwards in ("near", False), ("far", True):
        places = [hole.bounding_box()["x"] for hole in page.locator(f".row.{row} .hole").all()]
        assert places == sorted(places, reverse=leftwards)


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_a_capture_is_explained_and_marked_until_ones_next_move(visit, motion):
    page = visit({"moves": BEFORE_A_CAPTURE, "opponent": "puppet:play"}, motion)
    await_turn(page, 6)
    pit(page, "E").click()
    await_turn(page, 8)
    why = "You captured 3 seeds: the last seed made 3 in pit f."
    expect(page.locator("#story")).to_contain_text(why)
    assert marked(page, "taken")["f"] == "took 3"

    button(page, "Hint").click()
    expect(page.locator("#story")).to_contain_text("to +1 (win)")
    expect(page.locator("#story")).to_contain_text(why)
    page.keyboard.press("5")
    expect(page.locator("#story")).to_contain_text("E cannot be played")
    expect(page.locator("#story")).to_contain_text(why)
    page.reload()
    await_turn(page, 8)
    assert marked(page, "taken")["f"] == "took 3"

    page.locator(".legal").first.click()
    await_turn(page, 10)
    assert "f" not in marked(page, "taken")


@pytest.mark.parametrize(
    ("game", "start", "moves", "mark", "notes"),
    [
        ("oware", "1-2-5-0-0-0-4-0-0-0-0-2-17-17-N", [5], "taken", {"A": "took 2", "B": "took 3"}),
        ("oware", "1-2-0-0-0-0-4-0-0-0-0-2-19-20-N", [5], "spared", {"A": "spared", "B": "spared"}),
        ("awari", "2-0-0-4-0-0-0-1-0-0-0-3-13-13-N", [1], "taken", {"c": "took 1", "D": "took 4"}),
    ],
)
def test_the_computers_captures_and_grand_slams_are_marked(visit, game, start, moves, mark, notes):
    page = visit({"game": game, "start": start, "moves": moves})
    await_turn(page, 1)
    assert marked(page, mark) == notes


@pytest.mark.parametrize("rule", ["capture", "forbidden"])
def test_a_grand_slam_that_ends_the_game_is_given_as_the_reason(visit, rule):
    page = visit({"game": f"oware:grand_slam={rule}", "start": "0-0-0-0-0-2-1-2-0-0-0-0-19-24-S"})
    await_turn(page, 0)
    pit(page, "F").click()
    expect(page.locator("#status")).to_have_text("The game is a draw, 24 to 24.")
    expect(page.locator("#story")).to_contain_text("Grand slam: that move took every seed")
    expect(page.locator("#story")).to_contain_text("Easy had no seed left to play")
