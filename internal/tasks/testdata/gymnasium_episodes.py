"""Prints Gymnasium's spaces and some of its episodes for each control task, as JSON."""

import json

import gymnasium
import numpy as np

SEEDS = [*range(12), 2**32 + 5, 2**64 - 1]


def choose(name, env, observation, seed):
    if seed % 2:
        return env.action_space.sample()
    # These reach what random play does not: the time limit, the goal and the speed limit.
    if name == "CartPole-v1":
        return int(observation @ [0.1, 0.3, 3, 1] > 0)
    if name == "Acrobot-v1":
        return 2 * int(observation[5] > 0)
    return np.array([2 * np.sign(observation[2])], dtype=np.float32)


def play(name, env, seed):
    observation, _ = env.reset(seed=seed)
    env.action_space.seed(seed)
    steps = [{"Observation": observation.tolist(), "State": env.unwrapped.state.tolist()}]
    ended = False
    while not ended:
        action = choose(name, env, observation, seed)
        observation, reward, terminated, truncated, _ = env.step(action)
        ended = terminated or truncated
        taken = {"floats": action.tolist()} if np.ndim(action) else {"index": int(action)}
        steps.append(
            {
                "Action": taken,
                "Observation": observation.tolist(),
                "State": env.unwrapped.state.tolist(),
                "Reward": float(reward),
                "Terminated": terminated,
                "Truncated": truncated and not terminated,
            }
        )
    return {"Seed": seed, "Steps": steps}


def describe(name):
    env = gymnasium.make(name)
    high = np.minimum(env.observation_space.high, np.finfo(np.float32).max)
    return {"High": high.tolist(), "Episodes": [play(name, env, seed) for seed in SEEDS]}


print(json.dumps({name: describe(name) for name in ["CartPole-v1", "Acrobot-v1", "Pendulum-v1"]}))
