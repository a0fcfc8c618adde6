"""Optimize ONNX models with burnish and with onnxslim, and let an independent judge time both.

Speed-ups are against ONNX Runtime with all its optimizations on. Tables go to standard
output and progress to standard error. The exit status is 1 unless every model that burnish
wrote is equivalent, and 2 when the call is at fault.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import process
import suites
import tables
from results import Attempt, Log
from suites import Model, UsageError

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


@dataclass(frozen=True)
class Runtime:
    """A version of ONNX Runtime and the interpreter that has it."""

    version: str
    python: Path


def second_runtime(version: str, work: Path) -> Runtime:
    venv = work / f"ort-{version}"
    python = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pins = [f"{name}=={metadata.version(name)}" for name in ("numpy", "onnx")]
    install = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*install, f"onnxruntime=={version}", *pins], check=True, stdout=sys.stderr)
    return Runtime(version, python)


def environment(home: str) -> dict[str, str]:
    """Make burnish use the judge's runtime."""
    library = metadata.distribution("onnxruntime").locate_file("onnxruntime/capi")
    return os.environ | {"BURNISH_HOME": home, "BURNISH_ORT_LIB": str(library)}


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.folder: Path = args.work / f"threads-{args.threads}"
        self.log = Log(self.folder / "results.jsonl")

    def output(self, model: Model, tool: str) -> Path:
        return self.folder / model.suite / model.name / tool / "optimized.onnx"

    def run_burnish(self, model: Model, output: Path) -> process.Finished:
        command = [str(self.args.burnish), "optimize", str(model.path), "-o", str(output)]
        command += ["--json", "--no-record", "--threads", str(self.args.threads)]
        # The shipped policy was trained on some of these models. --flags can still ask for it.
        command += ["--policy", "none"]
        for shape in model.shapes:
            command += ["--shape", shape]
        if model.entry.get("needs_inputs"):
            inputs = output.with_name("inputs.npz")
            suites.write_inputs(model, inputs)
            command += ["--inputs", str(inputs)]
        # An empty home, so that no run gains from the measurements that another has cached.
        with tempfile.TemporaryDirectory() as home:
            return process.run(command + shlex.split(self.args.flags), environment(home))

    def run_onnxslim(self, model: Model, output: Path) -> process.Finished:
        return process.run([sys.executable, "-m", "onnxslim", str(model.path), str(output)])

    def optimize(self, model: Model, tool: str) -> None:
        output = self.output(model, tool)
        shutil.rmtree(output.parent, ignore_errors=True)
        output.parent.mkdir(parents=True)
        done = (self.run_burnish if tool == "burnish" else self.run_onnxslim)(model, output)
        error = None if done.status == 0 and output.exists() else done.complaint()
        size = model.path.stat().st_size
        attempt = Attempt(done.seconds, done.peak_bytes, size, error, done.report())
        self.log.add_attempt(model.key, tool, attempt)

    def judge(self, model: Model, tool: str, runtime: Runtime) -> None:
        command = [runtime.python, self.args.judge, model.path, self.output(model, tool)]
        command += ["--threads", self.args.threads]
        if model.manifest:
            command += ["--manifest", model.manifest]
        done = process.run([str(word) for word in command])
        verdict = done.report() or {"equivalent": False, "error": f"judge: {done.complaint()}"}
        self.log.add_verdict(model.key, tool, runtime.version, verdict)

    def measure(
        self, model: Model, runtimes: list[Runtime], tools: Iterable[str] = ("burnish", "onnxslim")
    ) -> None:
        suites.fetch(model, self.args.burnish)
        for tool in tools:
            earlier = self.log.attempts.get((model.key, tool))
            finished = earlier is not None and not earlier.error
            if not self.args.rejudge and not (self.args.resume and finished):
                self.optimize(model, tool)
            attempt = self.log.attempts.get((model.key, tool))
            if attempt is None or attempt.error:
                continue
            for runtime in runtimes:
                if self.args.rejudge or runtime.version not in attempt.verdicts:
                    self.judge(model, tool, runtime)

    def print_tables(self, models: list[Model], versions: list[str]) -> bool:
        """Report whether all that burnish wrote is equivalent."""
        threads = f"{self.args.threads} thread{'s' * (self.args.threads > 1)}"
        equivalent = True
        for version in versions:
            first = version == versions[0]
            origin = "" if first else f", optimized on {versions[0]}"
            for suite in dict.fromkeys(model.suite for model in models):
                rows = tables.rows(self.log, [m for m in models if m.suite == suite], version)
                print(f"### {suite}: ONNX Runtime {version}, {threads}{origin}\n")
                print(tables.table(rows, with_run=first), end="\n\n")
                equivalent &= all(row.burnish.get("equivalent") for row in rows)
        return equivalent


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("models", nargs="*", help="suites (real, cases, zoo, hub), model names, files or folders")
    add("--burnish", type=Path, default=ROOT / "bin/burnish", help="the binary")
    add("--judge", type=Path, default=SHARED / "tools/judge_onnx.py", help="the judge's script")
    add("--data", type=Path, default=SHARED / "data/onnx", help="the folder of real/ and cases/")
    add("--work", type=Path, default=ROOT / "build/bench", help="where models and results go")
    add("--threads", type=int, default=1, metavar="N", help="for burnish and for the judge")
    add("--flags", default="", help="more for burnish optimize, as in --flags='--budget 10s'")
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("--second-ort", metavar="VERSION", help="judge the same outputs on this version too")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--resume", action="store_true", help="do only what is missing or has failed")
    mode("--rejudge", action="store_true", help="judge earlier outputs again")
    mode("--print", action="store_true", help="print earlier results and run nothing")
    args = parser.parse_intermixed_args()
    if args.threads < 1:
        parser.error("--threads must be at least 1")
    return args


def benchmark(args: argparse.Namespace) -> bool:
    models, bench = suites.select(args.models, args.data, args.work), Bench(args)
    own = Runtime(metadata.version("onnxruntime"), Path(sys.executable))
    second = [args.second_ort] if args.second_ort not in (None, own.version) else []
    if not args.print:
        for flag, path in (("--burnish", args.burnish), ("--judge", args.judge)):
            if not path.is_file():
                raise UsageError(f"{path} is missing: give {flag}")
        args.burnish = args.burnish.resolve()
        runtimes = [own, *(second_runtime(version, args.work) for version in second)]
        for count, model in enumerate(models, 1):
            print(f"[{count}/{len(models)}] {model.key}", end=" ", file=sys.stderr, flush=True)
            bench.measure(model, runtimes)
            [row] = tables.rows(bench.log, [model], own.version)
            print(tables.ratio(row.burnish.get("speedup")), *row.notes(), file=sys.stderr)
    return bench.print_tables(models, [own.version, *second])


def exit_status(work: Callable[[], bool]) -> int:
    try:
        return 0 if work() else 1
    except UsageError as error:
        print(error, file=sys.stderr)
        return 2
    except subprocess.CalledProcessError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ninterrupted: go on with --resume", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(exit_status(lambda: benchmark(parse_arguments())))
