"""Times a training step of burnish's networks beside PyTorch eager, and prints a Markdown table.

Both sides start from the same weights and batches, and take turns. It fails if their losses
differ, and never for a time.
"""

import argparse
import contextlib
import ctypes
import json
import math
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch

from networks import WORKLOADS, Tensors, Variant, Weights

CHECKED_STEPS = 8
TOLERANCE = 1e-3  # of the loss
TURN_SECONDS = 0.1
REST_SECONDS = 0.03  # for the other side's spinning threads to fall asleep

Summary = Callable[[list[float]], float]


class Side(Protocol):
    name: str

    def train(self, steps: int, threads: int) -> tuple[list[float], list[float]]:
        """Returns the seconds and the loss of each step."""


class Burnish:
    def __init__(self, process: subprocess.Popen[str], workload: str) -> None:
        self.process = process
        self.start = self.ask(open=workload)
        self.name: str = self.start["level"]

    def ask(self, **request: object) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply: dict[str, Any] = json.loads(self.process.stdout.readline() or sys.exit(1))
        return reply

    def train(self, steps: int, threads: int) -> tuple[list[float], list[float]]:
        reply = self.ask(steps=steps, threads=threads)
        return reply["seconds"], reply["losses"]


@contextlib.contextmanager
def burnish(worker: Path, workload: str, level: str = "") -> Iterator[Burnish]:
    env = os.environ | {"BURNISH_KERNELS": level}
    pipe = subprocess.PIPE
    with subprocess.Popen([worker], stdin=pipe, stdout=pipe, text=True, env=env) as process:
        yield Burnish(process, workload)


def tensors(matrices: dict[str, Any]) -> Tensors:
    return {
        name: torch.tensor(m["ints"])
        if "ints" in m
        else torch.tensor(m["floats"], dtype=torch.float32).view(m["rows"], -1)
        for name, m in matrices.items()
    }


class PyTorch:
    def __init__(self, variant: Variant, start: dict[str, Any]) -> None:
        weights = Weights(tensors(start["weights"]))
        self.name, self.onednn = variant.name, variant.onednn
        self.batches = [tensors(batch) for batch in start["batches"]]
        self.loss = variant.build(weights, self.batches)
        self.adam = torch.optim.Adam(weights.trained, lr=3e-4, fused=True)
        self.steps = 0

    def train(self, steps: int, threads: int) -> tuple[list[float], list[float]]:
        torch.set_num_threads(threads)
        torch.backends.mkldnn.enabled = self.onednn  # type: ignore[assignment]
        seconds, losses = [], []
        for _ in range(steps):
            start = time.perf_counter()
            loss = self.loss(self.batches[self.steps % len(self.batches)])
            torch.autograd.backward(loss)
            self.adam.step()
            self.adam.zero_grad()
            seconds.append(time.perf_counter() - start)
            losses.append(loss.item())
            self.steps += 1
        return seconds, losses


def favour_pytorch() -> None:
    """Spares it denormals, and the page faults of a heap that shrinks after every step."""
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def check_losses(workload: str, sides: Sequence[Side]) -> float:
    """Returns the largest relative difference from the first side, over the first updates."""
    want, *others = (side.train(CHECKED_STEPS, 2)[1] for side in sides)
    worst = 0.0
    for side, got in zip(sides[1:], others, strict=True):
        differences = [abs(g - w) / abs(w) for g, w in zip(got, want, strict=True)]
        if not all(d <= TOLERANCE for d in differences):
            sys.exit(f"{workload}: the losses differ\n{sides[0].name}: {want}\n{side.name}: {got}")
        worst = max(worst, *differences)
    return worst


def race(sides: Sequence[Side], threads: int, turns: int, summary: Summary) -> list[float]:
    """Returns each side's seconds for a step."""
    steps = [math.ceil(TURN_SECONDS / min(side.train(3, threads)[0])) for side in sides]
    seconds: list[list[float]] = [[] for _ in sides]
    for _ in range(turns):
        for side, count, times in zip(sides, steps, seconds, strict=True):
            time.sleep(REST_SECONDS)
            # The first step finds cold caches and sleeping threads.
            times += side.train(count + 1, threads)[0][1:]
    return [summary(times) for times in seconds]


def processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def measure(args: argparse.Namespace, name: str) -> tuple[str, float]:
    """Prints a workload's rows. Returns the best kernels' name and how far the losses differ."""
    with contextlib.ExitStack() as stack:
        ours = [stack.enter_context(burnish(args.worker, name))]
        if ours[0].name == "avx512":
            ours.append(stack.enter_context(burnish(args.worker, name, "avx2")))
        theirs = [PyTorch(variant, ours[0].start) for variant in WORKLOADS[name].variants]
        sides: list[Side] = [*ours, *theirs]
        difference = check_losses(name, sides)
        # PyTorch's threads can slow it, on a busy CPU many times over, and that is no win.
        tried: list[tuple[float, str]] = []
        for threads in sorted(args.threads or (1, 2)):
            seconds = race(sides, threads, args.turns, min if args.fastest else statistics.median)
            names = (f"{side.name}, on {threads}" for side in theirs)
            tried += zip(seconds[len(ours) :], names, strict=True)
            best, variant = min(tried)
            cells = [WORKLOADS[name].title, str(threads), f"{best * 1e3:.3g} ms ({variant})"]
            for side, own in zip(ours, seconds, strict=False):
                cells.append(f"{side.name}: {own * 1e3:.3g} ms, **{own / best:.2f}**")
            print("|", " | ".join((cells + cells[-1:])[:5]), "|", flush=True)
        return ours[0].name, difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"among {', '.join(WORKLOADS)}")
    parser.add_argument("--worker", type=Path, required=True, help="the built bench/learn/nn")
    parser.add_argument("--turns", type=int, default=10, help="for each side (10)")
    parser.add_argument("--threads", type=int, action="append", help="may be repeated (1 and 2)")
    parser.add_argument(
        "--fastest", action="store_true", help="the fastest step, not the median: for a busy CPU"
    )
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)}: choose among {', '.join(WORKLOADS)}")
    if min(args.turns, *args.threads or [1]) < 1:
        parser.error("--turns and --threads must be at least 1")
    favour_pytorch()

    print(f"{processor()}, PyTorch {torch.__version__} eager with fused Adam.")
    print(f"The {'fastest' if args.fastest else 'median'} step; in bold, over PyTorch's time.\n")
    print("| network | threads | PyTorch | burnish | burnish without AVX-512 |")
    print("| --- | --- | --- | --- | --- |")
    results = [measure(args, name) for name in args.workloads or WORKLOADS]
    level, difference = max(results)
    print(f"\nOver {CHECKED_STEPS} updates the losses agree to a relative {difference:.0e}.")
    if level != "avx512":
        print("This CPU has no AVX-512, so the last two columns are one measurement.")


if __name__ == "__main__":
    main()
