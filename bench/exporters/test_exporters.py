"""A recipe found on one PyTorch export serves next week's export, which can still be quantized.

BURNISH names the binary; the default is bin/burnish.
"""

import functools
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
import pytest
from numpy.typing import NDArray
from onnxruntime import quantization

from networks import NETWORKS, SHAPES, export

BURNISH = Path(os.environ.get("BURNISH", Path(__file__).resolve().parents[2] / "bin/burnish"))
EXPORTERS = ("torchscript", "dynamo")

Floats = NDArray[np.float32]


class Workshop:
    """Makes each file once, however many tests need it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recipe = functools.cache(self._recipe)
        self.replay = functools.cache(self._replay)

    def model(self, network: str, exporter: str, seed: int) -> Path:
        path = self.folder / f"{network}-{exporter}-{seed}.onnx"
        if not path.exists():
            export(network, exporter == "dynamo", seed, path)
        return path

    def optimize(self, network: str, model: Path, output: Path, *flags: str | Path) -> Any:
        shape = "x".join(map(str, (1, *SHAPES[network])))
        command: list[str | Path] = [BURNISH, "optimize", model, "-o", output]
        command += ["--shape", f"x={shape}", "--budget", "20s", "--json", "--no-record", *flags]
        env = os.environ | {
            "BURNISH_HOME": str(self.folder / "home"),
            "BURNISH_ORT_LIB": str(Path(ort.__file__).with_name("capi")),
        }
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def _recipe(self, network: str, exporter: str) -> Path:
        model = self.model(network, exporter, seed=1)
        recipe = model.with_suffix(".json")
        self.optimize(network, model, model.with_suffix(".opt.onnx"), "--save-recipe", recipe)
        return recipe

    def _replay(self, network: str, source: str, target: str) -> tuple[Path, Path, Any]:
        """Return the second export, what the first's recipe makes of it, and the report."""
        model = self.model(network, target, seed=2)
        output = model.with_suffix(f".by-{source}.onnx")
        report = self.optimize(network, model, output, "--recipe", self.recipe(network, source))
        return model, output, report


@pytest.fixture(scope="module")
def workshop(tmp_path_factory: pytest.TempPathFactory) -> Workshop:
    return Workshop(tmp_path_factory.mktemp("exports"))


def sample(network: str, batch: int, seed: int = 0) -> Floats:
    return np.random.default_rng(seed).standard_normal((batch, *SHAPES[network]), np.float32)


def run(model: Path, x: Floats) -> Floats:
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    y: Floats = session.run(["y"], {"x": x})[0]
    return y


def error(got: Floats, want: Floats) -> float:
    assert got.shape == want.shape
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


@pytest.mark.parametrize("target", EXPORTERS)
@pytest.mark.parametrize("source", EXPORTERS)
@pytest.mark.parametrize("network", NETWORKS)
def test_recipe_replays(workshop: Workshop, network: str, source: str, target: str) -> None:
    original, replayed, report = workshop.replay(network, source, target)
    applied, skipped = report["recipe"]["applied"], report["recipe"]["skipped"]
    moves = json.loads(workshop.recipe(network, source).read_text())["moves"]
    assert applied > sum(move["name"] == "clean-up" for move in moves), "no searched move applied"
    if source == target:
        assert skipped == 0

    for batch in (1, 3):
        x = sample(network, batch)
        want = run(original, x)
        assert error(run(replayed, x), want) < 1e-4
        # Otherwise a recipe that carried last week's weights would pass.
        assert error(run(workshop.model(network, source, seed=1), x), want) > 0.1


class Calibration:
    def __init__(self, network: str) -> None:
        self.feeds = ({"x": sample(network, 8, seed)} for seed in range(1, 5))

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.feeds, None)


def dynamic(network: str, model: Path, output: Path) -> None:
    quantization.quantize_dynamic(model, output, weight_type=quantization.QuantType.QUInt8)


def static(network: str, model: Path, output: Path) -> None:
    quantization.quantize_static(model, output, Calibration(network))


@pytest.mark.parametrize("quantize", [dynamic, static])
@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("network", NETWORKS)
def test_result_can_be_quantized(
    workshop: Workshop,
    tmp_path: Path,
    network: str,
    exporter: str,
    quantize: Callable[[str, Path, Path], None],
) -> None:
    original, replayed, _ = workshop.replay(network, exporter, exporter)
    x = sample(network, 32)
    errors = []
    for model in (original, replayed):
        quantize(network, model, tmp_path / model.name)
        errors.append(error(run(tmp_path / model.name, x), run(original, x)))
    before, after = errors
    assert 0 < before < 0.2, "quantizing the original gives nothing to compare with"
    assert 1e-4 < after < 2 * before
