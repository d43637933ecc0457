"""Commands that play or show one game at a time: play, serve, uci, replay."""

import contextlib
import json
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oware_cli.console import warn
from oware_cli.options import (
    AGENT_HELP,
    GAME_HELP,
    EncodingOption,
    ForceOption,
    GameOption,
    JsonOption,
    MaskOption,
    ThreadsOption,
)

if TYPE_CHECKING:
    from oware_env.records import Record

_SEATS = {"south": 0, "north": 1, "0": 0, "1": 1}


def play_command(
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

    At the prompt, type a pit's letter, or rules, hint, undo, save FILE, help or quit.
    """
    from oware_agents import make_agent
    from oware_cli.terminal import PERSON, Saver, Table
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
    from oware_cli.terminal import PERSON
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


def serve_command(
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            metavar="AGENT",
            help="Also offer this agent: ppo:PATH, my_module:my_function and so on. Repeatable.",
        ),
    ] = None,
    games: Annotated[
        list[str] | None,
        typer.Option(
            "--game", "-g", metavar="GAME", help=f"{GAME_HELP} Repeatable. [default: all three]"
        ),
    ] = None,
    encoding: EncodingOption = "onehot",
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen: 0.0.0.0 lets others in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host", metavar="NAME", help="Another host name to answer to. Repeatable."
        ),
    ] = None,
    think_seconds: Annotated[
        float, typer.Option(min=0.1, max=600, help="The longest that a move may take.")
    ] = 10,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
) -> None:
    """Play in a browser, against any agent."""
    from oware_env import make_game
    from oware_env._support.checks import real_number, require
    from oware_env._support.threads import checked_threads

    for module in ("starlette", "uvicorn"):
        require(module, "serve")
    from oware_cli.server.app import serve

    if not host.strip():
        raise ValueError("--host must be an address or a host name, such as 127.0.0.1")
    serve(
        [make_game(game) for game in games or ("oware", "awari", "kalah")],
        agents or [],
        encoding=encoding,
        mask_in_observation=mask_in_observation,
        threads=checked_threads(threads),
        host=host,
        port=port,
        allowed_hosts=allowed_hosts or [],
        seconds=real_number("--think-seconds", think_seconds),
        open_page=open_page,
    )


def uci_command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)] = "engine:1000ms",
    game: GameOption = "oware",
    seed: Annotated[
        int | None, typer.Option(min=0, help="Makes an agent that uses chance repeat its choices.")
    ] = None,
    encoding: EncodingOption = "onehot",
    mask_in_observation: MaskOption = False,
    threads: ThreadsOption = None,
) -> None:
    """Let an agent play in an Oware program, as a UCI engine.

    It reads commands on stdin and answers on stdout. Give the other program this as the engine:

    oware uci engine:100ms
    """
    from oware_agents._players import Host
    from oware_env import Agent, make_agent, make_game
    from oware_env._support.threads import checked_threads, using_threads

    rules, threads = make_game(game), checked_threads(threads)

    def make() -> Agent:
        with using_threads(threads):  # For building a table. One move takes one thread.
            return make_agent(
                agent, rules, seed, encoding=encoding, mask_in_observation=mask_in_observation
            )

    host = Host(agent.strip(), rules, make, sys.stdout)
    # What an agent prints must not be taken for the protocol.
    with contextlib.redirect_stdout(sys.stderr):
        host.serve(sys.stdin)


def replay_command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An OGN file, or - for standard input.")
    ],
    number: Annotated[
        int | None, typer.Option("--number", "-n", min=1, help="Only this game, counting from 1.")
    ] = None,
    final: Annotated[bool, typer.Option("--final", help="Show only the last board.")] = False,
    as_json: JsonOption = False,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the game as an animated GIF.")
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=0.02, max=60, help="How long the GIF shows each move.")
    ] = 0.8,
    no_size_limit: Annotated[
        bool, typer.Option("--no-size-limit", help="Read a file of any size that memory allows.")
    ] = False,
    force: ForceOption = False,
) -> None:
    """Show saved games (OGN) as boards, JSON or a GIF."""

    games = list(enumerate(_read_records(file, no_size_limit), 1))
    if not (total := len(games)):
        raise ValueError(f"{file} holds no game")
    if number is not None:
        if number > total:
            raise ValueError(f"--number must be from 1 to {total} for {file}, not {number}")
        games = [games[number - 1]]
    if gif is not None:
        if len(games) > 1:
            raise ValueError(f"{file} holds {total} games: choose one for the GIF with --number")
        _write_gif(gif, file, games[0][1], seconds, force)
    if as_json:
        print(json.dumps([_record_json(record) for _, record in games], indent=2))
    elif gif is None:
        for place, record in games:
            _print_record(record, f"Game {place} of {total}", final)


def _read_records(file: Path, unlimited: bool) -> list["Record"]:
    from oware_env import records

    limits = {"max_bytes": sys.maxsize, "max_games": sys.maxsize} if unlimited else {}
    if str(file) != "-":
        return records.read(file, on_warning=warn, **limits)
    data = sys.stdin.buffer.read(-1 if unlimited else records.MOST_BYTES + 1)
    return records.loads(data, on_warning=warn, **limits)


def _write_gif(path: Path, source: Path, record: "Record", seconds: float, force: bool) -> None:
    from oware_env._support.outputs import Output, check_outputs
    from oware_env.pictures import write_gif

    if path.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a name that ends in .gif, not {path}")
    output = Output(path, "gif")
    check_outputs([output], {source: "an input, the record"}, force)
    with output.claimed() as file:
        write_gif(file, record, seconds=seconds)
    print(f"Wrote {file}.", file=sys.stderr)


def _record_json(record: "Record") -> dict[str, Any]:
    from oware_env.notation import move_letter, portable_text

    outcome, turns = record.outcome, [state.turn for state in record.states()]
    return {
        "game": str(record.game),
        "tags": record.tags,
        "start": portable_text(record.start),
        "moves": "".join(map(move_letter, turns, record.moves)),
        "comments": record.comments,
        "position": portable_text(record.final),
        "quiet": record.final.quiet,
        "over": record.final.over,
        "result": record.result,
        "winner": outcome and outcome.winner,
        "reason": outcome and outcome.reason,
    }


def _print_record(record: "Record", title: str, only_final: bool) -> None:
    from oware_cli.narration import narrate, traces
    from oware_env._support.text import printable
    from oware_env.notation import SIDES
    from oware_env.pictures import text as board_text
    from oware_env.records import move_labels

    def board(state: Any) -> None:
        print("", board_text(state, names), "", sep="\n")

    names = [record.tags.get(side, side) for side in SIDES]
    print(f"{title}: {record.game}, {len(record.moves)} moves, result {record.result}")
    for name, text in record.tags.items():
        print(f"  {name}: {printable(text)}")
    moves = [] if only_final else zip(move_labels(record), traces(record), strict=True)
    for index, (label, move) in enumerate(moves):
        board(move.before)
        sentences = narrate(move, SIDES)
        if index in record.comments:
            sentences.append(f"{{ {printable(record.comments[index])} }}")
        print(label, *sentences, sep="\n  ")
    board(record.final)
