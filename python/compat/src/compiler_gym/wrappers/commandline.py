"""Wrappers that change a space of flags."""

from collections.abc import Iterable
from typing import Any

from compiler_gym.envs.compiler_env import CompilerEnv
from compiler_gym.spaces import Commandline, CommandlineFlag
from compiler_gym.util.gym_type_hints import StepType
from compiler_gym.wrappers.core import ActionWrapper, CompilerEnvWrapper

_END = CommandlineFlag("end-of-episode", "# end-of-episode", "Stop here")


def _flags_of(env: CompilerEnv) -> list[CommandlineFlag]:
    space = env.action_space
    if not isinstance(space, Commandline):
        raise TypeError(f"this wrapper needs a Commandline space, not a {type(space).__name__}")
    return list(map(CommandlineFlag, space.names, space.flags, space.descriptions))


class CommandlineWithTerminalAction(CompilerEnvWrapper):
    """Adds a last action, which ends the episode and sets `info["terminal_action"]`."""

    def __init__(self, env: CompilerEnv, terminal: CommandlineFlag = _END) -> None:
        super().__init__(env)
        flags = [*_flags_of(env), terminal]
        self._terminal = len(flags) - 1
        self.action_space = Commandline(flags, f"{type(self).__name__}<{env.action_space.name}>")

    def multistep(self, actions: Iterable[Any], *args: Any, **kwargs: Any) -> StepType:
        taken = list(actions)
        if self._terminal not in taken:
            return super().multistep(taken, *args, **kwargs)
        del taken[taken.index(self._terminal) :]
        observation, reward, done, info = super().multistep(taken, *args, **kwargs)
        return observation, reward, True, info if done else {**info, "terminal_action": True}

    def fork(self) -> CompilerEnv:
        return self._twin()


class ConstrainedCommandline(ActionWrapper):
    """Offers only some flags, numbered in the order given."""

    def __init__(self, env: CompilerEnv, flags: Iterable[str], name: str | None = None) -> None:
        super().__init__(env)
        every = _flags_of(env)
        self._inner: list[int] = [env.action_space[flag] for flag in flags]
        if not self._inner:
            raise TypeError("ConstrainedCommandline needs at least one flag")
        title = f"{type(self).__name__}<{name or env.action_space.name}, {len(self._inner)}>"
        self.action_space = Commandline((every[i] for i in self._inner), title)

    def action(self, action: Any) -> Any:
        if isinstance(action, Iterable) and getattr(action, "ndim", 1) > 0:
            return [self.action(a) for a in action]
        if not 0 <= action < len(self._inner):
            raise ValueError(f"there is no action {action}; the last is {len(self._inner) - 1}")
        return self._inner[action]

    def reverse_action(self, action: Any) -> Any:
        if isinstance(action, Iterable):
            return [self._inner.index(a) for a in action]
        return self._inner.index(action)

    @property
    def actions(self) -> Any:
        return self.reverse_action(self.env.actions)

    def fork(self) -> CompilerEnv:
        return self._twin()
