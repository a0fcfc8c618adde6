"""The Python sides of the benchmark: player.py SIDE ENV OPTIONS [--first].

It answers lines of episodes as the stepper does. With --first it prints the seconds from its
first import to an observation. CompilerGym's own Python runs it too, and may be as old as 3.8.
"""

from __future__ import annotations

import json
import sys
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from episodes import Episode, Played

COPIES = 4


def make(side: str, name: str, options: dict[str, Any]) -> Any:
    """The imports are here, since --first counts them."""
    if side in ("gymnasium", "vector"):
        import gymnasium

        import burnish  # noqa: F401

        if side == "vector":
            return gymnasium.make_vec(f"burnish/{name}", COPIES, **options)
        return gymnasium.make(f"burnish/{name}", **options)

    import gym
    from compiler_gym.envs.llvm import make_benchmark

    task = options.pop("task")
    benchmark = task if side == "drop-in" else make_benchmark(task)
    return gym.make(name, benchmark=benchmark, **({"burnish_options": options} if options else {}))


def play_in_turn(env: Any, episodes: list[Episode], seeded: bool) -> Played:
    played: Played = {"seconds": 0, "returns": [], "observations": []}
    for episode in episodes:
        env.reset(**({"seed": episode["seed"]} if seeded else {}))
        start, total = time.perf_counter(), 0.0
        for action in episode["actions"]:
            result = env.step(action)
            total += result[1]
        played["seconds"] += time.perf_counter() - start
        played["returns"].append(total)
        played["observations"].append(result[0].tolist())
    return played


def play_together(env: Any, episodes: list[Episode]) -> Played:
    import numpy as np

    rows = np.array([episode["actions"] for episode in episodes]).T.copy()
    env.reset(seed=[episode["seed"] for episode in episodes])
    start, totals = time.perf_counter(), np.zeros(COPIES)
    for actions in rows:
        result = env.step(actions)
        totals += result[1]
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "returns": totals.tolist(), "observations": result[0].tolist()}


def main() -> None:
    side, name, options, *first = sys.argv[1:]
    start = time.perf_counter()
    env = make(side, name, json.loads(options))
    try:
        if first:
            env.reset()
            print(time.perf_counter() - start)
            return
        for line in sys.stdin:
            if side == "vector":
                played = play_together(env, json.loads(line))
            else:
                played = play_in_turn(env, json.loads(line), seeded=side == "gymnasium")
            print(json.dumps(played), flush=True)
    finally:
        env.close()


if __name__ == "__main__":
    main()
