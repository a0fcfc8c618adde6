"""Trains the online learners at their default settings, and prints Markdown tables.

It fails if a score is below its floor on any seed, and never for a time.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import Failed, run
from markdown import each, print_table, spread

# No training episode has a seed this low.
EVALUATION_SEED = 1000
LLVM = "llvm-autophase-ic-v0"


@dataclass(frozen=True)
class Goal:
    algorithm: str
    env: str
    steps: int
    floor: float
    published: str


GOALS = [
    Goal("ppo", "CartPole-v1", 200_000, 475, "490 (CleanRL)"),
    Goal("dqn", "CartPole-v1", 100_000, 450, "489 (CleanRL)"),
    Goal("c51", "CartPole-v1", 100_000, 450, "481 (CleanRL)"),
    Goal("ppo", "Acrobot-v1", 200_000, -100, "−86 (CleanRL)"),
    Goal("sac", "Pendulum-v1", 20_000, -200, "−157 (RL Zoo)"),
]

# The steps are whole rollouts, so that both sides take the same number.
RACES = {
    "burnish's defaults": (102_400, ""),
    "Stable-Baselines3's defaults": (
        30_720,
        "--envs 1 --rollout-steps 2048 --batch-size 64 --epochs 10"
        " --learning-rate 3e-4 --rate-decay 0 --entropy-weight 0",
    ),
}


@dataclass(frozen=True)
class Burnish:
    binary: Path
    work: Path

    def call(self, *words: object) -> tuple[dict[str, Any], float]:
        """Returns a command's JSON, and the seconds of its whole process."""
        print("burnish", *words[:8], file=sys.stderr, flush=True)
        done = run([self.binary, *map(str, words), "--json"], self.work)
        return json.loads(done.stdout), done.seconds

    def train(
        self, algorithm: str, env: str, steps: int, seed: int, flags: Sequence[str] = ()
    ) -> tuple[Path, dict[str, str], float]:
        policy = Path(tempfile.mkdtemp(dir=self.work)) / "policy.safetensors"
        words = ["train", algorithm, "--env", env, "--steps", steps, "--seed", seed]
        result, seconds = self.call(*words, *flags, "-o", policy)
        return policy, result["settings"], seconds

    def score(
        self, policy: Path | str, env: str, episodes: int = 100, flags: Sequence[str] = ()
    ) -> float:
        words = ["eval", policy, "--env", env, "--episodes", episodes, "--seed", EVALUATION_SEED]
        return float(self.call(*words, *flags)[0]["mean_return"])


def scores(burnish: Burnish, args: argparse.Namespace) -> bool:
    rows, reached = [], True
    for goal in GOALS:
        runs = [burnish.train(goal.algorithm, goal.env, goal.steps, seed) for seed in args.seeds]
        returns = [burnish.score(policy, goal.env) for policy, _, _ in runs]
        reached &= min(returns) >= goal.floor
        seconds = statistics.mean(seconds for _, _, seconds in runs)
        rows.append(
            [goal.algorithm, goal.env, f"{goal.steps:,}", f"**{spread(returns, '.1f')}**"]
            + [each(returns, ".1f"), each([goal.floor], "g"), goal.published, f"{seconds:.1f}"]
        )
    header = ["learner", "task", "steps", "return", "each seed", "floor", "published", "wall s"]
    print_table("Scores", header, rows)
    return reached


def speed(burnish: Burnish, args: argparse.Namespace) -> bool:
    import baselines  # PyTorch takes seconds to load

    env, rows = "CartPole-v1", []
    for title, (steps, flags) in RACES.items():
        ours, our_returns, theirs, threads = [], [], [], 0
        for seed in args.seeds:
            policy, settings, seconds = burnish.train("ppo", env, steps, seed, flags.split())
            ours.append(seconds)
            our_returns.append(burnish.score(policy, env))
            if not threads:
                trials = [1, os.cpu_count() or 1] * 2  # the first also warms PyTorch up
                _, threads = min(
                    (baselines.train(env, settings, 2048, seed, n).seconds, n) for n in trials
                )
            theirs.append(baselines.train(env, settings, steps, seed, threads))
        ratios = [own / peer.seconds for own, peer in zip(ours, theirs, strict=True)]
        rows.append(
            [title, f"{steps:,}", spread([peer.seconds for peer in theirs], ".1f"), str(threads)]
            + [spread(ours, ".2f"), f"**{spread(ratios, '.3f')}**"]
            + [each([peer.mean_return for peer in theirs], ".0f"), each(our_returns, ".0f")]
        )
    header = ["settings", "steps", "SB3 s", "its threads", "burnish s", "ratio"]
    print_table("PPO beside Stable-Baselines3", [*header, "SB3's returns", "burnish's"], rows)
    return True


def task_flags(programs: Sequence[str]) -> list[str]:
    return [word for program in programs for word in ("--task", program)]


def llvm(burnish: Burnish, args: argparse.Namespace) -> bool:
    listed, _ = burnish.call("corpus", "list", "builtin-v0")
    programs = sorted(program["name"] for program in listed["programs"])
    held_out = programs[3::4]
    taught = [program for program in programs if program not in held_out]
    sets = {
        "built-in": held_out,
        "csmith": [f"generator://csmith-v0/{seed}" for seed in range(1, 11)],
    }
    runs = [
        burnish.train("ppo", LLVM, args.llvm_steps, seed, task_flags(taught)) for seed in args.seeds
    ]
    rows, beaten = [], True
    for title, tasks in sets.items():
        flags = task_flags(tasks)
        chance = burnish.score("random", LLVM, 10 * len(tasks), flags)
        returns = [burnish.score(policy, LLVM, 10 * len(tasks), flags) for policy, _, _ in runs]
        # csmith's programs are of another kind than the training ones, so they have no floor.
        beaten &= tasks is not held_out or min(returns) > chance
        rows.append(
            [title, str(len(tasks)), f"{chance:.3f}", f"**{spread(returns, '.3f')}**"]
            + [each(returns, ".3f")]
        )
    seconds = statistics.mean(seconds for _, _, seconds in runs)
    title = f"PPO on {LLVM}, {args.llvm_steps:,} steps in {seconds:.0f} s"
    print_table(title, ["held-out programs", "count", "random", "PPO", "each seed"], rows)
    return beaten


PARTS = {"scores": scores, "speed": speed, "llvm": llvm}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"among {', '.join(PARTS)}")
    parser.add_argument("--burnish", type=Path, required=True, help="the binary")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="(1 2 3)")
    parser.add_argument("--llvm-steps", type=int, default=40_000, help="(%(default)s)")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose among {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as work:
        burnish = Burnish(args.burnish.resolve(), Path(work))
        try:
            missed = [part for part in args.parts or PARTS if not PARTS[part](burnish, args)]
        except Failed as error:
            sys.exit(str(error))
    for part in missed:
        print(f"{part}: a seed is below the floor", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
