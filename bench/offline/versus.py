"""Scores and speed beside d3rlpy's, on the same datasets with the same networks and steps."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from lab import CARTPOLE, PENDULUM, SMALL, Lab, Task
from markdown import each, print_table, spread

HOPPER = Task("gym:Hopper-v5", teacher="sac --steps 250000", episodes=20)
# d3rlpy has no BEAR or IQL for discrete actions.
LEARNERS = {CARTPOLE: ["bc", "cql"], PENDULUM: ["bc", "bear", "cql", "iql"]}
# What makes our learner draw as many actions as d3rlpy's, and take the gradient through all.
SAME_WORK = {(PENDULUM, "cql"): ["--next-samples", "--gradient-samples", "0"]}
# d3rlpy's discrete CQL always has Huber's loss, and ours only with this flag.
SAME_LOSS = {(CARTPOLE, "cql"): ["--huber", "1"]}
SIZES = {"defaults": [], "256 wide, batch 256": ["--hidden", "256,256", "--batch-size", "256"]}


@dataclass(frozen=True)
class Pair:
    """Mean returns."""

    ours: float
    theirs: float


def pair(
    lab: Lab, task: Task, algorithm: str, data: Path, steps: int, seed: int, *flags: str
) -> Pair:
    trained = lab.train(algorithm, data, steps, seed, *flags)
    played, settings = lab.play(trained.policy, task), trained.result["settings"]

    def peer_return(_: Path) -> float:
        import peer  # PyTorch takes seconds to load

        learner, _seconds = peer.train(algorithm, settings, data, steps, seed, threads=1)
        return peer.mean_return(learner, task.env, played["seeds"])

    theirs = lab.keep(["d3rlpy", algorithm, data, steps, seed, *flags], peer_return)
    return Pair(played["mean_return"], theirs)


def scores(lab: Lab) -> None:
    steps, rows = 1000 if lab.quick else 5000, []
    for task, algorithms in LEARNERS.items():
        for quality in ["medium"] if lab.quick else ["medium", "mixed"]:
            logs = [lab.collect(task, quality, 90, seed) for seed in lab.seeds]
            logged = statistics.mean(lab.normalized(log["mean_return"], task) for log in logs)
            for algorithm in algorithms:
                pairs = [
                    pair(lab, task, algorithm, Path(log["dataset"]), steps, seed, *SMALL)
                    for seed, log in zip(lab.seeds, logs, strict=True)
                ]
                theirs = [lab.normalized(p.theirs, task) for p in pairs]
                variants = {algorithm: [lab.normalized(p.ours, task) for p in pairs]}
                if flags := SAME_LOSS.get((task, algorithm)):
                    runs = [
                        lab.train(algorithm, Path(log["dataset"]), steps, seed, *SMALL, *flags)
                        for seed, log in zip(lab.seeds, logs, strict=True)
                    ]
                    label = " ".join([algorithm, *flags])
                    variants[label] = [lab.score(run.policy, task) for run in runs]
                for label, ours in variants.items():
                    lead = statistics.mean(ours) - statistics.mean(theirs)
                    rows.append(
                        [f"{task.env}, {quality}", each([logged], ".0f"), label, spread(theirs)]
                        + [f"**{spread(ours)}**", each([lead], "+.1f")]
                    )
    header = ["dataset", "its score", "learner", "d3rlpy", "burnish", "difference"]
    print_table(f"Scores after {steps:,} steps on 90 episodes, 64 wide", header, rows)


def hopper(lab: Lab) -> None:
    if lab.quick:
        return
    log, rows = lab.collect(HOPPER, "medium", 100, 1), []

    def cell(value: float) -> str:
        return f"{lab.normalized(value, HOPPER):.1f} ({value:,.0f})"

    # A hopper falls or not on small differences. BC is cheap enough to show that spread.
    for algorithm, seed in [("cql", 1), *[("bc", seed) for seed in lab.seeds]]:
        both = pair(lab, HOPPER, algorithm, Path(log["dataset"]), 30_000, seed)
        returns = (log["mean_return"], both.theirs, both.ours)
        rows.append([algorithm, str(seed), *map(cell, returns)])
    title = f"Hopper-v5, {log['steps']:,} medium steps, 30,000 updates: score (return)"
    print_table(title, ["learner", "seed", "the data", "d3rlpy", "burnish"], rows)


def race(lab: Lab, task: Task, algorithm: str, flags: list[str]) -> list[str]:
    """Takes turns, and keeps nothing. Our time is the whole process, and the peer's is fit()."""
    import peer

    data = lab.dataset(task, "medium", 90, lab.seeds[0])
    wide = bool(flags) and algorithm in ("cql", "bear") and task == PENDULUM
    steps = (100 if wide else 500) * (4 if algorithm == "bc" else 1)
    words = ["train", algorithm, "--data", data, "--steps", steps, *flags, "-o", "policy"]
    if algorithm == "bear":
        words += ["--imitation-steps", 0]
    same_work = SAME_WORK.get((task, algorithm), [])
    theirs, usual, same = [], [], []
    for seed in lab.seeds:
        result = lab.run(lab.work, *words, "--seed", seed)
        usual.append(result["wall"])
        same.append(lab.run(lab.work, *words, *same_work)["wall"] if same_work else usual[-1])
        theirs.append(peer.train(algorithm, result["settings"], data, steps, seed, threads=1)[1])

    def speed_up(ours: list[float]) -> str:
        return spread([their / own for their, own in zip(theirs, ours, strict=True)])

    milliseconds = [f"{1000 * statistics.mean(times) / steps:.2f}" for times in (theirs, same)]
    return [*milliseconds, f"**{speed_up(same)}**", speed_up(usual) if same_work else ""]


def speed(lab: Lab) -> None:
    rows = [
        [task.env, algorithm, size, *race(lab, task, algorithm, flags)]
        for task, algorithms in LEARNERS.items()
        for algorithm in algorithms
        for size, flags in SIZES.items()
    ]
    header = ["task", "learner", "networks", "d3rlpy ms", "burnish ms", "times as fast"]
    print_table("A step on one thread", [*header, "with our sampling"], rows)


PARTS = {"scores": scores, "hopper": hopper, "speed": speed}
