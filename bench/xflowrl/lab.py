"""Runs burnish and the runner, and keeps each result."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

import commands
from entry import progress
from graphs import Graph, Sizes
from journal import Journal, Record


@dataclass
class Lab:
    burnish: Path
    runner: Path
    work: Path
    sizes: Sizes
    graphs: list[Graph]
    journal: Journal
    spare_cpu: int | None
    spare: ThreadPoolExecutor = field(init=False)
    waiting: list[Future[object]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.spare = ThreadPoolExecutor(1, initializer=self._move_to_spare)

    def _move_to_spare(self) -> None:
        # Linux sets this for the calling thread and the processes that it starts.
        if self.spare_cpu is not None:
            os.sched_setaffinity(0, {self.spare_cpu})

    def aside(self, job: Callable[..., object], *arguments: object) -> Future[object]:
        """Run a job that times nothing: on the spare core if there is one, and otherwise now."""
        future = self.spare.submit(job, *arguments)
        self.waiting.append(future)
        if self.spare_cpu is None:
            future.result()
        return future

    def settle(self) -> None:
        while self.waiting:
            self.waiting.pop(0).result()

    def graph(self, name: str) -> Graph:
        return next(graph for graph in self.graphs if graph.name == name)

    def get(self, *key: object) -> Record | None:
        record = self.journal.get(spell(key))
        return None if "error" in record else record

    def keep(self, key: tuple[object, ...], measurement: Callable[[], Record]) -> Record | None:
        def announced() -> Record:
            record = measurement()
            progress(spell(key), f"{record['wall']:.1f} s" if "wall" in record else "")
            return record

        self.journal.measure(spell(key), announced)
        return self.get(*key)

    @contextmanager
    def home(self, name: str | None) -> Iterator[Path]:
        """A cache of measurements: one that runs share by name, or an empty one."""
        if name:
            yield self.work / "homes" / name
        else:
            with tempfile.TemporaryDirectory() as folder:
                yield Path(folder)

    def call(self, *words: object, home: Path) -> Record:
        """A command's JSON, with its seconds and whether its cache was empty at the start."""
        library = metadata.distribution("onnxruntime").locate_file("onnxruntime/capi")
        empty = not any(home.glob("*"))
        env = {"BURNISH_HOME": str(home), "BURNISH_ORT_LIB": str(library)}
        done = commands.run([str(word) for word in words], env=env)
        return {**json.loads(done.stdout), "wall": done.seconds, "empty_cache": empty}

    def run(self, key: tuple[object, ...], *words: object, home: str | None) -> Record | None:
        def measurement() -> Record:
            with self.home(home) as folder:
                return self.call(*words, home=folder)

        return self.keep(key, measurement)

    def train(self, name: str, seed: int, *words: object, home: str | None) -> Record | None:
        policy = self.work / "policies" / f"{name}-{seed}.safetensors"
        policy.parent.mkdir(exist_ok=True)
        flags = ("--seed", seed, "--threads", 1, "--restart", "--json", "-o", policy)
        return self.run(("train", name, seed), self.burnish, "train", *words, *flags, home=home)


def spell(key: tuple[object, ...]) -> str:
    return "/".join(map(str, key))
