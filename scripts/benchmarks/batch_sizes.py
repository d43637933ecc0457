"""Steps a second against the size of the batch, beside EnvPool and OpenSpiel in the same run.

EnvPool has no mancala, so it plays Connect Four, which is another game. It is large, and only this
script needs it: pip install envpool. Run it on an idle machine.
"""

import statistics
import time
from pathlib import Path

import envpool
import numpy as np
import typer
from environments import Workload, openspiel_loop, rate, vector_steps
from matplotlib.figure import Figure

SIZES = (1, 8, 64, 256, 1024, 4096, 16_384)
ROUNDS = 5
OPENSPIEL = "OpenSpiel's Oware, one game in a Python loop"


def connect_four(count: int) -> Workload:
    """Moves, with only `step` timed."""
    env = envpool.make("ConnectFour-v1", "gymnasium", num_envs=count, num_threads=1, seed=0)
    rng, (_, info) = np.random.default_rng(0), env.reset()

    def run() -> tuple[int, float]:
        masks = info["legal_action_mask"]
        actions = (rng.random(masks.shape) * masks).argmax(1).astype(np.int32)
        began = time.perf_counter()
        info.update(env.step(actions)[-1])
        return count, time.perf_counter() - began

    for _ in range(30):
        run()
    return run


def rates_at(count: int) -> dict[str, float]:
    workloads = {
        "Against random, counts": vector_steps(
            count, step_alone=True, opponent="random", encoding="counts"
        ),
        "The default: minimax:2, onehot": vector_steps(count, step_alone=True),
        "EnvPool's Connect Four, one move a step": connect_four(count),
        OPENSPIEL: openspiel_loop(),
    }
    rounds = [{name: rate(work) for name, work in workloads.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in workloads}


def plot(rates: dict[int, dict[str, float]]) -> Figure:
    figure = Figure((7.2, 4), layout="constrained")
    axes = figure.subplots()
    for name, colour in zip(rates[1], ("#0072b2", "#009e73", "#d55e00", "0.4"), strict=True):
        style = "--" if name == OPENSPIEL else "o-"
        axes.loglog(SIZES, [rates[n][name] for n in SIZES], style, c=colour, ms=4, label=name)
    axes.set_title("Steps of Oware on one thread", loc="left")
    axes.set(xlabel="games in the batch", ylabel="steps a second")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.93")
    axes.legend(frameon=False, loc="lower right")
    return figure


def main(output: Path = Path("docs/images/batch-sizes.png")) -> None:
    rates = {count: rates_at(count) for count in SIZES}
    print("| Games |", " | ".join(rates[1]), "|")
    for count, row in rates.items():
        print(f"| {count:,} |", " | ".join(f"{each:,.0f}" for each in row.values()), "|")
    plot(rates).savefig(output, dpi=110)


if __name__ == "__main__":
    typer.run(main)
