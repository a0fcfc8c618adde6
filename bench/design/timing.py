"""How the time of a whole run grows with the log."""

import statistics

import made_up
from lab import Lab
from markdown import print_list, print_table, spread
from scores import prime_flags
from tasks import kept, propose

ROWS = (8_000, 80_000)
QUICK_ROWS = (100, 1_000)


def seconds(lab: Lab, rows: int, seed: int, flags: list[str]) -> float:
    log = kept(lab, ("long log", rows, seed), made_up.long_log(rows, seed))
    return float(propose(lab, log, "--minimize", "latency", *flags, "--seed", seed)["cpu"])


def growth(lab: Lab) -> None:
    sizes, rows = QUICK_ROWS if lab.quick else ROWS, []
    for name, flags in (("default", []), ("PRIME", prime_flags(lab))):
        short, long = ([seconds(lab, size, seed, flags) for seed in lab.seeds] for size in sizes)
        ratio = statistics.mean(long) / statistics.mean(short)
        rows.append([name, spread(short), spread(long), f"{ratio:.1f}×"])
    header = ["method", *[f"{size:,} rows" for size in sizes], "ratio"]
    print_table("CPU seconds of a run, on one thread", header, rows)
    print_list(["The log is made up: ten parameters of six values each, and a fifth of it fails."])


PARTS = {"time": growth}
