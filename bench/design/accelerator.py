"""Offline design on the analytical accelerator model, by the thesis's protocol (section 10.3)."""

import csv
import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import debian
from commands import run
from lab import Lab
from markdown import ABSENT, bold, print_list, print_table
from tasks import Row, write

ZOO = (
    "resnet18",
    "resnet50",
    "inceptionv3",
    "squeezenet1.1",
    "shufflenetv2",
    "regnety",
    "densenet",
    "mobilenetv3",
    "bert",
    "vit",
)
# A run of PRIME costs several of the default method. It therefore gets the thesis's kind of
# log for a network of each family, and the other kind for one.
FOR_PRIME = {"resnet50": ("slowest",), "mobilenetv3": ("slowest", "uniform"), "bert": ("slowest",)}
SEVERAL = ("resnet18", "squeezenet1.1", "shufflenetv2", "densenet")
UNSEEN = "mobilenetv3"

AREA = 29  # mm², the default of the commands; the thesis states it to the optimizer, too
ROWS = 2000  # of one application's log
SHARED_ROWS = 1000  # for each application in a log of several
QUICK_ROWS = 400
PROPOSALS = 256  # as the thesis evaluates
FIRST = 16  # as many as burnish proposes by default
RESTARTS = 12  # of annealing, each of 50,000 steps
LOGS = {"slowest": "the slowest feasible designs", "uniform": "uniformly drawn designs"}


@dataclass(frozen=True)
class Problem:
    logged: tuple[str, ...]
    targets: tuple[str, ...]
    rows: int
    # The kinds of log on which PRIME runs.
    prime: tuple[str, ...]

    @property
    def name(self) -> str:
        if self.logged == self.targets:
            return " + ".join(self.targets)
        return f"{' + '.join(self.targets)}, unseen, from {' + '.join(self.logged)}"


@dataclass(frozen=True)
class Latencies:
    """The best that each way finds, in milliseconds. It is infinite if no design is feasible."""

    feasible_rows: int
    logged: float
    online: float
    first: float
    default: float
    prime: float | None


def models(names: Sequence[str]) -> list[str]:
    return [f"zoo:{name}" for name in names]


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def feasible(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["feasible"] == "true"]


def log_of(lab: Lab, network: str, size: int, kind: str, seed: int) -> list[Row]:
    """Both kinds have the same infeasible rows, and as many feasible ones."""
    words = ["design", "sample", *models([network]), "-n", 2 * size, "--seed", seed]
    pool = read(Path(lab.call(*words, "-o", "@pool.csv")["output"]))
    if kind == "uniform":
        return pool[:size]
    ranked = sorted(range(len(pool)), key=lambda i: -float(pool[i]["latency_ms"] or 0))
    slowest = set(ranked[: len(feasible(pool[:size]))])
    failed = {i for i in range(size) if pool[i]["feasible"] != "true"}
    return [pool[i] for i in sorted(slowest | failed)]


def evaluate(lab: Lab, folder: Path, designs: Path, targets: Sequence[str]) -> list[float]:
    result = lab.run(folder, "design", "evaluate", designs, *models(targets))
    return [design.get("latency_ms", math.inf) for design in result["designs"]]


@functools.cache
def searcher(work: Path) -> Path:
    binary = work / "accelerator-search"
    run(["go", "build", "-o", binary, "./bench/design/search"], debian.ROOT, {"CGO_ENABLED": "0"})
    return binary


def search(lab: Lab, on: Sequence[str], targets: Sequence[str], *flags: object) -> list[float]:
    """Searches with the model at hand, and evaluates the designs found on the targets."""

    def compute(folder: Path) -> list[float]:
        found = run([searcher(lab.work), *map(str, flags), *models(on)], env={"GOMAXPROCS": "1"})
        (folder / "found.csv").write_text(found.stdout)
        return evaluate(lab, folder, folder / "found.csv", targets)

    latencies: list[float] = lab.keep(["search", *flags, *on, "for", *targets], compute)
    return latencies


def measure(lab: Lab, problem: Problem, kind: str, seed: int) -> Latencies:
    size = QUICK_ROWS if lab.quick else problem.rows
    rows = [row for network in problem.logged for row in log_of(lab, network, size, kind, seed)]
    key = ["accelerator", problem.name, kind, len(rows), seed]

    def propose(*flags: object) -> list[float]:
        def compute(folder: Path) -> list[float]:
            words = ["design", write(folder / "log.csv", rows), "--minimize", "latency_ms", *flags]
            words += ["--limit", f"area_mm2<={AREA}"]
            if problem.logged != problem.targets:
                lab.run(folder, "design", "features", *models(problem.targets), "-o", "@new.csv")
                words += ["--features", "@new.csv"]
                words += [f"--context=application={name}" for name in problem.targets]
            lab.run(folder, *words, "-n", PROPOSALS, "--seed", seed, "-o", "@proposals.csv")
            return evaluate(lab, folder, folder / "proposals.csv", problem.targets)

        latencies: list[float] = lab.keep([*key, "design", *flags], compute)
        return latencies

    def best_logged(folder: Path) -> float:
        designs = write(folder / "logged.csv", feasible(rows))
        return min(evaluate(lab, folder, designs, problem.targets))

    # A step of the online search evaluates a design on every logged application.
    steps = len(feasible(rows)) // len(problem.logged)
    steps += PROPOSALS if problem.logged == problem.targets else 0
    flags = ["-feasible", steps, "-keep", PROPOSALS, "-seed", seed]
    default = propose()
    prime = ["--method", "prime", *(["--steps", 20] if lab.quick else [])]
    return Latencies(
        feasible_rows=len(feasible(rows)),
        logged=lab.keep([*key, "logged"], best_logged),
        online=min(search(lab, problem.logged, problem.targets, *flags)),
        first=min(default[:FIRST]),
        default=min(default),
        prime=min(propose(*prime)) if kind in problem.prime else None,
    )


