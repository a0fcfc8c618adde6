"""Small networks with what burnish's rules look for, and their export by either exporter."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional


class HardSwish(nn.Module):
    """Written out, as in code from before the operator existed."""

    def forward(self, x: Tensor) -> Tensor:
        return x * functional.relu6(x + 3) / 6


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs, momentum=1.0),
    )


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, channels // 4, 1),
            nn.ReLU(),
            nn.Conv2d(channels // 4, channels, 1),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = self.gate(x)
        return x * gate


class ShuffleUnit(nn.Module):
    def __init__(self, half: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            conv(half, half, 1),
            HardSwish(),
            conv(half, half, 3, groups=half),
            SqueezeExcite(half),
            conv(half, half, 1),
            nn.ReLU(),
        )

    def forward(self, x: Tensor) -> Tensor:
        left, right = x.chunk(2, dim=1)
        x = torch.cat([left, self.branch(right)], dim=1)
        batch, channels, height, width = x.shape
        x = x.view(batch, 2, channels // 2, height, width).transpose(1, 2)
        return x.reshape(batch, channels, height, width)


class ConvNet(nn.Sequential):
    """No channel count is a multiple of 8."""

    def __init__(self) -> None:
        super().__init__(
            conv(3, 22, 3, stride=2),
            HardSwish(),
            conv(22, 22, 3, groups=22),
            HardSwish(),
            conv(22, 58, 1),
            HardSwish(),
            ShuffleUnit(29),
            ShuffleUnit(29),
            conv(58, 58, 3, stride=2, groups=58),
            conv(58, 90, 1),
            HardSwish(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(90, 10),
        )


class EncoderLayer(nn.Module):
    HEAD = 32

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = (
            project(x).view(batch, length, width // self.HEAD, self.HEAD).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        weights = torch.softmax(q @ k.transpose(2, 3) * self.HEAD**-0.5, dim=-1)
        x = self.norm1(x + self.out((weights @ v).transpose(1, 2).reshape(batch, length, width)))
        encoded: Tensor = self.norm2(x + self.mlp(x))
        return encoded


class Transformer(nn.Module):
    """Classifies a sequence of vectors by its first."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(24, 128), EncoderLayer(128), EncoderLayer(128))
        self.head = nn.Linear(128, 10)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.layers(x)[:, 0])
        return logits


NETWORKS = {"convnet": ConvNet, "transformer": Transformer}
SHAPES = {"convnet": (3, 96, 96), "transformer": (64, 24)}


def export(network: str, dynamo: bool, seed: int, path: Path) -> None:
    """Write a network with a dynamic batch. The seed decides its weights and its modules' names."""
    torch.manual_seed(seed)
    model = nn.Sequential()
    model.add_module(f"week{seed}", NETWORKS[network]())
    with torch.no_grad():
        # As after training, no two weights are equal and BatchNorm has seen data.
        for parameter in model.parameters():
            parameter.add_(0.02 * torch.randn_like(parameter))
        model(torch.randn(8, *SHAPES[network]))
    torch.onnx.export(
        model.eval(),
        (torch.randn(2, *SHAPES[network]),),
        path,
        input_names=["x"],
        output_names=["y"],
        dynamo=dynamo,
        opset_version=None if dynamo else 17,
        dynamic_shapes=({0: "batch"},) if dynamo else None,
        dynamic_axes=None if dynamo else {"x": {0: "batch"}, "y": {0: "batch"}},
        verbose=False,
    )
