"""What a person does on the page, and what the browser then holds."""

import json

from oware_env import make_game, records

try:
    from playwright.sync_api import expect
except ImportError:  # The `chromium` fixture reports it.
    expect = None

KEY = "oware-env.game"
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


def saved(page):
    return json.loads(page.evaluate("key => localStorage[key]", KEY))


def pit(page, letter):
    return page.get_by_role("button", name=f"Your pit {letter},")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def await_turn(page, moves):
    expect(page.locator("#moves li")).to_have_count(moves)
    expect(page.locator("#status")).to_have_text("Your move.")


def upload(page, text):
    with page.expect_file_chooser() as chooser:
        button(page, "Upload").click()
    chooser.value.set_files({"name": "a.ogn", "mimeType": "text/plain", "buffer": text.encode()})


def assert_shows_the_saved_game(page):
    game = saved(page)
    rules = make_game(game["game"])
    state = records.Record(
        rules, game["moves"], game["start"] and rules.position(game["start"])
    ).final
    sides = [
        [*state.board[: rules.pits], state.stores[0]],
        [*state.board[rules.pits :], state.stores[1]],
    ]
    expected = sides[game["seat"]] + sides[1 - game["seat"]]
    drawn = page.locator(".hole").evaluate_all(
        """holes => holes.map(hole => [
            hole.querySelectorAll('.seed').length, Number(hole.querySelector('.count').textContent)
        ])"""
    )
    assert drawn == [[seeds, seeds] for seeds in expected]
    return state


def download(page):
    with page.expect_download() as started:
        button(page, "Download").click()
    return started.value.path().read_text()


def apply(page, choice):
    page.get_by_role("radio", name=choice, exact=True).check()
    button(page, "Apply to this game").click()


def pick(page, number):
    page.get_by_label("Games in the file").get_by_role("radio").nth(number - 1).check()
    button(page.get_by_role("dialog"), "Open").click()


def another_tab(page):
    tab = page.context.new_page()
    tab.emulate_media(reduced_motion="reduce")
    tab.goto(page.url)
    return tab


def notices(page):
    return page.locator("#notices")
