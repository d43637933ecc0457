import gymnasium
import pytest
import reference
from reference import VARIANTS, plain, random_states

from oware_agents import arena, make_agent


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_it_plays_all_the_best_moves_of_a_plain_search_and_no_other(variant, depth):
    agent = make_agent(f"positional:{depth}", variant, seed=0)
    for state in random_states(variant, 12, seed=depth):
        values = reference.move_values(variant, plain(state), depth, reference.positional)
        assert agent.analyse(state).values == values
        best = {move for move in values if values[move] == max(values.values())}
        assert set(agent.act_batch([state] * 60)) == best


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("depth", [7, 9])
def test_tables_and_null_windows_change_no_value(variant, depth):
    agent, unpruned = (make_agent(f"positional:{depth}", variant, seed=0) for _ in range(2))
    unpruned.pruning = False
    for state in random_states(variant, 6, seed=depth):
        expected = unpruned.analyse(state)
        assert agent.analyse(state).values == expected.values
        assert set(agent.act_batch([state] * 40)) == set(expected.best_moves)


def test_it_has_ids_and_ranges_of_depths():
    assert gymnasium.spec("oware_env/Kalah-Positional20-v0").kwargs["opponent"] == "positional:20"
    found = arena.evaluate("minimax:2", "oware", "Positional:2-3", games=40)
    assert [result.opponent for result in found.results] == ["positional:2", "positional:3"]
    assert found.results[1].score < 0.3


@pytest.mark.parametrize("name", ["positional", "positional:0", "positional:21"])
def test_a_depth_out_of_range_is_refused(name):
    with pytest.raises(ValueError, match="the depth D of positional:D"):
        make_agent(name, "oware")
