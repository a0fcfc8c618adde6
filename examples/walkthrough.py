"""A first episode as CompilerGym's users write it, run on the drop-in."""

import tempfile
from pathlib import Path

import gym

import compiler_gym  # registers the environments

print("environments:", *compiler_gym.COMPILER_GYM_ENVS)

# The name gives the compiler, the observation and the reward.
env = gym.make("llvm-autophase-ic-v0")

# These programs are part of burnish. A published dataset, such as "npb-v0", is downloaded.
env.require_dataset("builtin-v0")
print("programs:", len(env.benchmarks))

observation = env.reset(benchmark="benchmark://builtin-v0/dijkstra")
print(f"{env.action_space.n} passes, {len(observation)} features, rewards in {env.reward_range}")
env.render()  # prints the IR

# The reward is the fall in instructions over that of -Oz, so a return above 1 beats -Oz.
env.action_space.seed(1)
total = 0.0
for step in range(1, 101):
    observation, reward, done, info = env.step(env.action_space.sample())
    if done:
        break
    total += reward
    if step % 20 == 0:
        print(f"after {step} random passes: {total:.1%} of what -Oz removes")

first, last, oz = (env.observation["IrInstructionCount" + end] for end in ("O0", "", "Oz"))
print(f"instructions: {first} at first, {last} now, {oz} after -Oz")
assert last < first and abs(total - (first - last) / (first - oz)) < 1e-6

with tempfile.TemporaryDirectory() as folder:
    program = Path(folder) / "program.bc"
    env.write_bitcode(program)
    env.reset(benchmark=env.make_benchmark(program))
    assert env.observation["IrInstructionCount"] == last
    print(f"{program.name} holds the result in {program.stat().st_size:,} bytes")

env.close()
