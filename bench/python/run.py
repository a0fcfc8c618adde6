"""Times steps from Python beside the same steps from Go, and the start of a fresh interpreter.

It prints Markdown tables. It fails if a side's results differ from Go's, and never for a time.
"""

import argparse
import contextlib
import itertools
import json
import math
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from commands import Command, Failed, UsageError, run
from episodes import CARTPOLE, LLVM, Episode, Played, Player, balancing, optimizing, variables
from markdown import ABSENT, print_list, print_table
from player import COPIES

HERE = Path(__file__).resolve().parent
# About 1,100 instructions. CompilerGym is given the source.
TASK = "benchmark://builtin-v0/sha256"
PROGRAM = HERE.parents[1] / "internal/llvm/corpus/programs/sha256.c"
EPISODE_STEPS = 20
STARTS = 3
START_SECONDS = 60
LIST_PASSES = """
import compiler_gym
with compiler_gym.make("llvm-v0") as env:
    no_ops = env.unwrapped.no_op_actions
    print(*(i for i, flag in enumerate(env.action_space.flags) if flag not in no_ops))
"""

PEER_NOTE = "CompilerGym compiles the source and runs the passes with its own LLVM, version 10."

GO, PEER = "go", "compilergym"
TITLES = {
    GO: "Go",
    "gymnasium": "Gymnasium",
    "vector": f"vector of {COPIES}",
    "drop-in": "drop-in",
    PEER: "CompilerGym",
}


@dataclass(frozen=True)
class Case:
    title: str
    env: str
    options: dict[str, str]
    sides: Sequence[str]
    rounds: Sequence[Sequence[Episode]]
    """The first is a warm-up."""


@dataclass(frozen=True)
class Bench:
    args: argparse.Namespace
    work: Path

    def command(self, side: str, env: str, options: dict[str, str]) -> Command:
        if side == GO:
            return [self.args.stepper, env, json.dumps(options)]
        if side == PEER:
            options = {"task": str(PROGRAM)}
        python = {"drop-in": self.args.drop_in, PEER: self.args.compilergym}.get(side)
        return [python or sys.executable, HERE / "player.py", side, env, json.dumps(options)]

    def variables(self, side: str, home: str = "home") -> dict[str, str]:
        if side == PEER:
            return {"PYTHONPATH": "", "PYTHONWARNINGS": "ignore"}
        return variables(self.args.burnish, self.work / home)

    def passes(self) -> list[int]:
        """The actions that run a pass. The others cost nothing, which would flatter the mean."""
        listing = run([self.args.drop_in, "-c", LIST_PASSES], env=self.variables("drop-in"))
        return [int(word) for word in listing.stdout.split()]

    def cases(self) -> Iterator[Case]:
        passes, seeds, count = self.passes(), itertools.count(), self.args.rounds + 1
        rounds = [
            [optimizing(next(seeds), passes, EPISODE_STEPS) for _ in range(COPIES)]
            for _ in range(count)
        ]
        ours = [GO, "gymnasium", "vector", "drop-in"]
        every = [*ours, PEER] if self.args.compilergym else ours
        task = {"task": TASK}
        yield Case("LLVM, cache off", LLVM, task | {"cache": "false"}, every, rounds)
        yield Case("LLVM, every step in the cache", LLVM, task, ours, rounds[:1] * count * 2)
        poles = [[balancing(next(seeds)) for _ in range(COPIES)] for _ in range(count * 4)]
        yield Case(CARTPOLE, CARTPOLE, {}, ours[:3], poles)

    def time_steps(self, case: Case) -> dict[str, list[float]]:
        """Returns each side's milliseconds a step in each round. Sides take turns at random."""
        times: dict[str, list[float]] = {side: [] for side in case.sides}
        order = random.Random(0)
        with contextlib.ExitStack() as stack:
            players = {
                side: stack.enter_context(
                    Player(self.command(side, case.env, case.options), self.variables(side))
                )
                for side in case.sides
            }
            for episodes in case.rounds:
                turns = order.sample(case.sides, len(case.sides))
                played = {side: players[side].play(episodes) for side in turns}
                steps = sum(len(episode["actions"]) for episode in episodes)
                for side in case.sides:
                    if side != PEER and not same(played[side], played[GO]):
                        raise Failed(f"{case.title}: {side} differs from Go on {episodes}")
                    times[side].append(1000 * played[side]["seconds"] / steps)
        return {side: each[1:] for side, each in times.items()}

    def time_start(self, side: str, env: str, home: str) -> float:
        options = {"task": TASK} if env == LLVM else {}
        command = [*self.command(side, env, options), "--first"]
        return float(run(command, env=self.variables(side, home), timeout=START_SECONDS).stdout)


