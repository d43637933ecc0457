"""Under the repetition rule, whoever judges or plays a move knows the game so far."""

from oware_agents import Agent, arena
from oware_agents.exact import find_mistakes, measure_mistakes
from oware_env import Oware, records


def test_a_move_that_loses_by_repeating_is_a_mistake():
    (record,) = records.loads('[FEN "0-0-0-1-0-0-1-1-1-1-0-0-24-19-N"] dDaEeFfAcBdCbDeEaFfAdBcCeDb')
    last = find_mistakes(record)[-1]
    assert (last.index, last.values[last.action]) == (len(record.moves) - 1, -1)


def test_an_agents_games_end_on_repetition_and_are_judged_as_their_records_are(tmp_path):
    game, names = "oware:pits=2,seeds=5,quiet_limit=none", ("engine:1nodes", "engine:1nodes")
    arena.evaluate(names[0], game, names[1], games=2, opening_moves=0, store=tmp_path / "run.db")
    arena.write_games(tmp_path / "run.db", tmp_path / "games.ogn")
    record, _ = records.read(tmp_path / "games.ogn")
    assert record.outcome.reason == "repetition"

    report = measure_mistakes(names[0], game, names[1], games=2, opening_moves=0, worst=1000)
    assert report.estimated["all"].moves == len(record.moves)
    by_move = sorted(report.worst, key=lambda mistake: mistake.index)
    assert by_move == find_mistakes(record) != []


def test_a_users_act_is_given_the_history_in_matches():
    class Watcher(Agent):
        def act(self, state, history=None):
            assert history[-1] == state
            assert len(set(history)) == len(history)
            lengths.append(len(history))
            return state.game.legal_moves(state)[0]

    game, lengths = Oware(quiet_limit=None), []
    arena.evaluate(Watcher(game, "watcher"), game, "easy", games=2)
    assert max(lengths) > 1
