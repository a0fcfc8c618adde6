"""Runs burnish for the offline benchmarks, and keeps each result, so that a run can be resumed."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import run

# Datasets are collected with the seeds of the runs, and training plays none below 2³².
EVALUATION_SEED = 1000


@dataclass(frozen=True)
class Task:
    """An environment, and the flags that go with it in train, eval and collect."""

    env: str
    flags: tuple[str, ...] = ()
    # The online run whose snapshots log the data, as "sac --steps 20000", or else collect's own.
    teacher: str = ""
    episodes: int = 100


CARTPOLE = Task("CartPole-v1")
PENDULUM = Task("Pendulum-v1")
SMALL = ("--hidden", "64,64")


@dataclass(frozen=True)
class Trained:
    policy: Path
    # Of the whole process.
    seconds: float
    result: dict[str, Any]

    @property
    def metrics(self) -> list[dict[str, float]]:
        lines = Path(self.result["metrics"]).read_text().splitlines()
        return [json.loads(line) for line in lines]


@dataclass(frozen=True)
class Lab:
    binary: Path
    work: Path
    seeds: Sequence[int]
    quick: bool

    def folder(self, *key: object) -> Path:
        """The place of all that belongs to one call."""
        text = " ".join(map(str, key)).replace(str(self.work), "")
        return self.work / hashlib.sha256(text.encode()).hexdigest()[:16]

    def keep(self, key: Sequence[object], compute: Callable[[Path], Any]) -> Any:
        """Gives compute an empty folder, unless an earlier run has left its result there."""
        folder = self.folder(*key)
        saved = folder / "result.json"
        if not saved.exists():
            print(*[str(word).replace(f"{self.work}/", "") for word in key], file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            (folder / "partial.json").write_text(json.dumps(compute(folder)))
            (folder / "partial.json").replace(saved)
        return json.loads(saved.read_text())

    def run(self, folder: Path, *words: object) -> dict[str, Any]:
        """Returns a command's JSON with "wall", its seconds on one thread."""
        texts = [str(word) for word in words]
        command = [folder / text[1:] if text[0] == "@" else text for text in texts]
        environment = {"BURNISH_PYTHON": sys.executable, "GOMAXPROCS": "1"}
        done = run([self.binary, *command, "--json"], folder, environment)
        return {**json.loads(done.stdout), "wall": done.seconds, "folder": str(folder)}

    def call(self, *words: object) -> dict[str, Any]:
        """Runs a command once. A word "@NAME" is a new file in its own folder."""
        result: dict[str, Any] = self.keep(words, lambda folder: self.run(folder, *words))
        return result

    def collect(
        self, task: Task, quality: str, episodes: int, seed: int, *flags: str
    ) -> dict[str, Any]:
        """One teacher serves all seeds, which therefore differ in episodes and not in skill."""
        words = ["collect", task.env, *task.flags, "--episodes", episodes, "--seed", seed, *flags]
        if quality != "random":
            words += ["--quality", quality, "--teacher", self.teacher(task)]
        return self.call(*words, "-o", "@data-v0")

    def dataset(self, task: Task, quality: str, episodes: int, seed: int, *flags: str) -> Path:
        return Path(self.collect(task, quality, episodes, seed, *flags)["dataset"])

    def teacher(self, task: Task) -> Path:
        if task.teacher:
            words = ["train", *task.teacher.split(), "--env", task.env, *task.flags]
            result = self.call(*words, "--snapshots", "@teacher", "-o", "@policy.safetensors")
        else:
            words = ["collect", task.env, *task.flags, "--quality", "expert", "--episodes", "1"]
            result = self.call(*words, "--teacher", "@teacher", "-o", "@data-v0")
        return Path(result["folder"]) / "teacher"

    def train(
        self, algorithm: str, data: Path | Sequence[Path], steps: int, seed: int, *flags: object
    ) -> Trained:
        paths = [data] if isinstance(data, Path) else data
        words = ["train", algorithm, *[word for path in paths for word in ("--data", path)]]
        result = self.call(
            *words, "--steps", steps, "--seed", seed, *flags, "-o", "@policy.safetensors"
        )
        return Trained(Path(result["policy"]), result["wall"], result)

    def play(self, policy: Path | str, task: Task) -> dict[str, Any]:
        """The episodes are the same for every policy, and in no dataset."""
        words = ["eval", policy, "--env", task.env, *task.flags, "--episodes", task.episodes]
        return self.call(*words, "--seed", EVALUATION_SEED)

    def returns(self, policy: Path | str, task: Task) -> float:
        return float(self.play(policy, task)["mean_return"])

    def references(self, task: Task) -> tuple[float, float]:
        """The returns of random actions and of the teacher at its best, on the same episodes."""
        expert = self.collect(task, "expert", 1, 0)["quality"]["expert"]
        best = self.teacher(task) / f"step-{expert['step']:012}.safetensors"
        return self.returns("random", task), self.returns(best, task)

    def normalized(self, value: float, task: Task) -> float:
        low, high = self.references(task)
        return 100 * (value - low) / (high - low)

    def score(self, policy: Path | str, task: Task) -> float:
        """Random actions score 0, and the expert 100."""
        return self.normalized(self.returns(policy, task), task)
