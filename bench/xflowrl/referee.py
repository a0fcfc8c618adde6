"""Turns moves into files, and has the independent judge check and time each file once."""

import hashlib
import importlib.util
import json
import sys
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import process
from commands import Failed
from graphs import Graph
from journal import Record
from lab import Lab

Moves = list[dict[str, str]]
CLEAN_UP: Moves = [{"name": "clean-up"}]
ORIGINAL = "original"


def recipe_name(moves: Moves) -> str:
    return hashlib.sha256(json.dumps(moves, sort_keys=True).encode()).hexdigest()[:16]


@dataclass
class Referee:
    lab: Lab
    script: Path

    @cached_property
    def judge(self) -> Any:
        """The judge as a module, with a shorter timing: there are hundreds of files."""
        spec = importlib.util.spec_from_file_location("judge_onnx", self.script)
        assert spec and spec.loader
        module: Any = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = module
        spec.loader.exec_module(module)
        module.TIMING_SECONDS = self.lab.sizes.timing_seconds
        module.TIMING_ROUNDS = self.lab.sizes.timing_rounds
        return module

    def folder(self, graph: Graph) -> Path:
        return self.lab.work / "outputs" / graph.name

    def path(self, graph: Graph, digest: str) -> Path:
        return graph.model.path if digest == ORIGINAL else self.folder(graph) / f"{digest}.onnx"

    def digest(self, graph: Graph, moves: Moves) -> str | None:
        """Recipes that lead to the same model have the same digest."""
        written = self.lab.get("file", graph.name, recipe_name(moves)) or {}
        return written.get("digest") if moves else ORIGINAL

    def write(self, graph: Graph, recipes: list[Moves]) -> None:
        new = {recipe_name(moves): moves for moves in recipes if not self.digest(graph, moves)}
        paths = {name: self.folder(graph) / f"{name}.json" for name in new}
        self.folder(graph).mkdir(parents=True, exist_ok=True)
        for name, moves in new.items():
            paths[name].write_text(json.dumps({"version": 1, "target": "onnx", "moves": moves}))
        words = (self.lab.runner, "write", *graph.words, *paths.values())
        digests = cache(partial(self.lab.call, *words, home=self.lab.work / "homes/writing"))

        def record(path: Path) -> Record:
            return {"digest": digests()[str(path)]}

        for name, path in paths.items():
            self.lab.journal.measure(f"file/{graph.name}/{name}", partial(record, path))

    def digests(self, graph: Graph, recipes: list[Moves]) -> list[str]:
        found = (self.digest(graph, moves) for moves in recipes)
        return [digest for digest in dict.fromkeys(found) if digest and digest != ORIGINAL]

    def check(self, graph: Graph, recipes: list[Moves]) -> None:
        """Write the files that are new, and compare their outputs with the original's."""
        self.write(graph, recipes)
        for digest in self.digests(graph, recipes):
            if not self.lab.get("check", graph.name, digest):
                self.lab.keep(("check", graph.name, digest), partial(self._check, graph, digest))

    def _check(self, graph: Graph, digest: str) -> Record:
        files = [str(graph.model.path), str(self.path(graph, digest))]
        command = [str(self.script), *files, "--manifest", str(graph.model.manifest)]
        done = process.run([sys.executable, *command, "--no-timing"])
        if not (verdict := done.report()) or "error" in verdict:
            raise Failed(f"judge: {verdict['error'] if verdict else done.complaint()}")
        return {**verdict, "wall": done.seconds}

    def _timed(self, graph: Graph, rival: Any) -> Record:
        original = self.judge.Model(graph.model.path, graph.model.entry, 1)
        feed = self.judge.make_feed(original, graph.model.entry, 0)
        try:
            timing: Record = self.judge.measure(original, rival(), feed)
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise Failed(f"judge: {error}") from error
        return timing

    def time(self, stage: str, graph: Graph, digest: str) -> None:
        rival = partial(self.judge.Model, self.path(graph, digest), graph.model.entry, 1)
        self.lab.keep((stage, graph.name, digest), partial(self._timed, graph, rival))

    def time_unoptimized(self, graph: Graph) -> None:
        rival = partial(Unoptimized, graph.model.path)
        self.lab.keep(("time", graph.name, "unoptimized"), partial(self._timed, graph, rival))

    def refused(self, graph: Graph, moves: Moves) -> bool:
        verdict = self.lab.get("check", graph.name, self.digest(graph, moves))
        return verdict is not None and not verdict["equivalent"]

    def speedup(self, graph: Graph, moves: Moves, stage: str = "time") -> float | None:
        """A model that is not equivalent is of no use, and counts as the original."""
        digest = self.digest(graph, moves)
        if digest == ORIGINAL or self.refused(graph, moves):
            return 1.0
        timing = self.lab.get(stage, graph.name, digest)
        return float(timing["speedup"]) if timing else None

    def weigh(self, graph: Graph, moves: Moves) -> None:
        digest = self.digest(graph, moves)
        if digest and not self.lab.get("memory", graph.name, digest):
            script = Path(__file__).with_name("footprint.py")
            words = (sys.executable, script, self.script, self.path(graph, digest))
            entry = json.dumps(graph.model.entry)
            self.lab.run(("memory", graph.name, digest), *words, entry, home=None)

    def megabytes(self, graph: Graph, moves: Moves) -> float | None:
        record = self.lab.get("memory", graph.name, self.digest(graph, moves))
        return record["bytes"] / 1e6 if record else None


@dataclass(frozen=True)
class Unoptimized:
    """Stands in for the judge's Model, with ONNX Runtime's optimizations off."""

    path: Path

    def session(self) -> Any:
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return ort.InferenceSession(str(self.path), options, providers=["CPUExecutionProvider"])
