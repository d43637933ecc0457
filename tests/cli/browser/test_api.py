"""The JSON API, over real HTTP."""

import asyncio
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import repeats

from oware_agents import Agent, make_agent
from oware_agents.exact import Hint
from oware_cli.server.app import MOST_BYTES, build_app
from oware_cli.server.messages import MOST_MOVES, hint_view
from oware_cli.server.opponents import MOST_SEARCHES, NotYetError, Roster, Thinker
from oware_env import Kalah, Oware, make_game
from oware_env.records import Record

CLIENT = httpx.Client(
    timeout=300, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0)
)


def ask(server, route, **body):
    while (answer := CLIENT.post(f"{server.url}api/{route}", json=body)).status_code == 202:
        time.sleep(0.05)
    return answer


def upload(server, content):
    headers = {"Content-Type": "application/octet-stream"}
    return CLIENT.post(f"{server.url}api/read-records", content=content, headers=headers)


def names(roster, game):
    return {opponent.name for opponent in roster.opponents(make_game(game))}


def test_a_view_tells_the_page_how_to_act_out_the_last_move(server):
    start = "4-0-0-0-0-2-1-2-5-0-0-0-17-17-S"
    view = ask(server, "view", game="oware", start=start, moves=[5]).json()
    assert view["position"] == "4-0-0-0-0-0-0-0-5-0-0-0-22-17-N"
    assert view["last"] == {
        "origin": 5,
        "path": [6, 7],
        "captured": [7, 6],
        "spared": [],
        "swept": [],
    }
    assert view["legal"] == [{"action": 2, "lands": 1}]
    assert view["moves"][0]["events"] == [
        "South captured 5 seeds: the last seed made 3 in pit b, and pit a before it held 2."
    ]
    assert view["moves"][0]["captured"] == {"6": 2, "7": 3}


def test_every_depth_is_offered_and_perfect_only_where_it_plays_whole_games(roster):
    assert {"easy", "ruthless", "random", "minimax:1", "minimax:25"} <= names(
        roster, "awari:seeds=6"
    )
    assert "perfect" in names(roster, "awari") & names(roster, "kalah")
    assert "perfect" not in names(roster, "oware")
    assert "perfect" not in names(Roster([Kalah(seeds=5)]), "kalah:seeds=5")


@pytest.mark.parametrize(
    ("game", "opponent"),
    [("oware", name) for name in ("random", "minimax:15", "engine:100ms", "mcts:1000", "zero")]
    + [("kalah:seeds=2", "perfect")],
)
def test_an_offered_agent_answers_with_its_own_legal_move(server, game, opponent):
    reply = ask(server, "reply", game=game, moves=[0], opponent=opponent).json()
    assert reply["action"] in make_game(game).legal_moves(Record(game, [0]).final)
    assert reply["comment"] is None


def test_an_agent_that_cannot_be_made_is_not_offered(monkeypatch):
    def without_ppo(name, game):
        if name == "ppo":
            raise ValueError("no weights")
        return make_agent("random", game)

    monkeypatch.setattr("oware_cli.server.opponents.make_agent", without_ppo)
    assert names(Roster([Oware()]), "oware") & {"ppo", "zero"} == {"zero"}


def test_ones_own_agent_is_offered_for_the_games_that_it_knows(monkeypatch, puppet):
    monkeypatch.setattr(puppet, "kalah", make_agent("easy", "kalah"), raising=False)
    roster = Roster([Oware(), Kalah()], ["puppet:kalah"])
    assert "puppet:kalah" in names(roster, "kalah") - names(roster, "oware")


@pytest.mark.parametrize("name", ["ppo:model.zip", "uci:engine", "puppet:other", "minimax:26"])
def test_a_request_cannot_name_an_agent_that_was_not_offered(server, name):
    answer = ask(server, "reply", game="oware", opponent=name)
    assert answer.status_code == 422
    assert "is not offered" in answer.json()["error"]


def test_depth_25_out_of_time_plays_the_deepest_finished_search_and_says_so(hasty_server):
    reply = ask(hasty_server, "reply", game="oware", moves=[5], opponent="minimax:25").json()
    assert "Minimax 25 ran out of time (0.3 s)" in reply["comment"]
    depth = int(reply["comment"].rstrip(".").split()[-1])
    analysis = make_agent(f"minimax:{depth}", "oware").analyse(Record("oware", [5]).final)
    assert reply["action"] in analysis.best_moves


@pytest.mark.slow
def test_an_agent_that_hangs_gets_a_stand_in_and_holds_up_nobody(hasty_server, server, puppet):
    puppet.released.clear()
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(ask, server, "reply", game="awari", opponent="puppet:play")
        assert puppet.asked.wait(300)
        assert ask(server, "reply", game="oware", opponent="easy").json()["comment"] is None
        late = ask(hasty_server, "reply", game="oware", opponent="puppet:play").json()
        assert "puppet:play ran out of time" in late["comment"]
        assert not stuck.done()
        puppet.released.set()
        assert stuck.result().json() == {"action": 0, "comment": None}


