"""Steps 64 to 72 sessions on one server while their clients are killed at random. It needs Linux.

Beside them, clients that own a child server are killed too. It fails if a result differs from
Go's, if the server grows, or if a session, a process or a file is left behind.
"""

import argparse
import contextlib
import ctypes
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

import burnish
from burnish._proto import burnish_pb2 as pb
from commands import Failed
from episodes import CARTPOLE, LLVM, Player, balancing, inherited, optimizing, variables
from markdown import print_table

# One client is killed at a time, so eight are always stepping.
CLIENTS, SESSIONS_EACH = 9, 8
OWNER_SESSIONS = 2
SECONDS_BETWEEN_KILLS = (0.5, 4.0)
SECONDS_TO_START, SECONDS_TO_END = 90, 10
PASSES = range(124)
# Shares of the run. Before the first, workers start and caches fill.
EARLY, LATE = (0.4, 0.6), (0.8, 1.0)
MOST_GROWTH = 1.15
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Sample:
    share: float
    figures: dict[str, float]


def write_known(stepper: Path, env: dict[str, str], file: Path) -> None:
    """Has Go play the episodes that the clients check themselves by."""
    passes = [optimizing(seed, PASSES, 12) for seed in range(16)]
    poles = [balancing(seed) for seed in range(64)]
    known = []
    for name, options, episodes in (
        (LLVM, {"task": "builtin-v0/crc"}, passes),
        (CARTPOLE, {}, poles),
        (LLVM, {"task": "builtin-v0/queens", "cache": "false"}, passes),
        (LLVM, {"task": "builtin-v0/dijkstra"}, passes),
    ):
        with Player([stepper, name, json.dumps(options)], env) as go:
            played = go.play(episodes)
        known.append({"env": name, "options": options, "episodes": episodes, "played": played})
    file.write_text(json.dumps(known))


def soon(holds: Callable[[], bool], seconds: float = SECONDS_TO_END) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def living(root: psutil.Process) -> list[psutil.Process]:
    """The descendants of a process that have not ended."""
    found = []
    for process in root.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Soak:
    def __init__(self, binary: Path, stepper: Path, work: Path) -> None:
        self.work, self.scratch = work, work / "tmp"
        self.scratch.mkdir()
        env = variables(binary, work / "home") | {"TMPDIR": str(self.scratch)}
        write_known(stepper, env, work / "known.json")
        self.env = inherited() | env
        self.address = f"unix:{self.scratch / 'socket'}"
        self.server = subprocess.Popen(
            [binary, "serve", "--listen", self.address, "--json"],
            env=self.env,
            stdout=subprocess.PIPE,
        )
        if not (self.server.stdout and self.server.stdout.readline()):
            raise Failed("the server did not start")
        self.observer = burnish.connect(self.address)
        # The last client is the one that owns a server.
        self.clients = [self.start(slot) for slot in range(CLIENTS + 1)]
        self.kills: Counter[bool] = Counter()

    def start(self, slot: int) -> subprocess.Popen[bytes]:
        shared = [slot * SESSIONS_EACH, SESSIONS_EACH, self.address]
        words = shared if slot < CLIENTS else [0, OWNER_SESSIONS]
        script = Path(__file__).with_name("soak_client.py")
        command = map(str, [sys.executable, script, self.work / "known.json", *words])
        with (self.work / "episodes").open("ab") as log:
            return subprocess.Popen(list(command), env=self.env, stdin=subprocess.PIPE, stdout=log)

    def replace(self, slot: int) -> None:
        with self.clients[slot] as client:
            client.kill()
        self.kills[slot == CLIENTS] += 1
        self.clients[slot] = self.start(slot)

    def sessions(self) -> int:
        reply = self.observer._call("Describe", pb.DescribeRequest())
        return pb.DescribeResponse.FromString(reply).sessions

    def measure(self) -> dict[str, float]:
        server, workers = psutil.Process(self.server.pid), []
        for worker in living(server):
            with contextlib.suppress(psutil.NoSuchProcess):
                workers.append(worker.memory_info().rss / 1e6)
        return {
            "server, MB": server.memory_info().rss / 1e6,
            "its workers, MB": sum(workers),
            "workers": len(workers),
            "open files": server.num_fds(),
            "sessions": self.sessions(),
        }

    def all_stepping(self) -> bool:
        for process in (self.server, *self.clients):
            if process.poll() is not None:
                raise Failed(f"{process.args!r} ended by itself, with {process.returncode}")
        return self.sessions() >= CLIENTS * SESSIONS_EACH

    def run(self, seconds: float, chance: random.Random) -> list[Sample]:
        if not soon(self.all_stepping, SECONDS_TO_START):
            raise Failed(f"only {self.sessions()} sessions are open after {SECONDS_TO_START} s")
        samples, start, next_kill = [], time.monotonic(), chance.uniform(*SECONDS_BETWEEN_KILLS)
        while (now := time.monotonic() - start) < seconds:
            samples.append(Sample(now / seconds, self.measure()))
            if self.all_stepping() and now >= next_kill:
                self.replace(CLIENTS if self.kills.total() % 4 == 3 else chance.randrange(CLIENTS))
                next_kill = now + chance.uniform(*SECONDS_BETWEEN_KILLS)
            time.sleep(0.25)
        return samples

    def finish(self) -> dict[str, list[str]]:
        """Ends the clients, half of them by a kill, and then the server. Returns what is left."""
        for client in self.clients[::2]:
            client.kill()
        for client in self.clients[1::2]:
            client.communicate(timeout=6 * SECONDS_TO_END)
            if client.returncode:
                raise Failed(f"{client.args!r} ended with {client.returncode}")
        soon(lambda: self.sessions() == 0)
        sessions = ["a session"] * self.sessions()
        self.server.terminate()
        self.server.communicate(timeout=SECONDS_TO_END)
        if self.server.returncode:
            raise Failed(f"the server ended with {self.server.returncode}")
        soon(lambda: not living(psutil.Process()))
        return {
            "sessions": sessions,
            "processes": [" ".join(p.cmdline()) for p in living(psutil.Process())],
            "sockets and files": [str(p.relative_to(self.work)) for p in self.scratch.rglob("*")],
        }


