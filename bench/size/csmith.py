"""Check that random programs print the same checksum after burnish optimize as at -O0.

A program that runs too long at -O0, or that clang's own -Oz gets wrong, is replaced and counted.
A failure keeps its folder, with its recipe and the fewest of the recipe's moves that still fail.
The exit status is 1 if a program failed, and 2 when the call is at fault.
"""

import argparse
import json
import platform
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import debian
import elf
import entry
import markdown
from commands import Command, Failed, TimedOut, run
from journal import Journal, Record
from machines import BOARD, MACHINES, Machine
from product import Burnish

# Programs take their machine and their flags from these in turn.
ROTA = ("x86-64",) * 7 + ("thumb",) * 2 + ("aarch64",)
FLAGS = ((), ("-ffunction-sections", "-fdata-sections"), ("-g", "-fomit-frame-pointer"))
VECTORS = Path(__file__).resolve().parent / "workloads/vectors.c"
SEEDS_EACH = 100
# Nearly all programs end in milliseconds or never. A result has longer, for a busy machine.
REFERENCE_SECONDS, RESULT_SECONDS = 1, 20
TOO_LONG, CLANG_WRONG = "too long at -O0", "wrong at plain -Oz"

Moves = list[dict[str, Any]]


def fewest(moves: Moves, fails: Callable[[Moves], bool]) -> Moves:
    """Drop ever smaller runs of moves, until the failure needs each one that is left."""
    width = max(len(moves) // 2, 1)
    while True:
        start, before = 0, len(moves)
        while start < len(moves):
            rest = moves[:start] + moves[start + width :]
            moves, start = (rest, start) if fails(rest) else (moves, start + width)
        if width == 1 and len(moves) == before:
            return moves
        width = max(width // 2, 1)


@dataclass(frozen=True)
class Program:
    burnish: Burnish
    machine: Machine
    folder: Path
    seed: int
    flags: tuple[str, ...]

    @property
    def source(self) -> Path:
        return self.folder / "program.c"

    def generate(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        # csmith takes the addresses of packed fields, which only x86 may read unaligned.
        options = [] if self.machine.name == "x86-64" else ["--no-packed-struct"]
        run(["csmith", "--seed", str(self.seed), *options, "-o", self.source], cwd=self.folder)

    def checksum(self, compiled: Path, timeout: float = RESULT_SECONDS) -> str:
        machine, linked = self.machine, compiled.with_suffix(".elf")
        processor = machine.triple.split("-")[0]
        emulator: Command = []
        library: Command = []
        if machine.newlib:
            emulator = BOARD
            library = ["--specs=rdimon.specs", VECTORS, "-Wl,--section-start=.vectors=0"]
        elif processor != platform.machine():
            emulator, library = [f"qemu-{processor}"], ["-static"]
        run([machine.gcc, *machine.flags, *library, compiled, "-o", linked])
        printed = run([*emulator, linked], timeout=timeout).stdout.strip()
        if not printed.startswith("checksum = "):
            raise Failed(f"it printed {printed!r}")
        return printed

    def with_clang(self, level: str) -> Path:
        compiled = self.folder / f"clang{level}.o"
        run([self.burnish.clang, level, *self.flags, "-c", self.source, "-o", compiled])
        return compiled

    def with_burnish(self, name: str, options: Command) -> tuple[Path, dict[str, Any]]:
        compiled = self.folder / f"{name}.o"
        report, _ = self.burnish.optimize(self.source, compiled, options, ["-Oz", *self.flags])
        return compiled, report

    def fault(self, compiled: Path, expected: str) -> str | None:
        try:
            printed = self.checksum(compiled)
        except Failed as error:
            return str(error).splitlines()[0]
        return None if printed == expected else f"{printed}, and at -O0 {expected}"

    def reduce(self, recipe_path: Path, expected: str) -> str:
        recipe = json.loads(recipe_path.read_text(encoding="utf-8"))
        path = recipe_path.with_name("reduced.json")

        def fails(moves: Moves) -> bool:
            path.write_text(json.dumps(recipe | {"moves": moves}, indent=2), encoding="utf-8")
            try:
                compiled, _ = self.with_burnish("reduced", ["--recipe", path])
            except Failed:
                return False
            return self.fault(compiled, expected) is not None

        if not fails(recipe["moves"]):
            return "its recipe does not repeat the failure"
        moves = fewest(recipe["moves"], fails)
        fails(moves)  # Leaves the files of the reduced recipe, and not of the last one tried.
        return f"{len(moves)} of {len(recipe['moves'])} moves repeat it: `{json.dumps(moves)}`"

    def search(self, expected: str, baseline: Path) -> Record:
        recipe = self.folder / "recipe.json"
        options: Command = [*self.burnish.search_options(), "--seed", str(self.seed)]
        compiled, report = self.with_burnish("burnish", [*options, "--save-recipe", recipe])
        if fault := self.fault(compiled, expected):
            return {"error": f"{fault}; {self.reduce(recipe, expected)}"}
        return {
            "ratio": elf.stored_bytes(compiled) / elf.stored_bytes(baseline),
            "moves": sorted({move["name"] for move in report.get("moves") or []}),
            "reason": report.get("reason"),
        }


def machine_of(args: argparse.Namespace, number: int) -> Machine:
    return MACHINES[args.target or ROTA[(number - 1) % len(ROTA)]]


def key_of(args: argparse.Namespace, number: int) -> str:
    return f"{machine_of(args, number).name}-{number}"


def test(args: argparse.Namespace, number: int) -> Record:
    machine, folder, replaced = machine_of(args, number), args.work / key_of(args, number), []
    flags = (*machine.clang_flags(), *FLAGS[number % len(FLAGS)], "-w", "-I/usr/include/csmith")
    for seed in range(number * SEEDS_EACH, (number + 1) * SEEDS_EACH):
        program = Program(Burnish.of(args), machine, folder, seed, flags)
        program.generate()
        try:
            expected = program.checksum(program.with_clang("-O0"), REFERENCE_SECONDS)
        except TimedOut:
            replaced.append(TOO_LONG)
            continue
        if program.fault(baseline := program.with_clang("-Oz"), expected):
            replaced.append(CLANG_WRONG)
            continue
        (folder / "flags.txt").write_text("\n".join(("-Oz", *flags, "")), encoding="utf-8")
        record = program.search(expected, baseline)
        if "error" not in record:
            shutil.rmtree(folder)
        return record | {"seed": seed, "replaced": replaced}
    raise Failed(f"none of {SEEDS_EACH} programs runs")


def row(label: str, records: list[Record]) -> list[str]:
    ratios = [record["ratio"] for record in records if "error" not in record]
    replaced = Counter(why for record in records for why in record.get("replaced", []))
    counts = [len(records), len(ratios), sum(ratio < 1 for ratio in ratios)]
    mean = markdown.number(geometric_mean(ratios) if ratios else None, ".3f")
    return [label, *map(str, counts), mean, str(replaced[TOO_LONG]), str(replaced[CLANG_WRONG])]


def print_table(args: argparse.Namespace, journal: Journal, numbers: list[int]) -> bool:
    records = {key_of(args, number): journal.get(key_of(args, number)) for number in numbers}
    groups: dict[str, list[Record]] = {}
    for number, record in zip(numbers, records.values(), strict=True):
        groups.setdefault(machine_of(args, number).name, []).append(record)
    rows = [row(name, group) for name, group in groups.items()]
    rows.append(markdown.bold(row("all", list(records.values()))))
    header = ["target", "programs", "same checksum", "made smaller", "size / clang -Oz"]
    header += [f"replaced: {TOO_LONG}", f"replaced: {CLANG_WRONG}"]
    title = f"csmith: {args.clang_name}, burnish at {Burnish.of(args).limit} a program"
    markdown.print_table(title, header, rows)
    moves = {name for record in records.values() for name in record.get("moves", [])}
    reasons = Counter(record["reason"] for record in records.values() if record.get("reason"))
    failures = [f"{key}: {record['error']}" for key, record in records.items() if "error" in record]
    notes = [f"The results use {len(moves)} kinds of move."]
    notes += [f"{times} kept clang's object: {reason}" for reason, times in reasons.most_common()]
    markdown.print_list(notes + failures)
    if failures:
        entry.progress(f"the failures are in {args.work}")
    return not failures


def benchmark() -> bool:
    parser = entry.parser(__doc__, "csmith", budget="2s")
    add = parser.add_argument
    add("numbers", nargs="*", type=int, help="single programs, from 1")
    add("--count", type=int, default=300, metavar="N", help="of programs (default: %(default)s)")
    add("--target", choices=MACHINES, help="default: of ten, seven x86-64, two thumb, one aarch64")
    args = entry.parse(parser)
    numbers = sorted(set(args.numbers)) or list(range(1, args.count + 1))
    args.work /= Burnish.of(args).limit.replace(" ", "-")
    journal = Journal(args.work / "results.jsonl", args.resume)
    if not args.print:
        debian.install("csmith", "libcsmith-dev", "qemu-user", "qemu-system-arm")
        for machine in {machine_of(args, number) for number in numbers}:
            machine.install()
        for done, number in enumerate(numbers, 1):
            record = journal.measure(key_of(args, number), partial(test, args, number))
            outcome = record.get("error") or f"{record['ratio']:.3f}"
            entry.progress(f"[{done}/{len(numbers)}] {record['key']} {outcome}")
    return print_table(args, journal, numbers)


if __name__ == "__main__":
    sys.exit(entry.status_of(benchmark))
