"""Whether `burnish learn` on half of a project's files improves the other half.

Every file of Lua, which no shipped policy has seen, is searched once with the shipped policy.
A seed then divides the files. One half's runs are merged into an empty store, `burnish learn`
runs there with its defaults, and the other half is searched again with what it learned, whether
or not that was adopted. A search has the same seed and evaluations before and after.
"""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import debian
import files
import size_collect
import size_corpus
from commands import Command, run
from lab import Lab
from machines import MACHINES
from markdown import print_list, print_table, spread
from size_corpus import Unit

EVALS = 12
SEARCH, NO_SEARCH = ("--evals", EVALS), ("--search", "none")
MODES: dict[str, Sequence[object]] = {f"{EVALS} evaluations": SEARCH, "no search": NO_SEARCH}
# What `burnish learn` needs.
LEAST_FILES = 8


def project(lab: Lab) -> list[Unit]:
    """Lua without the files that are only tables, or when quick a validation package."""
    if lab.quick:
        packages = {package.name: package for package in size_corpus.SPLITS["validation"]}
        sources = size_corpus.files_of(packages["libgsm"])
    else:
        paths = sorted(debian.source("lua5.4").glob("src/*.c"))
        sources = [files.File(f"lua/{path.name}", path, ("-DNDEBUG",)) for path in paths]
        sources = [f for f in sources if f.path.stem not in ("lctype", "lopcodes", "linit")]
    units = [size_corpus.unit_of(lab, file, MACHINES["x86-64"], test=True) for file in sources]
    return [unit for unit in units if unit and unit.bytes >= size_corpus.LEAST_BYTES]


def learn(lab: Lab, store: Path, half: Sequence[Unit], seed: int) -> dict[str, Any]:
    """Returns the command's evidence on C and C++, with its "cpu" seconds."""

    def compute(folder: Path) -> dict[str, Any]:
        home = {"BURNISH_HOME": str(folder / "home")}
        for unit in half:
            run([lab.binary, "dataset", "merge", store, "--input", unit.path], env=home)
        command: Command = [
            *(lab.binary, "learn", "--json", "--seed", str(seed), "-o", folder / "new.safetensors"),
            *("--clang", size_corpus.clang(), "--jobs", "1", "--budget", "4h"),
        ]
        done, cpu = size_corpus.with_cpu_seconds(lambda: run(command, env=home, timeout=5 * 3600))
        return {**json.loads(done.stdout)["targets"][0], "cpu": cpu}

    lesson: dict[str, Any] = lab.keep(["learn", seed, *(unit.name for unit in half)], compute)
    return lesson


def relative_sizes(
    lab: Lab, units: Sequence[Unit], options: Sequence[object], policy: str = "shipped"
) -> list[float]:
    """Of clang -Oz's. Only the shipped policy's searches are recorded."""
    words = [*options, "--jobs", 1, "--policy", policy, *["--no-record"] * (policy != "shipped")]
    reports = [size_collect.optimize(lab, unit, words, lab.work / "project") for unit in units]
    return [report["relative_size"] for report in reports]


def halves(lab: Lab) -> None:
    units = project(lab)
    relative_sizes(lab, units, SEARCH)
    store = lab.work / "project/data/episodes.db"
    count = max(len(units) // 2, LEAST_FILES)
    rows, ratios = [], {mode: list[float]() for mode in MODES}
    for seed in lab.seeds:
        order = random.Random(seed).sample(units, len(units))
        half, others = order[:count], order[count:]
        lesson = learn(lab, store, half, seed)
        row = [str(seed), lesson["before"], f"{lesson['overall']['ratio']:.4f}"]
        row.append("yes" if lesson["adopted"] else "no")
        for mode, options in MODES.items():
            before = relative_sizes(lab, others, options)
            after = relative_sizes(lab, others, options, lesson["output"])
            pairs = list(zip(before, after, strict=True))
            ratios[mode].append(geometric_mean(after) / geometric_mean(before))
            row.append(f"{geometric_mean(before):.4f} → {geometric_mean(after):.4f}")
            row.append(f"{sum(a < b for b, a in pairs)} / {sum(a > b for b, a in pairs)}")
        rows.append([*row, f"{lesson['cpu']:.0f} s"])
    heading = ["seed", "its test is against", "and finds", "adopted"]
    heading += [text for mode in MODES for text in (mode, "smaller / larger")] + ["CPU of learn"]
    title = f"`burnish learn` on {count} of {units[0].package}'s {len(units)} files"
    print_table(title, heading, rows)
    notes = [
        "Sizes are geometric means over the other files, as shares of clang -Oz's on x86-64,"
        " with the shipped policy and with the learned one."
    ]
    for mode, values in ratios.items():
        notes.append(f"With {mode}, size after over size before is {spread(values, '.4f')}.")
    print_list(notes)


PARTS = {"learn": halves}
