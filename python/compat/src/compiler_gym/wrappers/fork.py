"""Undoing steps."""

from typing import Any

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.wrappers.core import CompilerEnvWrapper


class ForkOnStep(CompilerEnvWrapper):
    """Keeps a fork from before each step in `stack`, for `undo`."""

    def __init__(self, env: CompilerEnv) -> None:
        super().__init__(env)
        self.stack: list[CompilerEnv] = []

    def multistep(self, *args: Any, **kwargs: Any) -> StepType:
        before = self.env.fork()
        try:
            step = super().multistep(*args, **kwargs)
        except BaseException:
            before.close()
            raise
        self.stack.append(before)
        return step

    def undo(self) -> CompilerEnv | None:
        """Goes back one step and returns the environment there, or None at the start."""
        if not self.stack:
            return None
        undone, self.env = self.env, self.stack.pop()
        undone.close()
        return self.env

    def _forget(self) -> None:
        while self.stack:
            self.stack.pop().close()

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        self._forget()
        return super().reset(*args, **kwargs)

    def close(self) -> None:
        self._forget()
        super().close()
