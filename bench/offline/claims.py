"""The thesis's claims for COMBO, DR3 and Scaled QL, each against its baseline on the same data."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lab import CARTPOLE, PENDULUM, Lab, Task, Trained
from markdown import print_table, spread

# Replay data of this many episodes has from 30,000 to 70,000 steps.
GAMES = {"catch": 500, "bricks": 1500, "crossing": 200, "invaders": 500, "snake": 250}
HELD_OUT, VARIED = "invaders", "catch"
SIZES = {
    "small": ["--resnet-widths", "16", "--hidden", "128,128"],
    "large": ["--resnet-widths", "32", "--hidden", "256,256"],
}
SAME_NETWORK = ["--encoder", "resnet", "--task-heads", "--unit-features"]
# One of the four weights that the thesis tries on Atari, where its α is 0.1.
DR3_WEIGHT = "0.03"


def game(lab: Lab, name: str, *flags: str) -> Task:
    teacher = f"ppo --steps {50_000 if lab.quick else 300_000}"
    return Task(f"{name}-v0", flags, teacher, episodes=10 if lab.quick else 30)


def games(lab: Lab) -> list[str]:
    return [VARIED, "crossing", HELD_OUT] if lab.quick else list(GAMES)


def log(lab: Lab, name: str, seed: int) -> dict[str, Any]:
    """The teacher's first steps, up to half its final skill, as in the thesis's suboptimal data."""
    return lab.collect(game(lab, name), "replay", GAMES[name] // (5 if lab.quick else 1), seed)


def logs(lab: Lab, names: Sequence[str], seed: int) -> list[Path]:
    return [Path(log(lab, name, seed)["dataset"]) for name in names]


def series(run: Trained, name: str) -> list[float]:
    return [row[name] for row in run.metrics if name in row]


def combo(lab: Lab) -> None:
    """Neither learner has one best α, so both get the same two."""
    steps, rows = 1000 if lab.quick else 8000, []
    cases = [(CARTPOLE, "random", 10), (PENDULUM, "random", 10)]
    if not lab.quick:
        cases += [(CARTPOLE, "replay", 5), (PENDULUM, "replay", 10)]
    shared = ["--hidden", "64,64", "--batch-size", "64", "--tau", "0.01"]
    model = ["--horizon", "15", "--model-steps", "100" if lab.quick else "1000"]
    learners = [(name, alpha) for name in ("cql", "combo") for alpha in ("1", "0.1")]
    for task, quality, episodes in cases:
        data = {seed: lab.collect(task, quality, episodes, seed) for seed in lab.seeds}
        row = [task.env, quality, f"{statistics.mean(d['steps'] for d in data.values()):,.0f}"]
        row.append(spread([lab.normalized(d["mean_return"], task) for d in data.values()], ".0f"))
        for name, alpha in learners:
            flags = [*shared, "--alpha", alpha, *(model if name == "combo" else [])]
            runs = [lab.train(name, Path(data[s]["dataset"]), steps, s, *flags) for s in data]
            row.append(spread([lab.score(run.policy, task) for run in runs], ".0f"))
        rows.append([*row, spread([series(run, "model_error")[-1] for run in runs], ".4f")])
    header = ["environment", "data", "steps in it", "its score"]
    header += [*[f"{name}, α = {alpha}" for name, alpha in learners], "model's error"]
    print_table(f"COMBO against CQL on small data, {steps:,} steps", header, rows)


def dr3(lab: Lab) -> None:
    """The learning rate stays up, since a decay would end the run's changes long before its end."""
    task, steps, rows = game(lab, "invaders"), 2000 if lab.quick else 40_000, []
    flags = ["--env", task.env, "--offline", "--rate-decay", "0", "--batch-size", "32"]
    flags += ["--alpha", "0.1", "--eval-episodes", str(task.episodes)]
    for weight in ["0", DR3_WEIGHT]:
        runs = [
            lab.train("cql", lab.dataset(task, "replay", 50, s), steps, s, *flags, "--dr3", weight)
            for s in lab.seeds
        ]
        curves = [[lab.normalized(x, task) for x in series(run, "eval_return")] for run in runs]
        rows.append(
            [
                weight,
                spread([max(curve) for curve in curves], ".0f"),
                spread([statistics.mean(curve) for curve in curves], ".0f"),
                spread([lab.score(run.policy, task) for run in runs], ".0f"),
            ]
            + [
                spread([series(run, name)[at] for run in runs], form)
                for name, form in [("feature_dot", ".2f"), ("feature_rank", ".0f")]
                for at in (0, -1)
            ]
        )
    header = ["`--dr3`", "best of the curve", "mean of the curve", "last score"]
    header += [f"{name}, {at}" for name in ("dot product", "rank") for at in ("first", "last")]
    print_table(f"CQL on 50 replay episodes of {task.env}, {steps:,} steps", header, rows)


