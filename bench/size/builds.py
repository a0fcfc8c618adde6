"""Build Lua, bzip2, cJSON and LZ4 with their own build files, with clang -Oz and with burnish cc.

Both builds are tested, and their programs are measured and timed in turns. Then each project
is rebuilt from burnish's recipes in another folder, with an empty cache, in turns with clang.
The exit status is 1 if a test fails, a program grows or a rebuild gives other bytes, and 2
when the call is at fault.
"""

import argparse
import hashlib
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

import debian
import elf
import entry
import markdown
from commands import Failed, UsageError, run
from journal import Journal, Record
from product import Burnish
from projects import PROJECTS, Checkout, Project

RECIPES = "burnish-recipes.json"


def linked(tree: Path, pattern: str) -> list[Path]:
    paths = [path for path in sorted(tree.glob(pattern)) if path.is_file()]
    if programs := [path for path in paths if path.read_bytes().startswith(b"\x7fELF")]:
        return programs
    raise Failed(f"the build made no {tree / pattern}")


def digests(project: Project, tree: Path) -> dict[str, str]:
    return {
        str(path.relative_to(tree)): hashlib.sha256(path.read_bytes()).hexdigest()
        for pattern in project.programs
        for path in linked(tree, pattern)
    }


def in_turns(rounds: int, *tasks: Callable[[], float]) -> list[list[float]]:
    """Each task's times. The order flips with each round, so that drift favours none."""
    times: list[list[float]] = [[] for _ in tasks]
    for count in range(rounds):
        for index in sorted(range(len(tasks)), reverse=count % 2 == 1):
            times[index].append(tasks[index]())
    return times


class Trial:
    """All that is measured of one project."""

    def __init__(self, args: argparse.Namespace, project: Project) -> None:
        self.args, self.project, self.burnish = args, project, Burnish.of(args)
        self.folder: Path = args.work / Burnish.of(args).limit.replace(" ", "-") / project.package

    def checkout(self, name: str, through_burnish: bool) -> Checkout:
        tree, home = self.folder / name / "source", self.folder / name / "home"
        cc: list[str] = [str(self.args.clang)]
        env = {}
        if through_burnish:
            cc = [str(self.burnish.binary), "cc"]
            env = self.burnish.build_settings(home, tree) | {"BURNISH_RECIPES": str(tree / RECIPES)}
        return Checkout(tree, shlex.join(cc), env, self.args.jobs, self.args.clang)

    def fresh(self, name: str, through_burnish: bool) -> Checkout:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        checkout = self.checkout(name, through_burnish)
        shutil.copytree(debian.source(self.project.package), checkout.tree, symlinks=True)
        return checkout

    def test(self, checkout: Checkout) -> str:
        before = digests(self.project, checkout.tree)
        printed = self.project.test(checkout)
        if digests(self.project, checkout.tree) != before:
            raise Failed("the tests rebuilt the programs, and so did not test them")
        return printed

    def search(self) -> Record:
        plain, ours = self.fresh("clang", False), self.fresh("burnish", True)
        self.project.build(plain)
        seconds = self.project.build(ours)
        passed = self.burnish.passed_through(ours.tree, ours.env)
        if self.test(plain) != self.test(ours):
            raise Failed("the two builds print different results in the tests")
        sizes = {
            pattern: [[elf.stored_bytes(p) for p in linked(c.tree, pattern)] for c in (plain, ours)]
            for pattern in self.project.programs
        }
        return {"sizes": sizes, "seconds": seconds, "passed": passed}

    def run_times(self) -> Record:
        def task(checkout: Checkout) -> Callable[[], float]:
            commands = self.project.timed(checkout)
            return lambda: sum(run(command, cwd=checkout.tree).seconds for command in commands)

        tasks = [task(self.checkout(name, False)) for name in ("clang", "burnish")]
        in_turns(1, *tasks)  # Warms the file cache.
        return {"seconds": in_turns(self.args.runs, *tasks)}

    def rebuild_times(self) -> Record:
        searched = self.checkout("burnish", True).tree
        expected = digests(self.project, searched)

        def with_clang() -> float:
            return self.project.build(self.fresh("clang-again", False))

        def from_recipes() -> float:
            checkout = self.fresh("another-checkout", True)
            shutil.copy(searched / RECIPES, checkout.tree)
            checkout.env["BURNISH_LOCKED"] = "1"
            seconds = self.project.build(checkout)
            found = digests(self.project, checkout.tree)
            if other := [name for name, digest in expected.items() if found.get(name) != digest]:
                raise Failed(f"the recipes gave other bytes in {', '.join(other)}")
            return seconds

        return {"seconds": in_turns(self.args.rebuilds, with_clang, from_recipes)}


