"""Learns to order LLVM's passes with MaskablePPO, and tests on programs that it has not seen."""

import argparse
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

import burnish

TRAIN = ["avl", "bignum", "calendar", "crc", "dijkstra", "fft", "format", "primes", "sha256"]
TEST = ["life", "queens", "regex", "sudoku"]
EPISODE_STEPS = 16

Features = NDArray[np.float32]
Mask = NDArray[np.bool_]


class Passes(gymnasium.Wrapper[Features, int, Any, Any]):
    """Every pass is always legal in LLVM. This masks those that the episode has run."""

    def __init__(self, programs: list[str]) -> None:
        env = burnish.make("llvm-autophase-ic-v0", max_episode_steps=EPISODE_STEPS)
        super().__init__(env)
        self.programs = programs
        self.unused = np.ones(len(env.action_names), dtype=bool)
        self.observation_space = gymnasium.spaces.Box(0, np.inf, (56,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Features, dict[str, Any]]:
        self.programs = self.programs[1:] + self.programs[:1]
        self.unused[:] = True
        counts, info = self.env.reset(seed=seed, options={"task": f"builtin-v0/{self.programs[0]}"})
        return np.log1p(counts, dtype=np.float32), info

    def step(self, action: int) -> tuple[Features, float, bool, bool, dict[str, Any]]:
        assert self.unused[action], "a masked pass was chosen"
        self.unused[action] = False
        counts, reward, terminated, truncated, info = self.env.step(action)
        return np.log1p(counts, dtype=np.float32), float(reward), terminated, truncated, info

    def action_masks(self) -> Mask:
        return self.unused.copy()


def mean_return(choose: Callable[[Features, Mask], int], rounds: int) -> float:
    total = 0.0
    with Passes(TEST) as env:
        for _ in range(rounds * len(TEST)):
            features, _ = env.reset()
            for _ in range(EPISODE_STEPS):
                features, reward, *_ = env.step(choose(features, env.action_masks()))
                total += float(reward)
    return total / (rounds * len(TEST))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4096, help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(1)  # the network is small, and LLVM needs the cores
    envs = DummyVecEnv([lambda: Passes(TRAIN)])
    model = MaskablePPO(
        "MlpPolicy", envs, n_steps=512, learning_rate=1e-3, gamma=0.8, seed=args.seed, device="cpu"
    )
    model.learn(args.steps)
    envs.close()

    random = np.random.default_rng(args.seed)
    chance = mean_return(lambda _, mask: int(random.choice(np.flatnonzero(mask))), rounds=10)
    learned = mean_return(
        lambda x, mask: int(model.predict(x, action_masks=mask, deterministic=True)[0]), rounds=1
    )
    print(f"return of {EPISODE_STEPS} passes on {', '.join(TEST)}, where -Oz gets 1:")
    print(f"  random       {chance:.3f}\n  MaskablePPO  {learned:.3f}")
    assert learned > chance, "the policy is no better than random: try more --steps"


if __name__ == "__main__":
    main()
