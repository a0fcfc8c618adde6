"""The environment in which each action runs one of LLVM's passes."""

import contextlib
import operator
import re
import time
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from compiler_gym.compiler_env_state import CompilerEnvState
from compiler_gym.datasets import Benchmark, BenchmarkUri
from compiler_gym.envs.llvm import commands, programs
from compiler_gym.envs.llvm.benchmark_from_command_line import BenchmarkFromCommandLine
from compiler_gym.envs.llvm.choice import BenchmarkChoice, BenchmarkLike
from compiler_gym.envs.llvm.llvm_benchmark import make_benchmark
from compiler_gym.envs.llvm.llvm_rewards import llvm_rewards
from compiler_gym.envs.llvm.observations import SOURCES, llvm_observations
from compiler_gym.envs.replay import check_replay
from compiler_gym.envs.spaces_env import SpacesEnv
from compiler_gym.errors import SessionNotFound
from compiler_gym.service import connection
from compiler_gym.spaces import Commandline, CommandlineFlag, Reward
from compiler_gym.third_party import llvm
from compiler_gym.util.gym_type_hints import OptionalArgumentValue
from compiler_gym.util.version import __version__
from compiler_gym.validation_result import ValidationResult
from compiler_gym.views import ObservationSpaceSpec

_UNCHANGED = OptionalArgumentValue.UNCHANGED
_ACTION_SPACE = "PassesAll"
_COMMANDLINE = re.compile(r"opt (.*)input\.(?:bc -o output\.bc|ll -S -o output\.ll)")
# The attribute behind each of the session parameters llvm.get_* and llvm.set_*.
_PARAMETERS = {
    "runtimes_per_observation_count": "runtime_observation_count",
    "warmup_runs_count_per_runtime_observation": "runtime_warmup_runs_count",
}


