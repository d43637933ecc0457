import math

import numpy as np
import pytest

from oware_agents._solver.proofs import book
from oware_agents._solver.proofs.memory import new_proofs
from oware_agents._solver.solver import Solver, solver_for
from oware_agents._solver.tables.cache import table_for
from oware_env import Kalah, States
from oware_env.kernels.bits import MOST_SEEDS
from oware_env.kernels.numbering import boards_up_to, number_of


def board_numbered(key):
    totals = []
    for pits in range(12, 0, -1):
        total = 0
        while math.comb(total + pits, pits) <= key:
            total += 1
        key -= math.comb(total + pits - 1, pits)
        totals.append(total)
    return np.diff(totals[::-1], prepend=0).tolist()


def bare_solver(table_seeds):
    solver = Solver(Kalah(), table_for(Kalah(), table_seeds), 48)
    solver.proofs = new_proofs()
    return solver


@pytest.mark.parametrize(
    ("count", "most_seeds", "table_seeds"),
    [(30, 30, 13), pytest.param(100, 48, 20, marks=pytest.mark.slow)],
)
def test_a_search_without_the_book_confirms_its_proofs(count, most_seeds, table_seeds):
    keys, facts = book.read_book()
    among = np.flatnonzero((keys < boards_up_to(most_seeds, 6)) & (facts[3] < 22))
    solver = bare_solver(table_seeds)
    for index in np.random.default_rng(0).choice(among, count, replace=False):
        board = board_numbered(keys[index])
        lead = 48 - sum(board)
        state = Kalah().position(board, stores=(lead, 0))
        assert number_of(state.packed, state.game.rules) == keys[index]
        low, high = (lead + int(bound) for bound in facts[:2, index])
        for edge, inward in (low, 1), (high, -1):
            if abs(edge - lead) < MOST_SEEDS:
                window = sorted((edge - inward, edge))
                assert solver.margins(States([state]).packed.copy(), *window)[0] == edge


def test_the_book_answers_the_start_without_a_search():
    solver = solver_for(Kalah(), 8)
    values = solver.results(States.initial("kalah", 1).packed.copy())
    assert (values[0].tolist(), solver.nodes) == ([-1, -1, 1, -1, -1, 1], 0)


def test_a_book_keeps_the_costliest_proofs_as_they_were(tmp_path):
    keys, facts = (part[..., :5000] for part in book.read_book())
    proofs = new_proofs()
    book.learn(proofs, keys, facts)
    book.write_book(tmp_path / "all.npz", *book.costliest(proofs, 9000))
    np.testing.assert_equal(book.read_book(tmp_path / "all.npz"), (keys, facts))
    assert sorted(book.costliest(proofs, 50)[1][3]) == sorted(facts[3])[-50:]


def test_a_damaged_book_is_refused(tmp_path):
    whole, path = book.SHIPPED.read_bytes(), tmp_path / "book.npz"
    for damaged in b"", whole[:-99], whole[:9999] + bytes([whole[9999] ^ 1]) + whole[10000:]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged: install oware-env again"):
            book.read_book(path)
