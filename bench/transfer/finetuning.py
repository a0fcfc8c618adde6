"""Cal-QL against CQL and SAC when a policy from a few demonstrations goes on in the environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import figures
from commands import UsageError
from lab import SMALL, Lab, Task, Trained
from markdown import ABSENT, each, print_table, spread
from parts import Parts

# Each method takes, of its candidates, the one with the least regret on these seeds.
TUNING_SEEDS = (101, 102)
COMMON = (*SMALL, "--batch-size", "64", "--tau", "0.02")
SAMPLES = "--action-samples 4 --backup-samples 4"
SLOW = "--learning-rate 3e-4 --actor-rate 1e-4"


@dataclass(frozen=True)
class Problem:
    name: str
    task: Task
    episodes: int
    gamma: float
    best_return: float
    form: str


def maze(layout: str, limit: int) -> Task:
    options = ("--option", f"layout={layout}", "--option", f"max-steps={limit}")
    return Task("point-maze-v0", ("--task", "goal-c", *options))


MEDIUM = Problem("medium maze, 10 demonstrations", maze("medium", 60), 10, 0.97, 1, ".2f")
LARGE = Problem("large maze, 5 demonstrations", maze("large", 200), 5, 0.99, 1, ".2f")
SWING = Task("Pendulum-v1", teacher="sac --steps 10000 --hidden 64,64 --snapshot-every 250")
PENDULUM = Problem("Pendulum-v1, 10 episodes of a medium policy", SWING, 10, 0.99, 0, ".0f")


@dataclass(frozen=True)
class Candidate:
    """The flags of the two phases. Without the first, a run starts from scratch."""

    offline: str | None
    online: str

    def __str__(self) -> str:
        return f"`{self.offline}`, then `{self.online}`" if self.offline else f"`{self.online}`"


DUAL = "--lagrange --budget 0.8 --backup max"
FAST = Candidate("--alpha 1", "--alpha 0.01 --learning-rate 3e-3")
# All methods have as many candidates, and the learning rates 3e-4, 1e-3 and 3e-3 among them.
CONSERVATIVE = [
    Candidate("--alpha 1", "--alpha 1"),
    Candidate("--alpha 1", "--alpha 0.1"),
    Candidate("--alpha 1", f"--alpha 1 {SLOW}"),
    Candidate("--alpha 1", f"--alpha 0.1 {SLOW}"),
    # These follow the thesis's table 60: its kitchen, its manipulation and its mazes.
    Candidate("--alpha 5 --backup max", f"--alpha 5 --backup max {SLOW}"),
    Candidate("--alpha 5 --backup max", f"--alpha 0.5 --backup max {SLOW}"),
    Candidate(DUAL, f"{DUAL} {SLOW}"),
    FAST,
]
PLAIN = [
    Candidate(None, f"--learning-rate {rate} --target-entropy {entropy}")
    for rate in ("3e-4", "1e-3", "3e-3", "1e-2")
    for entropy in ("-1", "0")
]


@dataclass(frozen=True)
class Method:
    name: str
    algorithm: str
    candidates: Sequence[Candidate]
    flags: str
    reads_data: bool = True


METHODS = [
    Method("Cal-QL", "calql", CONSERVATIVE, SAMPLES),
    Method("CQL", "cql", CONSERVATIVE, SAMPLES),
    Method("SAC with the data", "sac", PLAIN, "--offline-share 0.5 --unit-rewards"),
    Method("SAC from scratch", "sac", PLAIN, "", reads_data=False),
]


def demonstrations(lab: Lab, problem: Problem, seed: int) -> Path:
    """Greedy episodes, which show one action in each state."""
    task = problem.task
    if task.teacher:
        return lab.dataset(task, "medium", problem.episodes, seed, "--greedy")
    words = ["collect", task.env, *task.flags, "--policy", "demonstrator", "--greedy"]
    log = lab.call(*words, "--episodes", problem.episodes, "--seed", seed, "-o", "@data-v0")
    return Path(log["dataset"])


def lengths(lab: Lab) -> tuple[int, int]:
    """The gradient steps on the data, and the steps in the environment."""
    return (300, 600) if lab.quick else (4000, 5000)


def fine_tune(lab: Lab, problem: Problem, method: Method, chosen: Candidate, seed: int) -> Trained:
    updates, steps = lengths(lab)
    data = [demonstrations(lab, problem, seed)] if method.reads_data else []
    flags = [*COMMON, "--gamma", problem.gamma, *method.flags.split(), "--report", "none"]
    if chosen.offline:
        first = lab.train(method.algorithm, data, updates, seed, *flags, *chosen.offline.split())
        flags += ["--from", first.policy]
    flags += ["--env", problem.task.env, *problem.task.flags, "--best-return", problem.best_return]
    flags += ["--eval-every", steps // 10, "--eval-episodes", 10, "--keep-best=false"]
    return lab.train(method.algorithm, data, steps, seed, *flags, *chosen.online.split())


def regret(run: Trained) -> float:
    return float(run.result["regret"]["mean"])


def choose(lab: Lab, problem: Problem) -> dict[str, Candidate]:
    """Of equal candidates it takes the first."""
    chosen, rows = {}, []
    for method in METHODS:
        candidates = method.candidates[:1] if lab.quick else method.candidates
        regrets = [
            mean(regret(fine_tune(lab, problem, method, c, seed)) for seed in TUNING_SEEDS)
            for c in candidates
        ]
        chosen[method.name] = candidates[regrets.index(min(regrets))]
        rows.append([method.name, str(chosen[method.name]), each(regrets, problem.form)])
    title = f"Settings, chosen on seeds {each(TUNING_SEEDS, 'd')}: {problem.name}"
    print_table(title, ["method", "flags", "regret of each candidate"], rows)
    return chosen


def series(run: Trained, name: str) -> dict[float, float]:
    return {row["step"]: row[name] for row in run.metrics if name in row}


def first_value(run: Trained, name: str) -> float:
    return next(iter(series(run, name).values()))


def row_of(lab: Lab, problem: Problem, name: str, runs: Sequence[Trained]) -> list[str]:
    """Q is the critic's mean at the start, in the units of the scaled rewards."""
    form, started = problem.form, "from" in runs[0].result
    before = [lab.returns(run.result["from"], problem.task) for run in runs if started]
    return [
        name,
        spread(before, form) if started else ABSENT,
        spread([lab.returns(run.policy, problem.task) for run in runs], form),
        spread([regret(run) for run in runs], form),
        each([regret(run) for run in runs], form),
        spread([run.result["regret"]["evaluated"]["mean"] for run in runs], form),
        spread([first_value(run, "q") for run in runs]) if started else ABSENT,
        spread([first_value(run, "floor") for run in runs]) if series(runs[0], "floor") else ABSENT,
    ]


