"""Small networks that are drawn from a seed, out of the layers that people commonly write."""

import math
from collections.abc import Callable, Sequence
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional

Network = tuple[nn.Module, tuple[Tensor, ...]]
"""A module, and the inputs to export it with."""


class Formula(nn.Module):
    """A function of tensors that may call some layers."""

    def __init__(self, function: Callable[..., object], *layers: nn.Module) -> None:
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs: Tensor) -> object:
        return self.function(*inputs, *self.layers)


def residual(*layers: nn.Module) -> nn.Module:
    return Formula(lambda x, branch: x + branch(x), nn.Sequential(*layers))


def parallel(*branches: nn.Module) -> nn.Module:
    return Formula(lambda x, *each: torch.cat([branch(x) for branch in each], 1), *branches)


def tanh_gelu(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


ACTIVATIONS: Sequence[tuple[int, Callable[[int], nn.Module]]] = (
    (6, lambda _: nn.ReLU()),
    (1, lambda _: nn.ReLU6()),
    (1, lambda _: nn.LeakyReLU(0.1)),
    (2, lambda _: nn.SiLU()),
    (1, lambda _: nn.Mish()),
    (1, lambda _: nn.ELU()),
    (1, lambda _: nn.Softplus()),
    (1, lambda _: nn.GELU()),
    (1, lambda _: nn.PReLU()),
    (3, nn.PReLU),
    (1, lambda _: Formula(tanh_gelu)),
    (1, lambda _: Formula(lambda x: x * functional.relu6(x + 3) / 6)),
)


class Style:
    """What the layers of one network have in common."""

    def __init__(self, rng: Random, dims: int) -> None:
        self.rng, self.dims = rng, dims
        weights, kinds = zip(*ACTIVATIONS, strict=True)
        self.activation: Callable[[int], nn.Module] = rng.choices(kinds, weights)[0]
        self.multiple = rng.choice((2, 4, 4, 8, 16))
        self.order = rng.choice(("conv-norm-act",) * 3 + ("conv-act", "conv-act-norm"))

    def width(self, about: float) -> int:
        return max(1, round(about * self.rng.uniform(0.8, 1.25) / self.multiple)) * self.multiple

    def norm(self, channels: int) -> nn.Module:
        return (nn.BatchNorm1d if self.dims == 1 else nn.BatchNorm2d)(channels)

    def conv(self, inputs: int, outputs: int, kernel: int, **more: int) -> nn.Module:
        kind = nn.Conv1d if self.dims == 1 else nn.Conv2d
        return kind(
            inputs, outputs, kernel, padding=more.get("dilation", 1) * (kernel // 2), **more
        )

    def around(self, conv: nn.Module, channels: int) -> nn.Module:
        parts = {"conv": conv, "norm": self.norm(channels), "act": self.activation(channels)}
        return nn.Sequential(*(parts[name] for name in self.order.split("-")))

    def layer(self, inputs: int, outputs: int, kernel: int, **more: int) -> nn.Module:
        return self.around(self.conv(inputs, outputs, kernel, **more), outputs)

    def gate(self, channels: int) -> nn.Module:
        axes, hidden = tuple(range(2, 2 + self.dims)), max(channels // 4, 2)
        pools = (nn.AdaptiveAvgPool1d(1), nn.AdaptiveAvgPool2d(1))
        pool = self.rng.choice((pools[self.dims - 1], Formula(lambda x: x.mean(axes, True))))
        squash = self.rng.choice((nn.Sigmoid(), Formula(lambda x: functional.relu6(x + 3) / 6)))
        layers = (self.conv(channels, hidden, 1), nn.ReLU(), self.conv(hidden, channels, 1))
        gate = nn.Sequential(pool, *layers, squash)
        if self.rng.random() < 0.3:
            return Formula(lambda x, g: x + x * g(x), gate)
        return Formula(lambda x, g: x * g(x), gate)

    def block(self, kind: str, c: int) -> nn.Module:
        """A block that keeps the shape of its input."""
        if kind == "plain":
            return self.layer(c, c, 3)
        if kind == "residual":
            return residual(self.layer(c, c, 3), self.conv(c, c, 3))
        if kind == "pre-activation":
            inner = (self.layer(c, c // 2, 1), self.conv(c // 2, c, 3))
            return residual(self.norm(c), self.activation(c), *inner)
        if kind == "separable":
            return nn.Sequential(self.layer(c, c, 3, groups=c), self.layer(c, c, 1))
        if kind == "grouped":
            groups = self.rng.choice([g for g in (2, c // 2, c // 4, c // 8) if g and c % g == 0])
            return residual(self.layer(c, c, 1), self.layer(c, c, 3, groups=groups), self.gate(c))
        if kind == "branches":
            both = parallel(self.layer(c, c // 2, 1), self.layer(c, c // 2, 3))
            return nn.Sequential(both, self.conv(c, c, 1))
        wide = c * self.rng.choice((2, 3, 4))
        depthwise = self.layer(wide, wide, self.rng.choice((3, 5)), groups=wide)
        gates = [self.gate(wide)] if self.rng.random() < 0.4 else []
        return residual(self.layer(c, wide, 1), depthwise, *gates, self.conv(wide, c, 1))

    def down(self, kind: str, inputs: int, outputs: int) -> nn.Module:
        if kind == "stride":
            return self.layer(inputs, outputs, 3, stride=2)
        pool = nn.MaxPool2d(2) if kind == "max" else nn.AvgPool2d(2)
        return nn.Sequential(self.conv(inputs, outputs, 1), pool, self.activation(outputs))

    def stages(self, count: int, first: float) -> tuple[list[nn.Module], list[int]]:
        """Each stage halves an RGB image."""
        rng, widths = self.rng, [self.width(first * 1.8**i) for i in range(count)]
        block, down = rng.choice(BLOCKS), rng.choice(("stride", "stride", "max", "average"))
        stages: list[nn.Module] = [self.layer(3, widths[0], rng.choice((3, 3, 5)), stride=2)]
        for before, c in zip(widths, widths[1:], strict=False):
            stages.append(nn.Sequential(self.down(down, before, c), self.block(block, c)))
        return stages, widths


BLOCKS = ("plain", "residual", "pre-activation", "separable", "grouped", "branches", "inverted")


def image(rng: Random, sides: Sequence[int], channels: int = 3) -> tuple[Tensor]:
    return (torch.randn(1, channels, rng.choice(sides), rng.choice(sides)),)


def classifier(rng: Random) -> Network:
    stages, widths = Style(rng, 2).stages(rng.choice((3, 4)), rng.choice((12, 16, 24)))
    if rng.random() < 0.3:
        stages.insert(0, Formula(lambda x: (x - 0.45) / 0.22))
    head = (nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], rng.choice((2, 10, 100))))
    return nn.Sequential(*stages, *head), image(rng, (64, 96, 128, 160))


def segmenter(rng: Random) -> Network:
    style, how = Style(rng, 2), rng.choice(("nearest", "bilinear", "transposed"))
    widths = [style.width(rng.choice((8, 12)) * 2**i) for i in range(3)]

    def up(inputs: int, outputs: int) -> nn.Module:
        if how == "transposed":
            kernel = rng.choice((2, 4))
            return nn.ConvTranspose2d(inputs, outputs, kernel, 2, kernel // 2 - 1)
        resize = nn.Upsample(scale_factor=2, mode=how)
        return nn.Sequential(resize, style.conv(inputs, outputs, rng.choice((1, 3))))

    inner = style.block(rng.choice(BLOCKS), widths[2])
    for c, deeper in ((widths[1], widths[2]), (widths[0], widths[1])):
        detour = nn.Sequential(style.down("stride", c, deeper), inner, up(deeper, c))
        inner = nn.Sequential(parallel(nn.Identity(), detour), style.layer(2 * c, c, 3))
    classes = rng.choice((1, 2, 2, 5))
    head = style.conv(widths[0], classes, rng.choice((1, 3)))
    squash = nn.Softmax(1) if classes > 1 else nn.Sigmoid()
    return nn.Sequential(style.layer(3, widths[0], 3), inner, head, squash), image(
        rng, (32, 48, 64)
    )


def restorer(rng: Random) -> Network:
    """Super-resolution and denoising: few layers with wide kernels, and few channels out."""
    style, colours = Style(rng, 2), rng.choice((1, 3))
    wide, narrow = style.width(rng.choice((16, 32, 48))), style.width(rng.choice((6, 12, 24)))
    layers = [style.layer(colours, wide, rng.choice((3, 5, 9)))]
    layers += [style.layer(wide, narrow, rng.choice((1, 3, 5))), style.layer(narrow, narrow, 3)]
    endings = (
        style.conv(narrow, colours, rng.choice((3, 5, 7))),
        nn.Sequential(style.conv(narrow, 4 * colours, 3), nn.PixelShuffle(2)),
        nn.ConvTranspose2d(narrow, colours, 5, rng.choice((1, 2))),
    )
    return nn.Sequential(*layers, rng.choice(endings)), image(rng, (32, 48, 64, 96), colours)


def detector(rng: Random) -> Network:
    style, classes = Style(rng, 2), rng.choice((2, 3, 21))
    stages, widths = style.stages(4, rng.choice((12, 16)))
    c = style.width(32)
    sides = [style.conv(width, c, 1) for width in widths[2:]]
    heads = [nn.Sequential(style.layer(c, c, 3), style.conv(c, 4 + classes, 3)) for _ in sides]

    def run(x: Tensor, body: nn.Module, last: nn.Module, *rest: nn.Module) -> tuple[Tensor, Tensor]:
        fine = body(x)
        coarse = rest[1](last(fine))
        levels = (rest[0](fine) + functional.interpolate(coarse, scale_factor=2.0), coarse)
        rows = [h(f).flatten(2).transpose(1, 2) for h, f in zip(rest[2:], levels, strict=True)]
        every = torch.cat(rows, 1)
        return every[..., :4].exp(), every[..., 4:].softmax(-1)

    network = Formula(run, nn.Sequential(*stages[:-1]), stages[-1], *sides, *heads)
    return network, image(rng, (96, 128, 192))


def temporal(rng: Random) -> Network:
    """Convolutions along time, over a wave or over frames of features."""
    style, features = Style(rng, 1), rng.choice((1, 6, 40, 64))
    c, kernel = style.width(rng.choice((16, 32, 64, 96))), rng.choice((3, 3, 5, 9))
    stride, frames = rng.choice((1, 2, 4)), rng.choice((8, 32, 100, 400))
    layers = [style.layer(features, c, rng.choice((3, 11)), stride=stride)]
    for i in range(rng.randint(2, 3)):
        gated = Formula(lambda x: x[:, :c].tanh() * x[:, c:].sigmoid())
        choices = (
            residual(style.layer(c, c, kernel, dilation=2**i)),
            residual(style.conv(c, 2 * c, kernel, dilation=2**i), gated, style.conv(c, c, 1)),
            style.block(rng.choice(BLOCKS), c),
        )
        layers.append(rng.choice(choices))
    layers.append(style.conv(c, rng.choice((1, 4, 29)), 1))
    return nn.Sequential(*layers), (torch.randn(1, features, frames * stride),)


def vocoder(rng: Random) -> Network:
    style = Style(rng, 1)
    c = style.width(rng.choice((48, 96)))
    layers = [style.conv(40, c, 7)]
    for factor in (4, 2):
        layers += [
            nn.LeakyReLU(0.1),
            nn.ConvTranspose1d(c, c // 2, 2 * factor, factor, factor // 2),
        ]
        c //= 2
        layers += [residual(nn.LeakyReLU(0.1), style.conv(c, c, 3, dilation=d)) for d in (1, 3)]
    return nn.Sequential(*layers, style.conv(c, 1, 7), nn.Tanh()), (torch.randn(1, 40, 64),)


def spectral(rng: Random) -> Network:
    """A mask or labels from a spectrogram, by kernels that are not square."""
    style, bins, c = Style(rng, 2), rng.choice((40, 65, 129)), 1
    layers: list[nn.Module] = []
    for width in (style.width(rng.choice((4, 8, 16))) for _ in range(rng.randint(2, 3))):
        rows, columns = rng.choice((1, 3, 5, 7)), rng.choice((3, 5, 7, 11))
        conv = nn.Conv2d(c, width, (rows, columns), padding=(rows // 2, columns // 2))
        layers, c = [*layers, style.around(conv, width)], width
    layers.append(style.conv(c, rng.choice((1, 2)), rng.choice((1, 3, 5))))
    level = Formula(lambda x: (x.pow(2).sum(-1).sqrt().pow(2) + 1e-3).log())
    frames = rng.choice((16, 50, 100))
    return nn.Sequential(level, *layers, nn.Sigmoid()), (torch.randn(1, 1, frames, bins, 2),)


def recurrent(rng: Random) -> Network:
    kind, hidden = rng.choice((nn.LSTM, nn.GRU)), rng.choice((8, 16, 32, 64, 128))
    both, groups = rng.random() < 0.5, rng.choice((1, 1, 2))
    cells = [
        kind(32 // groups, hidden, batch_first=True, bidirectional=both) for _ in range(groups)
    ]
    last = rng.random() < 0.5

    def run(x: Tensor, first: nn.Module, head: nn.Module, *each: nn.Module) -> Tensor:
        parts = zip(each, first(x).chunk(groups, -1), strict=True)
        y = torch.cat([cell(part)[0] for cell, part in parts], -1)
        out: Tensor = head(y[:, -1] if last else y)
        return out.softmax(-1)

    head = nn.Linear(hidden * groups * (1 + both), rng.choice((2, 12)))
    frames = rng.choice((4, 16, 64))
    return Formula(run, nn.Linear(20, 32), head, *cells), (torch.randn(1, frames, 20),)


def streaming(rng: Random) -> Network:
    """One frame at a time, with the caches and the state as inputs and outputs."""
    style, lstm = Style(rng, 1), rng.random() < 0.5
    c, hidden = style.width(rng.choice((16, 48))), rng.choice((16, 32, 96, 192))
    cell = (nn.LSTM if lstm else nn.GRU)(c, hidden)

    def run(x: Tensor, caches: Tensor, state: Tensor, *layers: nn.Module) -> tuple[Tensor, ...]:
        kept = []
        for i, conv in enumerate(layers[2:]):
            window = torch.cat([caches[i], x], -1)
            x = conv(window)
            kept.append(window[..., 1:])
        y, after = layers[0](x.permute(2, 0, 1), (state[:1], state[1:]) if lstm else state)
        return layers[1](y.squeeze(0)), torch.stack(kept), torch.cat(after) if lstm else after

    convs = [style.around(nn.Conv1d(c, c, 3), c) for _ in range(rng.randint(1, 3))]
    shapes = ((1, c, 1), (len(convs), 1, c, 2), (1 + lstm, 1, hidden))
    network = Formula(run, cell, nn.Sequential(nn.Linear(hidden, 16), nn.Sigmoid()), *convs)
    return network, tuple(torch.randn(shape) for shape in shapes)


def written_norm(rng: Random, width: int) -> nn.Module:
    def layer(x: Tensor, own: nn.LayerNorm) -> Tensor:
        mean = x.mean(-1, keepdim=True)
        factor = own.weight * torch.rsqrt(((x - mean) * (x - mean)).mean(-1, keepdim=True) + 1e-5)
        return x * factor + (own.bias - mean * factor)

    def rms(x: Tensor, own: nn.LayerNorm) -> Tensor:
        return own.weight * (x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5))

    norm = nn.LayerNorm(width)
    return rng.choice((norm, norm, Formula(layer, norm), Formula(rms, norm)))


def tokens(rng: Random, width: int) -> tuple[nn.Module, tuple[Tensor]]:
    one_hot = Formula(
        lambda ids, table: table(functional.one_hot(ids, 64).float()), nn.Linear(64, width)
    )
    scaled = nn.Sequential(nn.Embedding(64, width), Formula(lambda x: x * math.sqrt(width)))
    ids = torch.randint(64, (1, rng.choice((16, 64, 128))))
    return rng.choice((nn.Embedding(64, width), scaled, one_hot)), (ids,)


def encoder(rng: Random) -> Network:
    """Attention over tokens."""
    heads, size, spelling = rng.choice((2, 4)), rng.choice((16, 32)), rng.random()
    width, before = heads * size, rng.random() < 0.5

    def attend(x: Tensor, *projections: nn.Module) -> Tensor:
        q, k, v = (p(x).view(1, -1, heads, size).transpose(1, 2) for p in projections[:3])
        scores = q @ k.transpose(2, 3) / math.sqrt(size)
        powers = (scores - scores.amax(-1, keepdim=True)).exp()
        weights = powers / powers.sum(-1, keepdim=True) if spelling < 0.25 else scores.softmax(-1)
        out: Tensor = projections[3]((weights @ v).transpose(1, 2).reshape(1, -1, width))
        return out

    embedding, inputs = tokens(rng, width)
    layers = [embedding]
    for _ in range(rng.randint(1, 3)):
        attention = Formula(attend, *(nn.Linear(width, width) for _ in range(4)))
        gelu = nn.GELU() if spelling > 0.5 else Formula(tanh_gelu)
        mlp = nn.Sequential(nn.Linear(width, 4 * width), gelu, nn.Linear(4 * width, width))
        for part in (attention, mlp):
            norm = written_norm(Random(spelling), width)
            layers += [residual(norm, part)] if before else [residual(part), norm]
    pools = (lambda x: x[:, 0], lambda x: x[:, -1], lambda x: x.mean(1), lambda x: x)
    return nn.Sequential(*layers, Formula(rng.choice(pools)), nn.Linear(width, 8)), inputs


def text_cnn(rng: Random) -> Network:
    style, width = Style(rng, 1), rng.choice((32, 64))
    embedding, inputs = tokens(rng, width)
    c = style.width(rng.choice((24, 64)))
    branches = parallel(*(style.layer(width, c, kernel) for kernel in (3, 5)))
    layers = (Formula(lambda x: x.transpose(1, 2)), branches, Formula(lambda x: x.amax(2)))
    return nn.Sequential(embedding, *layers, nn.Linear(2 * c, 2), nn.Softmax(-1)), inputs


KINDS: dict[str, Callable[[Random], Network]] = {
    draw.__name__: draw
    for draw in (
        *(classifier, segmenter, restorer, detector, temporal, vocoder),
        *(spectral, recurrent, streaming, encoder, text_cnn),
    )
}
