"""Build a Cortex-M4 firmware with each compiler, run its checks under QEMU, and compare the images.

The firmware is in logger/. The exit status is 1 if a build fails its checks or computes other
results than the rest, and 2 when the call is at fault.
"""

import argparse
import json
import os
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import debian
import elf
import entry
import markdown
from commands import Command, UsageError, run
from journal import NOT_RUN, Journal, Record
from machines import BOARD, THUMB
from product import Burnish

FIRMWARE = Path(__file__).resolve().parent / "logger"
LIBRARIES = {"CJSON_DIR": "cjson", "LZ4_DIR": "lz4", "YAML_DIR": "libyaml"}
RAM_START = 0x20000000
QEMU_SECONDS = 120


@dataclass(frozen=True)
class Build:
    name: str
    label: str
    tool: str
    flags: str
    after: str | None = None
    """The build whose link this one has learnt from."""

    @property
    def baseline(self) -> str:
        return "clang-lto" if "-flto" in self.flags else "clang"


BUILDS = (
    Build("gcc", "arm-none-eabi-gcc -Os", "gcc", "-Os"),
    Build("clang", "clang -Oz", "clang", "-Oz"),
    Build("burnish", "burnish", "burnish", "-Oz"),
    Build("burnish-again", "burnish, second build", "burnish", "-Oz", after="burnish"),
    Build("gcc-lto", "arm-none-eabi-gcc -Os -flto", "gcc", "-Os -flto"),
    Build("clang-lto", "clang -Oz -flto", "clang", "-Oz -flto"),
    Build("burnish-lto", "burnish -flto", "burnish", "-Oz -flto"),
)


