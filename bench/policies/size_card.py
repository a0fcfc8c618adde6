"""Writes the model card of the LLVM policy."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import files
from markdown import number
from size_corpus import Unit

PLAIN, FIXED, OURS = "no policy", "fixed list", "forecasts (shipped)"


@dataclass(frozen=True)
class Facts:
    training: Sequence[Unit]
    validation: Sequence[Unit]
    states: int
    tries: int
    decay: str
    compiler: str
    scale: dict[str, int]
    full: bool
    table: dict[str, dict[int, float]]
    """The size over clang's, by candidate and evaluations."""
    tested: bool
    """Whether there were enough files and evaluations to choose a default by."""
    default: bool


def packages(units: Sequence[Unit]) -> str:
    counts = Counter(unit.package for unit in units)
    return ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))


def machines(units: Sequence[Unit]) -> str:
    counts = Counter(unit.machine for unit in units)
    return " and ".join(f"{count} for {name}" for name, count in sorted(counts.items()))


def results(facts: Facts) -> str:
    limits = sorted(facts.table[PLAIN])
    header = ["guide", *[f"{n} evaluations" if n else "no search" for n in limits]]
    rows = [
        [name, *[number(sizes.get(n), ".3f") for n in limits]]
        for name, sizes in facts.table.items()
    ]
    lines = [header, ["---", *["---:"] * len(limits)], *rows]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)


def command(facts: Facts) -> str:
    if facts.full:
        return "`make policies ARGS=size` made it."
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in facts.scale.items())
    return f"It comes from `bench/policies/size_train.py {flags}`."


def verdict(facts: Facts) -> str:
    if facts.default:
        return "It beat plain search at each limit, so it is the default."
    if facts.tested:
        return "It did not beat plain search at each limit, so it needs `--policy shipped`."
    return "That is too small a test to choose a default by, so it needs `--policy shipped`."


def rivals(facts: Facts) -> str:
    if not facts.scale["rival_steps"]:
        return "BC, CQL, Cal-QL and the world model were not tried in this run."
    return (
        "BC, CQL, Cal-QL and the world model give no forecasts, and only order the moves of the"
        f" plain search. They had {facts.scale['rival_steps']:,} steps on samples of at most"
        f" {facts.scale['rival_searches']} searches of each machine, and were not tuned."
    )


def text(facts: Facts) -> str:
    tests = ", ".join(library.name for library in files.LIBRARIES)
    sizes = [unit.bytes for unit in facts.training]
    parts = [
        "# The shipped LLVM policy",
        "It forecasts how many bytes each move of `llvm-size-v0` saves or loses. The staged search"
        " spends its evaluations by those forecasts, and `--search none` makes the moves that are"
        f" expected to gain. {command(facts)}",
        "## Data",
        f"It was trained on {len(facts.training)} searches (`--search survey`) with clang"
        f" {facts.compiler} at `-Oz`, {machines(facts.training)}, of objects from {min(sizes):,} to"
        f" {max(sizes):,} bytes. They tried {facts.tries:,} moves from {facts.states:,} states."
        " The sources are Debian's. They were split by package before training, and the policy"
        " holds none of their text.",
        "| split | packages, with their searches |\n| --- | --- |\n"
        f"| training | {packages(facts.training)} |\n"
        f"| validation | {packages(facts.validation)} |\n"
        f"| test, for `make bench-transfer` only | {tests} |",
        "## Method",
        f"`burnish dataset export --by-state`, then `burnish train forecast --steps"
        f" {facts.scale['steps']} --weight-decay {facts.decay} --seed 1`: a graph network gives"
        " each move at each site a distribution of its immediate saving.",
        "## Candidates",
        "Sizes are geometric means over those of `clang -Oz`, on the validation files"
        f" ({machines(facts.validation)}), with one seed. They served to choose among"
        " candidates, so the test packages are the fair measure.",
        results(facts),
        f"{verdict(facts)} The fixed list is `forecast --blind` for each machine: it reads no"
        f" observation and steers the same search. {rivals(facts)}",
        "## Limits",
        "- It knows x86-64 and Thumb. Other machines get plain search, as with no libLLVM.\n"
        "- It saw no other clang, level, link map, LTO or `-ffunction-sections`.\n"
        "- Each search tries about a third of the settings, so it knows least about those.\n"
        "- It overfits easily, as it has seen only some hundred files: keep the weight decay.\n"
        "- Many single forecasts are wrong. Sizes and checks alone decide what is kept.",
    ]
    filled = [p if p[0] in "#|-" else textwrap.fill(p, 110, break_on_hyphens=False) for p in parts]
    return "\n\n".join(filled) + "\n"
