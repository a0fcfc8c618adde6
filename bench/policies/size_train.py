"""Trains the LLVM policy and its two baselines on recorded searches, and writes its card.

`make policies` runs it at the scale of the shipped policy. Run alone, it takes another.
"""

import argparse
import json
import re
import shutil
import statistics
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

import debian
import entry
import files
import size_card
import size_collect
import size_corpus
from commands import run
from lab import Lab
from size_corpus import Unit

SHIPPED = debian.ROOT / "internal/shipped/policies"
BASELINES = debian.ROOT / "bench/policies/baselines"
MACHINES = [machine.name for machine in size_corpus.TARGETS]
SURVEY = ("--search", "survey", "--evals", 48, "--policy", "none", "--seed", 1)
# What plain search gets done on a median file in its default time, and a third and a tenth of it.
FULL, THIRD, TENTH = 75, 25, 7
# An evaluation tries a move in each function, so a smaller object teaches little for its price.
LEAST_BYTES, LEAST_FUNCTIONS = 1200, 7
# On fewer files a win may be luck, and makes no default.
LEAST_VALIDATION = 20
# The weight decay times the number of tries, so that more data are held back less.
PRIOR = 120
# Templates make an evaluation in these packages several times dearer.
SLOW = ("re2", "leveldb", "yaml-cpp", "ninja-build", "muparser", "libjsoncpp")


@dataclass(frozen=True)
class Scale:
    searches: int = 320
    """The most training searches."""
    validation: int = 20
    """The most validation files."""
    most_bytes: int = 16_000
    """The largest object, for both."""
    slow_files: int = 4
    """The most of each of the SLOW packages."""
    steps: int = 3000
    """Of the forecast learner."""
    rival_steps: int = 1200
    """Of the other learners. With 0 they are not tried."""
    most_evals: int = FULL
    """The longest validation search with a policy."""
    rival_searches: int = 40
    """The searches of each machine that they read, since their data repeat a graph for each try."""


QUICK = Scale(
    searches=4,
    validation=2,
    most_bytes=4000,
    slow_files=0,
    steps=50,
    rival_steps=10,
    rival_searches=2,
)


def chosen(lab: Lab, split: str, count: int, scale: Scale) -> Iterator[Unit]:
    offered: Counter[str] = Counter()

    def wanted(file: files.File) -> bool:
        offered[package := file.name.split("/")[0]] += 1
        return package not in SLOW or offered[package] <= scale.slow_files

    def suits(unit: Unit) -> bool:
        if not LEAST_BYTES <= unit.bytes <= scale.most_bytes:
            return False
        symbols = run(["nm", lab.folder("clang", unit.machine, unit.name) / "clang.o"]).stdout
        return len(re.findall(r" [TtW] (?!\$|OUTLINED)", symbols)) >= LEAST_FUNCTIONS

    return islice(filter(suits, size_corpus.units(lab, split, wanted)), count)


def store_of(home: Path) -> Path:
    return home / "data/episodes.db"


def collect(lab: Lab, units: Sequence[Unit]) -> dict[str, list[str]]:
    """Returns the recorded runs of each machine."""
    runs: dict[str, list[str]] = {machine: [] for machine in MACHINES}
    for unit in units:
        report = size_collect.optimize(lab, unit, SURVEY, lab.work / f"size-{unit.machine}")
        if name := report.get("record", {}).get("run"):
            runs[unit.machine].append(name)
    return runs


def export(lab: Lab, runs: dict[str, list[str]], *flags: object) -> list[dict[str, Any]]:
    """One dataset for each machine."""
    return [
        lab.call(
            *("dataset", "export", "--store", store_of(lab.work / f"size-{machine}")),
            *(*runs[machine], *flags, "-o", "@data-v0"),
        )
        for machine in MACHINES
    ]


def paths(exported: Sequence[dict[str, Any]]) -> list[Path]:
    return [Path(dataset["output"]) for dataset in exported]


def rivals(lab: Lab, runs: dict[str, list[str]], scale: Scale) -> dict[str, Path]:
    """These only order the moves, so they learn from gains alone."""
    if not scale.rival_steps:
        return {}
    runs = {machine: names[: scale.rival_searches] for machine, names in runs.items()}
    results = paths(export(lab, runs, "--results"))
    tries = paths(export(lab, runs, "--per-run", 48, "--gains"))
    small = ("--graph-rounds", 1, "--hidden", 32)
    q = (*small, "--gamma", 0.5, "--alpha", 0.1)
    steps = scale.rival_steps
    return {
        "BC on the results": lab.train("bc", results, steps, 1, *small).policy,
        "CQL": lab.train("cql", tries, steps, 1, *q).policy,
        "Cal-QL": lab.train("calql", tries, steps, 1, *q).policy,
        "world model": lab.train("world-model", tries, steps, 1, "--graph-rounds", 1).policy,
    }


Policies = dict[str, Path | str]
"""The --policy for each machine."""


def everywhere(policy: Path | str) -> Policies:
    return dict.fromkeys(MACHINES, policy)