def pretrain(lab: Lab, algorithm: str, size: str, names: Sequence[str], seed: int) -> Trained:
    flags = [*SIZES[size], *(SAME_NETWORK if algorithm == "bc" else [])]
    return lab.train(algorithm, logs(lab, names, seed), 600 if lab.quick else 15_000, seed, *flags)


def scaled(lab: Lab) -> None:
    names = games(lab)

    def row(label: str, weights: str, returns: Sequence[Sequence[float]]) -> list[str]:
        """returns has each seed's for each game."""
        scores = [
            [lab.normalized(x, game(lab, name)) for name, x in zip(names, one, strict=True)]
            for one in returns
        ]
        columns = [*zip(*scores, strict=True), [statistics.mean(one) for one in scores]]
        return [label, weights, *[spread(column, ".0f") for column in columns]]

    logged = [[log(lab, n, seed)["mean_return"] for n in names] for seed in lab.seeds]
    rows = [row("the data", "", logged)]
    for algorithm in ["bc", "scaled-ql"]:
        for size in SIZES:
            runs = [pretrain(lab, algorithm, size, names, seed) for seed in lab.seeds]
            weights = lab.call("policy", "inspect", runs[0].policy)["parameters"]
            returns = [[lab.returns(run.policy, game(lab, n)) for n in names] for run in runs]
            rows.append(row(f"{algorithm}, {size}", f"{weights:,}", returns))
    title = f"One network for {len(names)} games, {runs[0].result['steps']:,} steps on replay data"
    print_table(title, ["learner", "weights", *names, "mean"], rows)


def fine_tuning(lab: Lab) -> None:
    known = [name for name in games(lab) if name != HELD_OUT]
    new, hard = game(lab, HELD_OUT), game(lab, VARIED, "--option", "variant=hard")
    updates, actions = (300, 2000) if lab.quick else (3000, 30_000)
    rows = []
    for start in ["scratch", "encoder", "all"]:
        offline, curves = [], []
        for seed in lab.seeds:
            flags: list[object] = [*SIZES["small"]]
            if start != "scratch":
                first = pretrain(lab, "scaled-ql", "small", known, seed).policy
                flags = ["--from", first, "--transfer", start]
            data = lab.dataset(new, "replay", 50, seed)
            offline.append(
                lab.score(lab.train("scaled-ql", data, updates, seed, *flags).policy, new)
            )
            flags += ["--env", hard.env, *hard.flags, "--eval-every", actions // 10]
            run = lab.train("scaled-ql", [], actions, seed, *flags, "--keep-best=false")
            # A run from a policy is also evaluated before its first step.
            curves.append([lab.normalized(x, hard) for x in series(run, "eval_return")[-10:]])
        online = [[statistics.mean(curve) for curve in curves], [curve[-1] for curve in curves]]
        label = "from scratch" if start == "scratch" else f"`--from`, `--transfer {start}`"
        rows.append([label, spread(offline, ".0f"), *[spread(x, ".0f") for x in online]])
    firsts = [pretrain(lab, "scaled-ql", "small", known, seed).policy for seed in lab.seeds]
    rows.append(["before fine-tuning", "", "", spread([lab.score(p, hard) for p in firsts], ".0f")])
    header = [
        "start",
        f"offline: 50 episodes of {HELD_OUT}, {updates:,} steps",
        f"online: hard {VARIED}, mean of the curve",
        f"after {actions:,} actions",
    ]
    print_table(f"Fine-tuning a small network that never saw {HELD_OUT}", header, rows)


PARTS = {"combo": combo, "dr3": dr3, "scaled": scaled, "fine-tuning": fine_tuning}
