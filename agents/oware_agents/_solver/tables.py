"""Endgame tables in the user's cache: finding one that is large enough, or building it.

A table holds the gain of every board with few enough seeds. Each set of rules has a folder, which
holds the largest table built so far: a table begins with every smaller one.
"""

import dataclasses
import functools
import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oware_agents._solver.retrograde import Gains, build, require_room_to_build, table_shape
from oware_env import Game
from oware_env._support.files import cache_folder, check_version, lock, replacing
from oware_env._support.progress import Progress, say
from oware_env.kernels.bits import MOST_SEEDS
from oware_env.kernels.numbering import boards_up_to

# Oware's links are 32 bits wide, and no machine holds much more.
_MOST_BOARDS = boards_up_to(30, 6)
_WORTH_A_BAR = 4_000_000  # Bytes of table.
_INSTANT_SEEDS = 8  # Built in about a twentieth of a second.
_NOTHING = np.empty((0, 0), np.int8)


@dataclass(frozen=True)
class Table:
    """The gains of all boards of up to `seeds` seeds. `path` is None if it could not be saved."""

    seeds: int
    gains: Gains
    path: Path | None


_opened: dict[Path, Table] = {}


def seeds_within(boards: int, game: Game) -> int:
    """The largest table of no more than that many boards."""
    return max(n for n in range(MOST_SEEDS + 1) if boards_up_to(n, game.pits) <= boards)


def most_table_seeds(game: Game) -> int:
    return seeds_within(_MOST_BOARDS, game)


def rules_name(game: Game) -> str:
    """The rules that a table depends on: all options but the number of seeds at the start.

    One at its default is left out, so that a new option leaves the cached tables their names.
    """
    words = [game.name]
    for option in dataclasses.fields(game):
        value = getattr(game, option.name)
        if option.name == "quiet_limit" or (option.name != "seeds" and value != option.default):
            words += [option.name] if value is True else [option.name, str(value)]
    return "-".join(words).replace("_", "-")


def table_folder(game: Game) -> Path:
    return cache_folder() / "tables" / f"v{VERSION}" / rules_name(game)


def cached_table(game: Game, seeds: int) -> Table | None:
    """A sound table of at least `seeds` seeds, if there is one without building."""
    folder = table_folder(game)
    if folder in _opened and _opened[folder].seeds >= seeds:
        return _opened[folder]
    for size, path in sorted(_files(game).items(), reverse=True):
        if size >= seeds and (table := _open(game, size, path)):
            _opened[folder] = table
            return table
    return None


def table_for(game: Game, seeds: int) -> Table:
    """A table of at least `seeds` seeds, built now if the cache has none."""
    if table := cached_table(game, seeds):
        return table
    require_room_to_build(game.rules, seeds)
    with ExitStack() as stack:
        with suppress(OSError):  # Saving will then fail too, and say why.
            _lock(stack, game)
        table = cached_table(game, seeds) or _saved(game, seeds, _built(game, seeds))
    _opened[table_folder(game)] = table
    return table


def table_at_hand(game: Game) -> Table:
    """The largest table that needs no wait: the cache's, or a small one made on the spot."""
    opened = _opened.get(table_folder(game))
    seeds = max([opened.seeds if opened else 0, _INSTANT_SEEDS, *_files(game)])
    return cached_table(game, seeds) or cached_table(game, _INSTANT_SEEDS) or _instant_table(game)


@functools.lru_cache(maxsize=8)
def _instant_table(game: Game) -> Table:
    # Not saved, since that could mean waiting for another builder's lock.
    gains = build(game.rules, _INSTANT_SEEDS, _NOTHING, lambda _boards: None)
    return Table(_INSTANT_SEEDS, gains, None)


def _files(game: Game) -> dict[int, Path]:
    sizes = {f"{seeds}.table": seeds for seeds in range(MOST_SEEDS + 1)}
    with suppress(OSError):
        return {sizes[p.name]: p for p in table_folder(game).iterdir() if p.name in sizes}
    return {}


def _open(game: Game, seeds: int, path: Path) -> Table | None:
    try:
        before = path.stat()
        gains = read_table(path, rules_name(game), table_shape(game.rules, seeds))
    except OSError:  # Most likely a builder has just replaced it with a larger one.
        return None
    except ValueError as error:
        _say(f"{error}; it will be rebuilt")
        with suppress(OSError):
            if path.stat().st_mtime_ns == before.st_mtime_ns:
                path.unlink()
        return None
    return Table(seeds, gains, path)


