"""PyTorch's twins of the workloads in workloads.go, built from the weights that Go drew."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

Tensors = dict[str, Tensor]
Loss = Callable[[Tensors], Tensor]


class Weights:
    """Hands out Go's weights in PyTorch's layouts, and keeps those to be trained."""

    def __init__(self, given: Tensors) -> None:
        self.given = given
        self.trained: list[Tensor] = []

    def train(self, value: Tensor, layout: torch.memory_format = torch.contiguous_format) -> Tensor:
        self.trained.append(value.clone(memory_format=layout).requires_grad_())
        return self.trained[-1]

    def row(self, name: str) -> Tensor:
        return self.train(self.given[name].flatten())

    def linear(self, name: str) -> tuple[Tensor, Tensor]:
        return self.train(self.given[f"{name}.weight"].T), self.row(f"{name}.bias")

    def chain(self, activation: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        count = sum(name.startswith("mlp.") for name in self.given) // 2
        *hidden, last = (self.linear(f"mlp.{i}") for i in range(count))

        def forward(x: Tensor) -> Tensor:
            for layer in hidden:
                x = activation(functional.linear(x, *layer))
            return functional.linear(x, *last)

        return forward


def q_loss(q: Tensor, batch: Tensors) -> Tensor:
    return functional.huber_loss(q.gather(1, batch["actions"][:, None]), batch["targets"])


def mlp(w: Weights, _: list[Tensors], activation: Callable[[Tensor], Tensor]) -> Loss:
    net = w.chain(activation)
    return lambda batch: q_loss(net(batch["inputs"]), batch)


def onednn_mlp(w: Weights, batches: list[Tensors]) -> Loss:
    """Dense products go to MKL, which is not the faster on every processor."""
    net = w.chain(torch.relu)
    for batch in batches:
        batch["inputs"] = batch["inputs"].to_mkldnn()
    return lambda batch: q_loss(net(batch["inputs"]).to_dense(), batch)


def conv(w: Weights, batches: list[Tensors], layout: torch.memory_format) -> Loss:
    def layer(name: str) -> tuple[Tensor, Tensor]:
        weight = torch.unflatten(w.given[f"{name}.weight"], 0, (3, 3, -1)).permute(3, 2, 0, 1)
        return w.train(weight, layout), w.row(f"{name}.bias")

    first, second = layer("first"), layer("second")
    last = layout == torch.channels_last
    if not last:
        # The head takes the values in the order in which they lie, so nothing is copied.
        head = torch.unflatten(w.given["mlp.0.weight"], 0, (-1, len(second[1])))
        w.given = w.given | {"mlp.0.weight": head.transpose(0, 1).flatten(0, 1)}
    net = w.chain(torch.relu_)
    for batch in batches:
        images = batch["inputs"].view(-1, 10, 10, 3).permute(0, 3, 1, 2)
        batch["inputs"] = images.contiguous(memory_format=layout)

    def loss(batch: Tensors) -> Tensor:
        x = functional.conv2d(batch["inputs"], *first, padding=1).relu_()
        x = functional.conv2d(x, *second).relu_()
        return q_loss(net((x.permute(0, 2, 3, 1) if last else x).flatten(1)), batch)

    return loss


def lstm(w: Weights, _: list[Tensors]) -> Loss:
    memory = torch.nn.LSTM(len(w.given["lstm.input.weight"]), len(w.given["lstm.recurrent"]))
    bias = w.given["lstm.input.bias"].flatten()
    memory.load_state_dict(
        {
            "weight_ih_l0": w.given["lstm.input.weight"].T,
            "weight_hh_l0": w.given["lstm.recurrent"].T,
            "bias_ih_l0": bias,
            "bias_hh_l0": torch.zeros_like(bias),
        }
    )
    # PyTorch has two biases where burnish has one.
    memory.get_parameter("bias_hh_l0").requires_grad_(False)
    w.trained += [p for p in memory.parameters() if p.requires_grad]
    head = w.linear("head")

    def loss(batch: Tensors) -> Tensor:
        out = memory(torch.unflatten(batch["inputs"], 0, (32, -1)))[0].flatten(0, 1)
        return functional.mse_loss(functional.linear(out, *head), batch["targets"])

    return loss


def graph(w: Weights, _: list[Tensors], scatter: bool) -> Loss:
    nodes, edges = w.train(w.given["nodes.weight"]), w.train(w.given["edges.weight"])
    rounds = [
        (
            w.linear(f"message.{i}"),
            w.linear(f"update.{i}"),
            (w.row(f"norm.{i}.weight"), w.row(f"norm.{i}.bias")),
        )
        for i in range(5)
    ]
    head = w.chain(torch.relu_)
    width = nodes.shape[1]

    def gather(x: Tensor, rows: Tensor) -> Tensor:
        return x.gather(0, rows[:, None].expand(-1, width)) if scatter else x.index_select(0, rows)

    def sums(x: Tensor, rows: Tensor, count: int) -> Tensor:
        total = x.new_zeros(count, width)
        if scatter:
            return total.scatter_add_(0, rows[:, None].expand(-1, width), x)
        return total.index_add_(0, rows, x)

    def loss(batch: Tensors) -> Tensor:
        h, e = gather(nodes, batch["nodes"]), gather(edges, batch["edges"])
        for message, update, norm in rounds:
            sent = gather(functional.linear(h, *message), batch["from"]).add_(e).relu_()
            both = torch.cat([h, sums(sent, batch["to"], len(h))], 1)
            h = functional.layer_norm(h + functional.linear(both, *update).relu_(), [width], *norm)
        count = len(batch["targets"])
        pooled = sums(h, batch["graphs"], count) / batch["graphs"].bincount()[:, None]
        return functional.mse_loss(head(pooled), batch["targets"])

    return loss


@dataclass(frozen=True)
class Variant:
    """One way to write a workload. The benchmark takes the fastest."""

    name: str
    build: Callable[[Weights, list[Tensors]], Loss]
    onednn: bool = True


@dataclass(frozen=True)
class Workload:
    title: str
    variants: list[Variant]


WORKLOADS = {
    "small": Workload(
        "MLP 4-64-64-2, batch 64", [Variant("dense", lambda w, b: mlp(w, b, torch.tanh_))]
    ),
    "mlp": Workload(
        "MLP 56-256-256-124, batch 256",
        [Variant("dense", lambda w, b: mlp(w, b, torch.relu_)), Variant("oneDNN", onednn_mlp)],
    ),
    "graph": Workload(
        "graph, 5 rounds of width 64, 512 nodes, 1,024 edges",
        [
            Variant("index_add", lambda w, b: graph(w, b, scatter=False)),
            Variant("scatter_add", lambda w, b: graph(w, b, scatter=True)),
        ],
    ),
    "lstm": Workload(
        "LSTM of 256, 32 sequences of 32 steps",
        [Variant("oneDNN", lstm), Variant("native", lstm, onednn=False)],
    ),
    "conv": Workload(
        "convolutions of 16 and 32 on 10×10×3, batch 64",
        [
            Variant("oneDNN, channels last", lambda w, b: conv(w, b, torch.channels_last)),
            Variant("oneDNN", lambda w, b: conv(w, b, torch.contiguous_format)),
            Variant("native", lambda w, b: conv(w, b, torch.channels_last), onednn=False),
        ],
    ),
}
