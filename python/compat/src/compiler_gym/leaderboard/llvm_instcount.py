"""The leaderboard's protocol: the return in IrInstructionCountOz on each program of a dataset."""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from absl import app, flags

from compiler_gym.compiler_env_state import (
    CompilerEnvState,
    CompilerEnvStateReader,
    CompilerEnvStateWriter,
)
from compiler_gym.envs import LlvmEnv
from compiler_gym.util.registration import make
from compiler_gym.util.statistics import arithmetic_mean, geometric_mean
from compiler_gym.validate import validate_states

Policy = Callable[[LlvmEnv], None]

_ENV, _REWARD = "llvm-ic-v0", "IrInstructionCountOz"

# Scripts define flags of their own with absl, and expect this module to parse them.
flags.DEFINE_string("test_dataset", "cbench-v1", "the programs to score on")
flags.DEFINE_integer("max_benchmarks", 0, "take only the first ones; 0 is all", lower_bound=0)
flags.DEFINE_integer("n", 10, "episodes on each program", lower_bound=1)
flags.DEFINE_string("leaderboard_results", "llvm_instcount-results.csv", "the CSV file to add to")
flags.DEFINE_boolean("resume", False, "count the episodes that the file has already")
flags.DEFINE_boolean("validate", True, "replay every episode at the end")
FLAGS = flags.FLAGS


def eval_llvm_instcount_policy(policy: Policy) -> None:
    """Is a script's main function: it parses the flags, scores the policy and exits.

    The policy gets an environment that has been reset, and leaves it in the best state it finds.
    """
    app.run(lambda _: _evaluate(policy))


def _evaluate(policy: Policy) -> int:
    results = Path(FLAGS.leaderboard_results)
    states: list[CompilerEnvState] = []
    if FLAGS.resume and results.exists():
        states += CompilerEnvStateReader.read_paths([results])
    with make(_ENV) as env:
        dataset = env.datasets[FLAGS.test_dataset]
        if not (dataset.size or FLAGS.max_benchmarks):
            sys.exit(f"{dataset.name} has no end; give --max_benchmarks")
        uris = list(itertools.islice(dataset.benchmark_uris(), FLAGS.max_benchmarks or None))
        done = Counter(state.benchmark for state in states)
        with results.open("a", encoding="utf-8", newline="") as file:
            writer = CompilerEnvStateWriter(file, header=file.tell() == 0)
            for repeat, uri in itertools.product(range(FLAGS.n), uris):
                if repeat >= done[uri]:
                    states.append(_episode(env, uri, policy))
                    writer.write_state(states[-1], flush=True)
                    print(f"{len(states)} of {FLAGS.n * len(uris)}: {uri} {states[-1].reward:.4f}")
    score = geometric_mean([state.reward or 0 for state in states])
    seconds = arithmetic_mean([state.walltime for state in states])
    print(f"{results}: geometric mean {score:.4f}, in {seconds:.3f} s a program")
    checked = validate_states(lambda: make(_ENV), states if FLAGS.validate else [])
    invalid = [result for result in checked if not result.okay()]
    for result in invalid:
        print(result, file=sys.stderr)
    return 1 if invalid else 0


def _episode(env: LlvmEnv, uri: str, policy: Policy) -> CompilerEnvState:
    env.reset(uri)
    start = time.perf_counter()
    policy(env)
    seconds = time.perf_counter() - start
    if not env.in_episode or env.benchmark != uri or env.reward_space != _REWARD:
        raise ValueError(
            f"the policy must leave an episode of {uri} running, rewarded by {_REWARD}"
        )
    return env.state.copy(update={"walltime": seconds})
