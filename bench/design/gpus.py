"""Designs for a GPU whose own rows are few or absent, with and without those of the other GPUs."""

import itertools
import json
import math
import statistics
from collections.abc import Sequence
from pathlib import Path

import baselines
from lab import Lab
from markdown import bold, print_list, print_table
from scores import median
from tasks import PROPOSALS, Row, Task, caption, design, kept, manifest, tasks_of

TABLE = "gpu_conv6"
OWN_ROWS = (0, 16, 64)
# Of each other GPU's rows, drawn for each on its own.
SHARE = 0.2


def each_gpu(lab: Lab) -> list[Task]:
    """The manifest has tasks for only some GPUs, so a copy gets one for each."""
    source = manifest(lab)

    def extend(folder: Path) -> None:
        table = json.loads(source.read_text())["tables"][TABLE]
        table["file"] = str(source.parent / table["file"])
        task: dict[str, object] = {"table": TABLE, "candidates": None, "train": []}
        tasks = {gpu: {**task, "context": gpu} for gpu in table["context_rows"]}
        (folder / "manifest.json").write_text(
            json.dumps({"tables": {TABLE: table}, "tasks": tasks})
        )

    lab.keep(("a task for each GPU", source), extend)
    return tasks_of(lab.folder("a task for each GPU", source) / "manifest.json")


def proposed(lab: Lab, gpu: Task, own: Sequence[Row], others: Sequence[Row], seed: int) -> float:
    log = kept(lab, ("log", gpu.name, len(own), len(others), seed), [*others, *own])
    flags = ["--context", f"{gpu.table['context_column']}={gpu.name}"] if others else []
    return gpu.judge_file(design(lab, gpu, log, seed, *flags)["file"], own).score


def borrowed(gpu: Task, logs: Sequence[Sequence[Row]]) -> float:
    """What one would try without a model: the other GPUs' best designs, taken in turns."""
    ranked = [gpu.designs(sorted(log, key=gpu.objective)) for log in logs]
    turns = dict.fromkeys(design for rank in zip(*ranked, strict=False) for design in rank)
    return gpu.judge(list(turns)[:PROPOSALS], set()).score


def guessed(gpu: Task, others: Sequence[Row], seed: int) -> float:
    """Random combinations of the values in the other GPUs' logs."""
    values = [sorted(set(column)) for column in zip(*gpu.designs(others), strict=True)]
    return baselines.median_draw(gpu, list(itertools.product(*values)), seed).score


def scores_of(lab: Lab, gpu: Task, gpus: Sequence[Task], seed: int) -> dict[str, float]:
    logs = [other.draw(int(SHARE * len(other.rows)), seed) for other in gpus if other != gpu]
    others = list(itertools.chain(*logs))
    scores = {
        "random": guessed(gpu, others, seed),
        "the others' best": borrowed(gpu, logs),
    }
    for count in OWN_ROWS:
        own = gpu.draw(count, seed)
        if own:
            scores[f"{count} rows alone"] = proposed(lab, gpu, own, [], seed)
        scores[f"{count} rows and the others'"] = proposed(lab, gpu, own, others, seed)
    return scores


def transfer(lab: Lab) -> None:
    gpus = each_gpu(lab)
    runs = {gpu.name: [scores_of(lab, gpu, gpus, seed) for seed in lab.seeds] for gpu in gpus}
    names = list(runs[gpus[0].name][0])
    rows = [[gpu, *[median([s[n] for s in seeds]) for n in names]] for gpu, seeds in runs.items()]

    def mean(name: str) -> str:
        medians = [statistics.median(s[name] for s in seeds) for seeds in runs.values()]
        return f"{statistics.geometric_mean(medians):.3f}" if max(medians) < math.inf else "none"

    rows.append(bold(["geometric mean", *map(mean, names)]))
    print_table(f"A GPU with few rows of its own (`{TABLE}`)", ["GPU", *names], rows)
    print_list(
        [
            caption(lab),
            f"All rows are drawn uniformly: {SHARE:.0%} of each other GPU's. No GPU has features.",
        ]
    )


PARTS = {"gpus": transfer}
