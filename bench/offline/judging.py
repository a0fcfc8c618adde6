"""Judging policies without the environment, and the thesis's tabular diagnostics."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import CARTPOLE, EVALUATION_SEED, PENDULUM, Lab, Task
from markdown import ABSENT, print_list, print_table, spread

POLICIES = 12
SNAPSHOTS = 6


def ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their places."""
    return [sum(v < value for v in values) + values.count(value) / 2 for value in values]


def spearman(first: Sequence[float], second: Sequence[float]) -> float:
    """A list of equal values ranks nothing, and gives 0."""
    if len(set(first)) == 1 or len(set(second)) == 1:
        return 0
    return statistics.correlation(ranks(first), ranks(second))


def true_returns(lab: Lab, policy: str, task: Task) -> tuple[float, float]:
    """The discounted and the plain mean. Like the estimate, the first goes on past a time-out."""
    words = ["collect", task.env, "--policy", policy, "--episodes", 50, "--seed", EVALUATION_SEED]
    played = lab.call(*words, "-o", "@data-v0")
    data = lab.call("diagnose", played["dataset"], "--steps", 1)["data"]
    return data["discounted_return"]["mean_return"], played["mean_return"]


@dataclass(frozen=True)
class Ranking:
    """Snapshots of an online run, which never saw the log that judges them."""

    task: Task
    algorithm: str
    steps: int
    quality: str
    episodes: int


RANKINGS = [
    Ranking(CARTPOLE, "dqn", 9_600, "random", 200),
    Ranking(PENDULUM, "sac", 4_800, "replay", 100),
]


