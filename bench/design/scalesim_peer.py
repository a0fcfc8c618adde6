"""Runs in SCALE-Sim's own environment: python scalesim_peer.py CASES.json FOLDER.

For each layer it writes an ONNX model to the folder, and it prints the cycles of the
simulation on each array, as a JSON list of lists.
"""

import contextlib
import csv
import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scalesim.scale_sim import scalesim

# The memories hold any of the layers, and CALC gives DRAM whatever bandwidth avoids a stall.
CONFIG = """
[general]
run_name = run
[run_presets]
InterfaceBandwidth = CALC
UseRamulatorTrace = False
[architecture_presets]
ArrayHeight = {rows}
ArrayWidth = {columns}
Dataflow = ws
IfmapSramSzkB = 256
FilterSramSzkB = 256
OfmapSramSzkB = 256
IfmapOffset = 0
FilterOffset = 10000000
OfmapOffset = 20000000
ReadRequestBuffer = 32
WriteRequestBuffer = 32
[layout]
IfmapCustomLayout = False
FilterCustomLayout = False
IfmapSRAMBankBandwidth = 10
IfmapSRAMBankNum = 10
IfmapSRAMBankPort = 2
FilterSRAMBankBandwidth = 10
FilterSRAMBankNum = 10
FilterSRAMBankPort = 2
[sparsity]
SparsitySupport = False
"""

Layer = dict[str, int]


def write_model(path: Path, layer: Layer) -> None:
    if "m" in layer:
        shape, weight = [layer["m"], layer["k"]], [layer["k"], layer["n"]]
        node = helper.make_node("MatMul", ["x", "w"], ["y"])
    else:
        shape = [1, layer["channels"], layer["height"], layer["width"]]
        weight = [layer["filters"], layer["channels"], layer["kernel"], layer["kernel"]]
        node = helper.make_node("Conv", ["x", "w"], ["y"], strides=[layer["stride"]] * 2)
    graph = helper.make_graph(
        [node],
        path.stem,
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.ones(weight, np.float32), "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def simulate(folder: Path, layer: Layer, rows: int, columns: int) -> int:
    convolution = ("height", "width", "kernel", "kernel", "channels", "filters", "stride")
    sizes = [layer[name] for name in ("mnk" if "m" in layer else convolution)]
    (folder / "topology.csv").write_text(f"header\nlayer,{','.join(map(str, sizes))},\n")
    (folder / "layout.csv").write_text("header\n")
    (folder / "array.cfg").write_text(CONFIG.format(rows=rows, columns=columns))
    with contextlib.redirect_stdout(sys.stderr):
        scalesim(
            save_disk_space=True,
            verbose=False,
            config=str(folder / "array.cfg"),
            topology=str(folder / "topology.csv"),
            layout=str(folder / "layout.csv"),
            input_type_gemm="m" in layer,
        ).run_scale(str(folder))
    with (folder / "run/COMPUTE_REPORT.csv").open() as file:
        (report,) = csv.DictReader(file, skipinitialspace=True)
    return int(report["Total Cycles"])


def main() -> None:
    cases, folder = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    for i, layer in enumerate(cases["layers"]):
        write_model(folder / f"layer{i}.onnx", layer)
    cycles = [[simulate(folder, x, *array) for x in cases["layers"]] for array in cases["arrays"]]
    print(json.dumps(cycles))


if __name__ == "__main__":
    main()
