"""The steps of ptr.py that need burnish's Python package, which it runs as a child."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

import burnish
from burnish import datasets


def rows(values: Any, kept: list[int]) -> Any:
    if isinstance(values, dict):
        return {name: rows(column, kept) for name, column in values.items()}
    if isinstance(values, tuple):
        return tuple(rows(column, kept) for column in values)
    return values[kept] if isinstance(values, np.ndarray) else [values[i] for i in kept]


def demonstrations(source: Path, output: Path) -> None:
    """Keep the moves that gained. The others were taken back, so what is left is an episode."""
    data, episodes = datasets.load(source), []
    for episode in data:
        if gains := np.flatnonzero(episode.rewards > 0).tolist():
            states = [0, *[step + 1 for step in gains]]
            episodes.append(
                dataclasses.replace(
                    episode,
                    observations=rows(episode.observations, states),
                    actions=rows(episode.actions, gains),
                    rewards=episode.rewards[gains],
                    infos=rows(episode.infos, states),
                )
            )
    dataclasses.replace(data, episodes=episodes).save(output)


def rate(policy: burnish.Policy, observation: Any, locations: Any) -> Any:
    try:
        return policy.q_values(observation, locations=locations)
    except burnish.UnsupportedError:
        return policy.log_probs(observation, locations=locations)


def climb(
    env: burnish.Env, policy: burnish.Policy | None, task: str, tries: int, seed: int
) -> float:
    """Try the best move that has not been tried, as a guided search does, and return the gain."""
    rng = np.random.default_rng([seed, *task.encode()])
    observation, info = env.reset(options={"task": task})
    tried: list[tuple[int, int]] = []
    total = 0.0
    for _ in range(tries):
        counts = info["locations"] * (np.array(env.action_names) != "stop")
        if policy is None:  # as the logs were made: a rule, and then one of its sites
            scores = rng.random((len(counts), 1)) + 1e-9 * rng.random((len(counts), counts.max()))
        else:
            scores = rate(policy, observation, info["locations"])
        scores = np.where(np.arange(scores.shape[1]) < counts[:, None], scores, -np.inf)
        for rule, site in tried:
            scores[rule, site : site + 1] = -np.inf
        rule, site = map(int, np.unravel_index(scores.argmax(), scores.shape))
        tried.append((rule, site))
        observation, reward, _, _, info = env.step(np.array([rule, site]))
        total += float(reward)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    cut = commands.add_parser("demonstrations", help=demonstrations.__doc__)
    cut.add_argument("source", type=Path)
    cut.add_argument("output", type=Path)
    play = commands.add_parser("climb", help="print each policy's gain on each program")
    play.add_argument("policies", nargs="+", help="files, or random")
    play.add_argument("--programs", nargs="+", required=True)
    play.add_argument("--tries", type=int, required=True)
    play.add_argument("--seed", type=int, required=True)
    args = parser.parse_args()
    if args.command == "demonstrations":
        demonstrations(args.source, args.output)
        return
    # One environment serves all, so that a state which several policies reach is compiled once.
    with burnish.make("llvm-size-v0", reward="instructions", only_gains=True) as env:
        policies = [None if p == "random" else burnish.load_policy(p, env) for p in args.policies]
        gains = [[climb(env, p, t, args.tries, args.seed) for t in args.programs] for p in policies]
    print(json.dumps(gains))


if __name__ == "__main__":
    main()
