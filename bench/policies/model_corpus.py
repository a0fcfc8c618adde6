"""The ONNX models that the shipped policy is trained, chosen and tested on, split by family."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from pathlib import Path
from random import Random
from typing import Any

import debian
import suites
from commands import UsageError, run
from lab import Lab

HERE = Path(__file__).resolve().parent
ENVIRONMENT = ".tools/policies"
EXPORTER = debian.ROOT / ENVIRONMENT / "bin/python"
DATA = debian.ROOT.parent / "shared/data/onnx"
QUICK_WITH_DYNAMO = ("classifier", "temporal", "encoder")


@dataclass(frozen=True)
class Model:
    name: str
    family: str
    source: str
    """One of "sketch", "timm", "transformers", and "given" for a model of the ONNX benchmark."""
    config: dict[str, Any] = field(default_factory=dict)
    opset: int = 17
    dynamo: bool = False
    precision: str = "float32"
    slow: bool = False
    """It takes over ten seconds to export, or about a second to evaluate."""


def given(*names: str, slow: bool = False) -> list[Model]:
    return [Model(name, name, "given", slow=slow) for name in names]


def timm(family: str, name: str, side: int, slow: bool = False, **config: object) -> Model:
    opset = Random(name).choice((13, 17, 17))
    return Model(name, family, "timm", {"name": name, "side": side, **config}, opset, slow=slow)


def transformer(family: str, head: str, slow: bool = False, **config: object) -> Model:
    return Model(
        family, family, "transformers", {"type": family, "head": head, **config}, slow=slow
    )


def variant(model: Model, **changes: Any) -> Model:  # noqa: ANN401
    suffix = "-".join(key if value is True else str(value) for key, value in changes.items())
    name = f"{model.name}-{suffix}"
    return Model(
        **{**asdict(model), **changes, "name": name, "slow": model.slow or "dynamo" in changes}
    )


def sketches(kind: str, count: int) -> list[Model]:
    """Any prefix is a fair sample. Every sixth is quantized, and a few have the newer exporter."""
    models = []
    for seed in range(count):
        precision = {1: "int8", 7: "int8", 10: "float16"}.get(seed % 12, "float32")
        dynamo = seed % 12 == 8
        opset = 18 if dynamo else Random(f"{kind}{seed}").choice((11, 13, 13, 17, 17, 20))
        config, slow = {"kind": kind, "seed": seed}, dynamo and kind not in QUICK_WITH_DYNAMO
        name = f"{kind}-{seed}"
        models.append(Model(name, kind, "sketch", config, opset, dynamo, precision, slow))
    return models


SMALL: dict[str, Any] = {
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "vocab_size": 256,
}
DECODER: dict[str, Any] = {
    **SMALL,
    "intermediate_size": 256,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
}
MOBILENET = timm("mobilenetv2", "mobilenetv2_035", 96)
LCNET = timm("lcnet", "lcnet_035", 128)
RESNET = timm("resnet", "test_resnet", 96)
DISTILBERT = transformer("distilbert", "SequenceClassification", **SMALL, hidden_dim=256)
GHOSTNET = timm("ghostnet", "ghostnet_050", 96)

# The split was fixed before anything was trained. No sketch draws a family of the test: there
# are no dense connections between blocks, and no transformer over an image's patches.
TRAINING: Sequence[Sequence[Model]] = (
    given("ppocr_cls", "gtcrn", "shufflenetv2", "fastestdet", "ppocr_rec", "magika", "regnety")
    + given("squeezenet1.1", "resnet18")
    + given("squeezenet_fp16", "mobilenetv3", "resnet50", "inceptionv3", "bert", slow=True),
    [
        LCNET,
        RESNET,
        timm("efficientnet", "test_efficientnet", 128),
        timm("convnext", "test_convnext", 96),
        variant(LCNET, precision="int8"),
        timm("nfnet", "test_nfnet", 96),
        timm("byobnet", "test_byobnet", 128),
        MOBILENET,
        timm("efficientnet", "test_efficientnet_gn", 96),
        variant(RESNET, precision="int8"),
        timm("mambaout", "test_mambaout", 96),
        timm("mnasnet", "mnasnet_small", 96),
        timm("regnet", "regnetx_002", 96),
        variant(MOBILENET, precision="int8"),
        variant(MOBILENET, precision="float16"),
        variant(RESNET, dynamo=True, opset=18),
        variant(LCNET, dynamo=True, opset=20),
        timm("efficientnet", "tinynet_e", 106, slow=True),
        timm("efficientnet", "tf_efficientnet_lite0", 128, slow=True),
        timm("mobilenetv3", "mobilenetv3_small_050", 160, slow=True),
        timm("mobilenetv4", "mobilenetv4_conv_small", 128, slow=True),
        timm("mobileone", "mobileone_s0", 96, slow=True),
        timm("darknet", "cs3darknet_focus_s", 128, slow=True),
        timm("edgenext", "edgenext_xx_small", 128, slow=True),
        timm("poolformer", "poolformer_s12", 96, slow=True),
        timm("resnet", "resnetv2_18", 96, slow=True),
        timm("resnet", "resnest14d", 96, slow=True),
    ],
    [
        DISTILBERT,
        transformer("llama", "CausalLM", **DECODER),
        transformer("gpt2", "CausalLM", **SMALL),
        variant(DISTILBERT, precision="int8"),
        transformer("roberta", "TokenClassification", **SMALL, intermediate_size=256, slow=True),
        transformer("albert", "SequenceClassification", **SMALL, intermediate_size=256, slow=True),
        transformer("qwen2", "SequenceClassification", **DECODER, slow=True),
        variant(DISTILBERT, dynamo=True, opset=18),
    ],
    sketches("classifier", 120)[:60],
    sketches("classifier", 120)[60:],
    *(sketches(kind, 60) for kind in ("segmenter", "restorer", "temporal", "spectral")),
    *(sketches(kind, 40) for kind in ("recurrent", "streaming", "encoder")),
)

VALIDATION: Sequence[Sequence[Model]] = (
    [
        GHOSTNET,
        timm("dla", "dla46_c", 96),
        transformer("gpt_neox", "SequenceClassification", **DECODER),
        variant(GHOSTNET, precision="int8"),
        timm("rexnet", "rexnet_100", 96, slow=True),
        timm("mixnet", "mixnet_s", 96, slow=True),
    ],
    *(sketches(kind, 8) for kind in ("detector", "vocoder", "text_cnn")),
)

TEST: Sequence[Sequence[Model]] = (
    given("silero_vad", "yunet", "ultraface_rfb_320", "minifasnet_int8", "basic_pitch")
    + given("densenet", "vit", slow=True)
    + [
        timm("fasternet", "fasternet_t0", 128, slow=True),
        timm("starnet", "starnet_s050", 128, slow=True),
        timm("selecsls", "selecsls42", 96, slow=True),
    ],
)

SPLITS = {"training": TRAINING, "validation": VALIDATION, "test": TEST}


def models(split: str, slow: bool = True) -> list[Model]:
    """The groups take turns, so that any prefix is broad."""
    groups = [[m for m in group if slow or not m.slow] for group in SPLITS[split]]
    others = {m.family for name in SPLITS.keys() - {split} for g in SPLITS[name] for m in g}
    if shared := others & {m.family for group in groups for m in group}:
        raise UsageError(f"the family {min(shared)} is in two splits")
    return [m for turn in zip_longest(*groups) for m in turn if m]


def files(lab: Lab, chosen: Sequence[Model]) -> Iterator[tuple[Model, list[str]]]:
    """Each model with its file and flags. One that cannot be exported is named and left out."""
    folder = lab.work / "models"
    folder.mkdir(exist_ok=True)
    missing = [m for m in chosen if m.source != "given" and not any(folder.glob(f"{m.name}.*"))]
    if missing:
        run(["make", f"{ENVIRONMENT}/installed"], debian.ROOT)
        print(f"exporting {len(missing)} models", file=sys.stderr)
        orders = folder / "orders.json"
        orders.write_text(json.dumps([asdict(m) for m in missing]))
        run([EXPORTER, HERE / "model_export.py", orders, folder])
    for model in chosen:
        if model.source == "given":
            try:
                (known,) = suites.select([model.name], DATA, lab.work)
            except suites.UsageError as error:
                print(f"{model.name} is left out: {error}", file=sys.stderr)
                continue
            if not known.path.exists():
                suites.fetch(known, lab.binary)
            yield model, [str(known.path), *(f"--shape={shape}" for shape in known.shapes)]
        elif (path := folder / f"{model.name}.onnx").exists():
            yield model, [str(path)]
        else:
            cause = path.with_suffix(".failed").read_text()
            print(f"{model.name} is left out: {cause}", file=sys.stderr)