def _lock(stack: ExitStack, game: Game) -> None:
    """Become the only builder."""
    table_folder(game).mkdir(parents=True, exist_ok=True)
    path = table_folder(game) / "lock"
    try:
        stack.enter_context(lock(path, 1))
    except TimeoutError:
        _say(f"waiting for another builder of the endgame table of {game}")
        stack.enter_context(lock(path))


def _built(game: Game, seeds: int) -> Gains:
    smaller = cached_table(game, 0)
    known = smaller.gains if smaller else _NOTHING
    boards, columns = table_shape(game.rules, seeds)
    doing = f"building the {seeds}-seed endgame table of {game}, {boards * columns / 1e6:,.0f} MB"
    is_large = boards * columns > _WORTH_A_BAR
    if is_large:
        _say(f"endgame tables are kept in {table_folder(game)}")
    with Progress(doing, boards, "boards", is_large) as progress:
        return build(game.rules, seeds, known, progress.advance)


def _saved(game: Game, seeds: int, gains: Gains) -> Table:
    path = table_folder(game) / f"{seeds}.table"
    try:
        for left_by_a_kill in path.parent.glob(".*.table"):
            left_by_a_kill.unlink()
        write_table(path, rules_name(game), gains)
    except OSError as error:
        _say(f"cannot save {path} ({error.strerror or error}); it lasts for this run only")
        return Table(seeds, gains, None)
    for size, smaller in _files(game).items():
        if size < seeds:
            with suppress(OSError):
                smaller.unlink()
    return _open(game, seeds, path) or Table(seeds, gains, None)


def _say(text: str) -> None:
    say(f"oware-env: {text}")


# The file: a header, then a signed byte for each board and quiet count kept


VERSION = 1  # Raise it when the layout changes, or when a rule does.

_MAGIC = b"oware-table\n"
_HEADER = np.dtype(
    [
        ("magic", "S12"),
        ("version", "<u4"),
        ("rules", "S32"),
        ("boards", "<u8"),
        ("columns", "<u4"),
        ("crc32", "<u4"),
    ]
)
_CHUNK = 2**24  # Bytes handled between looks at Ctrl-C.


def write_table(path: Path, rules: str, gains: Gains) -> None:
    header = np.array([(_MAGIC, VERSION, _label(rules), *gains.shape, _checksum(gains))], _HEADER)
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header.tobytes())
        for chunk in _chunks(gains):
            file.write(chunk)
            os.fsync(file.fileno())  # One sync of it all, at the end, could outlast a Ctrl-C.


def read_table(path: Path, rules: str, shape: tuple[int, int]) -> Gains:
    """Map the table into memory, once every byte of it has been checked."""
    with path.open("rb") as file:
        start = file.read(_HEADER.itemsize)
        if len(start) < _HEADER.itemsize or not start.startswith(_MAGIC):
            raise ValueError(f"{path} is not an endgame table")
        header = np.frombuffer(start, _HEADER)[0]
        check_version(path, header["version"], VERSION)
        if (header["rules"], header["boards"], header["columns"]) != (_label(rules), *shape):
            raise ValueError(f"{path} is for other rules or another number of seeds")
        if os.fstat(file.fileno()).st_size != _HEADER.itemsize + shape[0] * shape[1]:
            raise ValueError(f"{path} has the wrong length")
        gains = np.asarray(np.memmap(file, np.int8, "r", _HEADER.itemsize, shape))
    if _checksum(gains) != header["crc32"]:
        raise ValueError(f"{path} fails its checksum")
    return gains


def _label(rules: str) -> bytes:
    """The rules' name, or its digest if the header would cut it short."""
    name, room = rules.encode(), _HEADER["rules"].itemsize
    return name if len(name) <= room else hashlib.sha256(name).hexdigest()[:room].encode()


def _checksum(gains: Gains) -> int:
    checksum = 0
    for chunk in _chunks(gains):
        checksum = zlib.crc32(chunk, checksum)
    return checksum


def _chunks(gains: Gains) -> Iterator[memoryview]:
    flat = gains.ravel()
    return (flat[start : start + _CHUNK].data for start in range(0, len(flat), _CHUNK))