class LlvmEnv(SpacesEnv, BenchmarkChoice):
    """LLVM's pass ordering. Make one with gym.make, whose keywords arrive here.

    `burnish_options` are those of burnish's llvm-v0, such as {"pass-limit": "10s"}. The path of a
    `service`, `connection_settings` and `datasets_site_path` are accepted, and have no effect.
    """

    metadata = {"render.modes": ["human", "ansi"], "render_modes": ["human", "ansi"]}
    version = __version__
    make_benchmark = staticmethod(make_benchmark)
    make_benchmark_from_command_line = BenchmarkFromCommandLine

    def __init__(
        self,
        service: object = None,
        *,
        benchmark: BenchmarkLike | None = None,
        observation_space: str | ObservationSpaceSpec | None = None,
        reward_space: str | Reward | None = None,
        action_space: str | None = None,
        connection_settings: object = None,
        datasets_site_path: object = None,
        render_mode: str | None = None,
        burnish_options: Mapping[str, object] | None = None,
    ) -> None:
        if isinstance(service, str):
            raise ValueError(
                f"service={service!r}: name a running server in BURNISH_SERVER instead"
            )
        self._options = dict(burnish_options or {})
        self._counts = {"warmups": 0, "runs": 1}
        self.service: connection.Connection | None = connection.Connection(self._settings())
        super().__init__(llvm_observations(self.service.labels), llvm_rewards())
        flags = (CommandlineFlag(flag, flag, f"Run {flag}") for flag in self.service.actions)
        self.action_space = Commandline(flags, _ACTION_SPACE)
        self.action_spaces = [self.action_space]
        self._check_action_space(action_space)
        self.observation_space, self.reward_space = observation_space, reward_space
        self.render_mode = render_mode
        self.actions: list[int] = []
        self.episode_start_time = time.time()
        self._task = ""
        BenchmarkChoice.__init__(self, benchmark)

    def _check_action_space(self, name: object) -> None:
        if name and getattr(name, "name", name) != _ACTION_SPACE:
            raise ValueError(f"there is no action space {name!r}; the only one is {_ACTION_SPACE}")

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seeds the draws of `action_space.sample`, and those from required datasets."""
        self._random = np.random.default_rng(seed)
        self.action_space.seed(seed)
        return [seed]

    def reset(
        self,
        benchmark: BenchmarkLike | None = None,
        action_space: str | None = None,
        reward_space: OptionalArgumentValue | str | Reward | None = _UNCHANGED,
        observation_space: OptionalArgumentValue | str | ObservationSpaceSpec | None = _UNCHANGED,
        timeout: float | None = None,
        *,
        seed: int | None = None,
        options: object = None,
    ) -> Any:
        """Starts an episode, and returns the default observation. What is given here lasts."""
        self._check_action_space(action_space)
        if not isinstance(observation_space, OptionalArgumentValue):
            self.observation_space = observation_space
        if not isinstance(reward_space, OptionalArgumentValue):
            self.reward_space = reward_space
        if seed is not None:
            self.seed(seed)
        self._start(self._next_benchmark(benchmark))
        spec = self.observation_space_spec
        return self.observation[spec.id] if spec else None

    def _start(self, benchmark: Benchmark) -> None:
        self.in_episode = False
        service = self._connect()
        task = programs.task_of(benchmark)
        service.reset(task, str(benchmark))
        config = programs.own_commands(benchmark)
        if config and (task != self._task or benchmark is not self._current):
            with commands.built(config, llvm.clang_path(), service.step([], ["Bitcode"])[0][0]):
                pass  # a command that cannot build the first state is the benchmark's fault
        self._current, self._task = benchmark, task
        self.actions, self.episode_start_time = [], time.time()
        self.episode_reward = 0.0 if self.reward_space else None
        self.in_episode = True
        self.reward.reset(benchmark, self.observation)

    def _settings(self) -> dict[str, object]:
        return {**self._options, **self._counts}

    def _connect(self) -> connection.Connection:
        """Returns a session with the current settings. A new one continues the episode."""
        _check_counts(**self._counts)
        old = self.service
        if old and not old.closed and old.options == self._settings():
            return old
        new = connection.Connection(self._settings())
        if self.in_episode:
            new.reset(self._task, str(self._current))
            new.step(self.actions, [])
        self.service = new
        if old:
            old.close()
        return new

    def _advance(self, actions: list[Any], indices: list[int]) -> tuple[list[Any], bool]:
        assert self.service
        passes = [self._index_of(action) for action in actions]
        names = [SOURCES[i] for i in indices]
        if config := programs.own_commands(self._current):
            step = programs.observe_with_commands(self.service, config, passes, names, self._counts)
        else:
            step = self.service.step(passes, names)
        self.actions += passes
        return step

    def _index_of(self, action: Any) -> int:
        with contextlib.suppress(TypeError):
            if 0 <= (index := operator.index(action)) < self.action_space.n:
                return index
        raise ValueError(
            f"there is no action {action!r}: they are 0 to {self.action_space.n - 1}, "
            'and env.action_space["-sroa"] gives that of a flag'
        )

    def fork(self) -> "LlvmEnv":
        """Returns an independent copy. Outside an episode, both first repeat the last one."""
        if not self.in_episode:
            if actions := self.actions:
                self._start(self._current)
                self.multistep(actions)
            else:
                self.reset()
        assert self.service
        twin = object.__new__(type(self))
        # Lists and dictionaries, a subclass's too, are not shared.
        twin.__dict__ = {
            k: v.copy() if type(v) in (list, dict) else v for k, v in vars(self).items()
        }
        twin.service = self.service.fork()
        twin._choose_apart()
        twin._copy_spaces_from(self)
        return twin

    def close(self) -> None:
        """Frees the session. A later reset opens another."""
        service, self.service, self.in_episode = self.service, None, False
        if service:
            service.close()

    @property
    def episode_walltime(self) -> float:
        return time.time() - self.episode_start_time

    def commandline(self, textformat: bool = False) -> str:
        """The actions so far, in the syntax of LLVM 10's opt."""
        files = "input.ll -S -o output.ll" if textformat else "input.bc -o output.bc"
        return f"opt {self.action_space.commandline(self.actions)} {files}"

    def commandline_to_actions(self, commandline: str) -> list[int]:
        if not (match := _COMMANDLINE.fullmatch(commandline.strip())):
            raise ValueError(f"{commandline!r} is not like 'opt -sroa input.bc -o output.bc'")
        return self.action_space.from_commandline(match[1])

    @property
    def state(self) -> CompilerEnvState:
        return CompilerEnvState(
            benchmark=str(self._current),
            commandline=self.commandline(),
            reward=self.episode_reward,
            walltime=max(self.episode_walltime, 0),
        )

    def apply(self, state: CompilerEnvState) -> None:
        """Takes a state's actions from here on, or outside an episode from its program's start."""
        actions = self.commandline_to_actions(state.commandline)
        if not self.in_episode:
            self.reset(state.benchmark)
        if self._current != BenchmarkUri.from_string(state.benchmark):
            warnings.warn(
                f"a state of {state.benchmark} is applied to {self._current}", stacklevel=2
            )
        for action in actions:
            _, _, done, info = self.step(action)
            if done:
                raise ValueError(f"the episode ended early: {info.get('error_details')}")

    def validate(self, state: CompilerEnvState | None = None) -> ValidationResult:
        """Replays a state, and compares its reward and the program's behaviour.

        Without a state it checks this episode, which stays as it is. With one it resets first.
        """
        if state is not None:
            self.reset(state.benchmark)
        elif not self.in_episode:
            raise SessionNotFound("there is no episode to validate; call reset() or give a state")
        with self.fork() as replay:
            replay.reset()
            return check_replay(replay, state or self.state)

    @property
    def ir(self) -> str:
        return str(self.observation["Ir"])

    @property
    def ir_sha1(self) -> str:
        return str(self.observation["IrSha1"])

    def write_ir(self, path: str | PathLike[str]) -> Path:
        return _write(path, self.ir.encode())

    def write_bitcode(self, path: str | PathLike[str]) -> Path:
        return _write(path, self.observation["Bitcode"].tobytes())

    def render(self, mode: str | None = None) -> str | None:
        """Prints the IR. The mode "ansi" returns the default observation as text instead."""
        mode = mode or self.render_mode or "human"
        if mode == "human":
            print(self.ir)
            return None
        if mode != "ansi":
            raise ValueError(f"there is no render mode {mode!r}; use human or ansi")
        spec = self.observation_space_spec
        return spec.to_string(self.observation[spec.id]) if spec else self.ir

    @property
    def compiler_version(self) -> str:
        found = connection.compiler(str(self._options.get("clang", "")))
        return f"{found.version} {found.triple}"

    @property
    def no_op_actions(self) -> dict[str, str]:
        """The flags that do nothing on this LLVM, each with the reason."""
        return dict(connection.compiler(str(self._options.get("clang", ""))).no_ops)

    @property
    def runtime_observation_count(self) -> int:
        """The number of runs that the observation Runtime times."""
        return self._counts["runs"]

    @runtime_observation_count.setter
    def runtime_observation_count(self, n: int) -> None:
        self._recount(runs=n)

    @property
    def runtime_warmup_runs_count(self) -> int:
        """The number of runs before those."""
        return self._counts["warmups"]

    @runtime_warmup_runs_count.setter
    def runtime_warmup_runs_count(self, n: int) -> None:
        self._recount(warmups=n)

    def _recount(self, **change: int) -> None:
        counts = self._counts | {name: operator.index(n) for name, n in change.items()}
        if self.in_episode:
            _check_counts(**counts)
        self._counts = counts
        if self.in_episode:
            self._connect()

    def send_param(self, key: str, value: str, resend_on_reset: bool = False) -> str:
        """Gets or sets one of the two counts of runs, which are the only session parameters."""
        if not self.in_episode:
            raise SessionNotFound("no episode is in progress; call reset() first")
        verb, _, name = key.partition("_")
        if verb not in ("llvm.get", "llvm.set") or name not in _PARAMETERS:
            raise ValueError(f"there is no session parameter {key}")
        if verb == "llvm.set":
            setattr(self, _PARAMETERS[name], int(value))
        return str(getattr(self, _PARAMETERS[name]))

    def send_params(self, *params: tuple[str, str], resend_on_reset: bool = False) -> list[str]:
        return [self.send_param(key, value) for key, value in params]


def _check_counts(warmups: int, runs: int) -> None:
    if runs < 1 or warmups < 0:
        raise ValueError(
            f"Runtime needs 1 or more runs and 0 or more warmups, not {runs}, {warmups}"
        )


def _write(path: str | PathLike[str], data: bytes) -> Path:
    file = Path(path).expanduser()
    file.write_bytes(data)
    return file


def compute_observation(
    observation_space: ObservationSpaceSpec, bitcode: str | PathLike[str], timeout: float = 300
) -> Any:
    """Observes a bitcode file. `timeout` has no effect."""
    benchmark = Benchmark.from_file("benchmark://file-v0", bitcode)
    with LlvmEnv(benchmark=benchmark) as env:
        env.reset()
        env.observation.spaces[observation_space.id] = observation_space
        return env.observation[observation_space.id]
