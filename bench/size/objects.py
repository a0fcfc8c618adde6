"""Compile real libraries' files with clang -Oz, gcc -Os and burnish, and compare the objects.

A size is the bytes of all sections that are loaded and stored, unwind tables included, as
readelf lists them. Tables go to standard output and progress to standard error. The exit
status is 1 if a file failed or grew, and 2 when the call is at fault.
"""

import argparse
import shlex
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import elf
import entry
import files
import markdown
from commands import Command, run
from files import File
from journal import Journal, Record
from machines import MACHINES, THUMB, THUMB_OMIT_FP, Machine
from product import Burnish

DEFAULT_TARGETS = ("x86-64", "thumb")
BASELINE = "clang -Oz"


def compile_only(command: Command, file: File, output: Path) -> Record:
    run([*command, *file.flags, "-c", file.path, "-o", output])
    return {"bytes": elf.stored_bytes(output)}


class Bench:
    def __init__(self, args: argparse.Namespace, machine: Machine) -> None:
        self.args, self.machine, self.burnish = args, machine, Burnish.of(args)
        self.folder: Path = args.work / machine.name
        self.journal = Journal(self.folder / "results.jsonl", args.resume)
        self.setting = " ".join([f"{self.burnish.limit} a file", *shlex.split(args.flags)])

    def peers(self, cxx: bool) -> dict[str, Command]:
        clang, machine = self.args.clang, self.machine
        peers: dict[str, Command] = {BASELINE: [clang, "-Oz", *machine.clang_flags(cxx)]}
        if machine == THUMB:
            peers["no frame pointer"] = [clang, "-Oz", *THUMB_OMIT_FP.clang_flags(cxx)]
        return peers | {"gcc -Os": [machine.gcc, "-Os", *machine.flags]}

    def output(self, file: File, tool: str) -> Path:
        folder = self.folder / file.name
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{tool.replace(' ', '')}.o"

    def search(self, file: File) -> Record:
        output = self.output(file, "burnish")
        options = [*self.burnish.search_options(), *shlex.split(self.args.flags)]
        options += ["--save-recipe", str(output.with_name("recipe.json"))]
        flags = ["-Oz", *self.machine.clang_flags(file.cxx), *file.flags]
        report, seconds = self.burnish.optimize(file.path, output, options, flags)
        return {
            "bytes": elf.stored_bytes(output),
            "seconds": seconds,
            "claimed": [report["before"]["bytes"], report["after"]["bytes"]],
            "evals": (report.get("search") or {}).get("evals"),
            "stack_growth": (report.get("stack_growth") or {}).get("bytes"),
            "reason": report.get("reason"),
        }

    def key(self, file: File, tool: str) -> str:
        return f"{file.name}, {tool}" + (f" at {self.setting}" if tool == "burnish" else "")

    def measure(self, file: File) -> None:
        for tool, command in self.peers(file.cxx).items():
            work = partial(compile_only, command, file, self.output(file, tool))
            self.journal.measure(self.key(file, tool), work)
        if not self.args.baselines:
            self.journal.measure(self.key(file, "burnish"), partial(self.search, file))

    def record(self, file: File, tool: str) -> Record:
        return self.journal.get(self.key(file, tool))

    def relative(self, file: File, tool: str) -> float:
        """Where a tool gave no object its user keeps clang's, which counts as 1."""
        size, baseline = (self.record(file, name).get("bytes") for name in (tool, BASELINE))
        return size / baseline if size and baseline else 1.0

    def problems(self, file: File, tools: list[str]) -> list[str]:
        records = {tool: self.record(file, tool) for tool in tools}
        found = [
            f"{file.name}, {tool}: {r['error']}" for tool, r in records.items() if "error" in r
        ]
        if not found and "burnish" in records:
            claimed = records["burnish"]["claimed"]
            if claimed != (measured := [records[t]["bytes"] for t in (BASELINE, "burnish")]):
                found.append(f"{file.name}: burnish reports {claimed} bytes, readelf {measured}")
        return found

    def row(self, file: File, tools: list[str]) -> list[str]:
        sizes = [self.record(file, tool).get("bytes") for tool in tools]
        cells = [file.name, *map(markdown.number, sizes)]
        return cells + [markdown.ratio(size, sizes[0]) for size in sizes[-1:]]

    def print_table(self, chosen: list[File]) -> bool:
        """Report whether every file was compiled and none grew."""
        tools = [*self.peers(cxx=False), *([] if self.args.baselines else ["burnish"])]
        ratios = [[self.relative(file, tool) for file in chosen] for tool in tools]
        larger = [sum(ratio > 1 for ratio in column) for column in ratios]
        totals = [sum(self.record(f, tool).get("bytes", 0) for f in chosen) for tool in tools]
        rows = [self.row(file, tools) for file in chosen]
        rows.append(["total", *map(markdown.number, totals), markdown.ratio(totals[-1], totals[0])])
        means = [f"{geometric_mean(column):.3f}" for column in ratios]
        rows.append(markdown.bold([f"geometric mean of {len(chosen)} files", *means]))
        rows.append(markdown.bold([f"files larger than {BASELINE}", "", *map(str, larger[1:])]))
        title = f"{self.machine.name}, bytes: {self.args.clang_name}, {self.machine.gcc} "
        title += entry.compiler_version(self.machine.gcc)
        title += "" if self.args.baselines else f", burnish at {self.setting}"
        markdown.print_table(title, ["file", *tools, f"{tools[-1]} / clang"], rows)
        problems = [problem for file in chosen for problem in self.problems(file, tools)]
        markdown.print_list([*self.notes(chosen), *problems])
        return not problems and (self.args.baselines or not larger[-1])

    def notes(self, chosen: list[File]) -> list[str]:
        notes = [f"Flags: `{' '.join(self.machine.flags)}`."] if self.machine.flags else []
        if self.machine == THUMB:
            notes.append('"No frame pointer" is `clang -Oz -fomit-frame-pointer`.')
        records = {file.name: self.record(file, "burnish") for file in chosen}
        searched = {name: record for name, record in records.items() if "error" not in record}
        if searched and not self.args.baselines:
            seconds = [record["seconds"] for record in searched.values()]
            evals = median(record["evals"] or 0 for record in searched.values())
            growth = max(record["stack_growth"] or 0 for record in searched.values())
            notes.append(
                f"The median file took {median(seconds):.1f} s and {evals:.0f} evaluations, and the"
                f" slowest {max(seconds):.1f} s. By burnish's count no stack grew by more than"
                f" {growth} bytes."
            )
            notes += [f"{name}: {r['reason']}" for name, r in searched.items() if r["reason"]]
        return notes


def benchmark() -> bool:
    parser = entry.parser(__doc__, "bench-size")
    add = parser.add_argument
    add("files", nargs="*", help="libraries or files, as in lua or lvm.c")
    add("--target", action="append", choices=MACHINES, help="repeatable (default: x86-64, thumb)")
    add("--flags", default="", help="more for burnish optimize, as in --flags='--seed 2'")
    add("--baselines", action="store_true", help="leave burnish out")
    args = entry.parse(parser)
    chosen, passed = files.select(args.files), True
    for name in args.target or DEFAULT_TARGETS:
        MACHINES[name].install()
        bench = Bench(args, MACHINES[name])
        for count, file in enumerate([] if args.print else chosen, 1):
            bench.measure(file)
            ratio = "" if args.baselines else f"{bench.relative(file, 'burnish'):.3f}"
            entry.progress(f"[{count}/{len(chosen)}] {name} {file.name} {ratio}")
        passed &= bench.print_table(chosen)
    return passed


if __name__ == "__main__":
    sys.exit(entry.status_of(benchmark))
