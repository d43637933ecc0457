"""`Agent.choose(view)` as everything that asks for moves calls it."""

import collections
import functools
import itertools
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
import reference
from gymnasium.vector import AutoresetMode
from reference import plain, random_states

from oware_agents import Agent, Minimax, make_agent
from oware_agents.arena import evaluate
from oware_agents.exact import measure_mistakes
from oware_env import Awari, Batch, IllegalMoveError, Kalah, Oware, State, States, kernels

SMALL = Kalah(seeds=2)  # Short games, full of extra moves.
# Whoever moves, pit 0 is empty and pit 1 is not.
GAPS = Kalah().position("0-8-4-4-4-4-0-8-4-4-4-4-0-0-S")


class Asked(NamedTuple):
    state: State
    game: int
    first: bool
    random: float
    action: int


def rows_of(view):
    return list(zip(view.states, view.games, view.first, view.random, strict=True))


class Spy(Agent):
    """Plays at random by `view.random`, and keeps all that it was shown."""

    def __init__(self, game, seed=None, **declared):
        super().__init__(game, "spy", seed)
        vars(self).update(declared)
        self.views, self.asked = [], []

    def choose(self, view):
        asked = []
        for state, game, first, random in rows_of(view):
            legal = reference.legal_moves(self.game, plain(state))
            asked.append(Asked(state, game, first, random, legal[int(random * len(legal))]))
        self.views.append(view)
        self.asked += asked
        return [each.action for each in asked]

    def episodes(self):
        found = collections.defaultdict(list)
        for each in self.asked:
            found[each.game].append(each)
        return list(found.values())

    def games_played(self):
        return sorted([(str(a.state), a.random) for a in episode] for episode in self.episodes())


def make(game, count=None, **options):
    name = f"oware_env/{game.name.title()}-v0"
    if count is None:
        return gymnasium.make(name, game=game, **options).unwrapped
    return gymnasium.make_vec(name, count, game=game, **options)


def step(env):
    ended = env.step(env.action_masks().argmax(-1))[2]
    if not hasattr(env, "num_envs"):
        return ended and env.reset()
    disabled = env.metadata["autoreset_mode"] is AutoresetMode.DISABLED
    return disabled and ended.any() and env.reset(options={"reset_mask": ended})


def in_env(agent, seed=0, count=None, steps=60, mix=(), **options):
    env = make(agent.game, count, opponent=[agent, *mix], **options)
    env.reset(seed=seed)
    for _ in range(steps):
        step(env)


def in_batch(agent, seed=0, autoreset=True, **options):
    batch = Batch(agent.game, 6, autoreset=autoreset, **options)
    batch.reset(seed=seed)
    for _ in range(40):
        batch.step(agent.act_batch(batch))


def in_arena(agent, seed=0, games=12, **options):
    return evaluate(agent, agent.game, "random", games=games, seed=seed, **options).results[0]


def as_arena_opponent(agent, seed=0, **options):
    return evaluate("random", agent.game, agent, games=12, seed=seed, **options).results[0]


def in_analysis(agent, seed=0):
    measure_mistakes(agent, agent.game, "random", games=8, seed=seed, table_seeds=6)


def as_analysis_opponent(agent, seed=0):
    measure_mistakes("random", agent.game, agent, games=8, seed=seed, table_seeds=6)


SEEDED = {
    "single": in_env,
    "single mix": functools.partial(in_env, mix=["easy"], steps=120),
    **{m.name: functools.partial(in_env, count=6, autoreset_mode=m) for m in AutoresetMode},
    "vector mix": functools.partial(in_env, count=6, mix=["easy", "random"]),
    "arena": in_arena,
    "arena opponent": as_arena_opponent,
    "analysis": in_analysis,
    "analysis opponent": as_analysis_opponent,
}
HOSTS = SEEDED | {"batch": in_batch, "batch once": functools.partial(in_batch, autoreset=False)}


@functools.cache
def watched(host):
    HOSTS[host](spy := Spy(SMALL, seed=0))
    return spy


def replies(state, seat):
    """Every state at which `seat` can next be to move, or the game be over."""
    if state.over or state.turn == seat:
        return {state}
    moves = reference.legal_moves(SMALL, state)
    return set().union(*(replies(reference.play(SMALL, state, move), seat) for move in moves))


