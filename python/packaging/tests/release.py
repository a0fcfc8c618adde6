"""What the tests of a release share: its files, and the main job."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[3]
DIST = ROOT / "build" / "dist"


def built(pattern):
    (file,) = DIST.glob(pattern)
    return file


def unpack(archive, folder):
    """Returns the one folder that an archive holds."""
    shutil.unpack_archive(archive, folder / "unpacked")
    (inner,) = (folder / "unpacked").iterdir()
    return inner


def write_model(folder, **options):
    """Writes a model whose gain is beyond the noise of a busy machine."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        products (float[256, 64] x) => (float[256, 64] y) { h = MatMul(x, a)  y = MatMul(h, b) }""")
    for name, shape in ("a", (64, 1024)), ("b", (1024, 64)):
        weights = np.random.default_rng(0).random(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, folder / "model.onnx", **options)


def speeds_up_a_model(run, burnish, folder, **options):
    """Returns the evidence. burnish is the words that start the binary."""
    write_model(folder, **options)
    evidence = json.loads(run(*burnish, "optimize", "model.onnx", "--evals", "4", "--json"))
    assert evidence["outcome"] == "faster"
    assert [node.op_type for node in onnx.load(folder / "model.opt.onnx").graph.node] == ["MatMul"]
    return evidence
