"""The episodes that every side plays, and the processes that play them."""

import json
import os
import random
import select
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self, TypedDict

from commands import Command, Failed

LLVM = "llvm-autophase-ic-v0"
CARTPOLE = "CartPole-v1"
SECONDS_TO_ANSWER = 60


class Episode(TypedDict):
    seed: int
    actions: list[int]


class Played(TypedDict):
    seconds: float
    """Of the steps alone, without resets."""
    returns: list[float]
    observations: list[list[float]]
    """The last of each episode."""


def balancing(seed: int) -> Episode:
    """Pushing left and right in turn keeps CartPole's pole up for longer than this."""
    return {"seed": seed, "actions": [0, 1] * 8}


def optimizing(seed: int, passes: Sequence[int], steps: int) -> Episode:
    return {"seed": seed, "actions": random.Random(seed).choices(passes, k=steps)}


def variables(burnish: Path, home: Path) -> dict[str, str]:
    """Runs the packages from the checkout, with nothing of the user's burnish folders."""
    return {
        "BURNISH_BINARY": str(burnish),
        "BURNISH_HOME": str(home),
        "PYTHONPATH": os.pathsep.join(
            str(Path(__file__).resolve().parents[2] / "python" / source)
            for source in ("src", "compat/src")
        ),
    }


def inherited() -> dict[str, str]:
    """This process's variables, but for burnish's own: those could name another server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("BURNISH_")}


class Player:
    """A process that answers each line of episodes with a line of Played."""

    def __init__(self, command: Command, env: Mapping[str, str]) -> None:
        self.name = " ".join(map(str, command))
        self.child = subprocess.Popen(
            command,
            env={**inherited(), **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            process_group=0,  # after Ctrl-C it ends with its input
        )

    def play(self, episodes: Sequence[Episode]) -> Played:
        assert self.child.stdin and self.child.stdout
        try:
            print(json.dumps(episodes), file=self.child.stdin, flush=True)
            if not select.select([self.child.stdout], [], [], SECONDS_TO_ANSWER)[0]:
                raise Failed(f"{self.name} gave no answer in {SECONDS_TO_ANSWER} s")
            played: Played = json.loads(self.child.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError) as error:
            raise Failed(f"{self.name} gave no answer") from error
        return played

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.child.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()
