"""Under the repetition rule, whoever judges or plays a move knows the game so far."""

from oware_agents import Agent, arena
from oware_agents.exact import find_mistakes
from oware_env import Oware, records


def test_a_move_that_loses_by_repeating_is_a_mistake():
    (record,) = records.loads('[FEN "0-0-0-1-0-0-1-1-1-1-0-0-24-19-N"] dDaEeFfAcBdCbDeEaFfAdBcCeDb')
    last = find_mistakes(record)[-1]
    assert (last.index, last.values[last.action]) == (len(record.moves) - 1, -1)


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
