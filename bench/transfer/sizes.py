"""The shipped LLVM policy on the test packages: in searches, and with no search.

A staged search spends by shares of its budget, so the start of a long run is not a short run.
Each point of a curve is therefore a run of its own, and its value is that of the object which
the run wrote, after all checks. The seeds are the searches': there is one shipped policy.
--quick takes a few validation files, so that trying the script shows nothing of the test.
"""

import hashlib
import shutil
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

import curves
import debian
import elf
import files
import markdown
import size_collect
import size_corpus
from commands import Command, Failed, run
from curves import Curves, Point
from lab import Lab
from machines import Machine
from size_corpus import TARGETS, Unit

# The last is the full budget. A tenth and a third of it are among the others.
BUDGETS, QUICK_BUDGETS = (7, 25, 75), (2, 7, 21)
# Every method searches a file nine times, so all the files would take many hours.
SEARCHED_BYTES, SEARCHED_EVERY = 16_000, 3
QUICK_FILES, QUICK_SEARCHED, QUICK_BYTES = 8, 2, range(1500, 4000)
BASELINES = debian.ROOT / "bench/policies/baselines"
POLICY = debian.ROOT / "internal/shipped/policies/llvm.safetensors"
STAGED, GREEDY, LISTED, SHIPPED = "staged", "greedy", "fixed list", "shipped policy"


def units(lab: Lab, machine: Machine, searched: bool) -> list[Unit]:
    if lab.quick:
        found = (u for u in size_corpus.units(lab, "validation") if u.machine == machine.name)
        small = (u for u in found if u.path.suffix == ".c" and u.bytes in QUICK_BYTES)
        return list(islice(small, QUICK_SEARCHED) if searched else islice(found, QUICK_FILES))
    chosen = [size_corpus.unit_of(lab, file, machine, test=True) for file in files.select([])]
    every = [unit for unit in chosen if unit]
    return [u for u in every if u.bytes <= SEARCHED_BYTES][::SEARCHED_EVERY] if searched else every


def inputs(lab: Lab, count: int) -> str:
    return f"{count} {'validation' if lab.quick else 'test'} files"


