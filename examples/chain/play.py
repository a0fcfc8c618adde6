"""Starts the Go program that is its argument, and plays its environment with its policy."""

import functools
import math
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import burnish


@functools.cache
def cheapest(sizes: tuple[int, ...]) -> int:
    """The exact answer, by dynamic programming."""
    splits = (
        cheapest(sizes[: i + 1]) + cheapest(sizes[i:]) + sizes[0] * sizes[i] * sizes[-1]
        for i in range(1, len(sizes) - 1)
    )
    return min(splits, default=0)


def cost_over_best(env: burnish.Env, choose: Callable[[Any], Any], seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    first = tuple(round(2**x) for x in observation)
    sizes, spent, done = list(first), 0, False
    while not done:
        i = int(choose(observation))
        observation, _, done, _, _ = env.step(i)
        spent += math.prod(sizes[i : i + 3])
        del sizes[i + 1]
    left_to_right = sum(first[0] * a * b for a, b in zip(first[1:-1], first[2:], strict=True))
    assert math.isclose(env.total_reward("objective"), 1 - spent / left_to_right, abs_tol=1e-9)
    return spent / cheapest(first)


def compare(env: burnish.Env, policy: burnish.Policy) -> None:
    players: dict[str, Callable[[Any], Any]] = {
        "left to right": lambda _: 0,
        "random": lambda _: env.sample_action(),
        "policy": lambda x: policy.predict([x], [env.action_masks()])[0],
    }
    print("multiplications over those of the best order, geometric mean of 200 chains:")
    scores = {}
    for name, choose in players.items():
        scores[name] = statistics.geometric_mean(cost_over_best(env, choose, n) for n in range(200))
        print(f"  {name:14}{scores[name]:.2f}")
    assert 1 <= scores["policy"] < 1.5 < min(scores["left to right"], scores["random"])


with (
    tempfile.TemporaryDirectory() as folder,
    subprocess.Popen([Path(sys.argv[1]).resolve()], cwd=folder, stdout=subprocess.PIPE) as server,
):
    try:
        assert server.stdout
        address = server.stdout.readline().decode().strip() or sys.exit("the program has ended")
        with burnish.connect(address).make("chain-v0") as env:
            compare(env, burnish.load_policy(Path(folder) / "chain.safetensors"))
    finally:
        server.send_signal(signal.SIGINT)
