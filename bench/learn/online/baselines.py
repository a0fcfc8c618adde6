"""Trains Stable-Baselines3's PPO with the settings that burnish reported."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

EVALUATED_EPISODES = 20


@dataclass(frozen=True)
class Trained:
    seconds: float
    mean_return: float


def train(env: str, settings: Mapping[str, str], steps: int, seed: int, threads: int) -> Trained:
    """The time is that of learn() alone: no import, set-up or evaluation, and no scaler."""
    torch.set_num_threads(threads)
    hidden = [int(size) for size in settings["hidden"].split(",")]
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[settings["activation"]]
    rate, decay = float(settings["learning-rate"]), float(settings["rate-decay"])
    model = PPO(
        "MlpPolicy",
        make_vec_env(env, n_envs=int(settings["envs"]), seed=seed),
        learning_rate=lambda remaining: rate * (1 - decay * (1 - remaining)),
        n_steps=int(settings["rollout-steps"]),
        batch_size=int(settings["batch-size"]),
        n_epochs=int(settings["epochs"]),
        gamma=float(settings["gamma"]),
        gae_lambda=float(settings["gae-lambda"]),
        clip_range=float(settings["clip"]),
        ent_coef=float(settings["entropy-weight"]),
        vf_coef=float(settings["value-weight"]),
        max_grad_norm=float(settings["max-grad-norm"]),
        policy_kwargs={"net_arch": {"pi": hidden, "vf": hidden}, "activation_fn": activation},
        seed=seed,
        device="cpu",
    )
    start = time.perf_counter()
    model.learn(steps)
    seconds = time.perf_counter() - start
    mean, _ = evaluate_policy(model, make_vec_env(env, 10, seed=seed + 1000), EVALUATED_EPISODES)
    assert isinstance(mean, float)
    return Trained(seconds, mean)