def draw_metric(axes: Axes, runs: Mapping[str, Sequence[Trained]], metric: str) -> None:
    """A line is the mean of the seeds, and its band is their range."""
    for style, (name, seeds) in enumerate(runs.items()):
        curves = [series(run, metric) for run in seeds]
        steps = sorted(set(curves[0]).intersection(*curves))
        values = [[curve[step] for curve in curves] for step in steps]
        axes.plot(steps, [mean(v) for v in values], color=f"C{style}", linewidth=1.2, label=name)
        low, high = [min(v) for v in values], [max(v) for v in values]
        axes.fill_between(steps, low, high, color=f"C{style}", alpha=0.2, linewidth=0)
    axes.grid(linewidth=0.3)


def draw(path: Path, title: str, runs: Mapping[str, Sequence[Trained]]) -> None:
    figures.set_style("finetuning")
    figure = Figure((9, 3), layout="constrained")
    panels = figure.subplots(1, 3)
    labels = {"eval_return": "evaluation", "mean_regret": "mean regret so far", "q": "mean Q"}
    for axes, (metric, label) in zip(panels, labels.items(), strict=True):
        # SAC from scratch has no data to scale its rewards by, so its values are in other units.
        shown = {name: r for name, r in runs.items() if metric != "q" or "data" in r[0].result}
        draw_metric(axes, shown, metric)
        axes.set(xlabel="steps in the environment", ylabel=label)
    figure.suptitle(title)
    lines = panels[0].get_lines()
    figure.legend(handles=lines, loc="outside lower center", ncols=len(lines), frameon=False)
    figures.save(figure, path)


def compare(lab: Lab, problem: Problem, part: str) -> None:
    if set(lab.seeds) & set(TUNING_SEEDS):
        raise UsageError(f"the settings are chosen on the seeds {TUNING_SEEDS}: give others")
    chosen = choose(lab, problem)
    runs = {
        method.name: [fine_tune(lab, problem, method, chosen[method.name], s) for s in lab.seeds]
        for method in METHODS
    }
    header = ["method", "return before", "after", "mean regret", "each seed"]
    header += ["regret of evaluations", "Q at the start", "the data's return"]
    updates, steps = lengths(lab)
    title = f"Fine-tuning: {problem.name}, {updates:,} updates and then {steps:,} steps"
    print_table(title, header, [row_of(lab, problem, name, r) for name, r in runs.items()])
    draw(lab.work / f"{part}.svg", problem.name, runs)


def update_ratio(lab: Lab) -> None:
    """Cal-QL with more gradient steps for the same steps in the environment."""
    rows = []
    for ratio in (1, 4):
        chosen = replace(FAST, online=f"{FAST.online} --updates-per-step {ratio}")
        runs = [fine_tune(lab, PENDULUM, METHODS[0], chosen, seed) for seed in lab.seeds]
        after = spread([lab.returns(run.policy, PENDULUM.task) for run in runs], PENDULUM.form)
        regrets = [regret(run) for run in runs]
        rows.append([str(ratio), after, spread(regrets, ".0f"), each(regrets, ".0f")])
    header = ["`--updates-per-step`", "return after", "mean regret", "each seed"]
    print_table(f"Cal-QL's update-to-data ratio: {PENDULUM.name}", header, rows)


PROBLEMS = {"finetune-medium": MEDIUM, "finetune-large": LARGE, "finetune-pendulum": PENDULUM}
PARTS: Parts = {
    **{part: partial(compare, problem=problem, part=part) for part, problem in PROBLEMS.items()},
    "finetune-ratio": update_ratio,
}