@pytest.mark.parametrize("host", HOSTS)
def test_an_id_follows_one_seat_through_one_game_and_first_marks_its_start(host):
    episodes, extra_moves = watched(host).episodes(), 0
    for episode in episodes:
        assert [asked.first for asked in episode] == [True] + [False] * (len(episode) - 1)
        for earlier, later in itertools.pairwise(episode):
            after = reference.play(SMALL, plain(earlier.state), earlier.action)
            assert plain(later.state) in replies(after, earlier.state.turn)
            extra_moves += after.turn == earlier.state.turn
    assert {episode[0].state.turn for episode in episodes} == {0, 1}
    assert min(extra_moves, len(episodes)) > 3


@pytest.mark.parametrize("host", HOSTS)
def test_views_hold_only_live_games_and_never_change_when_kept(host):
    spy = watched(host)
    assert [row for view in spy.views for row in rows_of(view)] == [a[:4] for a in spy.asked]
    for view in spy.views:
        states = list(map(plain, view.states))
        legal = [reference.legal_moves(SMALL, state) for state in states]
        assert [tuple(np.flatnonzero(mask)) for mask in view.masks] == legal
        assert all(legal)
        assert len(set(view.games)) == len(view) > 0
        seen = [reference.observation(SMALL, state, "counts", state.turn) for state in states]
        np.testing.assert_allclose(view.observe("counts"), seen, atol=1e-6)


def test_no_id_is_used_again_anywhere():
    spies = [watched(host) for host in HOSTS]
    for _ in range(2):
        spies.append(spy := Spy(SMALL))
        in_env(spy, count=3, steps=3)
        spy.act(SMALL.initial_state())
        spy.act_batch(States.initial(SMALL, 3))
    starts = [asked.game for spy in spies for asked in spy.asked if asked.first]
    assert len(set(starts)) == len(starts)


@pytest.mark.parametrize("host", SEEDED)
def test_chance_follows_the_seed_of_the_host_and_not_the_agents(host):
    SEEDED[host](same := Spy(SMALL, seed=1), seed=0)
    SEEDED[host](other := Spy(SMALL, seed=0), seed=100)
    assert same.games_played() == watched(host).games_played()
    assert not {a.random for a in same.asked} & {a.random for a in other.asked}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("threads", [1, 3])
def test_chance_in_a_vector_is_that_of_single_environments(mode, threads):
    together, singly = Spy(SMALL), Spy(SMALL)
    in_env(together, [7, 8, 9, 10, 11], count=5, steps=20, autoreset_mode=mode, threads=threads)
    for seed in range(7, 12):
        in_env(singly, seed, steps=20)
    ours, theirs = ({(a.state, a.random) for a in spy.asked} for spy in (together, singly))
    if mode is AutoresetMode.NEXT_STEP:  # It spends steps on starting again.
        assert len(theirs) / 2 < len(ours & theirs) == len(ours)
    else:
        assert ours == theirs


@pytest.mark.parametrize("declared", [{}, {"batched": False}, {"clocked": True}], ids=str)
def test_chance_in_a_match_does_not_depend_on_threads_or_batches(declared):
    in_arena(spy := Spy(SMALL, **declared), threads=3)
    in_arena(longer := Spy(SMALL, **declared), threads=1, games=40)
    assert spy.games_played() == watched("arena").games_played()
    assert all(game in longer.games_played() for game in spy.games_played())


def test_act_and_act_batch_draw_evenly_from_the_agents_seed():
    states, spies = random_states(SMALL, 2000), [Spy(SMALL, seed) for seed in (4, 4, 5)]
    singly = [spies[0].act(state) for state in states]
    parts = spies[1].act_batch(states[:7], threads=1), spies[1].act_batch(States(states[7:]))
    spies[2].act_batch(states)
    assert np.concatenate(parts).tolist() == singly == [a.action for a in spies[0].asked]
    one, batched, other = ([asked.random for asked in spy.asked] for spy in spies)
    assert one == batched != other
    assert 0 <= min(one) <= max(one) < 1
    assert np.histogram(one, 4, (0, 1))[0] == pytest.approx([500] * 4, abs=70)
    assert all(len(spy.episodes()) == 2000 and all(a.first for a in spy.asked) for spy in spies)


@pytest.mark.parametrize(
    ("count", "change"),
    [
        *((count, lambda env: env.reset(seed=0)) for count in (None, 4)),
        (4, lambda env: env.restore(env.snapshot())),
    ],
)
def test_a_reset_or_a_restore_starts_new_episodes(count, change):
    spy = Spy(Oware())
    env = make(Oware(), count, opponent=spy, seat=0)
    env.reset(seed=0)
    for _ in range(2):
        step(env), step(env)
        change(env)
    expected = [[True, False]] * 2 * (count or 1)
    assert [[asked.first for asked in episode] for episode in spy.episodes()] == expected


