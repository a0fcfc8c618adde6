"""Records searches on the ONNX corpus, trains each candidate on them, and ships the best."""

import contextlib
import io
import json
import math
import os
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

import debian
import entry
import markdown
import model_corpus
from commands import Failed, UsageError, run
from lab import Lab
from model_corpus import Model
from model_search import NOISE, Outcome, best_by, call, reached

SHIPPED = debian.ROOT / "internal/shipped/policies"
CARD = Path(__file__).resolve().parent / "model_card.md"
FIXED_LIST = Path(__file__).resolve().parent / "baselines/fixed-list-onnx.safetensors"


@dataclass(frozen=True)
class Size:
    name: str
    training: int | None
    validation: int | None
    slow: bool
    evals: int
    """Of each search that is recorded."""
    steps: float
    """Multiplies each candidate's."""


SIZES = {
    "full": Size("full", None, None, True, 200, 4),
    "small": Size("small", 193, 13, False, 32, 1),
    "quick": Size("quick", 12, 3, False, 8, 0.1),
}


@dataclass(frozen=True)
class Candidate:
    name: str
    export: str
    train: str
    steps: int
    method: str = "greedy"
    baseline: bool = False


BY_STATE, TRIES = "--by-state", "--per-run 0 --unobserved"
GRAPH = "--graph-rounds 1 --graph-width 48 --hidden 16"
VALUES = f"{GRAPH} --rules-alike --gamma 0.5 --alpha 0.1 --huber 1 --learning-rate 0.003"
LIST = Candidate("fixed list", BY_STATE, "forecast --blind", 1, "list", baseline=True)
CANDIDATES = (
    Candidate("forecast", BY_STATE, "forecast --rules-alike --weight-decay 0.003", 1000),
    Candidate("BC on the best episodes", "--results", f"bc {GRAPH} --rules-alike", 600),
    Candidate("CQL", TRIES, f"cql {VALUES}", 2000, "values"),
    Candidate("Cal-QL", TRIES, f"calql {VALUES}", 2000, "values"),
    Candidate("world model", "--per-run 0", "world-model --units 32 --graph-rounds 1", 400, "plan"),
    LIST,
    Candidate("fixed list, scaled by time", BY_STATE, LIST.train, 1, baseline=True),
)
PLAIN = "no policy"
# The budgets at which candidates are compared. Plain greedy goes on, to give the result to reach.
BUDGETS, PLAIN_EVALS = (2, 3, 4, 6, 8, 12), 64


def size_of(lab: Lab) -> Size:
    name = "quick" if lab.quick else os.environ.get("POLICY_SIZE", "full")
    if name not in SIZES:
        raise UsageError(f"POLICY_SIZE is {name!r}: choose among {', '.join(SIZES)}")
    return SIZES[name]


def search(lab: Lab, home: Path, words: Sequence[object], _: Path) -> Any:  # noqa: ANN401
    return call(lab, home, "search", *words)


def collect(lab: Lab, size: Size) -> tuple[Path, dict[str, Outcome]]:
    """Returns the BURNISH_HOME whose store has a search of each model, and the searches."""
    home, outcomes = lab.work / f"onnx-training-{size.name}", {}
    chosen = model_corpus.models("training", size.slow)[: size.training]
    for model, words in model_corpus.files(lab, chosen):
        command = [*words, f"--evals={size.evals}", "--record", "greedy"]
        try:
            (outcomes[model.name],) = lab.keep(
                [home, *command], partial(search, lab, home, command)
            )
        except Failed as error:  # One model must not end an hour's work. The next call tries again.
            entry.progress(f"{model.name}: {error}")
    if not outcomes:
        raise Failed("no search of a training model succeeded")
    return home, outcomes


def export(lab: Lab, home: Path, runs: int, flags: str) -> dict[str, Any]:
    def compute(folder: Path) -> dict[str, Any]:
        words = ["dataset", "export", "--target", "onnx", *flags.split(), "--json", "-o"]
        done = run([lab.binary, *words, folder / "models-v0"], env={"BURNISH_HOME": str(home)})
        return {**json.loads(done.stdout), "path": str(folder / "models-v0")}

    result: dict[str, Any] = lab.keep([home, runs, "export", flags], compute)
    return result


def train(lab: Lab, size: Size, home: Path, runs: int, candidate: Candidate, seed: int) -> Path:
    algorithm, *flags = candidate.train.split()
    data = Path(export(lab, home, runs, candidate.export)["path"])
    steps = math.ceil(candidate.steps * size.steps)
    return lab.train(algorithm, data, steps, seed, *flags, "--report", "none").policy


def validate(lab: Lab, size: Size, methods: Mapping[str, str]) -> dict[str, list[Outcome]]:
    """Each method's search of each validation model. They share their measurements."""
    home, outcomes = lab.work / "onnx-validation", {name: [] for name in (PLAIN, *methods)}  # type: ignore[var-annotated]
    chosen = model_corpus.models("validation", size.slow)[: size.validation]
    for _, words in model_corpus.files(lab, chosen):
        for evals, group in ((PLAIN_EVALS, {PLAIN: "greedy"}), (max(BUDGETS), methods)):
            command = [*words, f"--evals={evals}", "--remember", *group.values()]
            found = lab.keep([home, *command], partial(search, lab, home, command))
            for name, outcome in zip(group, found, strict=True):
                outcomes[name].append({**outcome, "words": words})
    return outcomes


def speed_up(outcomes: Sequence[Outcome], evals: int) -> float:
    return 1 / geometric_mean(best_by(outcome, evals) for outcome in outcomes)


