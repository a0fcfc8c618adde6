"""Exports models with random weights: model_export.py ORDERS.json FOLDER.

Each becomes NAME.onnx, or NAME.failed with the cause. It runs in an environment that has torch.
"""

import json
import sys
import time
import warnings
from pathlib import Path
from random import Random
from typing import Any

import onnx
import torch
from torch import nn

from model_sketches import KINDS, Formula, Network

Order = dict[str, Any]
TOKENS = 48


def from_timm(config: Order) -> Network:
    import timm

    side = config["side"]
    return timm.create_model(config["name"], num_classes=10), (torch.randn(1, 3, side, side),)


def from_transformers(config: Order) -> Network:
    import transformers

    sizes = {key: value for key, value in config.items() if key not in ("type", "head")}
    settings = transformers.AutoConfig.for_model(config["type"], **sizes, use_cache=False)
    maker = getattr(transformers, f"AutoModelFor{config['head']}")
    model = maker.from_config(settings, attn_implementation="eager")
    ids = torch.randint(1, 200, (1, TOKENS))
    return Formula(lambda ids, mask, m: m(ids, attention_mask=mask).logits, model), (
        ids,
        ids.sign(),
    )


def from_sketch(config: Order) -> Network:
    return KINDS[config["kind"]](Random(f"{config['kind']} {config['seed']}"))


SOURCES = {"timm": from_timm, "transformers": from_transformers, "sketch": from_sketch}


def weather(model: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    """As after training, no two weights are equal, and each BatchNorm has seen data."""
    for parameter in model.parameters():
        parameter.add_(0.02 * torch.randn_like(parameter))
    norms = [m for m in model.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]

    def see(norm: nn.Module, given: tuple[torch.Tensor, ...]) -> None:
        norm.running_var.uniform_(0.7, 1.4).mul_(given[0].square().mean() + 1e-3)
        norm.running_mean.normal_().mul_(0.1 * norm.running_var.sqrt())

    hooks = [norm.register_forward_pre_hook(see) for norm in norms]
    model(*inputs)
    for hook in hooks:
        hook.remove()


def convert(path: Path, precision: str) -> None:
    if precision == "int8":
        from onnxruntime.quantization import QuantType, quantize_dynamic

        quantize_dynamic(onnx.load(path), path, weight_type=QuantType.QUInt8)
    elif precision == "float16":
        from onnxruntime.transformers.float16 import convert_float_to_float16

        onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), path)


def export(order: Order, path: Path) -> None:
    torch.manual_seed(0)
    model, inputs = SOURCES[order["source"]](order["config"])
    weather(model.eval(), inputs)
    how = {"dynamo": order["dynamo"], "opset_version": order["opset"]}
    torch.onnx.export(model, inputs, path, **how, external_data=False, verbose=False)
    convert(path, order["precision"])


def main(orders: Path, folder: Path) -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    for order in json.loads(orders.read_text()):
        began, partial = time.process_time(), folder / "partial.onnx"
        try:
            export(order, partial)
            partial.replace(folder / f"{order['name']}.onnx")
        except Exception as error:  # an exporter raises anything, and the others can go on
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            (folder / f"{order['name']}.failed").write_text(cause)
        print(f"{order['name']}: {time.process_time() - began:.1f} s", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
