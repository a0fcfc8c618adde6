"""Registration with gym, such that every release from 0.21 to 0.26 makes the bare environment.

A wrapper of gym's would hide assignments such as `env.reward_space = ...`, refuse the arguments of
`reset` and `step`, and from 0.26 on demand five results of a step.
"""

import inspect
from typing import Any

import gym
from gym.envs import registration

from compiler_gym.envs.compiler_env import CompilerEnv

COMPILER_GYM_ENVS: list[str] = []

_SPEC_FIELDS = inspect.signature(registration.EnvSpec).parameters


def make(id: str, **kwargs: Any) -> Any:
    """Is gym.make."""
    return gym.make(id, **kwargs)


def register(id: str, **kwargs: Any) -> None:
    """Is gym's `register`, with its optional wrappers turned off."""
    unwrapped = {"order_enforce": False, "disable_env_checker": True}
    registration.register(id, **{k: v for k, v in unwrapped.items() if k in _SPEC_FIELDS} | kwargs)
    COMPILER_GYM_ENVS.append(id)


def _exempt_ours(name: str) -> None:
    """Makes gym.make skip one of its steps, for compiler environments alone."""
    original = getattr(registration, name, None)
    if original is None:
        return

    def step(env: Any, *args: Any, **kwargs: Any) -> Any:
        return env if isinstance(env, CompilerEnv) else original(env, *args, **kwargs)

    setattr(registration, name, step)


# These two releases let no registration opt out: 0.24 of its checkers, and 0.25 of its adapter.
if gym.__version__.startswith(("0.24.", "0.25.")):
    for _name in "check_env", "PassiveEnvChecker", "StepAPICompatibility":
        _exempt_ours(_name)
