"""What `oware analyse` prints: mistakes as text and as JSON."""

import dataclasses
import json
import textwrap
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from oware_agents.exact import (
    Accuracy,
    Mistake,
    MistakeReport,
    annotated,
    exactly_judged,
    find_mistakes,
)
from oware_cli.console import warn
from oware_cli.options import json_head
from oware_env import records
from oware_env._support.outputs import Output, check_outputs, is_sealed, write_ogn
from oware_env._support.text import printable
from oware_env.notation import SIDES, move_letter
from oware_env.pictures import text as board_text
from oware_env.records import Record, move_labels

_TERMS = (
    "A position is critical if the legal moves differ in result. An optimal move keeps the best "
    "result, and any other is a blunder, also called a mistake. These shares are of the agent's "
    "own games, and change with its opponent. To compare agents in one set of positions, use "
    "`oware benchmark --measures accuracy`."
)


def analyse_records(
    path: Path, out: Path | None, force: bool, as_json: bool, judging: dict[str, Any]
) -> None:
    if not (games := records.read(path, on_warning=warn)):
        raise ValueError(f"{path} holds no game")

    def annotates_these_games(file: Path) -> bool:
        """An annotated copy of any other game may be the only one left."""
        if not is_sealed(file, "annotated"):
            return False
        played = {(game.start, game.moves) for game in games}
        return all((game.start, game.moves) in played for game in records.read(file))

    objection = "is not an unedited copy of these games"
    output = Output(out, annotates_these_games, objection) if out else None
    check_outputs([output], {path: "an input, the record"}, force)
    found, solved = [], [exactly_judged(record, judging["table_seeds"]) for record in games]
    for number, record in enumerate(games, 1):
        found.append(find_mistakes(record, **judging))
        if not as_json:
            title = f"Game {number} of {len(games)}"
            with suppress(BrokenPipeError) if output else nullcontext():
                _print_mistakes(title, record, found[-1], solved[number - 1])
    if output:
        with output.claimed() as file:
            write_ogn(file, "annotated", map(records.dumps, map(annotated, games, found)))
    if as_json:
        listed = [
            json_head("analyse-record")
            | {
                "game": str(record.game),
                "moves": len(record.moves),
                "exact_moves": exact_moves,
                "mistakes": [_mistake_json(each) for each in mistakes],
            }
            for record, exact_moves, mistakes in zip(games, solved, found, strict=True)
        ]
        print(json.dumps(listed, indent=2))


def _mistake_json(mistake: Mistake) -> dict[str, Any]:
    return {
        "position": str(mistake.state),
        "index": mistake.index,
        "action": mistake.action,
        "best_moves": mistake.best_moves,
        "values": mistake.values,
        "cost": mistake.cost,
        "exact": mistake.exact,
    }


def report_json(report: MistakeReport) -> dict[str, Any]:
    return vars(report) | {
        "game": str(report.game),
        "exact": {phase: dataclasses.asdict(row) for phase, row in report.exact.items()},
        "estimated": {phase: dataclasses.asdict(row) for phase, row in report.estimated.items()},
        "accuracy_of": "the agent's moves in these games, not a scorecard's solved positions",
        "worst": [_mistake_json(mistake) for mistake in report.worst],
    }


def print_report(report: MistakeReport, estimate_nodes: int) -> None:
    players = printable(f"{report.agent} against {report.opponent}")
    print(f"{players}: {report.games} games of {report.game}")
    _print_accuracies("Exact", report.exact)
    _print_accuracies(f"Estimated by engine:{estimate_nodes}nodes, not exact", report.estimated)
    if not report.exact and not report.estimated:
        print("There is no move to judge.")
    else:
        print(f"\n{textwrap.fill(_TERMS, 80)}")
    if report.worst:
        print("\nWorst positions")
    for mistake in report.worst:
        played = move_letter(mistake.state.turn, mistake.action)
        board = textwrap.indent(board_text(mistake.state), "  ")
        print(f"\n  {mistake.state}\n{board}\n  Played {played}. {mistake}")


def _print_mistakes(title: str, record: Record, mistakes: list[Mistake], solved: int) -> None:
    print(f"{title}: {record.game}, {len(record.moves)} moves, result {printable(record.result)}")
    rest = ", the others by the engine's estimate" if solved < len(record.moves) else ""
    print(f"  Moves judged exactly: {solved}{rest}")
    labels = move_labels(record)
    for mistake in mistakes:
        print(f"  {labels[mistake.index]:<12}{mistake}")
    for player, side in enumerate(SIDES):
        own = [mistake.exact for mistake in mistakes if mistake.state.turn == player]
        name = f"{side} ({printable(record.tags[side])})" if side in record.tags else side
        estimated = f", {own.count(False)} estimated" if False in own else ""
        print(f"  Mistakes by {name}: {own.count(True)} proven{estimated}")


def _print_accuracies(title: str, rows: dict[str, Accuracy]) -> None:
    if not rows:
        return
    print(f"\n{title}")
    print("  Phase          Moves  Critical  Optimal   95% interval  Blunders a game")
    for phase, row in rows.items():
        kept = "-" if row.accuracy is None else f"{row.accuracy:.1%}"
        interval = "-" if row.interval is None else "{:.1%}-{:.1%}".format(*row.interval)
        if row.moves:
            counts = f"{phase:<11}{row.moves:>9,}{row.choices:>10,}"
            print(f"  {counts}{kept:>9}{interval:>15}{row.blunders_per_game:>17.2f}")
