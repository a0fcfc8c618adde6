"""The best of 16 proposals over each task's optimum, for burnish and for the baselines."""

import dataclasses
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path

import baselines
from lab import Lab
from markdown import bold, each, print_list, print_table
from tasks import PROPOSALS, Outcome, Task, caption, design, manifest, read, tasks_of

Method = Callable[[Lab, Task, Path, int], Outcome]
LOGGED = "best in the log"


def best_logged(_lab: Lab, task: Task, log: Path, _seed: int) -> Outcome:
    return Outcome(task.best_in(read(log)), 0)


def baseline(choose: Callable[[baselines.Problem, int], Outcome]) -> Method:
    def method(lab: Lab, task: Task, log: Path, seed: int) -> Outcome:
        def compute(_folder: Path) -> dict[str, float]:
            return dataclasses.asdict(choose(baselines.Problem(task, read(log)), seed))

        return Outcome(**lab.keep((choose.__name__, task.name, log, seed), compute))

    return method


def default(lab: Lab, task: Task, log: Path, seed: int) -> Outcome:
    return task.judge_file(design(lab, task, log, seed)["file"], read(log))


def prime_flags(lab: Lab) -> list[str]:
    return ["--method", "prime", *["--steps", "40"] * lab.quick]


def prime(*without: str) -> Method:
    def method(lab: Lab, task: Task, log: Path, seed: int) -> Outcome:
        flags = prime_flags(lab)
        result = design(lab, task, log, seed, *flags)
        # Cells are independent, so a part of the grid that has the chosen one chooses it again.
        if any(result["prime"][weight] for weight in without):
            flags += [word for weight in without for word in (f"--{weight}", "0")]
            result = design(lab, task, log, seed, *flags)
        return task.judge_file(result["file"], read(log))

    return method


BASELINES = {
    "random": baseline(baselines.at_random),
    "boosting": baseline(baselines.boosting),
    "boosting, ordered": baseline(baselines.ordered_boosting),
    "Optuna TPE": baseline(baselines.tpe),
}


def median(scores: Sequence[float], spread: bool = False) -> str:
    def text(score: float) -> str:
        return f"{score:.3f}" if math.isfinite(score) else "none"

    middle = text(statistics.median(scores))
    return f"{middle} ({text(min(scores))}–{text(max(scores))})" if spread else middle


def compare(
    lab: Lab, title: str, methods: Mapping[str, Method], log_of: Callable[[Task, int], Path]
) -> None:
    """The last method's column also has the range over the seeds."""
    tasks, methods = tasks_of(manifest(lab)), {LOGGED: best_logged, **methods}
    logs = {task: {seed: log_of(task, seed) for seed in lab.seeds} for task in tasks}
    outcomes = {
        name: {t: [method(lab, t, log, seed) for seed, log in logs[t].items()] for t in tasks}
        for name, method in methods.items()
    }

    def scores(name: str, task: Task) -> list[float]:
        return [outcome.score for outcome in outcomes[name][task]]

    def mean(name: str, pick: Callable[[list[float]], float]) -> float:
        pairs = [(pick(scores(name, task)), pick(scores(LOGGED, task))) for task in tasks]
        return statistics.geometric_mean(a if math.isfinite(a) else b for a, b in pairs)

    def by_seed(name: str) -> str:
        return ", ".join(f"{mean(name, itemgetter(i)):.2f}" for i in range(len(lab.seeds)))

    last = list(methods)[-1]
    rows = [[f"`{t.name}`", *[median(scores(n, t), n == last) for n in methods]] for t in tasks]
    rows.append(bold(["geometric mean", *[f"{mean(n, statistics.median):.3f}" for n in methods]]))
    rows.append(["the same for each seed", *map(by_seed, methods)])
    counts = [
        [o.feasible for runs in outcomes[n].values() for o in runs] for n in list(methods)[1:]
    ]
    rows.append(
        ["feasible proposals", "", *[f"{statistics.mean(c) / PROPOSALS:.0%}" for c in counts]]
    )
    rows.append(["runs without one", "", *[f"{c.count(0)} of {len(c)}" for c in counts]])
    print_table(title, ["task", *methods], rows)
    print_list(
        [
            caption(lab),
            "Where no proposal is feasible (none), the geometric mean takes the best in the log.",
        ]
    )


def published(lab: Lab) -> None:
    compare(lab, "Logs without the best fifth", {**BASELINES, "burnish": default}, Task.published)


def uniform(lab: Lab) -> None:
    methods = {**BASELINES, "burnish": default}
    compare(lab, "Logs drawn uniformly", methods, lambda task, seed: task.uniform(lab, seed))


def ablations(lab: Lab) -> None:
    methods = {
        "neither term": prime("alpha", "beta"),
        "no negatives (α = 0)": prime("alpha"),
        "no infeasible points (β = 0)": prime("beta"),
        "PRIME": prime(),
    }
    compare(lab, "PRIME and its conservative terms", methods, Task.published)
    rows = []
    for task in tasks_of(manifest(lab)):
        runs = [design(lab, task, task.published(s), s, *prime_flags(lab)) for s in lab.seeds]
        chosen = [
            each([run["prime"][key] for run in runs], form)
            for key, form in (("alpha", "g"), ("beta", "g"), ("step", "d"), ("tau", ".2f"))
        ]
        rows.append([f"`{task.name}`", *chosen, each([run["cpu"] for run in runs], ".0f")])
    header = ["task", "α", "β", "checkpoint", "held-out τ", "CPU seconds"]
    print_table("What PRIME chose, for each seed", header, rows)


PARTS = {"scores": published, "uniform": uniform, "prime": ablations}
