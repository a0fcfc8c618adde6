"""Tables for docs/benchmarks.md."""

import statistics
from collections.abc import Iterable, Sequence

ABSENT = "–"


def number(value: float | None, form: str = ",") -> str:
    return ABSENT if value is None else format(value, form)


def ratio(value: float | None, baseline: float | None, form: str = ".3f") -> str:
    return number(value / baseline if value is not None and baseline else None, form)


def each(values: Sequence[float], form: str) -> str:
    return ", ".join(format(value, form).replace("-", "−") for value in values)


def spread(values: Sequence[float], form: str = ".1f") -> str:
    """The mean, and the deviation between seeds if there are several."""
    mean = each([statistics.mean(values)], form)
    return f"{mean} ± {statistics.stdev(values):{form}}" if len(values) > 1 else mean


def bold(cells: Iterable[str]) -> list[str]:
    return [f"**{cell}**" if cell else "" for cell in cells]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        padded = [*cells, *[""] * (len(header) - len(cells))]
        print("| " + " | ".join(cell.replace("|", r"\|") for cell in padded) + " |")
    print()


def print_list(notes: Iterable[str]) -> None:
    if lines := [f"- {note}" for note in notes]:
        print(*lines, sep="\n", end="\n\n")
