import functools
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from oware_cli import arena
from oware_cli.options import ForceOption, GameOption

_GAMES_HELP = "Games a match to rebuild, or in all to add.  [default: 4000 or 1000]"


@arena.with_shared_options
def command(
    shared: arena.Playing,
    game: GameOption = "oware",
    ladder: arena.LadderFile = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Play the rungs afresh.")] = False,
    depth: Annotated[
        int | None, typer.Option(metavar="D", help="The top rung to rebuild.  [default: 14]")
    ] = None,
    add: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Rate an agent and list it; no rung moves.")
    ] = None,
    games: Annotated[int | None, typer.Option(metavar="N", help=_GAMES_HELP)] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the ladder here.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it as a PNG.")] = None,
    force: ForceOption = False,
    opening_moves: Annotated[
        int | None, typer.Option(metavar="N", help="Random opening moves to rebuild.  [default: 4]")
    ] = None,
    wide: arena.Wide = False,
) -> None:
    """Show a game's Elo ladder, rebuild it, or add an agent to it.

    For example, for a ladder under other rules:

    oware ladder --game kalah:seeds=3 --rebuild --out kalah3.json
    """
    from oware_agents.arena import (
        build_ladder,
        ladder_png,
        load_ladder,
        may_be_saved_over,
        rate,
        saved_ladder,
    )
    from oware_env._support.checks import require
    from oware_env._support.outputs import Output
    from oware_env._support.seals import sealing

    if rebuild and (add or ladder):
        raise ValueError("--rebuild starts afresh: it goes with neither --add nor --ladder")
    if (depth, opening_moves) != (None, None) and not rebuild:
        raise ValueError("--depth and --opening-moves are for --rebuild, which is missing")
    if games is not None and not (rebuild or add):
        raise ValueError("--games is for --rebuild or --add, and neither is given")
    if plot:
        require("matplotlib", "report")
        if plot.suffix.lower() != ".png":
            raise ValueError(f"--plot draws a PNG, so its name must end in .png, not {plot.name}")
    if add and not ladder and out and (earlier := saved_ladder(out)):
        if wide and not earlier.is_wide:
            raise ValueError(f"{out} holds a minimax ladder: with --wide, choose another file")
        ladder, wide = out, False
    shown = None if rebuild else load_ladder(game, ladder, wide)
    loses_nothing = functools.partial(may_be_saved_over, ladder=shown, adding=bool(add))
    in_place = add and out and ladder and out.resolve() == ladder.resolve()
    objection = "is not a ladder of this game, or holds more than this one would"
    saved = Output(out, loses_nothing, objection) if out else None
    picture = Output(plot, "plot") if plot else None
    shared.check([saved, picture], [add] if add else [], None if in_place else ladder, force)
    given = {"games": games, "depth": depth, "opening_moves": opening_moves}
    options = shared.options()
    options |= {name: size for name, size in given.items() if size is not None}
    with redirect_stdout(sys.stderr):
        shown = shown or build_ladder(game, wide=wide, **options)
        rating = rate(add, game, ladder=shown, **options) if add else None
    if rating:
        shown = shown.with_rating(rating)
    try:
        if saved:
            with saved.claimed(merging=bool(add)) as file:
                latest = saved_ladder(file)  # Another command may have added to it by now.
                if rating and latest and latest.edition == shown.edition:
                    shown = shown.with_agents_of(latest).with_rating(rating)
                shown.save(file)
        if picture:
            with picture.claimed() as file, sealing(file) as scratch:
                scratch.write_bytes(ladder_png([shown]))
    finally:
        arena.show(shown, shared.as_json)