def rank_once(lab: Lab, case: Ranking, seed: int) -> list[float]:
    words = ["train", case.algorithm, "--env", case.task.env, "--steps", case.steps, "--seed", seed]
    words += ["--eval-every", 0, "--snapshot-every", case.steps // POLICIES]
    run = lab.call(*words, "--snapshots", "@snapshots", "-o", "@policy.safetensors")
    data = lab.dataset(case.task, case.quality, case.episodes, seed)
    effort = ["--steps", 4000] if lab.quick else []
    judged = lab.call("diagnose", data, Path(run["folder"]) / "snapshots", "--seed", seed, *effort)
    estimates = [policy["estimate"] for policy in judged["policies"]]
    truths = [true_returns(lab, policy["path"], case.task) for policy in judged["policies"]]
    values = [estimate["value"] for estimate in estimates]
    discounted, plain = [truth[0] for truth in truths], [truth[1] for truth in truths]
    pairs = list(zip(estimates, discounted, strict=True))
    return [
        spearman(values, discounted),
        spearman(values, plain),
        spearman([policy["values"]["chosen"] for policy in judged["policies"]], plain),
        statistics.mean(abs(e["value"] - truth) for e, truth in pairs)
        / (max(discounted) - min(discounted)),
        statistics.mean(e["low"] <= truth <= e["high"] for e, truth in pairs),
        judged["seconds"] / len(values),
    ]


def fqe(lab: Lab) -> None:
    rows = []
    for case in RANKINGS:
        columns = zip(*(rank_once(lab, case, seed) for seed in lab.seeds), strict=True)
        name = f"{case.task.env}, {case.episodes} {case.quality} episodes"
        rows.append([name, *(spread(column, ".2f") for column in columns)])
    header = [
        "log",
        "ρ, discounted",
        "ρ, undiscounted",
        "ρ of own Q",
        "error",
        "in range",
        "s each",
    ]
    print_table(f"Fitted Q evaluation of {POLICIES} policies", header, rows)
    print_list(
        [
            "The policies are snapshots of an online run of DQN or SAC, a new one for each seed.",
            "ρ is Spearman's rank correlation with the true return over 50 episodes. "
            "That of the policies' own Q-values is with the undiscounted one; "
            "in runs this short those are still on their way from zero.",
            "The error is the mean absolute one, as a share of the span of the true returns.",
        ]
    )


# The learner, its task, the quality and the episodes of the log, and the gradient steps.
CHOICES = [
    ("dqn", CARTPOLE, "random", 200, 30_000),
    ("cql", CARTPOLE, "random", 200, 30_000),
    ("sac", PENDULUM, "medium", 50, 12_000),
    ("iql", PENDULUM, "replay", 100, 12_000),
]


def choice(lab: Lab) -> None:
    rows = []
    for algorithm, task, quality, episodes, steps in CHOICES[: 1 if lab.quick else None]:
        scores = []
        for seed in lab.seeds:
            data = lab.dataset(task, quality, episodes, seed)
            flags = ["--snapshots", "@snapshots", "--snapshot-every", steps // SNAPSHOTS]
            folder = Path(lab.train(algorithm, data, steps, seed, *flags).result["folder"])
            judged = lab.call("diagnose", data, folder / "snapshots", "--seed", seed)["policies"]
            by_step = {policy["steps"]: lab.score(policy["path"], task) for policy in judged}
            last, chosen = by_step[steps], by_step[judged[0]["steps"]]
            everyone = by_step.values()
            scores.append([last, chosen, chosen - last, statistics.mean(everyone), max(everyone)])
        name = f"{algorithm}, {task.env}, {quality}"
        rows.append([name, *(spread(column) for column in zip(*scores, strict=True))])
    header = ["run", "last", "chosen", "gain", "mean snapshot", "best snapshot"]
    print_table(f"Choice among {SNAPSHOTS} snapshots, in normalized scores", header, rows)


DOMAINS = {
    "grid": "gridworld-v0 size=16 reward=dense",
    "grid, random": "gridworld-v0 size=16 reward=dense observation=random",
    "cliff": "cliffwalk-v0 size=16 observation=random",
    "graph": "sparse-graph-v0",
    "pendulum": "tabular-pendulum-v0",
    "car": "tabular-mountain-car-v0",
}
QUICK_DOMAINS = ["grid, random", "cliff"]
SIZES = "--hidden 4,4 --hidden 16,16 --hidden 64,64 --hidden 256,256"
# The thesis draws these on-policy. Here that would measure exploration, not sampling error.
FEW = "--distribution uniform --samples 32"

# The title, the flags, and the choices that name a row.
STUDIES = [
    ("Distributions, without sampling", "--distribution all", ["distribution"]),
    ("Network sizes, without sampling", f"{SIZES} --project", ["network"]),
    (
        "Network sizes, on 32 uniform samples an iteration",
        f"{SIZES} --method sampled {FEW}",
        ["network"],
    ),
    (
        "Samples in an iteration",
        "--method sampled,replay --distribution uniform,on-policy --samples 16,256",
        ["method", "distribution", "samples"],
    ),
    (
        "Gradient steps in an iteration, with replay of 32 uniform samples",
        f"--method replay {FEW} --gradient-steps 2,8,32,128",
        ["gradient_steps"],
    ),
    (
        "Oracle early stopping within 128 gradient steps, with the same replay",
        f"--method replay {FEW} --gradient-steps 128 --early-stop bellman,return",
        ["stop"],
    ),
]


def study(lab: Lab, domain: str, flags: str, seed: int) -> dict[str, Any]:
    """A seed also draws the map, where there is one."""
    env, *options = DOMAINS[domain].split()
    if not env.startswith("tabular-"):
        options.append(f"layout={seed}")
    words = [word for option in options for word in ("--option", option)]
    return lab.call(
        "diagnose", "fqi", "--env", env, *words, *flags.split(), "--seeds", 1, "--seed", seed
    )


def over_domains(values: Sequence[Sequence[float]], form: str = ".2f") -> str:
    """Given by seed and then domain. The spread is that of the seeds' means."""
    return spread([statistics.mean(seed) for seed in values], form)


def tabular(lab: Lab) -> None:
    domains = QUICK_DOMAINS if lab.quick else list(DOMAINS)
    measures = {"return": ".2f", "q_error": ".2f", "validation_error": ".3f", "entropy": ".2f"}
    for title, flags, names in STUDIES:
        runs = [[study(lab, domain, flags, seed) for domain in domains] for seed in lab.seeds]
        rows, entropies, returns = [], [], []
        for i, variant in enumerate(runs[0][0]["variants"]):
            finals = [[run["variants"][i]["seeds"][0] for run in seed] for seed in runs]
            values = {key: [[f[key] for f in seed] for seed in finals] for key in measures}
            by_domain = zip(*values["return"], strict=True)
            rows.append(
                [" ".join(str(variant[name]) for name in names)]
                + [over_domains(values[key], form) for key, form in measures.items()]
                + [f"{statistics.mean(column):.2f}" for column in by_domain]
            )
            entropies.append(statistics.mean(map(statistics.mean, values["entropy"])))
            returns.append(statistics.mean(map(statistics.mean, values["return"])))
        for i, projection in enumerate(runs[0][0].get("projections", [])):
            fits = [[run["projections"][i] for run in seed] for seed in runs]
            cells = [
                over_domains([[f[key][0] for f in seed] for seed in fits])
                for key in ("returns", "q_errors")
            ]
            rows.append([f"{projection['network']} fitted to Q*", *cells, ABSENT, ABSENT])
        header = [
            " ".join(names).replace("_", " "),
            "return",
            "error to Q*",
            "validation error",
            "entropy",
        ]
        print_table(title, header + domains, rows)
        if names == ["distribution"]:
            print_list([f"Entropy and return have a ρ of {spearman(entropies, returns):.2f}."])
    print_list(
        [
            "Returns and errors are shares of the optimal return, after 60 iterations, "
            "with 64×64 units and 30 gradient steps in each unless the table says otherwise.",
            "Each is the mean of the domains, whose own returns follow.",
            "The row for 128 gradient steps is the one to compare early stopping with.",
        ]
    )


PARTS: dict[str, Callable[[Lab], None]] = {"fqe": fqe, "choice": choice, "tabular": tabular}