def sizes(lab: Lab, units: Sequence[Unit], policies: Policies, evals: int) -> list[float]:
    """Each file's size over clang's. With no evaluations there is no search."""
    limit = ("--evals", evals, "--seed", 1) if evals else ("--search", "none")
    # The longest searches stay in a store of their own, to judge forecasts by.
    record = () if evals == FULL else ("--no-record",)
    home = lab.work / "size-validation"
    reports = [
        size_collect.optimize(lab, u, (*limit, "--policy", policies[u.machine], *record), home)
        for u in units
    ]
    return [report["relative_size"] for report in reports]


def fixed_recipe(lab: Lab, units: Sequence[Unit], fixed: Path) -> dict[str, Any]:
    """The settings that the fixed list mostly proposes, or the plain opening if that wins."""
    choices: list[Path | str] = [fixed, "none"]
    policy = min(
        choices, key=lambda p: statistics.geometric_mean(sizes(lab, units, everywhere(p), 0))
    )
    recipes: Counter[str] = Counter()
    for unit in units:
        options = ("--search", "none", "--policy", policy, "--no-record")
        report = size_collect.optimize(lab, unit, options, lab.work / "size-validation")
        recipe = json.loads((Path(report["folder"]) / "recipe.json").read_text(encoding="utf-8"))
        recipes[json.dumps([move for move in recipe["moves"] if "site" not in move])] += 1
    return {"version": 1, "target": "llvm", "moves": json.loads(recipes.most_common(1)[0][0])}


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def build(lab: Lab, scale: Scale) -> None:
    training = list(chosen(lab, "training", scale.searches, scale))
    runs = collect(lab, training)
    states = export(lab, runs, "--by-state")
    tries = sum(dataset["tries"] for dataset in states)
    decay = f"{PRIOR / tries:.2g}"
    policy = lab.train("forecast", paths(states), scale.steps, 1, "--weight-decay", decay).policy
    narrow = ("--blind", "--hidden", 1, "--graph-width", 1)
    lists = {
        machine: lab.train("forecast", data, 1, 1, *narrow).policy
        for machine, data in zip(MACHINES, paths(states), strict=True)
    }

    validation = list(chosen(lab, "validation", scale.validation, scale))
    guided = [n for n in (0, TENTH, THIRD, FULL) if n <= max(scale.most_evals, THIRD)]
    candidates: dict[str, tuple[Policies, Sequence[int]]] = {
        size_card.OURS: (everywhere(policy), guided),
        size_card.FIXED: (dict(lists), guided),
        size_card.PLAIN: (everywhere("none"), (0, TENTH, THIRD, FULL)),
        **{name: (everywhere(p), (THIRD,)) for name, p in rivals(lab, runs, scale).items()},
    }
    table = {
        name: {n: statistics.geometric_mean(sizes(lab, validation, policies, n)) for n in limits}
        for name, (policies, limits) in candidates.items()
    }
    ours, plain = table[size_card.OURS], table[size_card.PLAIN]
    if (best := min(table, key=lambda name: table[name][THIRD])) != size_card.OURS:
        entry.progress(f"{best} did better than the forecasts at {THIRD} evaluations")
    tested = len(validation) >= LEAST_VALIDATION and FULL in ours
    default = tested and all(ours[n] < plain[n] for n in ours)

    # A quick run only shows that all works, and must not replace what is shipped.
    shipped, baselines = (lab.work, lab.work) if lab.quick else (SHIPPED, BASELINES)
    baselines.mkdir(exist_ok=True)
    for machine, fixed in lists.items():
        shutil.copyfile(fixed, baselines / f"fixed-list-{machine}.safetensors")
        own = [unit for unit in validation if unit.machine == machine]
        own = own or [unit for unit in training if unit.machine == machine]
        write_json(baselines / f"fixed-recipe-{machine}.json", fixed_recipe(lab, own, fixed))
    shutil.copyfile(policy, shipped / "llvm.safetensors")
    write_json(shipped / "llvm.json", {"default": default, **FINE_TUNING})
    facts = size_card.Facts(
        training=training,
        validation=validation,
        states=sum(dataset["episodes"] for dataset in states),
        tries=tries,
        decay=decay,
        compiler=run([size_corpus.clang(), "-dumpversion"]).stdout.strip(),
        scale={field.name: getattr(scale, field.name) for field in fields(scale)},
        full=scale == Scale(),
        table=table,
        tested=tested,
        default=default,
    )
    (shipped / "llvm.md").write_text(size_card.text(facts), encoding="utf-8")
    print(size_card.results(facts))


# The best of four settings, on three training packages that a policy had been trained without.
FINE_TUNING = {
    "export": {"ByState": True},
    "steps": 300,
    "settings": {"learning-rate": "0.001", "weight-decay": "0.002"},
    "evals": THIRD,
}
PARTS = {"size": lambda lab: build(lab, QUICK if lab.quick else Scale())}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--burnish", type=Path, default=debian.ROOT / "bin/burnish")
    parser.add_argument("--work", type=Path, default=debian.ROOT / "build/policies")
    for field in fields(Scale):
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, type=int, default=field.default, help="(%(default)s)")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    scale = replace(Scale(), **{field.name: getattr(args, field.name) for field in fields(Scale)})
    build(Lab(args.burnish.resolve(), args.work.resolve(), [1], quick=False), scale)
    return True


if __name__ == "__main__":
    sys.exit(entry.status_of(main, resume="the same command"))
