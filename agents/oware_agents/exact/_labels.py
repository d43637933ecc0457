"""Positions with their exact values, as an .npz file for supervised learning."""

import os
import zipfile
import zlib
from contextlib import ExitStack
from typing import Any

import numpy as np

from oware_agents._solver.solver import Solver, checked_table_seeds, solver_for
from oware_agents.arena._accuracy import held_out
from oware_agents.arena._players import made_agent, preserved_generators, seed_generators
from oware_env import Agent, Game, States, make_agent, make_game
from oware_env._batch.games import Games
from oware_env._batch.setup import Setup
from oware_env._support.checks import flag, one_of, real_number, whole_number
from oware_env._support.files import check_version, replacing, user_path
from oware_env._support.limits import require_memory
from oware_env._support.plugins import AgentLike
from oware_env._support.progress import Progress
from oware_env._support.threads import checked_threads, using_threads
from oware_env.kernels.bits import Position, Positions, pack_positions
from oware_env.kernels.observe import ENCODINGS, layout_of

VERSION = 1
_FORMAT = "oware-env labels"
_PARTS = ("boards", "stores", "turns", "quiet")
_GAMES_AT_ONCE = 256
_SOLVED_AT_ONCE = 256
_BYTES_A_POSITION = 400  # Beside its observation: a tuple in a dict, and a row of each array.
_BARREN_ROUNDS = 8  # Batches of games in a row with no new position, after which there are none.


def export_labels(
    path: str | os.PathLike[str],
    game: Game | str,
    positions: int = 10_000,
    *,
    agent: AgentLike = "minimax:2",
    exploration: float = 0.25,
    encoding: str = "onehot",
    seed: int = 0,
    table_seeds: int | None = None,
    progress: bool = False,
    mask_in_observation: bool = False,
    threads: int | None = None,
) -> None:
    """Write distinct positions within the solver's reach, each with every move's true result.

    Those that a scorecard's accuracy is measured on are left out, from either seat.

    Args:
        path: The file to write, which must end in .npz.
        game: A game, or its text such as "awari:seeds=3".
        positions: How many to write.
        agent: The agent whose games against itself give the positions.
        exploration: The share of its moves that are replaced by random ones.
        encoding: That of the file's observations, and what a plain function is shown.
        seed: The same seed gives the same positions.
        table_seeds: The size of the endgame table, in seeds on the board, in place of the usual
            one.
        progress: Whether to show progress on stderr.
        mask_in_observation: Whether a plain function is shown a dict that holds the mask too.
        threads: How many cores to use. The default is all.

    Raises:
        ValueError: If an argument is out of range, or the games reach too few distinct positions.
    """
    path, game = user_path(path), make_game(game)
    encoding = one_of("encoding", encoding, ENCODINGS)
    count, seed = whole_number("positions", positions, 1), whole_number("seed", seed, 0)
    exploration = real_number("exploration", exploration, 0, 1)
    if path.suffix != ".npz":
        raise ValueError(f"the labels need a file name that ends in .npz, not {path}")
    each = 4 * layout_of(encoding, game.pits).size + _BYTES_A_POSITION
    require_memory(f"{count:,} labelled positions", count * each)
    with replacing(path) as scratch, preserved_generators(), ExitStack() as stack:
        stack.enter_context(using_threads(checked_threads(threads)))
        player = made_agent(
            stack, agent, game, seed, encoding=encoding, mask_in_observation=mask_in_observation
        )
        solver = solver_for(game, checked_table_seeds(game, table_seeds))
        seed_generators(seed)
        sample = _sample(solver, player, count, exploration, np.random.default_rng(seed))
        values = _solved(solver, sample.packed, flag("progress", progress))
        np.savez_compressed(
            scratch,
            format=_FORMAT,
            version=VERSION,
            game=str(game),
            encoding=encoding,
            **{name: getattr(sample, name).astype(np.uint8) for name in _PARTS},
            observations=sample.observe(encoding),
            masks=sample.masks.astype(np.int8),
            values=values,
            results=np.nanmax(values, 1).astype(np.int8),
        )


def load_labels(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a file that `export_labels` wrote.

    Args:
        path: The .npz file.

    Returns:
        Its arrays and single values, by name.

    Raises:
        ValueError: If it is damaged, of another kind, or of a newer format version.
    """
    with user_path(path).open("rb") as file:
        try:
            labels = {k: v if v.ndim else v.item() for k, v in dict(np.load(file)).items()}
        except (ValueError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error):
            labels = {}
    if str(labels.get("format")) != _FORMAT:
        raise ValueError(f"{path} is damaged, or is not a file of labelled positions")
    check_version(path, labels.get("version"), VERSION)
    return labels


def _sample(
    solver: Solver, player: Agent, count: int, exploration: float, random: np.random.Generator
) -> States:
    seen: dict[Position, None] = {}
    barren = 0
    while len(seen) < count:
        met, before = _positions_met(player, exploration, random), len(seen)
        wanted = solver.within_reach(met) & ~held_out(States.from_packed(solver.game, met))
        seen |= dict.fromkeys(map(tuple, met[wanted].tolist()))
        barren = barren + 1 if len(seen) == before else 0
        if barren == _BARREN_ROUNDS:
            raise ValueError(
                f"games of {player.name} reach only {len(seen)} distinct positions of "
                f"{solver.game} that can be solved, not {count}: ask for fewer, or explore more"
            )
    return States.from_packed(solver.game, random.permutation(pack_positions(list(seen)))[:count])


def _positions_met(player: Agent, exploration: float, random: np.random.Generator) -> Positions:
    """Each position in which a move was made, in a batch of the player's games with itself."""
    games = Games(Setup(player.game, Games), _GAMES_AT_ONCE)
    explorer = make_agent("random", player.game)
    starts = States.initial(player.game, games.count).packed
    games.place(starts, random.integers(2**63, size=games.count))
    met = []
    while len(rows := np.flatnonzero(~games.records["finished"])):
        view, explores = games.view(rows), random.random(len(rows)) < exploration
        actions = view.ask(explorer)
        asked = ~explores | player.remembers  # Memory must miss no turn.
        actions[asked] = np.where(explores[asked], actions[asked], view[asked].ask(player))
        games.play(rows, actions)
        met.append(view.states.packed)
    return np.concatenate(met)


def _solved(solver: Solver, positions: Positions, progress: bool) -> Any:
    parts, doing = [], f"solving {len(positions):,} positions"
    with Progress(doing, len(positions), "positions", progress) as bar:
        for start in range(0, len(positions), _SOLVED_AT_ONCE):
            parts.append(solver.results(positions[start : start + _SOLVED_AT_ONCE]))
            bar.advance(len(parts[-1]))
    return np.concatenate(parts)
