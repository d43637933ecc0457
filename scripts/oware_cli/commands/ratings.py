"""Commands that measure an agent on a fixed scale: rate, ladder, benchmark, exploit."""

import functools
import itertools
import json
import shlex
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from oware_cli import arena
from oware_cli.options import AgentArgument, ForceOption, GameOption

RatedGames = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Games in all against each family of opponents, such as minimax.  "
        "[default: 6000; fewer for a slow agent]",
    ),
]


@arena.with_shared_options
def rate_command(
    shared: arena.Reporting,
    agent: AgentArgument,
    game: GameOption = "oware",
    games: RatedGames = None,
    ladder: arena.LadderFile = None,
    wide: arena.Wide = False,
) -> None:
    """How strong is one agent? Its Elo on a fixed minimax ladder.

    The ladder is a fixed panel of opponents, its rungs. The rating is the Elo that predicts the
    agent's weighted score against them all. For example:

    oware rate ruthless --game kalah
    """
    from oware_agents.arena import load_ladder, rate

    scale = load_ladder(game, ladder, wide)
    shared.run(rate, agent, game, agents=[agent], ladder_file=ladder, games=games, ladder=scale)


_GAMES_HELP = (
    "Games in each match of --rebuild, or in all for --add.  [default: 4000, or as for rate]"
)


@arena.with_shared_options
def ladder_command(
    shared: arena.Playing,
    game: GameOption = "oware",
    ladder: arena.LadderFile = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Rate its opponents anew.")] = False,
    depth: Annotated[
        int | None,
        typer.Option(metavar="D", help="The deepest minimax for --rebuild.  [default: 14]"),
    ] = None,
    add: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Rate an agent and add it to the list.")
    ] = None,
    games: Annotated[int | None, typer.Option(metavar="N", help=_GAMES_HELP)] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the ladder here.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it as a PNG.")] = None,
    force: ForceOption = False,
    opening_moves: Annotated[
        int | None,
        typer.Option(metavar="N", help="Random opening moves for --rebuild.  [default: 4]"),
    ] = None,
    wide: arena.Wide = False,
) -> None:
    """Show, rebuild or add to the ladder of opponents that rate uses.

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
    from oware_env._support.outputs import Output, sealing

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


_AGENTS_HELP = (
    "An agent, or the runs of one method: a quoted glob, NAME=GLOB or NAME=AGENT,AGENT. Files "
    "named like model_5000_steps.zip are checkpoints."
)


_VERIFY_HELP = "Play a report again from its folder, and compare. It takes no AGENT."


def _file_option(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=text)


@arena.with_shared_options
def benchmark_command(
    shared: arena.Reporting,
    context: typer.Context,
    agents: Annotated[list[str] | None, typer.Argument(metavar="AGENT", help=_AGENTS_HELP)] = None,
    game: GameOption = "oware",
    measures: Annotated[
        str, typer.Option(metavar="NAMES", help="What to measure, with commas between the names.")
    ] = "ratings,accuracy,conversion,exploited,head_to_head",
    games: RatedGames = None,
    starts: arena.Starts = 100,
    budget: arena.Budget = 20_000,
    ladder: arena.LadderFile = None,
    markdown: Annotated[Path | None, _file_option("Write the tables as Markdown.")] = None,
    latex: Annotated[Path | None, _file_option("Write the tables as LaTeX.")] = None,
    exploits: Annotated[Path | None, _file_option("Save the adversary's games as OGN.")] = None,
    verify: Annotated[Path | None, typer.Option(metavar="FOLDER", help=_VERIFY_HELP)] = None,
) -> None:
    """Which method is better, over seeds? Scorecards for a paper.

    A scorecard has Elo against minimax, positional and engine opponents; accuracy, the share of
    right moves in solved positions; the share of winning positions that the agent goes on to win;
    and how often an adversary beats it by asking what it would play. For example:

    oware benchmark ppo 'mine=runs/seed-*' --report report

    The report holds the agents' weights, so anyone can check it:

    oware benchmark --verify report
    """
    from oware_agents.arena import as_typed, benchmark
    from oware_env._support.outputs import write_markup

    if verify:
        _verify(context, verify, shared)
        return
    if not agents:
        context.fail("Missing argument 'AGENT', or --verify FOLDER.")

    @functools.wraps(benchmark)
    def measure(*arguments: Any, **keywords: Any) -> Any:
        return as_typed(benchmark(*arguments, **keywords), shlex.join(["oware", *context.obj]))

    if exploits and "exploited" not in measures:
        raise ValueError("--exploits needs the measure exploited, which --measures leaves out")
    shared.run(
        measure,
        agents,
        game,
        agents=agents,
        ladder_file=ladder,
        also=[
            (markdown, "markdown", lambda r, file: write_markup(file, "markdown", r.to_markdown())),
            (latex, "latex", lambda r, file: write_markup(file, "latex", r.to_latex())),
            (exploits, "exploits", lambda r, file: r.write_exploits(file)),
        ],
        measures=measures,
        games=games,
        starts=starts,
        budget=budget,
        ladder=ladder,
    )


def _verify(context: typer.Context, folder: Path, shared: arena.Reporting) -> None:
    from oware_agents.arena import verify

    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        is_typed = source is not None and source.name == "COMMANDLINE"
        if is_typed and option.name not in ("verify", "threads", "as_json"):
            given = "AGENT" if option.name == "agents" else option.opts[0]
            raise ValueError(f"--verify takes all from the report, and so takes no {given}")
    found = verify(folder, threads=shared.threads, progress=True)
    print(json.dumps(found.to_dict(), indent=2) if shared.as_json else found)
    if not found.holds:
        raise typer.Exit(1)


_OUT_HELP = "Save the games that it finds here.  [default: a new exploits-N.ogn]"


@arena.with_shared_options
def exploit_command(
    shared: arena.Reporting,
    agent: AgentArgument,
    game: GameOption = "oware",
    starts: arena.Starts = 100,
    budget: arena.Budget = 20_000,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help=_OUT_HELP)] = None,
) -> None:
    """Can it be exploited? Searches for lines that beat it.

    The search asks the agent what it would play in many positions: each is a query. The share
    of starts at which it succeeds is a lower bound. For example:

    oware exploit ppo --game awari
    """
    from oware_agents.arena import exploit
    from oware_env._support.files import require_writable

    if out is None:
        require_writable(Path("exploits-N.ogn"))
    shared.run(
        exploit,
        agent,
        game,
        agents=[agent],
        also=[(out, "exploits", _save_exploits)],
        finish=None if out else _save_under_a_new_name,
        starts=starts,
        budget=budget,
    )


def _save_under_a_new_name(found: Any) -> None:
    if not found.scorecards[0].exploits:
        return
    for number in itertools.count(1):
        file = Path(f"exploits-{number}.ogn")
        with suppress(FileExistsError):
            file.touch(exist_ok=False)  # Only one of two commands can do this.
            break
    _save_exploits(found, file)


def _save_exploits(found: Any, file: Path) -> None:
    if found.scorecards[0].exploits or file.exists():  # An older run's games must not pass for its.
        found.write_exploits(file)
    if found.scorecards[0].exploits:
        print(f"to see the games: oware replay {shlex.quote(str(file))}", file=sys.stderr)