def report_growth(samples: Sequence[Sample]) -> list[str]:
    rows, faults = [], []
    for name in samples[0].figures:
        early, late = (
            statistics.median(s.figures[name] for s in samples if low <= s.share < high)
            for low, high in (EARLY, LATE)
        )
        every = [s.figures[name] for s in samples]
        rows.append([name, *(f"{x:.0f}" for x in (early, late, min(every), max(every)))])
        if name.endswith("MB") and late > MOST_GROWTH * early:
            faults.append(f"{name} grew from {early:.0f} to {late:.0f}")
    windows = [f"median, {low:.0%} to {high:.0%} of the run" for low, high in (EARLY, LATE)]
    print_table("The shared server", ["", *windows, "least", "most"], rows)
    return faults


def report_work(soak: Soak, left: dict[str, list[str]]) -> list[str]:
    steps: Counter[str] = Counter()
    checked: Counter[str] = Counter()
    for line in (soak.work / "episodes").read_text().splitlines():
        name, taken, was_checked = line.split()
        steps[name] += int(taken)
        checked[name] += int(was_checked)
    counts = {
        **{f"steps of {name}": steps[name] for name in (LLVM, CARTPOLE)},
        "episodes compared with Go's, all equal": checked.total(),
        "clients of the shared server killed": soak.kills[False],
        "clients killed that owned a server": soak.kills[True],
        **{f"{kind} left": len(things) for kind, things in left.items()},
    }
    print_table("The run", ["", "count"], [[name, f"{n:,}"] for name, n in counts.items()])
    faults = [f"left behind: {thing}" for things in left.values() for thing in things]
    return faults + [f"no episode of {n} was checked" for n in (LLVM, CARTPOLE) if not checked[n]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--burnish", type=Path, required=True, help="the binary")
    parser.add_argument("--stepper", type=Path, required=True, help="the binary of ./stepper")
    parser.add_argument("--seconds", type=float, default=300, help="(%(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the kills")
    args = parser.parse_args()
    if not args.seconds >= 20:
        parser.error("give at least 20 --seconds")
    # Orphans become children of this process, so none can go unseen.
    if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        parser.error("the soak needs Linux, to adopt the processes that clients leave")
    with tempfile.TemporaryDirectory() as work:
        try:
            soak = Soak(args.burnish.resolve(), args.stepper.resolve(), Path(work))
            samples = soak.run(args.seconds, random.Random(args.seed))
            faults = report_growth(samples) + report_work(soak, soak.finish())
        except (Failed, subprocess.TimeoutExpired) as error:
            faults = [str(error)]
        finally:
            for process in living(psutil.Process()):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
