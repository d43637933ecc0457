"""The searches under the repetition rule."""

import random

import pytest
import reference
from repeats import ENDLESS, TRAP

from oware_agents import make_agent
from oware_agents._players.engine import LONGEST_HISTORY
from oware_agents._players.engine.agent import Engine
from oware_agents._search import Budget
from oware_agents.exact import hint
from oware_env import Oware
from oware_env.records import Record

SEARCHES = ["engine:20000nodes", "transfer:zero:2000"]
REPEATS = 1


def key(state):
    return tuple(state.board), tuple(state.stores), state.turn


def result_of(state, action, seen, depth):
    """The least and the most that a move gives its player, by the plain rules."""
    after = reference.play(ENDLESS, state, action)
    if after.over or key(after) in seen:
        result = reference.result(after if after.over else reference.swept(after), state.turn)
        return result, result
    if depth == 1:
        return -1, 1
    moves = reference.legal_moves(ENDLESS, after)
    replies = [result_of(after, reply, seen | {key(after)}, depth - 1) for reply in moves]
    return -max(most for _, most in replies), -max(least for least, _ in replies)


def circling_games(count):
    """Games of few seeds, each stopped up to four moves before its first repetition."""
    rng = random.Random(0)
    while count:
        board = [0] * 12
        for _ in range(4):
            board[rng.randrange(12)] += 1
        states = [ENDLESS.position(board, (22, 22))]
        while not states[-1].over and key(states[-1]) not in map(key, states[:-1]):
            states.append(ENDLESS.play(states[-1], rng.choice(ENDLESS.legal_moves(states[-1]))))
        if not states[-1].over:
            count -= 1
            yield states[: -rng.randint(1, 4)]


@pytest.mark.parametrize("name", [*SEARCHES, "engine:20ms"])
def test_a_search_avoids_a_repeat_that_loses_and_then_forgets_it(name):
    agent, state = make_agent(name, ENDLESS), TRAP[-1]
    for _ in range(2):
        assert agent.analyse(state, TRAP).values[REPEATS] == -1
        assert agent.act(state, TRAP) != REPEATS
        assert agent.analyse(state).values[REPEATS] > -1


@pytest.mark.parametrize("name", SEARCHES)
def test_what_the_rule_decides_within_a_few_moves_is_proven(name):
    agent, by_the_rule = make_agent(name, ENDLESS), 0
    for states in circling_games(150):
        state, seen = reference.plain(states[-1]), set(map(key, states))
        values = agent.analyse(states[-1], states).values
        bounds = {action: result_of(state, action, seen, 4) for action in values}
        for action, value in values.items():
            assert bounds[action][0] <= value or abs(value) < 1
            assert value <= bounds[action][1] or abs(value) < 1
        if (1, 1) in bounds.values():
            assert max(values.values()) == 1
            by_the_rule += all(result_of(state, a, set(), 4)[0] < 1 for a in values)
    assert by_the_rule > 10


@pytest.mark.parametrize("name", SEARCHES)
def test_a_repeat_within_the_search_counts_too(name):
    # Every move is forced, and the twelfth brings the start back with South ahead.
    state = ENDLESS.position("1-0-0-0-0-0-1-0-0-0-0-0-24-22-S")
    agent = make_agent(name, ENDLESS)
    assert agent.analyse(state, [state]).values == {0: 1}
    assert agent.analyse(state).values[0] < 1


@pytest.mark.parametrize("name", ["engine:300nodes", "transfer:zero:30"])
def test_each_game_of_a_batch_has_its_own_history(name):
    agent, games = make_agent(name, ENDLESS), list(circling_games(100))
    states = [game[-1] for game in games]
    together = agent.view(states, games).ask(agent).tolist()
    assert together == [agent.act(game[-1], game) for game in games]
    assert together != agent.act_batch(states).tolist()


def test_the_engine_takes_a_history_longer_than_it_has_room_for():
    long = TRAP[:1] * LONGEST_HISTORY + TRAP
    assert Engine(ENDLESS, Budget(nodes=500)).analyse(TRAP[-1], long).values[REPEATS] == -1


def test_a_hint_under_the_rule_knows_the_history_and_is_not_called_exact():
    game = Oware()
    states = Record(game, [0, 0, 1, 1], game.position("1-0-0-0-0-0-1-0-0-0-0-0-24-22-S")).states()
    assert not hint(states[-1], 0.2, states).exact
    assert hint(TRAP[-1], 0.2, TRAP).values[REPEATS] == -1


def test_the_evaluation_feels_quiet_moves_only_under_the_rule():
    engine, start = Engine(ENDLESS, Budget(nodes=1)), ENDLESS.initial_state()
    fresh, stale, staler = (ENDLESS.position(start.board, quiet=n) for n in (0, 20, 5000))
    assert engine.analyse(fresh) == engine.analyse(stale)
    assert engine.analyse(fresh, [fresh]) != engine.analyse(stale, [stale])
    assert engine.analyse(stale, [stale]) == engine.analyse(staler, [staler])
