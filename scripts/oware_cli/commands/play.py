"""`oware play`"""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from oware_cli.options import EncodingOption, ForceOption, GameOption, MaskOption, ThreadsOption

_SEATS = {"south": 0, "north": 1, "0": 0, "1": 1}


def command(
    players: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT",
            help="Your opponent (default: ruthless), or South and North. A person is 'human'.",
        ),
    ] = None,
    game: GameOption = "oware",
    seat: Annotated[
        str | None,
        typer.Option("--seat", metavar="SEAT", help="Your side: south (moves first) or north."),
    ] = None,
    position: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Start from this position text.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the game as OGN, however it stops.")
    ] = None,
    force: ForceOption = False,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Repeat the agents' choices.")
    ] = None,
    encoding: EncodingOption = "onehot",
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
    delay: Annotated[
        float | None,
        typer.Option(min=0, max=60, help="Least seconds for an agent's move (0.6 on a terminal)."),
    ] = None,
    hint_seconds: Annotated[float, typer.Option(min=0, max=600, help="Time for a hint.")] = 1.0,
) -> None:
    """Play an agent in the terminal, or watch two play.

    At the prompt, type a pit's letter, or hint, undo, save FILE, help or quit.
    """
    from oware_agents import make_agent
    from oware_cli.terminal.saving import PERSON, Saver
    from oware_cli.terminal.session import Table
    from oware_env import make_game
    from oware_env._support.threads import checked_threads, using_threads

    names, rules = _seated(players or ["ruthless"], seat), make_game(game)
    start = rules.initial_state() if position is None else rules.position(position)
    saver = Saver(names, force)
    if save is not None:
        saver.check(save)
    if delay is None:
        delay = 0.6 if sys.stdout.isatty() else 0
    seeds = [None if seed is None else 2 * seed + side for side in (0, 1)]
    form: dict[str, Any] = {"encoding": encoding, "mask_in_observation": mask_in_observation}
    with using_threads(checked_threads(threads)), ExitStack() as closing:
        agents = [
            None
            if name.strip().lower() == PERSON
            else closing.enter_context(make_agent(name, rules, seeds[side], **form))
            for side, name in enumerate(names)
        ]
        table = Table(agents, [start], delay, hint_seconds, saver, save)
        try:
            with suppress(EOFError):
                table.play()
        finally:
            if save is not None:
                table.save(save)


def _seated(players: list[str], seat: str | None) -> list[str]:
    from oware_cli.terminal.saving import PERSON
    from oware_env._support.checks import unknown

    if len(players) > 2:
        raise ValueError(f"name one opponent or two players, not {len(players)}")
    if len(players) == 2:
        if seat is not None:
            raise ValueError("--seat goes with one opponent; two players sit South, then North")
        return players
    if (side := _SEATS.get((seat or "south").lower())) is None:
        raise ValueError(unknown("seat", seat, ("south", "north")))
    return [players[0], PERSON] if side else [PERSON, players[0]]
