"""Under the repetition rule, whoever judges or plays a move knows the game so far."""

from oware_agents import Agent, arena
from oware_agents.exact import find_mistakes, measure_mistakes
from oware_env import Oware, records


def test_a_move_that_loses_by_repeating_is_a_mistake():
    (record,) = records.loads('[FEN "0-0-0-1-0-0-1-1-1-1-0-0-24-19-N"] dDaEeFfAcBdCbDeEaFfAdBcCeDb')
    last = find_mistakes(record)[-1]
    assert (last.index, last.values[last.action]) == (len(record.moves) - 1, -1)


def test_an_agent_is_analysed_in_the_games_of_a_match_and_judged_as_their_records_are(tmp_path):
    players = "minimax:1", "oware:pits=3,seeds=2,quiet_limit=none", "minimax:2"
    options = {"games": 40, "opening_moves": 0}
    report = measure_mistakes(*players, estimate_nodes=50, **options)
    (result,) = arena.evaluate(*players, store=tmp_path / "games.db", **options).results
    arena.write_games(tmp_path / "games.db", tmp_path / "games.ogn")
    moves = blunders = 0
    for saved in records.read(tmp_path / "games.ogn"):
        record = records.Record(saved.game, saved.moves, end_on_repetition=True)
        seat = 0 if saved.tags["South"] == "minimax:1" else 1
        moves += sum(state.turn == seat for state in record.states()[:-1])
        blunders += sum(m.state.turn == seat for m in find_mistakes(record, estimate_nodes=50))
    assert result.endings["repetition"] > 0
    assert (report.estimated["all"].moves, report.estimated["all"].blunders) == (moves, blunders)
    assert blunders > 0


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
