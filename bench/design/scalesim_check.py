"""Compares the accelerator model's array cycles with those that SCALE-Sim simulates."""

import json
import random
from pathlib import Path

import debian
from commands import Failed, run
from lab import Lab
from markdown import print_list, print_table

ENVIRONMENT = ".tools/scalesim"
# Lanes and cores, from the design space. An array has four rows for each lane.
ARRAYS = [(1, 4), (2, 32), (6, 16), (14, 8), (10, 64), (32, 256)]
# One PE, with the largest memories.
FIXED = {
    "pes_x": 1,
    "pes_y": 1,
    "pe_memory_bits": 2**24,
    "core_memory_bits": 2**22,
    "instruction_words": 2**16,
    "parameter_words": 2**15,
    "activation_words": 2**14,
    "dram_gb_per_s": 30,
}


def draw_layers(count: int) -> list[dict[str, int]]:
    """So many products, and so many convolutions."""
    draw = random.Random(0).randint
    layers = [{"m": draw(1, 60), "k": draw(1, 150), "n": draw(1, 80)} for _ in range(count)]
    for _ in range(count):
        kernel, stride = 2 * draw(0, 2) + 1, draw(1, 2)
        # Where the last window does not end at the edge, SCALE-Sim adds one and ONNX does not.
        height, width = (kernel + stride * draw(1, 7) for _ in range(2))
        window = {"height": height, "width": width, "kernel": kernel, "stride": stride}
        layers.append({**window, "channels": draw(1, 12), "filters": draw(1, 40)})
    return layers


def check(lab: Lab) -> None:
    layers, arrays = (draw_layers(1), ARRAYS[1:3]) if lab.quick else (draw_layers(5), ARRAYS)
    cases = {"layers": layers, "arrays": [(4 * lanes, cores) for lanes, cores in arrays]}

    def simulate(folder: Path) -> dict[str, object]:
        run(["make", f"{ENVIRONMENT}/installed"], debian.ROOT)
        (folder / "cases.json").write_text(json.dumps(cases))
        peer = [
            debian.ROOT / ENVIRONMENT / "bin/python",
            Path(__file__).parent / "scalesim_peer.py",
        ]
        cycles = json.loads(run([*peer, "cases.json", folder], folder).stdout)
        return {"cycles": cycles, "folder": folder.name}

    # Only the peer's side is kept, so a change to the model is always checked.
    simulated = lab.keep(["scalesim", len(layers), *arrays], simulate)
    folder = lab.work / simulated["folder"]
    lines = [(*FIXED, "lanes", "cores"), *[(*FIXED.values(), *array) for array in arrays]]
    (folder / "designs.csv").write_text("".join(",".join(map(str, x)) + "\n" for x in lines))
    names = [f"layer{i}.onnx" for i in range(len(layers))]
    designs = lab.run(folder, "design", "evaluate", "designs.csv", *names, "--area", 1000)[
        "designs"
    ]

    rows, wrong = [], []
    for (lanes, cores), design, theirs in zip(arrays, designs, simulated["cycles"], strict=True):
        ours = [result.get("array_busy_cycles") for result in design["runs"]]
        array = f"{4 * lanes} × {cores}"
        differ = [
            f"{layer} on {array}: {a} cycles, and in SCALE-Sim {b}"
            for layer, a, b in zip(layers, ours, theirs, strict=True)
            if a != b
        ]
        equal = f"{len(layers) - len(differ)} of {len(layers)}"
        rows.append([array, f"{min(theirs):,}–{max(theirs):,}", equal])
        wrong += differ
    print_table("The accelerator model against SCALE-Sim", ["array", "cycles", "equal"], rows)
    print_list(
        [
            "Matrix products and convolutions on one weight-stationary array that never waits. "
            "Nothing else of the model is checked."
        ]
    )
    if wrong:
        raise Failed("\n  ".join(["the cycles differ", *wrong]))


PARTS = {"scalesim": check}
