"""What the learners make of logs of each kind: random, mixed, narrow, in pieces, and large."""

import statistics
import sys
from dataclasses import replace
from pathlib import Path

import minari
import numpy as np

import commands
from lab import CARTPOLE, PENDULUM, SMALL, Lab, Task
from markdown import each, print_table, spread

QUALITIES = ["random", "replay", "medium", "mixed", "expert"]
MAZE = Task("point-maze-v0", ("--option", "start=random"))
CATCH = Task("catch-v0", teacher="ppo --steps 300000", episodes=30)
LLVM = Task("llvm-autophase-ic-v0", ("--task", "builtin-v0"), "ppo --steps 20000", episodes=56)
# Random pieces need less caution and a nearer horizon than the defaults give.
# These settings were chosen on other data.
STITCHERS = [
    "bc",
    "cql",
    "cql --gamma 0.95 --tau 0.02 --alpha 0.1",
    "iql --gamma 0.95 --tau 0.02 --expectile 0.9",
]
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def score(lab: Lab, task: Task, algorithm: str, data: Path, steps: int, seed: int) -> float:
    name, *flags = algorithm.split()
    return lab.score(lab.train(name, data, steps, seed, *flags, *SMALL).policy, task)


def random_log(lab: Lab) -> None:
    seeds, steps = [1] if lab.quick else [1, 2, 3, 4, 5], 30_000
    logs = [lab.collect(CARTPOLE, "random", 200, seed) for seed in seeds]
    returns = {"the data": [log["mean_return"] for log in logs]}
    for algorithm in ["bc", "dqn", "iql", "cql"]:
        returns[algorithm] = [
            lab.returns(lab.train(algorithm, Path(log["dataset"]), steps, seed).policy, CARTPOLE)
            for seed, log in zip(seeds, logs, strict=True)
        ]
    rows = [[name, spread(values), each(values, ".0f")] for name, values in returns.items()]
    title = f"200 random episodes of CartPole-v1, {steps:,} steps"
    print_table(title, ["learner", "return", "each seed"], rows)


def qualities(lab: Lab) -> None:
    rows = []
    for task in [CARTPOLE, PENDULUM] if lab.quick else [CARTPOLE, PENDULUM, MAZE, CATCH, LLVM]:
        row = [task.env, each(lab.references(task), ".4g")]
        for quality in QUALITIES:
            logs = [lab.collect(task, quality, 90, seed) for seed in lab.seeds]
            row.append(spread([lab.normalized(log["mean_return"], task) for log in logs], ".0f"))
        rows.append(row)
    print_table("Scores of the datasets", ["environment", "returns at 0 and 100", *QUALITIES], rows)


def mixed(lab: Lab) -> None:
    learners, rows = ["bc", "bc --best-share 0.2", "iql", "bear", "cql"], []
    cases = [(CARTPOLE, 5000), (CATCH, 5000), (PENDULUM, 5000), (PENDULUM, 15_000)]
    for task, steps in [(CARTPOLE, 1000), (PENDULUM, 1000)] if lab.quick else cases:
        data = {seed: lab.dataset(task, "mixed", 90, seed) for seed in lab.seeds}
        rows.append(
            [task.env, f"{steps:,}"]
            + [
                spread([score(lab, task, name, data[seed], steps, seed) for seed in data], ".0f")
                for name in learners
            ]
        )
    print_table("Mixed data, 64 wide", ["environment", "steps", *learners], rows)


def narrow(lab: Lab) -> None:
    """A few greedy episodes of the expert, which show one action in each state."""
    steps, rows = 5000 if lab.quick else 15_000, []
    # No discounted return exceeds the best reward over 1 - γ.
    for task, plain, ceiling in [(CARTPOLE, "dqn", 100), (PENDULUM, "sac", 0)]:
        data = {seed: lab.dataset(task, "expert", 5, seed, "--greedy") for seed in lab.seeds}
        for algorithm in [plain, "cql"]:
            runs = [lab.train(algorithm, data[seed], steps, seed, *SMALL) for seed in data]
            found = [
                lab.call("diagnose", data[seed], run.policy)["policies"][0]
                for seed, run in zip(data, runs, strict=True)
            ]
            rows.append(
                [task.env, algorithm, spread([lab.score(run.policy, task) for run in runs])]
                + [each([policy["values"]["chosen"] for policy in found], ".3g"), str(ceiling)]
            )
    header = ["environment", "learner", "score", "mean Q, each seed", "the most possible"]
    print_table(f"Five episodes of the expert, {steps:,} steps, 64 wide", header, rows)


def whole_routes(dataset: Path) -> int:
    """Counts the episodes that reach the goal and were ever in the maze's first cell."""
    return sum(
        bool(e.terminations[-1] and (np.floor(e.observations[:, :2]) == 1).all(axis=1).any())
        for e in minari.MinariDataset(dataset / "data")
    )


def stitch(lab: Lab) -> None:
    goal = Task(MAZE.env, ("--task", "goal-c"))
    pieces = replace(goal, flags=(*goal.flags, *MAZE.flags, "--episode-steps", "50"))
    data = {seed: lab.dataset(pieces, "random", 1000, seed) for seed in lab.seeds}
    steps = 8000
    routes = statistics.mean(whole_routes(path) for path in data.values())
    rows = [["episodes of the data that take the route", f"{routes:g}"]]
    rows.append(["random actions", f"{100 * lab.returns('random', goal):.0f}"])
    for command in STITCHERS:
        algorithm, *flags = command.split()
        runs = [lab.train(algorithm, data[seed], steps, seed, *flags, *SMALL) for seed in data]
        arrivals = [100 * lab.returns(run.policy, goal) for run in runs]
        rows.append([command, spread(arrivals, ".0f"), each(arrivals, ".0f")])
    title = f"From the start to the farthest goal, on 1,000 random pieces of 50, {steps:,} steps"
    print_table(title, ["", "arrivals in 100", "each seed"], rows)


def peak_megabytes(lab: Lab, data: Path) -> float:
    """A child's peak starts at its parent's size, so a bare interpreter stands between."""
    words = ["train", "cql", "--data", str(data), "--steps", "500", "-o", "policy"]
    done = commands.run([sys.executable, "-S", "-c", PEAK, lab.binary, *words], lab.work)
    return int(done.stdout.split()[-1]) * 1024 / 1e6


def memory(lab: Lab) -> None:
    rows, share = [], 10 if lab.quick else 1
    for env, episodes in [("Pendulum-v1", 5000), ("crossing-v0", 3334)]:
        log = lab.collect(Task(env), "random", episodes // share, 1)
        data, tiny = Path(log["dataset"]), lab.dataset(Task(env), "random", 2, 1)
        size = sum(file.stat().st_size for file in data.rglob("*.arrow")) / 1e6
        peak, idle = peak_megabytes(lab, data), peak_megabytes(lab, tiny)
        rows.append([env, f"{log['steps']:,}", f"{size:.0f}", f"**{peak:.0f}**", f"{idle:.0f}"])
    header = ["dataset", "steps", "MB on disk", "peak MB of cql", "with two episodes"]
    print_table("Memory", header, rows)


PARTS = {
    "random": random_log,
    "qualities": qualities,
    "mixed": mixed,
    "narrow": narrow,
    "stitch": stitch,
    "memory": memory,
}
