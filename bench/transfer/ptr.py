"""PTR on a new task, against fine-tuned BC and against learning from that task's data alone.

The tabletop's settings were chosen with seed 0 on the task blue-nw, which is not reported. Those
for the compiler are not tuned.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import debian
from commands import run
from lab import Lab, Task, Trained
from machines import THUMB
from markdown import print_table, spread

PRIOR_TASKS = ["red-nw", "red-ne", "red-sw", "blue-ne", "blue-sw", "blue-se"]
TARGET = "red-se"
# Ten episodes are learned from, and five choose the checkpoint.
DEMONSTRATIONS, HELD_OUT = 15, ["--targets", "1", "--held-out", "0.33"]
OWN_FLAGS = {
    "ptr": ["--gamma", "0.9", "--critics", "1"],
    "bc": ["--encoder", "resnet", "--spatial-maps", "8", "--task-input", "--hidden", "96,96"],
}
TABLETOP_METHODS = {
    "PTR": ("ptr", True),
    "BC, fine-tuned": ("bc", True),
    "CQL, target alone": ("ptr", False),
    "BC, target alone": ("bc", False),
}


def steps(lab: Lab, count: int) -> int:
    return count // 20 if lab.quick else count


def tabletop(lab: Lab) -> Task:
    return Task("tabletop-v0", ("--task", TARGET), episodes=20 if lab.quick else 200)


def demonstrate(lab: Lab, tasks: Sequence[str], episodes: int, seed: int) -> Path:
    flags = [word for task in tasks for word in ("--task", task)]
    task = Task("tabletop-v0", (*flags, "--policy", "demonstrator"))
    return lab.dataset(task, "random", episodes, seed)


def tabletop_logs(lab: Lab, seed: int) -> list[Path]:
    """The seeds differ, so that no target episode begins as a prior one does."""
    prior = demonstrate(lab, PRIOR_TASKS, 200 * len(PRIOR_TASKS), seed)
    return [prior, demonstrate(lab, [TARGET], DEMONSTRATIONS, 100 + seed)]


def learn_task(lab: Lab, algorithm: str, pretrained: bool, crop: int, seed: int) -> Trained:
    """Without --from, ptr is CQL on the same network."""
    prior, target = tabletop_logs(lab, seed)
    flags = [*OWN_FLAGS[algorithm], "--crop", crop]
    fresh, count = [*flags, "--learning-rate", "0.003"], steps(lab, 1000)
    last = [*HELD_OUT, "--snapshots", "@last", "--snapshot-every", count]
    if not pretrained:
        return lab.train(algorithm, target, count, seed, *fresh, *last)
    first = lab.train(algorithm, prior, steps(lab, 8000), seed, *fresh).policy
    mixed = ["--from", first, "--prior-share", "0.5", "--learning-rate", "0.001"]
    return lab.train(algorithm, [prior, target], count, seed, *flags, *mixed, *last)


def last_checkpoint(trained: Trained) -> Path:
    return max((Path(trained.result["folder"]) / "last").iterdir())


def success(lab: Lab, policies: Sequence[Path]) -> str:
    return spread([100 * lab.returns(policy, tabletop(lab)) for policy in policies], ".0f")


def offline(lab: Lab, crop: int) -> None:
    rows = []
    for name, method in TABLETOP_METHODS.items():
        runs = [learn_task(lab, *method, crop, seed) for seed in lab.seeds]
        chosen = success(lab, [one.policy for one in runs])
        last = success(lab, [last_checkpoint(one) for one in runs])
        rows.append([name, chosen, last, ", ".join(str(r.result["choice"]["step"]) for r in runs)])
    title = f"Success in % on the new task {TARGET} after 10 demonstrations, with --crop {crop}"
    print_table(title, ["method", "chosen checkpoint", "last checkpoint", "chosen steps"], rows)


def online(lab: Lab) -> None:
    """The result is the last policy, so that no evaluation has a say in it."""
    task, count, rows = tabletop(lab), steps(lab, 3000), []
    flags = ["--env", task.env, *task.flags, "--updates-per-step", "0.5", "--best-return", "1"]
    for name, pretrained in [("PTR", True), ("CQL, target alone", False)]:
        starts = [learn_task(lab, "ptr", pretrained, 0, seed).policy for seed in lab.seeds]
        runs = []
        for seed, start in zip(lab.seeds, starts, strict=True):
            data = tabletop_logs(lab, seed)[0 if pretrained else 1 :]
            runs.append(lab.train("ptr", data, count, seed, "--from", start, *flags))
        regret = spread([one.result["regret"]["mean"] for one in runs], ".2f")
        rows.append([name, success(lab, starts), success(lab, [r.policy for r in runs]), regret])
    title = f"Success in % on {TARGET}, before and after {count:,} steps in the environment"
    print_table(title, ["start", "before", "after", "regret in an episode"], rows)


def builtin(names: str) -> list[str]:
    return [f"benchmark://builtin-v0/{name}" for name in names.split()]


TRAINING = builtin("avl bignum calendar compress format json life pool regex sorts")
# newlib's stdatomic.h does not compile where pool includes it.
BARE_METAL = [program for program in TRAINING if not program.endswith("/pool")]
TEST = builtin("coroutine matrix sha256 sudoku uart vm")
TRIES = 8
SMALL_GRAPHS = ["--graph-rounds", "2", "--graph-width", "16", "--hidden", "32"]
# A search takes a loss back, so a move is worth what it saves at once.
GRAPH_FLAGS = {"ptr": ["--gamma", "0", "--alpha", "0.1"], "bc": ["--task-input"]}


def moves_tool(lab: Lab, folder: Path, *words: object) -> str:
    environment = {
        "PYTHONPATH": str(debian.ROOT / "python/src"),
        "BURNISH_BINARY": str(lab.binary),
        "GOMAXPROCS": "1",
    }
    script = Path(__file__).with_name("ptr_moves.py")
    return run([sys.executable, script, *map(str, words)], folder, environment).stdout


def tries(lab: Lab, algorithm: str, programs: Sequence[str], seed: int, *options: str) -> Path:
    """An episode of random moves on each program. BC would copy losses, so it gets only gains."""
    flags = [word for option in ("only-gains=true", *options) for word in ("--option", option)]
    flags += [word for program in programs for word in ("--task", program)]
    log = lab.dataset(Task("llvm-size-v0", tuple(flags)), "random", len(programs), seed)
    if algorithm != "bc":
        return log
    key = ["demonstrations", log]
    lab.keep(key, lambda folder: moves_tool(lab, folder, "demonstrations", log, "data-v0"))
    return lab.folder(*key) / "data-v0"


def learn_objective(lab: Lab, algorithm: str, seed: int) -> dict[str, Path]:
    """The prior logs are the costly part, and serve every seed."""
    thumb = "flags=" + " ".join(THUMB.clang_flags())
    prior = [tries(lab, algorithm, TRAINING, 200), tries(lab, algorithm, BARE_METAL, 201, thumb)]
    target = tries(lab, algorithm, TRAINING, seed, "reward=instructions")
    fresh = [*GRAPH_FLAGS[algorithm], *SMALL_GRAPHS, "--learning-rate", "0.003"]
    first = lab.train(algorithm, prior, steps(lab, 1000), seed, *fresh).policy
    count = steps(lab, 400)
    mixed = ["--from", first, "--prior-share", "0.5", "--learning-rate", "0.003", "--targets", "1"]
    mixed += ["--snapshots", "@last", "--snapshot-every", count]
    tuned = lab.train(algorithm, [*prior, target], count, seed, *mixed)
    alone = lab.train(algorithm, target, count, seed, *fresh).policy
    if algorithm == "bc":
        names = ["BC, fine-tuned", "BC, fine-tuned, last checkpoint", "BC, target alone"]
    else:
        names = ["PTR", "PTR, last checkpoint", "CQL, target alone"]
    return dict(zip(names, [tuned.policy, last_checkpoint(tuned), alone], strict=True))


def climb(lab: Lab, policies: Sequence[object], programs: Sequence[str], seed: int) -> list[float]:
    words = ["climb", *policies, "--programs", *programs, "--tries", TRIES, "--seed", seed]
    gains = lab.keep(words, lambda folder: json.loads(moves_tool(lab, folder, *words)))
    return [mean(of_policy) for of_policy in gains]


def compiler(lab: Lab) -> None:
    debian.install("libnewlib-dev")
    programs, columns = TEST[:2] if lab.quick else TEST, []
    for seed in lab.seeds:
        policies = {**learn_objective(lab, "ptr", seed), **learn_objective(lab, "bc", seed)}
        columns.append(climb(lab, [*policies.values(), "random"], programs, seed))
    rows = [
        [name, spread(gains, ".2f")]
        for name, gains in zip([*policies, "random moves"], zip(*columns, strict=True), strict=True)
    ]
    title = f"A new objective: IR instructions saved in {TRIES} tries, on {len(programs)} programs"
    print_table(title, ["method", "% of those of `-Oz`"], rows)


PARTS = {
    "ptr-tabletop": lambda lab: offline(lab, crop=0),
    "ptr-cropped": lambda lab: offline(lab, crop=1),
    "ptr-online": online,
    "ptr-compiler": compiler,
}