@pytest.mark.slow
def test_an_agent_that_is_still_hanging_is_declared_stuck_until_it_answers(hasty_server, puppet):
    asked = {"game": "kalah", "opponent": "puppet:play"}
    puppet.released.clear()
    answers = (ask(hasty_server, "reply", **asked).json() for _ in range(20))
    assert "ran out of time" in next(answers)["comment"]
    assert "puppet:play is stuck" in next(a["error"] for a in answers if "error" in a)
    puppet.released.set()
    assert {"action": 0, "comment": None} in answers


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (KeyError(3), "KeyError: 3"),
        (TimeoutError("no database"), "TimeoutError: no database"),
        (StopIteration("no more"), "StopIteration: no more"),
        (ValueError("ab\n" * 9000), "ValueError: (ab ){66}ab…"),
        (SystemExit(2), r"SystemExit\(2\)"),
    ],
)
def test_an_agents_error_is_told_with_its_type_and_place_and_logged(
    server, puppet, caplog, error, words
):
    puppet.error = error
    answer = ask(server, "reply", game="oware", opponent="puppet:play")
    assert answer.status_code == 502
    assert re.search(rf"{words} \(conftest.py, line \d+, in play\)$", answer.json()["error"])
    assert "raise module.error" in caplog.text


@pytest.mark.parametrize("limit", ["none", "3", "250"])
def test_an_agent_made_for_oware_plays_under_any_quiet_limit(server, limit):
    start = "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S" + {"none": "", "3": "-2", "250": "-249"}[limit]
    reply = ask(
        server, "reply", game=f"oware:quiet_limit={limit}", start=start, opponent="puppet:play"
    )
    assert reply.json() == {"action": 0, "comment": None}


def test_a_slow_preparation_runs_once_and_says_not_yet_meanwhile(monkeypatch):
    monkeypatch.setattr("oware_cli.server.opponents._WAIT_SECONDS", 0.02)
    thinker, finish, runs = Thinker(1), threading.Event(), []

    def build():
        runs.append(1)
        return finish.wait(300)

    for _ in range(2):
        with pytest.raises(NotYetError, match="building"):
            in_new_loop(thinker.prepared("table", build, "building"))
    finish.set()
    monkeypatch.undo()
    assert in_new_loop(thinker.prepared("table", build, "building")) is True
    assert runs == [1]


def test_a_search_that_nobody_waits_for_is_stopped():
    agent, ended = make_agent("minimax:25", "oware:quiet_limit=none"), threading.Event()
    outcomes = []

    def search():
        try:
            agent.analyse(agent.game.initial_state())
        except TimeoutError as error:
            outcomes.append(error)
        ended.set()

    async def gone():
        return True

    with pytest.raises(NotYetError):
        in_new_loop(Thinker(600).think(search, gone))
    assert ended.wait(300)
    assert outcomes


def test_searches_past_the_limit_are_asked_to_wait():
    thinker, finish = Thinker(300), threading.Event()

    async def still_there():
        return False

    async def one_too_many():
        searches = [thinker.think(finish.wait, still_there) for _ in range(MOST_SEARCHES + 1)]
        tasks = [asyncio.create_task(search) for search in searches]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finish.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    *answered, refused = in_new_loop(one_too_many())
    assert answered == [True] * MOST_SEARCHES
    assert isinstance(refused, NotYetError)


def test_a_hint_says_whether_it_is_exact():
    state = Oware().initial_state()
    exact = hint_view(state, Hint({0: -1, 1: 1, 2: 0}, exact=True))
    assert exact["summary"] == "Try B. Exact, with perfect play: A loss, B win, C draw."
    guess = hint_view(state, Hint({0: 0.2, 1: -0.001, 2: 0.2}, exact=False))
    assert guess["summary"] == (
        "Try A or C. Estimates, from \N{MINUS SIGN}1 (loss) to +1 (win): A +0.20, B 0.00, C +0.20."
    )


@pytest.mark.parametrize(
    ("exact", "advice"), [(True, "Every move loses."), (False, "Every move seems to lose.")]
)
def test_a_hint_in_a_lost_position_calls_no_move_best(exact, advice):
    lost = hint_view(Oware().initial_state(), Hint({0: -1, 1: -1}, exact))
    assert lost["summary"].startswith(advice)
    assert not any(value["best"] for value in lost["values"])


def test_a_view_credits_each_move_to_its_own_player(server):
    game = {"game": "kalah", "moves": [2, 5, 1], "names": ["Now", "Next"]}
    view = ask(server, "view", **game, movers=["Ama", "Esi", "Kofi"]).json()
    assert [event.split()[0] for move in view["moves"] for event in move["events"]] == [
        "Ama",
        "Kofi",
    ]