@pytest.mark.parametrize("count", [None, 4])
def test_a_change_of_opponent_leaves_the_episodes_in_play_their_ids(count):
    spy = Spy(Oware())
    env = make(Oware(), count, opponent=spy, seat=0)
    env.reset(seed=0)
    for _ in range(2):
        step(env)
        env.set_opponent(spy)
    expected = [[True, False]] * (count or 1)
    assert [[asked.first for asked in episode] for episode in spy.episodes()] == expected


def test_a_partial_reset_leaves_the_other_episodes_their_ids():
    env = make(Oware(), 2, opponent=(spy := Spy(Oware())), seat=0)
    env.reset(seed=0)
    step(env)
    env.reset(options={"reset_mask": np.array([False, True])})
    step(env)
    before, after = spy.views
    assert (before.games == after.games).tolist() == (~after.first).tolist() == [True, False]


def test_an_agent_in_both_seats_of_a_match_sees_two_episodes_a_game():
    spy = Spy(SMALL)
    evaluate(spy, SMALL, spy, games=6, opening_moves=0)
    assert sorted(episode[0].state.turn for episode in spy.episodes()) == [0] * 6 + [1] * 6
    assert sum(asked.first for asked in spy.asked) == 12


def test_a_part_of_a_view_keeps_each_games_own_row():
    view = Spy(SMALL, seed=0).view(random_states(SMALL, 5))
    rows = rows_of(view)
    assert rows_of(view[::-2]) == rows_of(view[[4, 2, 0]]) == rows[::-2]
    assert rows_of(view[np.arange(5) == 3]) == rows_of(view[3]) == [rows[3]]


@pytest.mark.parametrize("count", [None, 4])
def test_an_agent_that_scribbles_on_its_view_does_not_change_the_games(count):
    class Scribbler(Spy):
        def choose(self, view):
            actions = super().choose(view)
            arrays = view.states.packed, view.masks, view.noise, view.random, view.games, view.first
            for array in filter(lambda array: array.flags.writeable, arrays):
                array[:] = 0
            return actions

    in_env(scribbler := Scribbler(SMALL), count=count)
    in_env(spy := Spy(SMALL), count=count)
    assert scribbler.games_played() == spy.games_played()


# Agents of every kind that give `answer` in each game.


def by_choose(answer, base=Agent):
    class Own(base):
        def choose(self, view):
            return [answer] * len(view)

    return Own(Kalah(), "own" if base is Agent else 2)


def by_act(answer, base=Agent):
    class Own(base):
        def act(self, _state):
            return answer

    return Own(Kalah(), "own" if base is Agent else 2)


def by_choose_one(answer):
    class Own(Agent):
        compiled = True

        def choose(self, view):
            return [answer] * len(view)

        def choose_one(self, _position, _noise):
            return answer

    return Own(Kalah(), "own")


def by_object(method, answer):
    def answers(_self, shown):
        return answer if method == "act" else [answer] * len(shown)

    return type("Own", (), {method: answers})()


KINDS = {
    **{
        f"{base.__name__} {kind.__name__}": functools.partial(kind, base=base)
        for kind in (by_choose, by_act)
        for base in (Agent, Minimax)
    },
    "choose_one": by_choose_one,
    **{f"object {m}": functools.partial(by_object, m) for m in ("act", "act_batch", "choose")},
    "function": lambda answer: lambda _observation, _mask: answer,
}
NOT_ACTIONS = [77, 6, -1, -5, 65, 2**64 + 1, np.int64(257), 1.0, np.float32(1), True, None, "1"]


