"""The environments by name, for Gymnasium and for `burnish.make`. Importing it starts nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from burnish.errors import UnknownEnvError

if TYPE_CHECKING:
    from burnish._client import Client
    from burnish._env import Env

NAMESPACE = "burnish"

# The binary's environments, each with the length of its episodes. A test keeps this true.
STEP_LIMITS = {
    "Acrobot-v1": 500,
    "CartPole-v1": 500,
    "Pendulum-v1": 200,
    "arcade-v0": 300,
    "bricks-v0": 300,
    "catch-v0": 300,
    "cliffwalk-v0": 100,
    "crossing-v0": 300,
    "gridworld-v0": 100,
    "invaders-v0": 300,
    "llvm-autophase-codesize-v0": 45,
    "llvm-autophase-ic-v0": 45,
    "llvm-codesize-v0": 45,
    "llvm-ic-v0": 45,
    "llvm-ir-codesize-v0": 45,
    "llvm-ir-ic-v0": 45,
    "llvm-size-v0": 32,
    "llvm-v0": 45,
    "onnx-v0": 100,
    "point-maze-v0": 200,
    "snake-v0": 300,
    "sparse-graph-v0": 100,
    "tabletop-v0": 20,
    "tabular-mountain-car-v0": 100,
    "tabular-pendulum-v0": 100,
}
MEASURES_TIME = frozenset({"onnx-v0"})


def register() -> None:
    """Add every environment to Gymnasium's registry as burnish/NAME."""
    for name, limit in STEP_LIMITS.items():
        if f"{NAMESPACE}/{name}" not in gymnasium.registry:
            gymnasium.register(
                f"{NAMESPACE}/{name}",
                entry_point="burnish._env:unlimited",
                vector_entry_point="burnish._vector:VectorEnv",
                kwargs={"name": name},
                max_episode_steps=limit,
                nondeterministic=name in MEASURES_TIME,
                # The environment makes both checks itself.
                order_enforce=False,
                disable_env_checker=True,
            )


def make(
    name: str,
    *,
    client: Client | None = None,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    flat_actions: bool = False,
    **options: object,
) -> Env:
    """Make an environment with no wrapper around it.

    Args:
        name: One of those that `burnish envs` lists.
        client: The server, from `connect`. The default is BURNISH_SERVER, or else a child process.
        render_mode: "ansi", "human" or, where observations are images, "rgb_array".
        max_episode_steps: The number of actions after which an episode is truncated, or -1 for
            none. The default is the environment's own.
        flat_actions: Number each pair of a choice and a location as choice * locations + location.
        **options: Those that `burnish envs NAME` lists, with _ for -.
    """
    from burnish._env import Env

    if not isinstance(name, str):
        raise UnknownEnvError(f"{name!r} is not the name of an environment")
    name = name.removeprefix(f"{NAMESPACE}/")
    arguments: dict[str, Any] = {
        "client": client,
        "render_mode": render_mode,
        "max_episode_steps": max_episode_steps,
        "flat_actions": flat_actions,
        **options,
    }
    env = Env(name, **arguments)
    env.spec = EnvSpec(
        f"{NAMESPACE}/{name.replace(':', '-').replace('/', '-')}",
        entry_point="burnish._env:Env",
        vector_entry_point="burnish._vector:VectorEnv",
        kwargs={"name": name, **{k: v for k, v in arguments.items() if k in options or v}},
        nondeterministic=not env._session.spec.deterministic,
        order_enforce=False,
        disable_env_checker=True,
    )
    return env
