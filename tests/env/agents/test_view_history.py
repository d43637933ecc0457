import gymnasium
import pytest
from repeats import ENDLESS, FEN, TRAP

from oware_agents.arena import evaluate, write_games
from oware_env import Agent, Oware, make_agent, records


class Reader(Agent):
    def __init__(self, game):
        super().__init__(game, "reader")
        self.views = []

    def choose(self, view):
        self.views.append(view)
        return view.masks.argmax(axis=1)

    def histories(self):
        return [tuple(line) for view in self.views for line in view.history]


def since_capture(states):
    return tuple(state for state in states if state.stores == states[-1].stores)


@pytest.mark.parametrize("rule", [True, False])
def test_an_environments_opponent_has_the_history_only_under_the_repetition_rule(rule):
    reader = Reader(Oware())
    env = gymnasium.make("oware_env/Oware-v0", opponent=reader, seat=0, end_on_repetition=rule)
    env.reset(seed=0)
    game, expected, over = reader.game, [], False
    states = [game.initial_state()]
    while not over:
        action = game.legal_moves(states[-1])[-1]
        over = env.step(action)[2]
        states.append(game.play(states[-1], action))
        expected.append(since_capture(states))
        states.append(env.unwrapped.position)
    if rule:
        assert len(reader.views) >= len(expected) - 1
        assert reader.histories() == expected[: len(reader.views)]
    else:
        assert {view.history for view in reader.views} == {None}


def test_a_match_shows_each_game_its_own_history_only_without_a_quiet_limit(tmp_path):
    reader, store = Reader(ENDLESS), tmp_path / "run.db"
    evaluate(reader, ENDLESS, "random", games=6, opening_moves=0, store=store)
    write_games(store, tmp_path / "games.ogn")
    expected = [
        since_capture(states[: n + 1])
        for record in records.read(tmp_path / "games.ogn")
        for states in [record.states()]
        for n, state in enumerate(states[:-1])
        if record.tags[("South", "North")[state.turn]] == "reader"
    ]
    assert sorted(reader.histories(), key=str) == sorted(expected, key=str)
    evaluate(limited := Reader(Oware()), "oware", "random", games=2)
    assert {view.history for view in limited.views} == {None}


@pytest.mark.parametrize("rows", [2, -1, slice(1, None), [2, 0], [True, False, True], slice(0)])
def test_part_of_a_view_keeps_its_histories(rows):
    games = [TRAP[:1], TRAP[:5], TRAP]
    part = make_agent("random", ENDLESS).view([game[-1] for game in games], games)[rows]
    assert [list(line) for line in part.history] == [
        TRAP[: TRAP.index(state) + 1] for state in part.states
    ]


def test_noise_passes_the_history_on():
    noisy = make_agent("noisy:0.5:engine:20000nodes", ENDLESS, seed=0)
    actions = noisy.view([TRAP[-1]] * 200, [TRAP] * 200).ask(noisy)
    assert 0 < (actions == 1).mean() < 0.35


@pytest.mark.parametrize(
    ("history", "complaint"),
    [
        ([], "must end with the position to move in"),
        (TRAP[:-1], "must end with the position to move in"),
        (FEN, "must be the game's states"),
        (3, "must be the game's states"),
        ([0, 1], "expected a State"),
    ],
)
def test_a_wrong_history_is_refused(history, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        make_agent("random", ENDLESS).act(TRAP[-1], history)


def test_a_view_needs_a_history_for_each_state():
    with pytest.raises(ValueError, match="2 states need as many histories, not 1"):
        make_agent("random", ENDLESS).view([TRAP[-1]] * 2, [TRAP])