def examine(image: Path) -> Record:
    """Flash is the file that would be programmed, so it counts padding and RAM's first values."""
    binary, sections = image.with_suffix(".bin"), elf.loaded_sections(image)
    run(["arm-none-eabi-objcopy", "-O", "binary", image, binary])
    # The flat file, not the ELF one: nothing can reach RAM but through the start-up code.
    printed = run([*BOARD, binary, "-icount", "shift=0,sleep=off"], timeout=QEMU_SECONDS).stdout
    return {
        "flash": binary.stat().st_size,
        "prebuilt": sum(section.size for section in sections if section.name == ".prebuilt"),
        "ram": sum(section.size for section in sections if section.address >= RAM_START),
        **json.loads(printed.splitlines()[-1]),
    }


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.burnish = args, Burnish.of(args)
        self.journal = Journal(args.work / "results.jsonl", args.resume)
        self.setting = f"{self.burnish.limit} a file"
        self.setting += " or link" if args.evals else f" and {args.link_budget} a link"

    def key(self, build: Build) -> str:
        return build.name + (f" at {self.setting}" if build.tool == "burnish" else "")

    def configure(self, build: Build, folder: Path) -> Command:
        values: dict[str, str | Path] = {
            "CMAKE_C_COMPILER": THUMB.gcc if build.tool == "gcc" else self.args.clang,
            "CMAKE_C_FLAGS": build.flags,
            **{name: debian.source(package) for name, package in LIBRARIES.items()},
        }
        if build.tool == "burnish":
            launcher = f"{self.burnish.binary};cc"
            values |= {"CMAKE_C_COMPILER_LAUNCHER": launcher, "CMAKE_C_LINKER_LAUNCHER": launcher}
        options = [f"-D{name}={value}" for name, value in values.items()]
        return ["cmake", "-G", "Ninja", "-S", FIRMWARE, "-B", folder, *options]

    def make(self, build: Build) -> Record:
        place = self.args.work / (build.after or build.name)
        folder, home = place / "build", place / "home"
        if build.after and not home.exists():
            raise UsageError(f"{build.name} needs the build {build.after} first")
        shutil.rmtree(folder if build.after else place, ignore_errors=True)
        settings = self.burnish.build_settings(home, debian.ROOT)
        if not self.args.evals:
            settings["BURNISH_LINK_BUDGET"] = self.args.link_budget
        run(self.configure(build, folder), env=settings)
        made = run(["ninja", "-C", folder, f"-j{self.args.jobs}"], env=settings)
        passed = self.burnish.passed_through(folder, settings) if build.tool == "burnish" else ""
        return {"seconds": made.seconds, "passed": passed, **examine(folder / "logger.elf")}

    def row(self, build: Build, records: dict[str, Record]) -> list[str]:
        record, baseline = records[build.name], records[build.baseline]
        if "error" in record:
            return [build.label, "**failed**" if record["error"] != NOT_RUN else markdown.ABSENT]
        own = [r["flash"] - r["prebuilt"] if "flash" in r else None for r in (record, baseline)]
        return [
            build.label,
            markdown.number(record["flash"]),
            markdown.ratio(record["flash"], baseline.get("flash")),
            f"{record['prebuilt']:,} ({record['prebuilt'] / record['flash']:.0%})",
            markdown.ratio(own[0], own[1]),
            *(markdown.number(record[name]) for name in ("ram", "heap", "stack")),
            markdown.ratio(record["instructions"], baseline.get("instructions"), ".2f"),
            f"{record['seconds']:.0f}",
        ]

    def print_table(self, chosen: list[Build]) -> bool:
        records = {build.name: self.journal.get(self.key(build)) for build in BUILDS}
        header = ["build", "flash", "flash / clang", "of it prebuilt", "the rest / clang"]
        header += ["static RAM", "heap", "stack", "instructions run / clang", "build s"]
        title = f"Cortex-M4 firmware, bytes: {self.args.clang_name}, {THUMB.gcc} "
        title += f"{entry.compiler_version(THUMB.gcc)}, burnish at {self.setting}"
        markdown.print_table(title, header, [self.row(build, records) for build in chosen])
        shown = {build.label: records[build.name] for build in chosen}
        problems = [f"{label}: {r['error']}" for label, r in shown.items() if "error" in r]
        digests = {label: r["digest"] for label, r in shown.items() if "digest" in r}
        if len(set(digests.values())) > 1:
            problems.append(f"The builds computed different results: {digests}")
        passed = "Every build passed its checks under QEMU, and all computed the same results."
        notes = [
            "Ratios are to `clang -Oz`, or in a row with `-flto`, to `clang -Oz -flto`.",
            "Prebuilt is the code and constants of newlib-nano and libgcc, the same for all.",
            "Heap and stack are the most that the run used. The stack is measured by painting.",
        ]
        left = {label: r["passed"] for label, r in shown.items() if r.get("passed")}
        notes += [f"{label}: calls left to clang: {calls}." for label, calls in left.items()]
        markdown.print_list([*notes, *(problems or [passed])])
        return not problems


def benchmark() -> bool:
    parser = entry.parser(__doc__, "bench-firmware")
    add, names = parser.add_argument, [build.name for build in BUILDS]
    add("builds", nargs="*", help=f"some of: {', '.join(names)}")
    add("--link-budget", default="2m", help="of search, with -flto (default: %(default)s)")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="of the build")
    args = entry.parse(parser)
    if unknown := set(args.builds) - set(names):
        raise UsageError(f"{min(unknown)} is none of: {', '.join(names)}")
    chosen = [build for build in BUILDS if build.name in (args.builds or names)]
    THUMB.install()
    debian.install("cmake", "ninja-build", "qemu-system-arm")
    bench = Bench(args)
    for count, build in enumerate([] if args.print else chosen, 1):
        record = bench.journal.measure(bench.key(build), partial(bench.make, build))
        entry.progress(f"[{count}/{len(chosen)}] {build.name}", record.get("flash", "failed"))
    return bench.print_table(chosen)


if __name__ == "__main__":
    sys.exit(entry.status_of(benchmark))
