"""A client of the soak: soak_client.py KNOWN FIRST COUNT [ADDRESS].

It steps the sessions FIRST to FIRST+COUNT-1 at once, until its standard input ends. With no
address it owns a child server. It prints a line for each episode, and exits with 1 at a fault.
"""

from __future__ import annotations

import json
import os
import random
import sys
import threading
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

import burnish

if TYPE_CHECKING:
    from episodes import Episode, Played


class Known(TypedDict):
    """An environment, with episodes and what Go got for them."""

    env: str
    options: dict[str, Any]
    episodes: list[Episode]
    played: Played


def check(env: burnish.Env, known: Known, n: int, fork_at: int) -> int:
    """Plays a known episode, on a fork from that step on if the environment has forks."""
    episode, total, current = known["episodes"][n], 0.0, env
    env.reset(seed=episode["seed"])
    for i, action in enumerate(episode["actions"]):
        if i == fork_at and known["env"].startswith("llvm"):
            current = env.fork()
        observation, reward, *_ = current.step(action)
        total += float(reward)
    if current is not env:
        current.close()
    place = f"{known['env']} {known['options']} {episode}"
    np.testing.assert_allclose(total, known["played"]["returns"][n], 1e-6, err_msg=place)
    np.testing.assert_allclose(observation, known["played"]["observations"][n], 1e-6, err_msg=place)
    return len(episode["actions"])


def wander(env: burnish.Env, steps: int) -> int:
    """Plays an episode that nobody has, so that the server's caches keep turning over."""
    env.reset(seed=random.getrandbits(32))
    for taken in range(1, steps + 1):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            return taken
    return steps


def keep_stepping(env: burnish.Env, known: Known, stop: threading.Event) -> None:
    try:
        while not stop.is_set():
            n = random.randrange(len(known["episodes"]))
            length = len(known["episodes"][n]["actions"])
            if checked := random.random() < 0.5:
                steps = check(env, known, n, fork_at=random.randrange(4 * length))
            else:
                steps = wander(env, length)
            os.write(1, f"{known['env']} {steps} {int(checked)}\n".encode())
        env.close()
    except Exception:
        traceback.print_exc()
        os._exit(1)


def main() -> None:
    file, first, count, *address = sys.argv[1:]
    kinds: list[Known] = json.loads(Path(file).read_text())
    client = burnish.connect(address[0]) if address else None
    stop, threads = threading.Event(), []
    for n in range(int(first), int(first) + int(count)):
        known = kinds[n % len(kinds)]
        env = burnish.make(known["env"], client=client, **known["options"])
        threads.append(threading.Thread(target=keep_stepping, args=(env, known, stop)))
    for thread in threads:
        thread.start()
    sys.stdin.read()
    stop.set()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main()