def home_for(lab: Lab, *used: Path) -> Path:
    """Results are kept by their home, so those of another policy are never taken over."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in used))
    return lab.work / f"home-{digest.hexdigest()[:12]}"


def relative_size(unit: Unit, report: dict[str, Any]) -> float:
    size = elf.stored_bytes(Path(report["folder"]) / "out.o")
    claimed = report["before"]["bytes"], report["after"]["bytes"]
    if claimed != (unit.bytes, size):
        raise Failed(f"{unit.name}: burnish reports {claimed} bytes, readelf {unit.bytes, size}")
    return size / unit.bytes


def point(lab: Lab, chosen: Sequence[Unit], options: Sequence[object], home: Path) -> Point:
    reports = [size_collect.optimize(lab, u, [*options, "--no-record"], home) for u in chosen]
    return Point(
        mean(report["search"]["evals"] for report in reports),
        mean(report["wall"] for report in reports),
        geometric_mean(map(relative_size, chosen, reports)),
    )


def measure_curves(lab: Lab, machine: Machine, chosen: Sequence[Unit]) -> Curves:
    listed = BASELINES / f"fixed-list-{machine.name}.safetensors"
    methods: dict[str, tuple[list[object], Path]] = {
        STAGED: (["--policy", "none"], home_for(lab)),
        GREEDY: (["--policy", "none", "--search", "greedy"], home_for(lab)),
        LISTED: (["--policy", listed], home_for(lab, listed)),
        SHIPPED: (["--policy", "shipped"], home_for(lab, POLICY)),
    }
    return {
        method: [
            [
                point(lab, chosen, [*options, "--evals", evals, "--seed", seed], home)
                for evals in (QUICK_BUDGETS if lab.quick else BUDGETS)
            ]
            # Greedy search draws nothing at random, so one run stands for all seeds.
            for seed in ([0] * len(lab.seeds) if method == GREEDY else lab.seeds)
        ]
        for method, (options, home) in methods.items()
    }


def needed(seeds: Sequence[Sequence[Point]], plain: Sequence[Sequence[Point]]) -> list[str]:
    """What each seed spends to match plain search's last point, and that over plain search's."""
    evals, shares, times = [], [], []
    for own, other in zip(seeds, plain, strict=True):
        first, theirs = (
            next((p for p in curve if p.value <= other[-1].value), None) for curve in (own, other)
        )
        evals.append(f"{first.evals:.0f}" if first else "never")
        shares.append(markdown.ratio(first and first.evals, theirs and theirs.evals, ".2f"))
        times.append(markdown.ratio(first and first.seconds, theirs and theirs.seconds, ".2f"))
    return [", ".join(cells) for cells in (evals, shares, times)]


def searches(lab: Lab) -> None:
    panels = {}
    for machine in TARGETS:
        chosen = units(lab, machine, searched=True)
        title = f"{machine.name}, {inputs(lab, len(chosen))}"
        panels[title] = measured = measure_curves(lab, machine, chosen)
        best = min(STAGED, GREEDY, key=lambda name: curves.mean_curve(measured[name])[-1].value)
        rows = [
            [
                method,
                *(markdown.spread([p.value for p in ps], ".4f") for ps in zip(*seeds, strict=True)),
                *needed(seeds, measured[best]),
            ]
            for method, seeds in measured.items()
        ]
        header = ["search", *(f"--evals {n}" for n in (QUICK_BUDGETS if lab.quick else BUDGETS))]
        header += [f"evaluations to match {best}", f"over {best}'s", f"wall time over {best}'s"]
        markdown.print_table(f"{title}: size over clang -Oz", header, rows)
    plot = lab.work / "transfer-sizes.svg"
    curves.draw(plot, panels, "size over clang -Oz", "wall time for a file, s")
    markdown.print_list([
        f"The files are one in {SEARCHED_EVERY} of those whose object has at most"
        f" {SEARCHED_BYTES:,} bytes.",
        "Sizes are geometric means over the files, with the deviation between the seeds"
        f" {markdown.each(lab.seeds, 'd')}. Each budget is a run of its own.",
        "A search matches at the first budget whose size is no larger than the best plain search's"
        " at the full one, with the same seed. The evaluations are those that it then spent on the"
        " mean file, and the plain search is counted in the same way.",
        f"The curves are in {plot.name}.",
    ])  # fmt: skip


def large_files(lab: Lab) -> None:
    """Larger than any training file, and limited by time, so that forecasts must pay for theirs."""
    rows = []
    for machine in TARGETS:
        every = units(lab, machine, searched=False)
        chosen = every[:1] if lab.quick else [u for u in every if u.bytes > SEARCHED_BYTES]
        options, home = ["--seed", lab.seeds[0], "--no-record", "--policy"], home_for(lab, POLICY)
        plain, own = (
            [relative_size(u, size_collect.optimize(lab, u, [*options, p], home)) for u in chosen]
            for p in ("none", "shipped")
        )
        pairs = list(zip(own, plain, strict=True))
        means = (f"{geometric_mean(sizes):.4f}" for sizes in (plain, own))
        counts = f"{sum(a < b for a, b in pairs)}, {sum(a > b for a, b in pairs)}"
        rows.append([f"{machine.name}, {inputs(lab, len(chosen))}", *means, counts])
    header = ["files", STAGED, SHIPPED, "smaller, and larger, with the policy"]
    markdown.print_table("Larger files at the default budget: size over clang -Oz", header, rows)


def compile_both(lab: Lab, unit: Unit, policy: str, home: Path, folder: Path) -> dict[str, float]:
    """Times clang and then burnish cc, which has built another file before but not this one."""
    settings = {"HOME": home, "CLANG": size_corpus.clang(), "SEARCH": "none", "POLICY": policy}
    env = {f"BURNISH_{name}": str(value) for name, value in {**settings, "CONFIG": "none"}.items()}
    if not (first := home / f"{unit.machine}.c").with_suffix(".o").exists():
        home.mkdir(exist_ok=True)
        first.write_text("int twice(int n) { return 2 * n; }\n", encoding="utf-8")
        run([lab.binary, "cc", *unit.flags, "-c", first], home, env)
    shutil.rmtree(home / "cache/cc", ignore_errors=True)
    figures: dict[str, float] = {}
    compilers: dict[str, Command] = {"clang": [size_corpus.clang()], "cc": [lab.binary, "cc"]}
    for name, compiler in compilers.items():
        command = [*compiler, *unit.flags, "-c", unit.path, "-o", f"{name}.o"]
        done, cpu = size_corpus.with_cpu_seconds(partial(run, command, folder, env))
        if "burnish:" in done.stderr:
            raise Failed(f"{unit.name}: {done.stderr}")
        size = elf.stored_bytes(folder / f"{name}.o")
        figures |= {f"{name} bytes": size, f"{name} CPU": cpu, f"{name} wall": done.seconds}
    return figures


def everyday_build(lab: Lab, unit: Unit, policy: str) -> dict[str, float]:
    """The median of as many repeats as there are seeds, which must all give the same size."""
    home = home_for(lab, POLICY) if policy == "shipped" else home_for(lab)
    both, key = partial(compile_both, lab, unit, policy, home), [home, unit.machine, unit.name]
    repeats = [lab.keep(["cc", *key, n], both) for n in range(len(lab.seeds))]
    if len({repeat["cc bytes"] for repeat in repeats}) > 1:
        raise Failed(f"{unit.name}: two builds with no search gave different sizes")
    return {name: median(repeat[name] for repeat in repeats) for name in repeats[0]}


def no_search_column(lab: Lab, machine: Machine, policy: str) -> dict[str, str]:
    chosen = units(lab, machine, searched=False)
    recipe = BASELINES / f"fixed-recipe-{machine.name}.json"
    options, home = ["--search", "none", "--recipe", recipe], home_for(lab, recipe)
    fixed = [relative_size(u, size_collect.optimize(lab, u, options, home)) for u in chosen]
    builds = [everyday_build(lab, unit, policy) for unit in chosen]
    own = [build["cc bytes"] / build["clang bytes"] for build in builds]
    pairs = list(zip(own, fixed, strict=True))
    column = {
        "inputs": inputs(lab, len(chosen)),
        "size over `clang -Oz`": f"{geometric_mean(own):.4f}",
        "the same for the best fixed recipe": f"{geometric_mean(fixed):.4f}",
        "files smaller, and larger, than with that recipe": (
            f"{sum(a < b for a, b in pairs)}, {sum(a > b for a, b in pairs)}"
        ),
        "files larger than clang's": str(sum(ratio > 1 for ratio in own)),
    }
    for clock in ("CPU", "wall"):
        ours, clangs = ([build[f"{name} {clock}"] for build in builds] for name in ("cc", "clang"))
        ratios = [a / b for a, b in zip(ours, clangs, strict=True)]
        column[f"{clock} time over clang's: all files, the median file, the worst"] = markdown.each(
            [sum(ours) / sum(clangs), median(ratios), max(ratios)], ".2f"
        )
    return column


def no_search(lab: Lab) -> None:
    columns = {
        f"{machine.name}, `policy = {policy}`": no_search_column(lab, machine, policy)
        for machine in TARGETS
        for policy in ("shipped", "none")
    }
    rows = [[name, *(c[name] for c in columns.values())] for name in next(iter(columns.values()))]
    markdown.print_table("`burnish cc` with no search", ["", *columns], rows)
    markdown.print_list([
        "Sizes are geometric means. The fixed recipe gets the same checks, and clang's object"
        " stands in where it fails or loses.",
        "One file is compiled at a time, with no result in the cache. CPU time counts every"
        " process, and is what a build that keeps all cores busy pays.",
    ])  # fmt: skip


PARTS = {"size-searches": searches, "size-large": large_files, "no-search": no_search}
