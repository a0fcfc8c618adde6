"""The models of the benchmark and where they come from. The judge documents the manifests."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SUITES = ("real", "cases", "zoo", "hub")


class UsageError(Exception):
    """The call cannot be served as it stands."""


@dataclass(frozen=True)
class Model:
    suite: str
    path: Path
    manifest: Path | None
    entry: dict[str, Any]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def key(self) -> str:
        return f"{self.suite}:{self.name}"

    @property
    def shapes(self) -> list[str]:
        """The values of --shape."""
        given = self.entry.get("shapes", {}).items()
        return [f"{name}={'x'.join(map(str, dims))}" for name, dims in given if dims]


def listed(suite: str, manifest: Path, folder: Path) -> list[Model]:
    entries = json.loads(manifest.read_text(encoding="utf-8"))["models"]
    return [Model(suite, folder / entry["file"], manifest, entry) for entry in entries]


def from_file(path: Path) -> Model:
    """A user's file belongs to a suite named after its folder, which may hold a manifest."""
    suite, manifest = path.parent.name, path.with_name("manifest.json")
    described = listed(suite, manifest, path.parent) if manifest.exists() else []
    return next((m for m in described if m.path == path), Model(suite, path, None, {}))


def select(words: list[str], data: Path, work: Path) -> list[Model]:
    """Resolve names of suites, models, files and folders. No words mean every suite."""
    known: list[Model] = []
    for suite in ("real", "cases"):
        manifest = data / suite / "manifest.json"
        if manifest.exists():
            known += listed(suite, manifest, manifest.parent)
        elif suite in (words or SUITES):
            raise UsageError(f"{manifest} is missing: give --data, or choose the suites zoo or hub")
    for suite in ("zoo", "hub"):
        known += listed(suite, HERE / f"{suite}.json", work / "models")

    chosen: dict[str, Model] = {}
    for word in words or SUITES:
        found = [m for m in known if word in (m.suite, m.name, m.key)]
        path = Path(word).absolute()
        if not found and path.exists():
            files = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
            found = [from_file(file) for file in files]
        if not found:
            raise UsageError(f"{word!r} is no suite ({', '.join(SUITES)}), model or ONNX file")
        for model in found:
            if chosen.setdefault(model.key, model).path != model.path:
                raise UsageError(f"{model.path} and {chosen[model.key].path} share a name")
    return list(chosen.values())


def fetch(model: Model, burnish: Path) -> None:
    """Put a zoo or hub model at its path. The zoo is written anew, since it comes with burnish."""
    if model.manifest == HERE / "zoo.json":
        model.path.parent.mkdir(parents=True, exist_ok=True)
        command = [str(burnish), "zoo", model.name, "-o", str(model.path)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    elif model.manifest == HERE / "hub.json" and not model.path.exists():
        from huggingface_hub import hf_hub_download

        model.path.parent.mkdir(parents=True, exist_ok=True)
        partial = model.path.with_suffix(".partial")
        shutil.copyfile(hf_hub_download(model.entry["repository"], model.entry["path"]), partial)
        partial.replace(model.path)


def write_inputs(model: Model, path: Path) -> None:
    """Write one valid input as .npz, for a model on which random numbers mean nothing."""
    import numpy as np
    import onnx

    entry, rng = model.entry, np.random.default_rng(0)
    arrays: dict[str, Any] = {}
    for port in onnx.load(model.path, load_external_data=False).graph.input:
        shape = entry["shapes"][port.name]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        if port.name in entry["values"]:
            arrays[port.name] = np.full(shape, entry["values"][port.name][0], dtype)
        else:
            low, high = entry["ranges"][port.name]
            arrays[port.name] = rng.uniform(low, high, shape).astype(dtype)
    np.savez(path, **arrays)