def ways_to_ask(agent):
    """Each asks for South's move in GAPS, and gives the states that follow."""

    def opposing(count, mix=()):
        env = make(Kalah(), count, opponent=[agent, *mix], seat=1, position=GAPS)
        env.reset(seed=0)
        return env.positions if count else [env.position]

    def played(actions):
        assert set(map(type, actions)) == {int}
        return [Kalah().play(GAPS, action) for action in actions]

    batch, made = Batch("kalah", 3, position=GAPS), make_agent(agent, "kalah")
    batch.reset(seed=0)
    return [
        functools.partial(opposing, None),
        functools.partial(opposing, 3),
        functools.partial(opposing, 12, [lambda _observation, _mask: 1]),
        lambda: played([made.act(GAPS)]),
        lambda: played(made.act_batch([GAPS] * 3).tolist()),
        lambda: played(made.act_batch(batch).tolist()),
        lambda: played(made.view([GAPS] * 3).ask(made).tolist()),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_answer_is_caught_however_the_agent_is_asked(kind):
    for answer in 0, *NOT_ACTIONS:
        for ask in ways_to_ask(KINDS[kind](answer)):
            with pytest.raises(IllegalMoveError, match=r"played illegally.*0-8-4-4-4-4-0-8"):
                ask()


@pytest.mark.parametrize("kind", KINDS)
def test_an_integer_of_any_kind_is_played(kind):
    import torch

    expected = reference.play(Kalah(), plain(GAPS), 1)
    for answer in 1, np.int64(1), np.uint8(1), np.array(1), torch.tensor(1):
        for ask in ways_to_ask(KINDS[kind](answer)):
            assert set(map(plain, ask())) == {expected}
    for answer in torch.tensor(1.0), torch.tensor(True), torch.tensor(77), torch.tensor(0):
        for ask in ways_to_ask(KINDS[kind](answer)):
            with pytest.raises(IllegalMoveError):
                ask()


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_answer_forfeits_in_a_match_and_stops_an_analysis(kind):
    for answer in NOT_ACTIONS:
        agent = KINDS[kind](answer)
        result = evaluate(agent, "kalah", "random", games=4).results[0]
        assert (result.losses, result.illegal_moves) == (4, 4), answer
        with pytest.raises(IllegalMoveError, match="played illegally"):
            measure_mistakes(agent, "kalah", "random", games=2, table_seeds=6, on_illegal="raise")


class Whole(Agent):
    def __init__(self, answers):
        super().__init__(Kalah(), "whole")
        self.answers = answers

    def choose(self, view):
        return self.answers(len(view))


def test_answers_may_be_an_array_or_a_tensor_of_integers_and_nothing_else():
    import torch

    expected = reference.play(Kalah(), plain(GAPS), 1)
    for ones, good, bad in [
        (np.ones, [np.uint8, np.int32, object], [np.float64, np.bool_, np.str_]),
        (torch.ones, [torch.int64, torch.int8], [torch.float32, torch.bool]),
    ]:
        for dtype in good:
            for ask in ways_to_ask(Whole(functools.partial(ones, dtype=dtype))):
                assert set(map(plain, ask())) == {expected}
        for dtype in bad:
            for ask in ways_to_ask(Whole(functools.partial(ones, dtype=dtype))):
                with pytest.raises(IllegalMoveError, match="the agent whole played illegally"):
                    ask()


@pytest.mark.parametrize(
    "answers",
    [
        lambda _n: None,
        lambda _n: 1,
        lambda _n: np.int64(1),
        lambda n: [1] * (n - 1),
        lambda n: np.ones(n + 1, int),
        lambda n: np.ones((n, 1), int),
        lambda n: dict.fromkeys(range(n), 1),
    ],
)
def test_answers_of_the_wrong_length_or_shape_are_refused(answers):
    agent = Whole(answers)
    for ask in *ways_to_ask(agent), lambda: in_arena(agent), lambda: in_analysis(agent):
        with pytest.raises(ValueError, match=r"answers of the agent whole must be \d+ integers"):
            ask()


def test_one_wrong_answer_among_many_is_named_by_its_position():
    agent = Whole(lambda n: np.zeros(n, int))
    with pytest.raises(
        IllegalMoveError, match=rf"action 0 is illegal in {GAPS}: that pit is empty"
    ):
        agent.act_batch([Kalah().initial_state()] * 9 + [GAPS])


@pytest.mark.parametrize("count", [None, 4])
def test_a_step_that_the_opponent_spoils_can_be_taken_again(count):
    class Stumbler(Spy):
        def choose(self, view):
            actions = super().choose(view)
            return actions if len(self.views) > 1 else [77] * len(view)

    env = make(Oware(), count, opponent=(spy := Stumbler(Oware())), seat=0)
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="not 77"):
        step(env)
    step(env)
    assert rows_of(spy.views[0]) == rows_of(spy.views[1])


@pytest.mark.parametrize("kind", [by_choose, by_act])
def test_an_agent_of_another_game_is_refused_by_a_batch(kind):
    batch = Batch(Awari(seeds=4), 2)
    batch.reset(seed=0)
    with pytest.raises(ValueError, match="but the agent plays kalah"):
        kind(1).act_batch(batch)


