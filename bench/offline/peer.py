"""Trains d3rlpy's learners with the settings that burnish reported, and plays them in Gymnasium."""

import ctypes
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import d3rlpy
import gymnasium
import minari
import numpy as np
import structlog
import torch
from d3rlpy import algos, preprocessing
from d3rlpy.algos.qlearning.torch.bear_impl import BEARImpl
from d3rlpy.constants import ActionSpace
from d3rlpy.dataset import Episode, InfiniteBuffer, ReplayBuffer
from d3rlpy.optimizers import AdamFactory, CosineAnnealingLRFactory

structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
# Otherwise PyTorch spends its time on denormals, and on faulting in memory that glibc has returned.
torch.set_flush_denormal(True)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)


def update_alpha_alone(bear: Any, mmd_loss: Any) -> None:
    """d3rlpy 2.8's dual step leaves a gradient in the actor that cancels the constraint's."""
    UPDATE_ALPHA(bear, mmd_loss)
    bear._modules.actor_optim.zero_grad()


UPDATE_ALPHA, BEARImpl.update_alpha = BEARImpl.update_alpha, update_alpha_alone


def episode(logged: Any) -> Episode:
    """d3rlpy drops the last row of an episode that was cut short, so that gets one more."""
    steps, terminated = len(logged.rewards), bool(logged.terminations[-1])
    rows = list(range(steps)) if terminated else [*range(steps), steps - 1]
    actions = logged.actions.reshape(steps, -1)
    return Episode(
        observations=logged.observations[: len(rows)].astype(np.float32),
        actions=actions[rows],
        rewards=logged.rewards[rows].reshape(-1, 1).astype(np.float32),
        terminated=terminated,
    )


def config(algorithm: str, settings: Mapping[str, str], steps: int, data: Any) -> Any:
    """Gives d3rlpy the same networks, rates and scalers. Its nearest schedule is a cosine."""

    def number(name: str) -> float:
        return float(settings[name])

    def roles(*names: str) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name in names:
            own = float(settings.get(f"{name}rate".replace("_", "-"), 0))
            rate = own or number("learning-rate")
            decay = CosineAnnealingLRFactory(steps, rate * (1 - number("rate-decay")))
            given[f"{name}learning_rate"] = rate
            given[f"{name}optim_factory"] = AdamFactory(lr_scheduler_factory=decay)
            given[f"{name}encoder_factory"] = encoder
        return given

    hidden = [int(size) for size in settings["hidden"].split(",")]
    encoder = d3rlpy.models.VectorEncoderFactory(hidden, activation=settings["activation"])
    space = data.action_space
    discrete = isinstance(space, gymnasium.spaces.Discrete)
    shared: dict[str, Any] = {
        "batch_size": int(settings["batch-size"]),
        "observation_scaler": preprocessing.StandardObservationScaler(),
    }
    if not discrete:
        shared["action_scaler"] = preprocessing.MinMaxActionScaler(space.low, space.high)
    if algorithm == "bc":
        return (algos.DiscreteBCConfig if discrete else algos.BCConfig)(**shared, **roles(""))

    scale = number("reward-scale")
    if settings["unit-rewards"] == "true":
        scale /= np.sqrt(np.mean(np.concatenate([e.rewards for e in data]).astype(float) ** 2))
    shared |= {"gamma": number("gamma"), "reward_scaler": preprocessing.MultiplyRewardScaler(scale)}
    if discrete:  # it has no soft updates, so it copies as often as they forget
        every = round(number("target-every") / number("tau"))
        return algos.DiscreteCQLConfig(
            **shared, **roles(""), target_update_interval=every, alpha=number("alpha")
        )
    shared["n_critics"] = int(settings["critics"])
    shared |= {"tau": number("tau"), **roles("actor_", "critic_")}
    if algorithm == "iql":
        return algos.IQLConfig(
            **shared,
            value_encoder_factory=encoder,
            expectile=number("expectile"),
            weight_temp=number("advantage-scale"),
            max_weight=number("max-weight"),
        )
    if algorithm == "bear":
        return algos.BEARConfig(
            **shared,
            **roles("imitator_"),
            lam=number("min-share"),
            alpha_threshold=number("mmd-limit"),
            mmd_kernel=settings["kernel"],
            mmd_sigma=number("bandwidth") / 2,  # its kernels divide by 2σ
            n_mmd_action_samples=int(settings["mmd-samples"]),
            n_target_samples=int(settings["backup-samples"]),
            alpha_learning_rate=number("alpha-rate"),
            warmup_steps=int(settings["imitation-steps"]),
            # The thesis's BEAR has no entropy bonus, and one of weight 1 swamps these rewards.
            initial_temperature=1e-6,
            temp_learning_rate=0,
        )
    return algos.CQLConfig(
        **shared,
        alpha_learning_rate=0,
        conservative_weight=2 * number("alpha"),  # its squared error is not halved
        initial_temperature=number("temperature"),
        temp_learning_rate=number("temperature-rate") or number("learning-rate"),
        n_action_samples=int(settings["action-samples"]),
    )


def train(
    algorithm: str, settings: Mapping[str, str], dataset: Path, steps: int, seed: int, threads: int
) -> tuple[Any, float]:
    """Returns the learner, and the seconds of fit() alone, with its logs and progress bar off."""
    torch.set_num_threads(threads)
    d3rlpy.seed(seed)
    data = minari.MinariDataset(dataset / "data")
    space = data.action_space
    discrete = isinstance(space, gymnasium.spaces.Discrete)
    buffer = ReplayBuffer(
        InfiniteBuffer(),
        episodes=[episode(logged) for logged in data],
        action_space=ActionSpace.DISCRETE if discrete else ActionSpace.CONTINUOUS,
        action_size=int(space.n) if discrete else space.shape[0],
    )
    learner = config(algorithm, settings, steps, data).create(device="cpu:0")
    learner.build_with_dataset(buffer)
    d3rlpy.algos.utility.build_scalers_with_transition_picker(learner, buffer)
    quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False}
    start = time.perf_counter()
    # It averages all of an epoch's losses every ten steps, so long epochs would slow it.
    learner.fit(buffer, n_steps=steps, n_steps_per_epoch=min(steps, 100), **quiet)
    return learner, time.perf_counter() - start


def mean_return(learner: Any, env: str, seeds: Sequence[int]) -> float:
    """Plays the episodes side by side. A seed gives the same start as in `burnish eval`."""
    envs = [gymnasium.make(env.removeprefix("gym:")) for _ in seeds]
    running = {e: e.reset(seed=seed)[0] for e, seed in zip(envs, seeds, strict=True)}
    total = 0.0
    while running:
        actions = learner.predict(np.array(list(running.values()), dtype=np.float32))
        for e, action in zip(list(running), actions, strict=True):
            running[e], reward, terminated, truncated, _ = e.step(action)
            total += float(reward)
            if terminated or truncated:
                del running[e]
    return total / len(seeds)
