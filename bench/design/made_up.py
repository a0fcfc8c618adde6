"""Made-up tables in the layout of the real ones, for quick runs and for timing."""

import itertools
import json
import math
import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

SIZES = (1, 2, 4, 8, 16, 32)
PARAMETERS = {"tile": SIZES, "unroll": SIZES, "lanes": SIZES, "mode": ("plain", "fused", "split")}
GPUS = {"small": 4, "medium": 8, "large": 16}

Row = dict[str, str]
Writer = Callable[[Path, Sequence[Mapping[str, object]]], Path]


def latency(sizes: Sequence[int], best: int, rng: random.Random) -> str:
    """Each size pulls on its neighbour, and all are best near one value."""
    distances = [math.log2(size / best) for size in sizes]
    pulls = sum(a * b for a, b in itertools.pairwise(distances))
    exponent = (sum(d * d for d in distances) + pulls) / (2 * len(sizes))
    return f"{math.exp(exponent + rng.gauss(0, 0.02)):.5f}"


def long_log(count: int, seed: int) -> list[Row]:
    """Designs with ten parameters, of which a fifth fail."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        sizes = rng.choices(SIZES, k=10)
        row = {
            f"size_{letter}": str(size) for letter, size in zip("abcdefghij", sizes, strict=True)
        }
        fits = math.prod(sizes[:3]) < 2048
        rows.append({**row, "latency": latency(sizes, 8, rng) if fits else "failed"})
    return rows


def measurements() -> list[Row]:
    rng, rows = random.Random(0), []
    for (gpu, best), values in itertools.product(
        GPUS.items(), itertools.product(*PARAMETERS.values())
    ):
        row = {"gpu": gpu, **dict(zip(PARAMETERS, map(str, values), strict=True))}
        sizes = [int(row[name]) for name in ("tile", "unroll", "lanes")]
        time = float(latency(sizes, best, rng)) * (1 if row["mode"] == "fused" else 1.3)
        rows.append({**row, "time": f"{time:.5f}" if math.prod(sizes) <= 4096 else "failed"})
    return rows


def tables(folder: Path, write: Writer) -> None:
    """Writes manifest.json, with one table and two tasks. One has candidates."""
    rows, tasks = measurements(), {}
    write(folder / "table.csv", rows)
    for gpu, candidates in (("small", None), ("large", "candidates.csv")):
        own, splits = [row for row in rows if row["gpu"] == gpu], []
        if candidates:
            write(folder / candidates, [{name: row[name] for name in PARAMETERS} for row in own])
        own.sort(key=lambda row: math.inf if row["time"] == "failed" else float(row["time"]))
        for seed in range(3):
            log = random.Random(seed).sample(own[len(own) // 5 :], len(own) // 6)
            splits.append({"seed": seed, "file": write(folder / f"{gpu}.{seed}.csv", log).name})
        tasks[gpu] = {
            "table": "gpu_conv6",
            "context": gpu,
            "candidates": candidates,
            "train": splits,
        }
    table = {
        "file": "table.csv",
        "parameters": list(PARAMETERS),
        "constant_parameters": [],
        "categorical_parameters": ["mode"],
        "objective": "time",
        "direction": "minimize",
        "feasibility": {"column": "time", "infeasible_values": ["failed"]},
        "context_column": "gpu",
        "context_rows": dict.fromkeys(GPUS, len(rows) // len(GPUS)),
    }
    manifest = {"tables": {"gpu_conv6": table}, "tasks": tasks}
    (folder / "manifest.json").write_text(json.dumps(manifest))