def same(a: Played, b: Played) -> bool:
    """Go prints a float32 with fewer digits than Python does."""
    ours, theirs = (itertools.chain(p["returns"], *p["observations"]) for p in (a, b))
    return all(math.isclose(x, y, rel_tol=1e-6) for x, y in zip(ours, theirs, strict=True))


def signed(milliseconds: float) -> str:
    return f"{milliseconds:+.3f}".replace("-", "−")


def steps(bench: Bench) -> None:
    rows = []
    for case in bench.cases():
        print(case.title, file=sys.stderr, flush=True)
        times = bench.time_steps(case)
        for side, each in times.items():
            row = [case.title if side == GO else "", TITLES[side], f"{statistics.mean(each):.4f}"]
            if side != GO:
                extra = [ours - go for ours, go in zip(each, times[GO], strict=True)]
                error = statistics.stdev(extra) / math.sqrt(len(extra))
                row.append(f"{signed(statistics.mean(extra))} ± {error:.3f}")
            rows.append(row)
    print_table("A step", ["environment", "from", "ms", "more than Go, ms"], rows)
    print_list(
        [
            f"Every side takes the same random passes on {PROGRAM.name}, {EPISODE_STEPS} to an "
            "episode. The sides take turns, and ± is the standard error over the turns.",
            f"The vector's time is that of a call over {COPIES}. Its copies step in parallel, "
            "and Go's episodes one after another.",
            *([PEER_NOTE] if bench.args.compilergym else []),
        ]
    )


def start(bench: Bench) -> None:
    rows = []
    sides = [("gymnasium", CARTPOLE), ("gymnasium", LLVM), ("drop-in", LLVM), (PEER, LLVM)]
    for side, env in sides if bench.args.compilergym else sides[:-1]:
        homes = [f"{side}-{env}-{n}" for n in range(STARTS)]
        cells = [
            f"{statistics.median(bench.time_start(side, env, home) for home in homes):.2f}"
            for _ in range(1 if side == PEER else 2)
        ]
        rows.append([env, TITLES[side], *([ABSENT] if side == PEER else []), *cells])
    header = ["environment", "from", "empty cache, s", "warm cache, s"]
    print_table(f"Import to first observation, median of {STARTS} fresh interpreters", header, rows)


PARTS = {"steps": steps, "start": start}


def absolute(path: str) -> Path:
    """A link is kept, since that is what makes a virtual environment's Python its own."""
    return Path(path).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"among {', '.join(PARTS)}")
    add("--burnish", type=absolute, required=True, help="the binary")
    add("--stepper", type=absolute, required=True, help="the binary of ./stepper")
    add("--drop-in", type=absolute, required=True, metavar="PYTHON", help="one that has gym")
    add("--compilergym", type=absolute, metavar="PYTHON", help="one that has CompilerGym 0.2.5")
    add("--rounds", type=int, default=20, help=f"of {COPIES} LLVM episodes (%(default)s)")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose among {', '.join(PARTS)}")
    if args.rounds < 2:
        parser.error("give at least 2 --rounds")
    if args.compilergym and not args.compilergym.is_file():
        parser.error(f"{args.compilergym} is missing: give the path of a Python")
    with tempfile.TemporaryDirectory() as work:
        try:
            for part in args.parts or PARTS:
                PARTS[part](Bench(args, Path(work)))
        except (Failed, UsageError) as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            sys.exit(130)


if __name__ == "__main__":
    main()