def score(outcomes: Sequence[Outcome]) -> float:
    return geometric_mean(speed_up(outcomes, evals) for evals in BUDGETS)


def repeatability(lab: Lab, plain: Sequence[Outcome]) -> list[float]:
    """How far the saving of each move that greedy took is from the same in a new measurement."""

    def measure(words: Sequence[str], bests: Sequence[Outcome], folder: Path) -> Any:  # noqa: ANN401
        (folder / "recipes.json").write_text(json.dumps([best["moves"] for best in bests]))
        return call(lab, folder, "cost", *words, folder / "recipes.json")

    errors = []
    for outcome in plain:
        words, bests = outcome["words"], outcome["bests"]
        again = lab.keep(["again", *words], partial(measure, words, bests))
        drift = [best["cost"] - cost for best, cost in zip(bests, again, strict=True)]
        errors += [abs(after - before) for before, after in zip(drift, drift[1:], strict=False)]
    return sorted(errors) or [0.0]


def table(by_seed: Mapping[str, Sequence[Sequence[Outcome]]]) -> str:
    goals = [outcome["bests"][-1]["cost"] for outcome in by_seed[PLAIN][0]]
    rows = []
    for name, seeds in by_seed.items():
        speeds = [mean(speed_up(outcomes, evals) for outcomes in seeds) for evals in BUDGETS]
        firsts = [reached(o, goal) for s in seeds for o, goal in zip(s, goals, strict=True)]
        there = sum(1 for first in firsts if first and first["evals"] <= max(BUDGETS)) / len(seeds)
        figures = [*speeds, mean(map(score, seeds))]
        rows.append([name, *(f"{x:.3f}" for x in figures), f"{there:.3g} of {len(goals)}"])
    header = ["method", *map(str, BUDGETS), "mean", "reached"]
    with contextlib.redirect_stdout(io.StringIO()) as text:
        markdown.print_table("Speed-up after so many evaluations", header, rows)
    return text.getvalue().strip()


def families(models: Sequence[Model]) -> str:
    counts = Counter(model.family + " (drawn)" * (model.source == "sketch") for model in models)
    return ", ".join(name + f" ×{n}" * (n > 1) for name, n in sorted(counts.items()))


def onnx(lab: Lab) -> None:
    size = size_of(lab)
    home, recorded = collect(lab, size)
    policy = partial(train, lab, size, home, len(recorded))
    by_seed: dict[str, list[list[Outcome]]] = {}
    for seed in lab.seeds:
        methods = {c.name: f"{c.method}={policy(c, seed)}" for c in CANDIDATES}
        for name, outcomes in validate(lab, size, methods).items():
            by_seed.setdefault(name, []).append(outcomes)
    scores = {name: mean(map(score, seeds)) for name, seeds in by_seed.items()}
    # Only these need no help from the searcher, and `burnish learn` can go on from them.
    best = max(
        (c for c in CANDIDATES if c.method == "greedy" and not c.baseline),
        key=lambda c: scores[c.name],
    )
    plain, most = by_seed[PLAIN][0], max(BUDGETS)
    # The smaller sizes have too few validation models, and none that is slow to evaluate.
    wins = size.name == "full" and all(
        score(outcomes) > score(plain) and speed_up(outcomes, most) >= speed_up(plain, most)
        for outcomes in by_seed[best.name]
    )
    trained_on = [m for m in model_corpus.models("training") if m.name in recorded]
    errors, data = repeatability(lab, plain), export(lab, home, len(recorded), BY_STATE)
    card = CARD.read_text().format(
        size=size.name,
        seeds=" ".join(map(str, lab.seeds)),
        machine=next(iter(recorded.values()))["machine"],
        models=len(recorded),
        evals=size.evals,
        states=data["episodes"],
        tries=data["tries"],
        int8=sum(m.precision == "int8" for m in trained_on),
        float16=sum(m.precision == "float16" for m in trained_on),
        dynamo=sum(m.dynamo for m in trained_on),
        training=families(trained_on),
        validation=families(model_corpus.models("validation", size.slow)[: size.validation]),
        test=families(model_corpus.models("test")),
        best=best.name,
        export=best.export,
        train=f"{best.train} --steps {math.ceil(best.steps * size.steps)} --seed {lab.seeds[0]}",
        table=table(by_seed),
        plain_evals=PLAIN_EVALS,
        noise=f"{NOISE:.0%}",
        moves=len(errors),
        usual_error=f"{median(errors):.1%}",
        large_error=f"{errors[len(errors) * 9 // 10]:.1%}",
        load=f"{lab.keep([home, 'load'], lambda _: os.getloadavg()[2]):.0f}",
        cores=os.cpu_count(),
        default="is" if wins else "is not",
    )
    manifest = {"default": wins, "export": {"ByState": True}, "steps": 300, "evals": 8}
    manifest["settings"] = {"learning-rate": "0.001"}
    folder, fixed = (lab.work, lab.work / FIXED_LIST.name) if lab.quick else (SHIPPED, FIXED_LIST)
    fixed.parent.mkdir(exist_ok=True)
    shutil.copyfile(policy(LIST, lab.seeds[0]), fixed)
    shutil.copyfile(policy(best, lab.seeds[0]), folder / "onnx.safetensors")
    (folder / "onnx.json").write_text(json.dumps(manifest, indent=2) + "\n")
    (folder / "onnx.md").write_text(card)
    print(card)


PARTS = {"onnx": onnx}
