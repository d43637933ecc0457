"""No game is lost: to a reload, an upgrade, a new game or another tab."""

import json
from pathlib import Path

import pytest
from cli.browser.page_steps import (
    KEY,
    another_tab,
    assert_shows_the_saved_game,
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

SAMPLES = Path(__file__).parents[2] / "data" / "formats"
MOVES = [5, 5, 1, 4]


def recent(page):
    return page.locator("#recent li")


def test_a_game_saved_in_version_1_is_migrated(visit):
    old = (SAMPLES / "browser-game-v1.json").read_text()
    page = visit(old)
    await_turn(page, 4)
    expect(page.locator("#moves li").last).to_have_text("Kofi played e. a comment")
    assert_shows_the_saved_game(page)
    game = saved(page)
    assert game.items() >= (json.loads(old) | {"version": 2}).items()
    assert [who["by"] for who in game["played"]] == ["Ama", "Kofi", "Ama", "Kofi"]


def test_extra_moves_saved_in_version_1_go_to_the_right_player(visit):
    page = visit({"game": "kalah", "moves": [2, 0, 0]})
    await_turn(page, 3)
    expect(page.locator("#moves bdi")).to_have_text(["You", "You", "Easy"])


def test_a_game_saved_in_version_2_opens(visit):
    page = visit((SAMPLES / "browser-game-v2.json").read_text())
    await_turn(page, 4)
    button(page, "Redo").click()
    await_turn(page, 6)
    [record] = records.loads(download(page))
    assert record.moves == (*MOVES, 2, 0)
    assert record.comments == {1: "a comment", 5: "undone"}
    assert record.tags == {
        "Event": "Club night",
        "South": "Ama, then Human from move 3",
        "North": "Kofi, then easy from move 4, then ruthless from move 6",
    }


def test_damaged_storage_starts_a_new_game_with_a_notice(visit):
    page = visit({})
    await_turn(page, 0)
    good = saved(page)
    changes = [{"moves": [0, 0, 0]}, {"game": "chess"}, {"seat": 2}, {"comments": {"9": "x"}}]
    changes += [{"played": None}, {"undone": [[{"action": 1}]]}, {"version": 1, "tags": None}]
    for damaged in ["{not json", "null", *(json.dumps(good | change) for change in changes)]:
        page.evaluate("([key, text]) => localStorage[key] = text", [KEY, damaged])
        page.reload()
        expect(notices(page)).to_contain_text("The saved game was damaged")
        await_turn(page, 0)
        assert saved(page)["moves"] == []


def test_a_game_saved_by_a_newer_version_is_refused_and_outlives_playing(visit):
    page = visit({"version": 3, "moves": "FfBe"})
    expect(notices(page)).to_contain_text("newer version")
    await_turn(page, 0)
    assert saved(page)["moves"] == "FfBe"
    pit(page, "A").click()
    await_turn(page, 2)
    assert "FfBe" in page.evaluate("Object.values(localStorage).join()")


def test_undone_moves_outlive_a_reload(visit):
    page = visit({"moves": MOVES})
    await_turn(page, 4)
    for _ in range(2):
        button(page, "Undo").click()
    page.reload()
    await_turn(page, 0)
    for _ in range(2):
        button(page, "Redo").click()
    await_turn(page, 4)
    assert saved(page)["moves"] == MOVES


@pytest.mark.parametrize("elsewhere", [False, True], ids=["this tab", "another tab"])
@pytest.mark.parametrize("way", ["start", "upload"])
def test_a_displaced_game_can_be_had_back(visit, way, elsewhere):
    page = visit({"moves": MOVES})
    await_turn(page, 4)
    tab = another_tab(page) if elsewhere else page
    await_turn(tab, 4)
    if way == "start":
        button(tab, "Start new game").click()
    else:
        upload(tab, "1. A a")
    for each in (tab, page):
        expect(notices(each)).to_contain_text("Your unfinished game is kept")
    button(page, "Go back to it").click()
    for each in (tab, page):
        await_turn(each, 4)
        expect(recent(each)).to_have_count(int(way == "upload"))
    assert saved(page)["moves"] == MOVES


def test_finished_games_make_room_and_unfinished_ones_never_do(visit):
    page = visit({"moves": MOVES})
    await_turn(page, 4)
    later = saved(page) | {"saved": saved(page)["saved"] + 1}
    others = [later | {"id": str(n), "tags": {"Round": str(n)}, "over": n < 7} for n in range(40)]
    page.evaluate(
        "games => games.forEach(g => localStorage[`oware-env.recent.${g.id}`] = JSON.stringify(g))",
        others,
    )
    button(page, "Start new game").click()
    expect(recent(page).filter(has_text="finished")).to_have_count(5)
    expect(recent(page)).to_have_count(5 + 33 + 1)
    button(recent(page).last, "Resume").click()
    await_turn(page, 4)
    assert saved(page)["tags"] == {}


def test_a_removed_game_can_be_put_back(visit):
    page = visit({"moves": MOVES})
    await_turn(page, 4)
    button(page, "Start new game").click()
    button(page, "Remove").click()
    expect(recent(page)).to_have_count(0)
    button(page, "Put it back").click()
    page.reload()
    button(page, "Resume").click()
    await_turn(page, 4)


def test_a_game_that_was_undone_and_played_differently_is_kept(visit):
    page = visit({"moves": MOVES})
    await_turn(page, 4)
    for _ in range(2):
        button(page, "Undo").click()
    await_turn(page, 0)
    pit(page, "A").click()
    await_turn(page, 2)
    button(page, "Resume").click()
    await_turn(page, 4)
    assert saved(page)["moves"] == MOVES


def test_enter_on_a_choice_starts_no_game(visit):
    page = visit({"moves": MOVES})
    await_turn(page, 4)
    for name in ("Ruthless", "Kalah", "Second"):
        page.get_by_role("radio", name=name, exact=True).press("Enter")
    assert saved(page)["moves"] == MOVES


def test_with_full_storage_games_last_as_long_as_the_page(visit):
    page = visit({"moves": [5, 5]})
    await_turn(page, 2)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    pit(page, "B").click()
    await_turn(page, 4)
    button(page, "Start new game").click()
    expect(notices(page)).to_contain_text("will not store the game")
    button(page, "Resume").click()
    await_turn(page, 4)


def test_a_second_tab_follows_the_first(visit):
    first = visit({})
    second = another_tab(first)
    await_turn(second, 0)
    pit(second, "B").click()
    await_turn(first, 2)
    assert_shows_the_saved_game(first)


def test_a_tab_that_missed_anothers_moves_does_not_overwrite_them(visit):
    asleep = visit({"moves": [5, 5]})
    await_turn(asleep, 2)
    deaf = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
    sleeper = asleep.context.new_page()
    sleeper.add_init_script(deaf)
    sleeper.goto(asleep.url)
    await_turn(sleeper, 2)
    pit(asleep, "B").click()
    await_turn(asleep, 4)
    button(sleeper, "Undo").click()
    button(asleep, "Go back to it").click()
    await_turn(asleep, 4)


@pytest.mark.parametrize("fate", ["closes", "fails"])
def test_a_following_tab_takes_over_when_the_other(visit, puppet, fate):
    follower = visit({"opponent": "puppet:play"})
    await_turn(follower, 0)
    leader = another_tab(follower)
    await_turn(leader, 0)
    puppet.released.clear()
    pit(leader, "A").click()
    expect(follower.locator("#status")).to_have_text("puppet:play is thinking…")
    if fate == "closes":
        leader.close()
        puppet.released.set()
        await_turn(follower, 2)
    else:
        puppet.error = KeyError(3)
        puppet.released.set()
        expect(notices(follower)).to_contain_text("KeyError: 3")
        expect(follower.locator("#status")).to_have_text("The game is paused.")
