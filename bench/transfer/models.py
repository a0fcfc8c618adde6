"""The shipped ONNX policy against plain searches and a fixed list, on the test families.

Every search has a process and an empty cache of its own, so its wall time is real. A search's
own estimates flatter what it chose, so one more process then costs the states of all anew.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

import curves
import markdown
import model_corpus
from lab import Lab
from model_search import NOISE, Outcome, best_by, call, reached
from model_train import FIXED_LIST

PLAIN = {"greedy": "greedy", "backtracking": "backtracking", "beam": "beam"}
# These use up any budget, and a seed only draws their inputs, so one run stands for all seeds.
ONCE = ("backtracking", "beam")
POLICY = "shipped policy"
GUIDED = {"fixed list": f"list={FIXED_LIST}", POLICY: "greedy=shipped"}
# About what the default budget of `burnish optimize` leaves for the search.
BUDGET, QUICK_EVALS = "45s", 48
# A quick run spares the test families. These come after the validation models of a small training.
QUICK_MODELS = slice(13, 17)
EVALS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256)

Results = Mapping[str, Sequence[Mapping[str, Outcome]]]
"""By model, seed and method."""


def searches(lab: Lab, words: Sequence[str], seed: int) -> dict[str, Outcome]:
    methods = {**({"greedy": "greedy"} if lab.quick else PLAIN), **GUIDED}
    flags = [*words, f"--seed={seed}"]
    limit = f"--evals={QUICK_EVALS}" if lab.quick else f"--budget={BUDGET}"

    def search(name: str) -> Outcome:
        own = [*words, f"--seed={lab.seeds[0] if name in ONCE else seed}", limit, methods[name]]
        outcome: Outcome = lab.keep(own, lambda folder: call(lab, folder, "search", *own)[0])
        return outcome

    found = {name: search(name) for name in methods}
    bests = [best for outcome in found.values() for best in outcome["bests"]]

    def cost(folder: Path) -> Any:  # noqa: ANN401
        (folder / "recipes.json").write_text(json.dumps([best["moves"] for best in bests]))
        return call(lab, folder, "cost", *flags, folder / "recipes.json")

    for best, share in zip(bests, lab.keep([*flags, limit, "cost"], cost), strict=True):
        best["cost"] = share
    return found


def yardstick(found: Mapping[str, Outcome]) -> tuple[float, Outcome]:
    """The best result without a policy, and the plain search that first comes near it."""
    plain = [outcome for name, outcome in found.items() if name in PLAIN]
    goal = min(outcome["bests"][-1]["cost"] for outcome in plain)
    there = [(first["evals"], i) for i, o in enumerate(plain) if (first := reached(o, goal))]
    return goal, plain[min(there)[1]]


def needs(found: Mapping[str, Outcome], method: str | None, axis: str) -> tuple[float, bool]:
    """What a method, or the best plain one, spends to reach the goal; or all, and False."""
    goal, plain = yardstick(found)
    outcome = found[method] if method else plain
    first = reached(outcome, goal)
    return (first or outcome)[axis], first is not None


def spread(values: Sequence[float], digits: int) -> str:
    middle, low, high = (f"{x:.{digits}f}" for x in (mean(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low}–{high})"


def print_needs(results: Results, axis: str, unit: str, digits: int) -> None:
    methods, rows = [None, *GUIDED], []
    by_seed = list(zip(*results.values(), strict=True))
    for name, seeds in results.items():
        row = [name, spread([1 / yardstick(found)[0] for found in seeds], 2)]
        row.append(spread([yardstick(found)[1][axis] for found in seeds], digits))
        for method in methods:
            spent, there = zip(*(needs(found, method, axis) for found in seeds), strict=True)
            row.append(("" if all(there) else "over ") + spread(spent, digits))
        rows.append(row)
    whole = [sum(yardstick(found)[1][axis] for found in seed) for seed in by_seed]
    sums = [[sum(needs(found, m, axis)[0] for found in seed) for seed in by_seed] for m in methods]
    rows.append(["sum", "", *(spread(totals, digits) for totals in (whole, *sums))])
    for title, base in (("over plain search's need", sums[0]), ("over its whole run", whole)):
        shares = ([x / max(b, 1e-9) for x, b in zip(each, base, strict=True)] for each in sums)
        rows.append([title, "", "", *(spread(share, 2) for share in shares)])
    title = f"ONNX: {unit} to come within {NOISE:.0%} of the best result without a policy"
    markdown.print_table(title, ["model", "speed-up", "plain, whole run", "plain", *GUIDED], rows)


def curve(found: Sequence[Outcome]) -> list[curves.Point]:
    """A search's time at so many evaluations lies on the line between its known points."""
    points = []
    for evals in EVALS:
        seconds = []
        for outcome in found:
            marks = [(mark["evals"], mark["seconds"]) for mark in (*outcome["bests"], outcome)]
            low, early = max(mark for mark in marks if mark[0] <= evals)
            high, late = min((mark for mark in marks if mark[0] > evals), default=(evals, early))
            seconds.append(early + (late - early) * (evals - low) / max(high - low, 1))
        cost = geometric_mean(best_by(outcome, evals) for outcome in found)
        points.append(curves.Point(evals, mean(seconds), cost))
    return points


def models(lab: Lab) -> None:
    chosen = (
        model_corpus.models("validation")[QUICK_MODELS]
        if lab.quick
        else model_corpus.models("test")
    )
    results = {
        model.name: [searches(lab, words, seed) for seed in lab.seeds]
        for model, words in model_corpus.files(lab, chosen)
    }
    by_seed = list(zip(*results.values(), strict=True))
    lines = {m: [curve([found[m] for found in seed]) for seed in by_seed] for m in by_seed[0][0]}
    curves.draw(lab.work / "transfer-models.svg", {"ONNX models": lines}, "estimated time")
    shown = (2, 4, 8, 16, 32, EVALS[-1])
    rows = []
    for method, seeds in lines.items():
        cells = [[1 / points[EVALS.index(evals)].value for points in seeds] for evals in shown[:-1]]
        cells.append(
            [1 / geometric_mean(f[method]["bests"][-1]["cost"] for f in s) for s in by_seed]
        )
        rows.append([method, *(spread(cell, 3) for cell in cells)])
    title = "ONNX: estimated speed-up after so many evaluations, as a geometric mean"
    markdown.print_table(title, ["method", *map(str, shown[:-1]), "the end"], rows)
    print_needs(results, "evals", "evaluations", 0)
    print_needs(results, "seconds", "seconds", 1)


PARTS = {"models": models}
