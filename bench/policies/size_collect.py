"""Records searches on the corpus, for size_train.py to learn from."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import entry
import size_corpus
from commands import Command, Failed, run
from lab import Lab
from product import LONGEST_SECONDS
from size_corpus import Unit


def optimize(lab: Lab, unit: Unit, options: Sequence[object], home: Path) -> dict[str, Any]:
    """Searches once, and returns burnish's report with "wall" and "cpu" seconds and "folder".

    The folder holds out.o and recipe.json. The store of episodes is under home.
    """
    words = [str(word) for word in options]

    def search(folder: Path) -> dict[str, Any]:
        command: Command = [
            *(lab.binary, "optimize", unit.path, "-o", folder / "out.o", "--json"),
            *("--save-recipe", folder / "recipe.json", "--clang", size_corpus.clang()),
            *(*words, "--", *unit.flags),
        ]
        done, cpu = size_corpus.with_cpu_seconds(
            lambda: run(command, env={"BURNISH_HOME": str(home)}, timeout=LONGEST_SECONDS)
        )
        return {**json.loads(done.stdout), "wall": done.seconds, "cpu": cpu, "folder": str(folder)}

    report: dict[str, Any] = lab.keep([home, unit.machine, unit.name, *words], search)
    return report


def collect(lab: Lab, name: str, units: Iterable[Unit], options: Sequence[object]) -> Path:
    """Returns the BURNISH_HOME of that name, whose store has gained a search of each unit.

    Searches that an earlier call has recorded there with these options are not made again.
    """
    home, count, cpu = lab.work / name, 0, 0.0
    for unit in units:
        try:
            report = optimize(lab, unit, options, home)
        except Failed as error:  # One file must not end hours of work. The next call tries again.
            entry.progress(f"{unit.name}, {unit.machine}: {error}")
            continue
        count, cpu = count + 1, cpu + report["cpu"]
    if not count:
        raise Failed(f"no search for {name} succeeded")
    entry.progress(f"{name}: {count} searches, which took {cpu / 60:.1f} core-minutes")
    return home
