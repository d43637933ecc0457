"""A game's options decide which tables it may use, and a forgotten one is an error."""

from dataclasses import dataclass

import pytest

from oware_agents import make_agent
from oware_agents.exact import build_table
from oware_env import Awari, Batch, Kalah, Oware, States


@pytest.mark.parametrize(
    ("game", "folder"),
    [
        (Oware(), "oware-quiet-limit-60"),
        (Oware(quiet_limit=4), "oware-quiet-limit-4"),
        (Awari(), "awari"),
        (Awari(seeds=5), "awari"),
        (Kalah(), "kalah"),
        (Kalah(seeds=2), "kalah"),
        (Kalah(capture_empty=True), "kalah-capture-empty"),
    ],
    ids=str,
)
def test_tables_are_kept_under_the_name_of_their_rules(game, folder, empty_cache):
    assert build_table(game, 3) == empty_cache / "v1" / folder / "3.table"


@pytest.mark.parametrize("base", [Oware, Awari, Kalah])
@pytest.mark.parametrize("chosen", [False, True])
def test_an_option_that_the_rules_do_not_know_fails_loudly(base, chosen, empty_cache):
    @dataclass(frozen=True)
    class Variant(base):
        sows_backwards: bool = False

    build_table(base(), 3)
    game = Variant(sows_backwards=chosen)
    for use in (
        game.initial_state,
        lambda: game.rules,
        lambda: game.play(base().initial_state(), 0),
        lambda: States.initial(game, 1),
        lambda: Batch(game, 1),
        lambda: build_table(game, 3),
        lambda: make_agent("perfect:3", game).act(base().initial_state()),
    ):
        with pytest.raises(TypeError, match="sows_backwards"):
            use()


def test_every_choice_of_options_has_rules_of_its_own():
    games = [Oware(limit) for limit in (None, *range(1, 251))]
    for seeds in range(1, 7):
        games += [Awari(seeds), Kalah(seeds), Kalah(seeds, capture_empty=True)]
    assert len({game.rules for game in games}) == len(games)
