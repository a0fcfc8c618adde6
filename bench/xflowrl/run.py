"""Repeat chapter 4 of the XFlowRL thesis on ONNX Runtime, with an independent judge's timings.

Tables go to standard output, plots to the work folder, and progress to standard error. With no
stage named, all run. A stage that is named builds on what earlier calls have left.
"""

import argparse
import dataclasses
import shutil
import sys
from pathlib import Path
from typing import Any

import entry
import findings
import graphs
import plots
import stages
from commands import UsageError
from journal import NOT_RUN, Journal
from lab import Lab
from markdown import print_list
from referee import Referee

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
STAGES = ("search", "learn", "sweeps", "steps", "time")
SIZES = ", ".join(field.name for field in dataclasses.fields(graphs.Sizes))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", help=f"among {', '.join(STAGES)}")
    add("--quick", action="store_true", help="six small graphs, one seed and short training")
    add("--seed", type=int, action="append", metavar="N", help="run only this seed; repeatable")
    add("--size", action="append", default=[], metavar="NAME=VALUE", help="as in evals=8: " + SIZES)
    add("--hold-out", action="append", default=[], metavar="GRAPH", help="a training graph, too")
    add("--spare-cpu", type=int, metavar="N", help="a core for the work that times nothing")
    add("--burnish", type=Path, default=ROOT / "bin/burnish", help="the binary")
    add("--runner", type=Path, default=ROOT / "build/xflowrl-runner", help="runner/, built")
    add("--judge", type=Path, default=SHARED / "tools/judge_onnx.py", help="the judge's script")
    add("--data", type=Path, default=SHARED / "data/onnx", help="the folder of real/")
    add("--work", type=Path, help="where results go (default: build/xflowrl, or xflowrl-quick)")
    add("--plots", type=Path, help="where plots go (default: the work folder)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--resume", action="store_true", help="do only what is missing or has failed")
    mode("--print", action="store_true", help="print earlier results and run nothing")
    args = parser.parse_intermixed_args()
    if unknown := [stage for stage in args.stages if stage not in STAGES]:
        parser.error(f"{unknown[0]!r} is not one of the stages {', '.join(STAGES)}")
    return args


def resized(sizes: graphs.Sizes, change: str) -> graphs.Sizes:
    name, _, text = change.partition("=")
    try:
        old = dataclasses.asdict(sizes)[name]
        new: Any = (
            tuple(map(type(old[0]), text.split(","))) if type(old) is tuple else type(old)(text)
        )
    except (KeyError, ValueError) as error:
        raise UsageError(f"--size {change}: give NAME=VALUE for one of {SIZES}") from error
    return dataclasses.replace(sizes, **{name: new})


def prepare(args: argparse.Namespace) -> Referee:
    sizes = graphs.QUICK if args.quick else graphs.Sizes()
    for change in args.size:
        sizes = resized(sizes, change)
    if absent := {sizes.sweep_graph, *sizes.step_graphs} - set(sizes.graphs):
        raise UsageError(f"{absent.pop()} is in sweep_graph or step_graphs, and not in graphs")
    if absent_seeds := set(args.seed or ()) - set(sizes.seeds):
        raise UsageError(f"--seed {absent_seeds.pop()}: add it to --size seeds=1,2,3")
    for name in () if args.print else ("burnish", "runner", "judge"):
        if not getattr(args, name).is_file():
            raise UsageError(f"{getattr(args, name)} is missing: give --{name}")
    work = (args.work or ROOT / "build" / ("xflowrl-quick" if args.quick else "xflowrl")).resolve()
    selected = graphs.select(sizes.graphs, args.hold_out, args.data.resolve(), work)
    results = work / "results.jsonl"
    if results.exists() and not (args.stages or args.seed or args.resume or args.print):
        results.unlink()
        for folder in ("homes", "outputs", "policies"):
            shutil.rmtree(work / folder, ignore_errors=True)
    journal = Journal(results, args.resume)
    binaries = args.burnish.resolve(), args.runner.resolve()
    return Referee(Lab(*binaries, work, sizes, selected, journal, args.spare_cpu), args.judge)


def run_stages(referee: Referee, names: list[str], seeds: tuple[int, ...]) -> None:
    """All of one seed comes before the next, so that a run cut short has every table."""
    if "search" in names:
        stages.search(referee)
    for seed in seeds:
        if "learn" in names:
            stages.learn(referee, seed)
        if "sweeps" in names:
            stages.sweeps(referee, seed)
        if "steps" in names and seed == seeds[0]:
            stages.steps(referee)
    if "time" in names:
        stages.time(referee, seeds)
    referee.lab.settle()


def benchmark() -> bool:
    args = parse_arguments()
    referee = prepare(args)
    lab = referee.lab
    try:
        if not args.print:
            run_stages(referee, args.stages or list(STAGES), tuple(args.seed or lab.sizes.seeds))
    finally:
        lab.spare.shutdown(wait=False, cancel_futures=True)
    if args.print or not args.stages or "time" in args.stages:
        findings.print_all(referee)
        plots.write_all(referee, args.plots or lab.work)
    errors = {key: record.get("error", NOT_RUN) for key, record in lab.journal.records.items()}
    failures = [f"{key} failed: {error}" for key, error in errors.items() if error != NOT_RUN]
    print_list(failures)
    return not failures


if __name__ == "__main__":
    sys.exit(entry.status_of(benchmark))
