import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

from oware_agents._solver import retrograde, tables
from oware_agents.exact import build_table

SAMPLES = Path(__file__).parents[2] / "data" / "formats"


@pytest.fixture
def builds(empty_cache, monkeypatch):
    """The sizes of the tables that get built."""
    sizes = []

    def build(rules, seeds, known, advance):
        sizes.append(seeds)
        return retrograde.build(rules, seeds, known, advance)

    monkeypatch.setattr(tables, "build", build)
    return sizes


def as_a_new_process():
    tables._opened.clear()


def test_a_table_is_built_once_and_serves_smaller_needs_and_other_seed_counts(builds):
    path = build_table("kalah", 6)
    as_a_new_process()
    assert build_table("kalah:seeds=2", 4) == path
    assert builds == [6]


def test_each_set_of_rules_has_its_own_table(builds):
    games = ["oware", "oware:quiet_limit=59", "awari", "kalah", "kalah:capture_empty=true"]
    assert len({build_table(game, 5).read_bytes()[64:] for game in games}) == len(games)


@pytest.mark.parametrize("game", ["oware", "awari"])
def test_a_grown_table_replaces_the_smaller_and_equals_one_built_whole(game, builds):
    smaller, grown = build_table(game, 4), build_table(game, 7)
    assert not smaller.exists()
    content = grown.read_bytes()
    grown.unlink()
    as_a_new_process()
    assert build_table(game, 7).read_bytes() == content


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data + b"\0",
        lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:],
        lambda data: data.replace(b"awari", b"kalah"),
        lambda data: data[:12] + b"\2" + data[13:],
    ],
    ids=["empty", "cut", "longer", "one bit", "other rules", "other version"],
)
def test_a_damaged_table_is_rebuilt(damage, builds, capsys):
    path = build_table("awari", 5)
    sound = path.read_bytes()
    as_a_new_process()
    path.unlink()
    path.write_bytes(damage(sound))
    assert build_table("awari", 5).read_bytes() == sound
    assert builds == [5, 5]
    assert "it will be rebuilt" in capsys.readouterr().err


def test_a_damaged_table_is_not_grown_from(builds):
    path = build_table("awari", 5)
    sound = path.read_bytes()
    as_a_new_process()
    path.unlink()
    path.write_bytes(sound[:-9] + b"\7" * 9)
    assert build_table("awari", 6).read_bytes()[64 : len(sound)] == sound[64:]


def test_what_a_killed_builder_left_is_cleared_away(builds):
    folder = build_table("awari", 2).parent
    (folder / ".5.0badc0de.table").write_bytes(b"half a table")
    build_table("awari", 5)
    assert [path.name for path in folder.glob("*.table")] == ["5.table"]


def test_builders_at_once_build_once(builds):
    paths = []
    threads = [
        threading.Thread(target=lambda: paths.append(build_table("oware", 8))) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert builds == [8]
    assert paths == [paths[0]] * 4


def test_with_nowhere_to_write_a_table_lasts_for_the_run(builds, empty_cache, capsys):
    from oware_agents.exact import solve
    from oware_env import Kalah

    empty_cache.write_text("a file where the folder should be")
    state = Kalah(seeds=1, capture_empty=True).initial_state()
    assert solve(state, margins="all", table_seeds=5).margin == 2
    assert "it lasts for this run only" in capsys.readouterr().err
    with pytest.raises(OSError, match="OWARE_CACHE_DIR"):
        build_table(state.game, 5)
    assert builds == [5]


def test_a_table_is_built_and_saved_where_there_are_no_locks(builds, no_locks):
    assert build_table("oware", 4).exists()
    assert builds == [4]


def test_the_stored_sample_still_opens_and_equals_a_fresh_table(builds, tmp_path):
    fresh, sample = build_table("oware", 4), SAMPLES / "oware-endgames-v1.table"
    about = "oware-quiet-limit-60", (1820, 6)
    stored = tables.read_table(sample, *about)
    assert np.array_equal(stored, tables.read_table(fresh, *about))
    assert not stored.flags.writeable

    newer = shutil.copy(sample, tmp_path / "newer.table")
    with newer.open("r+b") as file:
        file.seek(12)
        file.write(b"\2")
    with pytest.raises(ValueError, match="format version 2, and this release reads version 1"):
        tables.read_table(newer, *about)
