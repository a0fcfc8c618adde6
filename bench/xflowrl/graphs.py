"""The graphs, their families, and the sizes of a run."""

from dataclasses import dataclass
from pathlib import Path

import suites
from commands import UsageError

# Fixed before any training. Nothing is trained, tuned or chosen on the held-out families.
THESIS = ("resnet18", "resnet50", "inceptionv3", "squeezenet1.1", "bert")
TRAINING = (
    *THESIS,
    *("shufflenetv2", "regnety", "mobilenetv3"),
    *("fastestdet", "ppocr_cls", "ppocr_rec", "gtcrn", "magika", "squeezenet_fp16"),
)
HELD_OUT = (
    *("densenet", "vit"),
    *("basic_pitch", "silero_vad", "yunet", "ultraface_rfb_320", "minifasnet_int8"),
)

# A step on a larger file costs ten times as much, so the small ones get more of the episodes.
SMALL_BYTES, SMALL_WEIGHT = 25e6, 3


@dataclass(frozen=True)
class Sizes:
    graphs: tuple[str, ...] = TRAINING + HELD_OUT
    seeds: tuple[int, ...] = (1, 2, 3)
    search_seconds: int = 30
    """For each search, on each graph."""
    evals: int = 16
    """For an agent, for random actions, and for greedy and planning beside them."""
    plan_evals: int = 24
    model_free_steps: int = 5120
    world_steps: int = 1280
    world_flags: str = "--guided 0.7 --updates-per-step 1.5"
    dream_steps: int = 50_000
    dream_flags: str = ""
    sweep_graph: str = "shufflenetv2"
    sweep_steps: int = 1024
    sweep_dream_steps: int = 10_000
    temperatures: tuple[float, ...] = (0.1, 0.5, 0.75, 1.0, 1.2, 1.5, 1.75, 2.0, 2.5, 3.0)
    step_graphs: tuple[str, ...] = ("resnet50", "shufflenetv2")
    timing_seconds: float = 1.0
    timing_rounds: int = 2


QUICK = Sizes(
    graphs=("squeezenet1.1", "shufflenetv2", "ppocr_cls", "gtcrn", "silero_vad", "yunet"),
    seeds=(1,),
    search_seconds=10,
    model_free_steps=1024,
    world_steps=256,
    dream_steps=20_000,
    sweep_steps=512,
    temperatures=(0.1, 1.5, 3.0),
    step_graphs=("shufflenetv2",),
)


@dataclass(frozen=True)
class Graph:
    model: suites.Model
    held_out: bool

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def words(self) -> list[str]:
        """The file and its sizes, as optimize, the runner and a task of onnx-v0 take them."""
        words = [str(self.model.path)]
        for name, dims in self.model.entry["shapes"].items():
            words += ["--shape", f"{name}={'x'.join(map(str, dims))}"] if dims else []
        return words

    @property
    def weight(self) -> int:
        return SMALL_WEIGHT if self.model.path.stat().st_size < SMALL_BYTES else 1

    @property
    def task(self) -> str:
        return " ".join(self.words)


def select(names: tuple[str, ...], hold_out: list[str], data: Path, work: Path) -> list[Graph]:
    if unknown := [name for name in (*names, *hold_out) if name not in TRAINING + HELD_OUT]:
        raise UsageError(f"{unknown[0]!r} is not one of {', '.join(TRAINING + HELD_OUT)}")
    try:
        models = suites.select(list(names), data, work)
    except suites.UsageError as error:
        raise UsageError(error) from error
    return [Graph(model, model.name in (*HELD_OUT, *hold_out)) for model in models]
