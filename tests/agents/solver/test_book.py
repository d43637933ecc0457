import json
import math

import numpy as np
import pytest

from oware_agents._solver import book
from oware_agents._solver.solver import Solver, solver_for
from oware_agents._solver.tables import table_for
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
    solver.proofs = np.zeros_like(solver.proofs)
    return solver


@pytest.mark.parametrize(
    ("count", "most_seeds", "table_seeds"),
    [
        pytest.param(30, 30, 13, marks=pytest.mark.slow(boundscheck=True)),
        pytest.param(100, 48, 20, marks=pytest.mark.slow),
    ],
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


def test_the_command_gives_the_starts_margin_without_a_long_search_or_a_table(
    oware, tmp_path, monkeypatch
):
    monkeypatch.setenv("OWARE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("oware_agents._solver.solver._NO_NODE_LIMIT", 0)
    found = json.loads(oware("solve", "kalah", "--json", "--threads", 1).out)
    assert (found["margin"], found["best_moves"]) == (8, [2])
    assert list(tmp_path.rglob("*.table")) == []


def test_beyond_the_book_a_solve_builds_its_table_and_shows_progress(oware, tmp_path, monkeypatch):
    monkeypatch.setenv("OWARE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("oware_agents.exact._solve._NODES_WORTH_A_BAR", 20_000)
    monkeypatch.setattr("oware_agents.exact._solve._SECONDS_BETWEEN_LOOKS", 0.001)
    monkeypatch.setattr("oware_env._support.progress._SECONDS_BETWEEN_LINES", 0)
    done = oware("solve", "kalah", "3-2-3-2-3-2-2-3-2-3-2-3-9-9-S")
    assert (done.status, "M nodes" in done.err) == (0, True)
    assert [path.name for path in tmp_path.rglob("*.table")] == ["13.table"]


@pytest.mark.slow
def test_a_search_without_the_book_confirms_the_starts_margin():
    assert bare_solver(20).margins(States.initial("kalah", 1).packed.copy(), 7, 9)[0] == 8


def test_a_book_keeps_the_costliest_proofs_as_they_were(tmp_path):
    from oware_agents._solver.proofs import costliest, new_proofs, store_book  # It compiles.

    keys, facts = (part[..., :5000] for part in book.read_book())
    proofs = new_proofs()
    store_book(proofs, keys, facts)
    book.write_book(tmp_path / "all.npz", *costliest(proofs, 9000))
    np.testing.assert_equal(book.read_book(tmp_path / "all.npz"), (keys, facts))
    assert sorted(costliest(proofs, 50)[1][3]) == sorted(facts[3])[-50:]


def test_a_damaged_book_is_refused(tmp_path):
    whole, path = book.SHIPPED.read_bytes(), tmp_path / "book.npz"
    for damaged in b"", whole[:-99], whole[:9999] + bytes([whole[9999] ^ 1]) + whole[10000:]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged: install oware-env again"):
            book.read_book(path)