def test_an_agent_that_defines_no_way_to_move_says_so():
    with pytest.raises(NotImplementedError, match=r"must define choose\(view\) or act\(state\)"):
        Agent(Kalah(), "idle").act(GAPS)


def test_a_subclass_can_build_on_its_parents_choose_or_act(game):
    class ByChoose(Minimax):
        def choose(self, view):
            return super().choose(view)

    class ByAct(Minimax):
        def act(self, state):
            return super().act(state)

    states = random_states(game, 30)
    for kind in ByChoose, ByAct:
        agent = kind(game, 2, seed=0)
        made = make_agent(agent, game)
        for actions in map(agent.act, states), agent.act_batch(states), made.act_batch(states):
            for state, action in zip(states, actions, strict=True):
                values = reference.move_values(game, plain(state), 2)
                assert values[action] == max(values.values())


def test_choose_one_answers_for_one_game_with_the_chance_that_choose_would_get():
    class Quick(Agent):
        calls = ()

        def choose(self, view):
            self.calls += ("choose",)
            rows = zip(view.states, view.noise, strict=True)
            return [kernels.random_move(state.packed, noise, SMALL.rules) for state, noise in rows]

        def choose_one(self, position, noise):
            self.calls += ("choose_one",)
            return kernels.random_move(position, noise, SMALL.rules)

    one, many, states = Quick(SMALL, "a", 0), Quick(SMALL, "b", 0), random_states(SMALL, 40)
    assert [one.act(state) for state in states] == many.act_batch(states).tolist()
    in_env(one, steps=5)
    assert (set(one.calls), many.calls) == ({"choose_one"}, ("choose",))


def test_replacing_choose_drops_what_the_parent_declared_about_its_own():
    class Renamed(Minimax):
        pass

    agent = by_choose(1, Minimax)
    assert (agent.compiled, agent.choose_one) == (False, None)
    assert Renamed(SMALL, 2).compiled


@pytest.mark.parametrize(
    ("name", "clocked", "analyses"),
    [
        ("random", False, False),
        ("minimax:2", False, True),
        ("mcts:10", False, True),
        ("engine:100nodes", False, True),
        ("engine:5ms", True, True),
        ("zero", False, True),
        ("zero:10", False, True),
        ("zero:5ms", True, True),
    ],
)
def test_our_agents_declare_what_they_can_do(name, clocked, analyses):
    agent = make_agent(name, "oware")
    assert (agent.compiled, agent.clocked, agent.analyses) == (True, clocked, analyses)


@pytest.mark.parametrize("host", [in_arena, as_arena_opponent])
def test_a_clocked_agent_plays_a_match_one_game_at_a_time(host):
    host(spy := Spy(SMALL, clocked=True))
    assert set(map(len, spy.views)) == {1}
    assert len(list(itertools.groupby(asked.game for asked in spy.asked))) == 12


def test_an_object_can_declare_its_clock_too():
    class Own:
        clocked = True
        choose = (spy := Spy(SMALL)).choose

    evaluate(Own(), SMALL, "random", games=6)
    assert set(map(len, Own.spy.views)) == {1}


def test_a_batched_agent_sees_the_same_batches_of_a_match_on_any_threads():
    sizes = []
    for threads in 1, 3:
        in_arena(spy := Spy(SMALL), games=300, threads=threads, opening_moves=0)
        sizes.append(list(map(len, spy.views)))
    assert sizes[0] == sizes[1]
    assert max(sizes[0]) >= 100


def test_an_agent_that_is_not_batched_gets_the_global_generators_seeded_for_each_move():
    class Global(Agent):
        batched = False

        def choose(self, view):
            return (np.random.random(view.masks.shape) * view.masks).argmax(1)

    def play(games, **options):
        return in_arena(Global(SMALL, "global"), games=games, **options)

    np.random.seed(0)
    before = np.random.get_state()[1].copy()
    assert play(40, threads=1) == play(40, threads=3) != play(40, seed=1)
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize("compiled", [False, True])
def test_only_a_compiled_agent_is_asked_a_question_to_warm_it_up(compiled):
    result = in_arena(spy := Spy(SMALL, compiled=compiled))
    assert len(spy.asked) == len(watched("arena").asked) + compiled
    assert result == in_arena(Spy(SMALL))