def time_cells(record: Record) -> list[str]:
    """The median of each, and of their ratio within a round, with that ratio's range."""
    if "error" in record:
        return [markdown.ABSENT] * 3
    plain, ours = record["seconds"]
    ratios = [after / before for before, after in zip(plain, ours, strict=True)]
    spread = f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"
    return [f"{median(plain):.2f}", f"{median(ours):.2f}", spread]


def print_tables(args: argparse.Namespace, results: dict[Project, dict[str, Record]]) -> bool:
    sizes, times, notes, problems = [], [], [], []
    for project, steps in results.items():
        failed = [f"{project.name}, {s}: {r['error']}" for s, r in steps.items() if "error" in r]
        problems += failed[:1] if "error" in steps["search"] else failed
        if "error" in (search := steps["search"]):
            continue
        for pattern, (plain, ours) in search["sizes"].items():
            name = f"`{Path(pattern).name}`" if len(plain) == 1 else f"{len(plain)} test programs"
            totals = [f"{sum(plain):,}", f"{sum(ours):,}", markdown.ratio(sum(ours), sum(plain))]
            sizes.append([f"{project.name}: {name}", *totals])
            if larger := sum(after > before for before, after in zip(plain, ours, strict=True)):
                problems.append(f"{project.name}: {larger} of {pattern} grew")
        cells = [*time_cells(steps["run"]), *time_cells(steps["rebuild"])]
        times.append([project.name, *cells, f"{search['seconds']:.0f}"])
        notes.append(f"{project.name} passed {project.tests}. Its run: {project.workload}.")
        if search["passed"]:
            notes.append(f"{project.name}: calls left to clang: {search['passed']}.")
    title = f"{args.clang_name}, burnish cc at {Burnish.of(args).limit} a file"
    header = ["program", "clang -Oz", "burnish", "burnish / clang"]
    markdown.print_table(f"Linked programs, bytes: {title}", header, sizes)
    header = ["project", "run: clang -Oz", "run: burnish", "ratio", "build: clang -Oz"]
    header += ["build: from recipes", "ratio", "build: with search"]
    markdown.print_table(f"Seconds to run, and to build with -j{args.jobs}", header, times)
    notes.append("Times are medians. A ratio is the median over rounds, with its range.")
    passed = "No program grew, and the recipes gave the same bytes in another folder."
    markdown.print_list([*notes, *(problems or [passed])])
    return not problems


def measure(args: argparse.Namespace, project: Project) -> dict[str, Record]:
    trial = Trial(args, project)
    journal = Journal(trial.folder / f"results-j{args.jobs}.jsonl", args.resume)
    steps = {"search": trial.search, "run": trial.run_times, "rebuild": trial.rebuild_times}
    for name, step in {} if args.print else steps.items():
        if name == "search" and args.retime:
            continue
        if name != "search" and "error" in journal.get("search"):
            break
        entry.progress(f"{project.name}: {name}")
        earlier = journal.get(name)
        if journal.measure(name, step) is not earlier and name == "search":
            journal.forget("run", "rebuild")
    return {name: journal.get(name) for name in steps}


def benchmark() -> bool:
    parser = entry.parser(__doc__, "bench-builds")
    add, names = parser.add_argument, {project.name.lower(): project for project in PROJECTS}
    add("projects", nargs="*", help=f"some of: {', '.join(names)}")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="of each build")
    add("--runs", type=int, default=11, metavar="N", help="of a program (default: %(default)s)")
    add("--rebuilds", type=int, default=3, metavar="N", help="of each (default: %(default)s)")
    add("--retime", action="store_true", help="keep the earlier search, and time it again")
    args = entry.parse(parser)
    if unknown := set(args.projects) - set(names):
        raise UsageError(f"{min(unknown)} is none of: {', '.join(names)}")
    if min(args.jobs, args.runs, args.rebuilds) < 1:
        parser.error("--jobs, --runs and --rebuilds must be at least 1")
    debian.install("make", "cmake", "binutils", "libc6-dev")
    chosen = [names[name] for name in args.projects or names]
    return print_tables(args, {project: measure(args, project) for project in chosen})


if __name__ == "__main__":
    sys.exit(entry.status_of(benchmark))