def gain(baseline: float, found: float) -> float:
    """A method that finds nothing feasible gains 0, and two that find nothing are equal."""
    return 1.0 if baseline == found else baseline / found


def ratios(runs: Sequence[Latencies], best: float) -> list[list[float]]:
    """For each column its value in each seed, or none if the method was not run."""
    prime = [(r, r.prime) for r in runs if r.prime is not None]
    return [
        [gain(r.logged, r.default) for r in runs],
        [gain(r.logged, found) for r, found in prime],
        [gain(r.online, r.default) for r in runs],
        [gain(r.online, found) for r, found in prime],
        [r.logged / best for r in runs],
        [r.online / best for r in runs],
        [r.first / best for r in runs],
        [r.default / best for r in runs],
        [found / best for _, found in prime],
    ]


HEADER = [
    *["application", "feasible rows", "best known, ms"],
    *["default over logged", "PRIME over logged", "default over online", "PRIME over online"],
    *["logged ÷ best", "online ÷ best", f"default's first {FIRST} ÷ best"],
    *["default ÷ best", "PRIME ÷ best"],
]


def cell(values: Sequence[float]) -> str:
    if not values:
        return ABSENT
    spread = f" ({min(values):.2f}–{max(values):.2f})" if len(values) > 1 else ""
    return f"{statistics.median(values):.2f}{spread}".replace("inf", "∞")


def means(title: str, table: Sequence[Sequence[Sequence[float]]]) -> list[str]:
    """The geometric mean of the medians, in the columns that every row has."""
    cells = [
        cell(
            [math.prod(map(statistics.median, column)) ** (1 / len(column))] if all(column) else []
        )
        for column in zip(*table, strict=True)
    ]
    return bold([title, "", "", *cells])


def compare(lab: Lab, title: str, problems: Sequence[Problem], *notes: str) -> None:
    restarts = 1 if lab.quick else RESTARTS
    runs = {
        (problem, kind): [measure(lab, problem, kind, seed) for seed in lab.seeds]
        for problem in problems
        for kind in LOGS
    }
    best, reached = {}, []
    for p in problems:
        annealed = search(lab, p.targets, p.targets, "-anneal", restarts)
        others = [min(r.online, r.default, r.prime or math.inf) for k in LOGS for r in runs[p, k]]
        best[p] = min(*annealed, *others)
        reached.append(sum(latency <= 1.01 * best[p] for latency in annealed))
    for kind, description in LOGS.items():
        table = {p: ratios(runs[p, kind], best[p]) for p in problems}
        rows = []
        for p in problems:
            size = statistics.median(r.feasible_rows for r in runs[p, kind])
            rows.append([p.name, f"{size:.0f}", f"{best[p]:.4f}", *map(cell, table[p])])
        alike = all(len(p.logged) == 1 for p in problems)
        if alike and len(problems) > 1:
            rows.append(means("geometric mean", list(table.values())))
        if alike and 1 < len(with_prime := [table[p] for p in problems if kind in p.prime]) < len(
            problems
        ):
            rows.append(means("of those with PRIME", with_prime))
        print_table(f"{title}, from a log of {description}", HEADER, rows)
    print_list(
        [
            f"{QUICK_ROWS if lab.quick else problems[0].rows:,} rows for each logged application. "
            f"Median and range over the seeds {', '.join(map(str, lab.seeds))}, within {AREA} mm². "
            f"A method counts by the best of its {PROPOSALS} proposals. "
            f"∞: none was feasible. {ABSENT}: not run.",
            "The thesis logs the slowest feasible designs of a pool whose size it does not give. "
            "Here the pool is twice the log, and the gain over the log depends on that choice.",
            "The online search is the firefly optimizer. It gets as many feasible evaluations as "
            "the log and the proposals take, and its failures are free, up to 50 for each.",
            f"The best known design is the best of all these and of {restarts} × 50,000 steps of "
            f"annealing, of whose runs at least {min(reached)} came within 1% of it. "
            "So “logged ÷ best” and “online ÷ best” bound the gains, unless a better one exists.",
            *notes,
        ]
    )


def one(lab: Lab) -> None:
    networks = ("mobilenetv3",) if lab.quick else ZOO
    problems = [Problem((n,), (n,), ROWS, FOR_PRIME.get(n, ())) for n in networks]
    compare(lab, "An accelerator for one application", problems)


def several(lab: Lab) -> None:
    logged = SEVERAL[1:3] if lab.quick else SEVERAL
    compare(
        lab,
        "An accelerator for several applications, and for an unseen one",
        [Problem(logged, targets, SHARED_ROWS, ("slowest",)) for targets in (logged, (UNSEEN,))],
        "Several applications count by the geometric mean of their latencies. Each has its own "
        "designs, so “logged” is the best after evaluating all feasible rows on the targets.",
        "For the unseen one, the online search runs on the logged applications, and its best "
        f"{PROPOSALS} designs are evaluated on the target, as in the thesis's appendix H.1.5.",
    )


PARTS = {"accelerator": one, "accelerator-contexts": several}
