"""Data sharing on the multi-goal maze: each method of `--share`, on logs that are too small."""

import csv
import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from lab import SMALL, Lab, Task
from markdown import each, print_list, print_table, spread

# These get the same episodes without the other goals' rewards.
UNLABELLED = ["uds", "cds-uds", "predict"]
METHODS = ["none", "all", "cds-basic", "cds-percentile", "cds", *UNLABELLED]
CLAIMS = [("cds", "none"), ("cds", "all"), ("uds", "none")]
# All settings were chosen on the seeds 11 to 13, and are the same for every method.
LEARNER = (
    *SMALL,
    *("--task-input", "--batch-size", "64", "--action-samples", "2"),
    *("--learning-rate", "0.003", "--gamma", "0.95", "--tau", "0.02"),
)
DEMONSTRATOR = ("--policy", "demonstrator", "--epsilon", "0.3")
PIECES = ("--episode-steps", "50")


@dataclass(frozen=True)
class Log:
    name: str
    layout: str
    episodes: int
    flags: tuple[str, ...]
    # Demonstrations are narrow, and need more caution than random actions.
    alpha: float
    steps: int
    # Random pieces besides, which only the methods that need every goal's rewards get any for.
    pieces: int = 0

    @property
    def maze(self) -> Task:
        options = ("--option", f"layout={self.layout}", "--option", "start=random")
        return Task("point-maze-v0", options, episodes=150)

    def collect(self, lab: Lab, seed: int, method: str) -> list[Path]:
        labelled = method not in UNLABELLED
        relabel = ("--option", f"relabel={str(labelled).lower()}")
        data = [lab.dataset(self.maze, "random", self.episodes, seed, *self.flags, *relabel)]
        if self.pieces and method != "none":
            pieces = lab.dataset(self.maze, "random", self.pieces, seed + 100, *PIECES, *relabel)
            data.append(pieces if labelled else without_rewards(lab, pieces))
        return data


def without_rewards(lab: Lab, dataset: Path) -> Path:
    def blank(folder: Path) -> None:
        lab.run(folder, "dataset", "export", dataset, "-o", "@whole.csv")
        with (folder / "whole.csv").open() as whole, (folder / "log.csv").open("w") as log:
            rows = csv.DictReader(whole)
            writer = csv.DictWriter(log, rows.fieldnames or [])
            writer.writeheader()
            writer.writerows({**row, "reward": ""} for row in rows)

    key = ("without rewards", dataset)
    lab.keep(key, blank)
    return lab.folder(*key) / "log.csv"


LOGS = [
    Log("small maze, 6 demonstrations", "small", 6, DEMONSTRATOR, 1, 4000),
    Log("small maze, 45 random pieces", "small", 45, PIECES, 0.1, 4000),
    Log("small maze, 3 demonstrations, 200 pieces", "small", 3, DEMONSTRATOR, 0.1, 4000, 200),
    Log("medium maze, 15 demonstrations", "medium", 15, DEMONSTRATOR, 1, 6000),
]


def arrivals(lab: Lab, log: Log, method: str, seed: int) -> float:
    """Of 100 episodes from random starts, with the three goals in turn."""
    data = log.collect(lab, seed, method)
    steps = log.steps // 10 if lab.quick else log.steps
    flags = (*LEARNER, "--alpha", log.alpha, "--share", method)
    return 100 * lab.returns(lab.train("cql", data, steps, seed, *flags).policy, log.maze)


def sharing(lab: Lab) -> None:
    logs = LOGS[:1] if lab.quick else LOGS
    scores = {
        method: [[arrivals(lab, log, method, seed) for seed in lab.seeds] for log in logs]
        for method in METHODS
    }
    rows = [["random actions", "", *[f"{100 * lab.returns('random', x.maze):.0f}" for x in logs]]]
    for method, columns in scores.items():
        labels = "own goal's" if method in ("none", *UNLABELLED) else "every goal's"
        cells = [f"{spread(values, '.0f')} ({each(values, '.0f')})" for values in columns]
        mean = statistics.mean(statistics.mean(values) for values in columns)
        rows.append([f"`{method}`", labels, *cells, f"{mean:.0f}"])
    header = ["`--share`", "rewards", *[log.name for log in logs], "mean"]
    print_table("Data sharing: arrivals in 100, with each seed's", header, rows)
    print_list(
        f"`{ours}` less `{theirs}`, seed by seed: "
        + "; ".join(
            spread([a - b for a, b in zip(mine, other, strict=True)], ".0f")
            for mine, other in zip(scores[ours], scores[theirs], strict=True)
        )
        for ours, theirs in CLAIMS
    )


def unlabelled(lab: Lab) -> None:
    """One demonstration of each goal varies much between seeds, so this is cheap to run on many."""
    log = next(log for log in LOGS if log.pieces)
    scores = {m: [arrivals(lab, log, m, seed) for seed in lab.seeds] for m in ("none", "uds")}
    scores["the difference"] = [a - b for a, b in zip(scores["uds"], scores["none"], strict=True)]
    rows = [[name, spread(values, ".0f"), each(values, ".0f")] for name, values in scores.items()]
    print_table(f"UDS: {log.name} without rewards", ["", "arrivals in 100", "each seed"], rows)


def penalty(lab: Lab) -> None:
    """CQL imitates what it is given, so the harm of sharing may depend on the penalty's weight."""
    alphas, rows = (1, 0.1), []
    for method in ("none", "all", "cds"):
        logs = [replace(LOGS[-1], alpha=alpha) for alpha in alphas]
        columns = [[arrivals(lab, log, method, seed) for seed in lab.seeds] for log in logs]
        rows.append([f"`{method}`", *[f"{spread(v, '.0f')} ({each(v, '.0f')})" for v in columns]])
    header = ["`--share`", *[f"`--alpha {alpha}`" for alpha in alphas]]
    print_table(f"Arrivals in 100 by the penalty's weight: {LOGS[-1].name}", header, rows)


PARTS = {"sharing": sharing, "unlabelled": unlabelled, "sharing-penalty": penalty}