@pytest.mark.parametrize(
    ("route", "body", "reason"),
    [
        ("view", {}, "game: Field required"),
        ("view", {"game": "chess"}, "unknown game 'chess'"),
        ("view", {"game": "oware", "moves": [0, 0, 0]}, "that pit is empty"),
        ("view", {"game": "oware", "moves": [6]}, "6"),
        ("view", {"game": "oware", "moves": [1.0]}, "moves.0"),
        ("view", {"game": "oware", "moves": [True]}, "moves.0"),
        ("view", {"game": "oware", "moves": [0] * (MOST_MOVES + 1)}, "at most 5000"),
        ("view", {"game": "oware", "start": "4-4"}, "cannot read the position"),
        ("view", {"game": "oware", "depth": 3}, "depth"),
        ("hint", {"game": "oware", "start": "1-0-0-0-0-0-1-0-0-0-0-0-25-21-S"}, "game is over"),
        ("write-record", {"game": "oware", "tags": {"a b": "c"}}, "'a b'"),
    ],
)
def test_a_bad_request_is_refused_with_the_reason(server, route, body, reason):
    answer = ask(server, route, **body)
    assert answer.status_code == 422
    assert reason in answer.json()["error"]


def test_a_body_must_be_small_and_of_our_type(server):
    assert CLIENT.post(f"{server.url}api/view", content='{"game": "oware"}').status_code == 415
    assert upload(server, b" " * (MOST_BYTES + 1)).status_code == 413
    assert upload(server, iter([b" " * MOST_BYTES, b" "])).status_code == 413
    assert upload(server, b"").json() == {"error": "it holds no game"}


def test_a_record_that_ends_by_repetition_is_shown_as_finished(server):
    fen = '[FEN "1-0-0-0-0-0-1-0-0-0-0-0-23-23-S"]'
    [record] = upload(server, f"{fen} AaBbCcDdEeFf".encode()).json()["records"]
    game = {key: record[key] for key in ("game", "start", "moves", "end_on_repetition")}
    view = ask(server, "view", **game).json()
    assert view["over"]
    assert view["moves"][-1]["situation"][0].startswith("The position repeated")


@pytest.mark.parametrize(
    ("host", "options", "status"),
    [
        ("localhost:8000", {}, 200),
        ("[::1]:8000", {}, 200),
        ("other.test", {}, 400),
        ("localhost.other.test", {}, 400),
        ("", {}, 400),
        ("192.0.2.1", {}, 400),
        ("192.0.2.1", {"any_address": True}, 200),
        ("other.test", {"any_address": True}, 400),
        ("Other.test:80", {"hosts": ["other.test"]}, 200),
    ],
)
def test_only_known_hosts_are_answered(roster, host, options, status):
    async def get():
        transport = httpx.ASGITransport(build_app(roster, Thinker(1), **options))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://localhost/", headers={"Host": host})

    answer = in_new_loop(get())
    assert answer.status_code == status
    assert "default-src 'self'" in answer.headers["Content-Security-Policy"]


def in_new_loop(coroutine):
    """On another thread, because Playwright may have left a loop running on this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def test_the_game_is_replayed_for_an_agent_that_remembers(server, puppet, monkeypatch):
    class Diarist(Agent):
        remembers = True

        def choose(self, view):
            (game,), (first,) = view.games, view.first
            diaries[game] = [*([] if first else diaries[game]), view.states[0]]
            latest[:] = diaries[game]
            return view.masks.argmax(1)

    diaries, latest, game = {}, [], Kalah()
    monkeypatch.setattr(puppet, "diarist", Diarist(game, "diarist"), raising=False)
    own = type(server)(Roster([game], ["puppet:diarist"]), server.seconds)
    own.start()
    try:
        # South's 2 earns an extra move. Then come a move taken back, and the other seat.
        for moves in [2, 5, 1, 0], [2, 5, 1], [2, 5, 1, 0], [2, 5], [0]:
            states = Record(game, moves).states()
            reply = ask(own, "reply", game="kalah", moves=moves, opponent="puppet:diarist")
            assert reply.json()["action"] == game.legal_moves(states[-1])[0]
            assert latest == [state for state in states if state.turn == states[-1].turn]
    finally:
        own.stop()


def test_hints_and_opponents_know_the_history_of_a_game_that_ends_on_repetition(server):
    game = {"game": "oware", "start": repeats.FEN, "moves": repeats.ACTIONS}
    texts = []
    for rule in False, True:
        hinted = ask(server, "hint", **game, end_on_repetition=rule).json()
        texts += [value["text"] for value in hinted["values"] if value["action"] == 1]
    assert not hinted["exact"]
    assert float(texts[1].replace("\N{MINUS SIGN}", "-")) <= -0.99
    assert texts[0] != texts[1]
    engine = next(name for name in names(server.roster, "oware") if name.startswith("engine"))
    assert (
        ask(server, "reply", **game, end_on_repetition=True, opponent=engine).json()["action"] != 1
    )
