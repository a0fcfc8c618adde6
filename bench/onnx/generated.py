"""Say what the generated rules do for ONNX models: how many fire, and what they add.

Each model is optimized with them and without, and the judge of run.py times both results.
The runs with them are those of run.py, so --resume takes over what it has left.
A rule that moves an output past the tolerance, as any regrouping can in a quantized model,
is listed and does not count as firing. The exit status is 1 unless every result is equivalent.
"""

import argparse
import copy
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import process
import run
import suites
import tables
from suites import Model, UsageError


def firing(model: Model, args: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as home:
        command = [str(args.firing)]
        if model.entry.get("needs_inputs"):
            suites.write_inputs(model, Path(home, "inputs.npz"))
            command += ["-inputs", str(Path(home, "inputs.npz"))]
        done = process.run([*command, str(model.path), *model.shapes], run.environment(home))
    if done.status != 0 or (report := done.report()) is None:
        raise UsageError(f"{model.key}: {done.complaint()}")
    return report


def optimized(bench: run.Bench, model: Model) -> tuple[float | None, set[str]]:
    """The judge's speed-up, if the result is equivalent, and the rules that made it."""
    runtime = run.Runtime(metadata.version("onnxruntime"), Path(sys.executable))
    bench.measure(model, [runtime], tools=("burnish",))
    attempt = bench.log.attempts[model.key, "burnish"]
    used = {rule["name"] for rule in (attempt.report or {}).get("rules", [])}
    return tables.verdict_on(attempt, runtime.version).get("speedup"), used


def benchmark(args: argparse.Namespace) -> bool:
    models = suites.select(args.models or ["real", "zoo"], args.data, args.work)
    args.burnish = args.burnish.resolve()
    listing = process.run([str(args.burnish), "rules", "--generated", "--json"]).report() or {}
    names = {rule["name"] for rule in listing["rules"]}
    ablated = copy.copy(args)
    ablated.work, ablated.flags = args.work / "written", f"{args.flags} --generated=false"
    benches = [] if args.fire_only else [run.Bench(ablated), run.Bench(args)]

    lines = [["model", "fire", "matches", "offered", "in result", "without", "with", "gain"]]
    lines.append(["---", *["---:"] * (len(lines[0]) - 1)])
    fired: set[str] = set()
    offered: set[str] = set()
    kept: set[str] = set()
    speedups: list[tuple[float, float]] = []
    faults: list[str] = []
    equivalent = True
    matches = 0
    for count, model in enumerate(models, 1):
        print(f"[{count}/{len(models)}] {model.key}", file=sys.stderr, flush=True)
        suites.fetch(model, args.burnish)
        found = firing(model, args)
        fired |= set(found["fired"])
        offered |= set(found["offered"])
        matches += (places := sum(found["fired"].values()))
        faults += [f"- {model.name}, {rule}: {why}" for rule, why in found["failed"].items()]
        cells = [model.name, len(found["fired"]), places, len(found["offered"])]
        if benches:
            (without, _), (both, used) = (optimized(bench, model) for bench in benches)
            kept |= used & names
            if without is None or both is None:
                equivalent = False
                faults.append(f"- {model.name}: a result is missing or not equivalent")
            speedups.append((without or 1, both or 1))
            gain = both / without if without and both else None
            cells += [len(used & names), *map(tables.ratio, (without, both, gain))]
        lines.append([str(cell) for cell in cells])

    total = ["**all**", len(fired), matches, len(offered)]
    if speedups:
        first, second = (geometric_mean(column) for column in zip(*speedups, strict=True))
        total += [len(kept), *(f"**{x:.3f}×**" for x in (first, second, second / first))]
    lines.append([str(cell) for cell in total])
    print(f"### {len(names)} generated rules\n")
    print("\n".join("| " + " | ".join(line[: len(total)]) + " |" for line in lines))
    for label, rules in (("Fire", fired), ("In results", kept)):
        if rules:
            print(f"\n{label}: {', '.join(sorted(rules))}")
    if faults:
        print("\nThese changed the outputs:", *faults, sep="\n")
    return equivalent


def parse_arguments() -> argparse.Namespace:
    parser = run.argument_parser(__doc__)
    add = parser.add_argument
    add("--firing", type=Path, default=run.ROOT / "build/firing", help="the binary of ./firing")
    add("--fire-only", action="store_true", help="count the rules that fire, and time nothing")
    add("--resume", action="store_true", help="do only what is missing or has failed")
    parser.set_defaults(rejudge=False)
    return parser.parse_intermixed_args()


if __name__ == "__main__":
    sys.exit(run.exit_status(lambda: benchmark(parse_arguments())))
