"""Random search in any environment, with rewards and wrappers that are written in Python."""

import contextlib
import json
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

_ABOUT = "random_search.json"
_PROGRESS = "random_search_progress.csv"
_BEST = "random_search_best_actions"


class _Search:
    """The best episode that any thread has found, and a log of each improvement."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.stop = threading.Event()
        self.best_return, self.best_actions = 0.0, list[int]()
        self.log = ["runtime_seconds,total_episode_count,total_step_count,num_passes,reward"]
        self._episodes = self._steps = 0
        self._start = time.monotonic()
        self._lock = threading.Lock()

    def work(self, make_env: Callable[[], Any]) -> None:
        with make_env() as env:
            while not self.stop.is_set():
                env.reset()
                self._episode(env)

    def _episode(self, env: Any) -> None:
        actions: list[int] = []
        total, last_gain = 0.0, 0
        while len(actions) - last_gain <= self.patience and not self.stop.is_set():
            actions.append(env.action_space.sample())
            _, reward, done, info = env.step(actions[-1])
            total += reward
            if "error_details" not in info and self._offer(actions, total):
                last_gain = len(actions)
            if done:
                return

    def _offer(self, actions: list[int], total: float) -> bool:
        with self._lock:
            self._steps += 1
            self._episodes += len(actions) == 1
            if total <= self.best_return:
                return False
            self.best_return, self.best_actions = total, list(actions)
            seconds = time.monotonic() - self._start
            self.log.append(f"{seconds:.3f},{self._episodes},{self._steps},{len(actions)},{total}")
            return True


def random_search(
    make_env: Callable[[], Any],
    outdir: str | os.PathLike[str] | None = None,
    total_runtime: float | None = 600,
    patience: int = 0,
    nproc: int | None = None,
    skip_done: bool = False,
) -> Any:
    """Searches for `total_runtime` seconds or until Ctrl-C, and returns an environment in the
    best state. An episode ends after `patience` steps with no new best; 0 is one for each action.

    The results go to `outdir`, by default a new folder in COMPILER_GYM_LOGS. With `skip_done`,
    those of an earlier search there are replayed instead.
    """
    with contextlib.ExitStack() as on_failure:
        env = on_failure.enter_context(make_env())
        env.reset()
        if env.reward_space is None:
            raise ValueError("a search needs a reward; give the environment a reward_space")
        folder = Path(outdir or _new_folder())
        folder.mkdir(parents=True, exist_ok=True)
        if not (skip_done and (folder / _ABOUT).exists()):
            search = _Search(patience or int(env.action_space.n))
            _run(search, make_env, nproc or os.cpu_count() or 1, total_runtime)
            _save(search, env, folder)
        replay_actions(env, _lines(folder / f"{_BEST}.txt"), folder)
        on_failure.pop_all()
    return env


def _new_folder() -> str:
    logs = Path(os.environ.get("COMPILER_GYM_LOGS") or "~/logs/compiler_gym").expanduser()
    logs.mkdir(parents=True, exist_ok=True)
    return tempfile.mkdtemp(prefix=time.strftime("random-%Y-%m-%d-"), dir=logs)


def _run(search: _Search, make_env: Callable[[], Any], threads: int, limit: float | None) -> None:
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(search.work, make_env) for _ in range(threads)]
        with contextlib.suppress(KeyboardInterrupt):
            wait(jobs, limit if limit and math.isfinite(limit) else None, FIRST_EXCEPTION)
        search.stop.set()
    for job in jobs:
        job.result()


def _save(search: _Search, env: Any, folder: Path) -> None:
    _write(folder / _PROGRESS, search.log)
    _write(folder / f"{_BEST}.txt", [env.action_space.names[a] for a in search.best_actions])
    about = {
        "env": env.spec.id if env.spec else "",
        "benchmark": str(env.benchmark),
        "reward": env.reward_space.name,
        "patience": search.patience,
    }
    _write(folder / _ABOUT, [json.dumps(about, indent=2)])  # last, since it marks the search done


def replay_actions(env: Any, action_names: list[str], outdir: Path) -> None:
    """Takes the actions, and writes their rewards, the command line and the bitcode."""
    env.write_bitcode(outdir / "unoptimized.bc")
    rows = []
    start = time.monotonic()
    for number, name in enumerate(action_names, 1):
        _, reward, _, info = env.step(env.action_space[name])
        if "error_details" in info:
            raise ValueError(f"action {number}, {name}, failed: {info['error_details']}")
        rows.append(f"{time.monotonic() - start:.3f},1,{number},{number},{reward},{name}")
    _write(outdir / f"{_BEST}_progress.csv", rows)
    _write(outdir / f"{_BEST}_commandline.txt", [env.commandline()])
    env.write_bitcode(outdir / "optimized.bc")
    print(f"{env.benchmark}: {len(rows)} actions earn {env.episode_reward:.4f}; see {outdir}")


def replay_actions_from_logs(env: Any, logdir: Path, benchmark: Any = None) -> None:
    """Replays the best episode of a search, on its own program unless another is given."""
    about = json.loads(Path(logdir, _ABOUT).read_text(encoding="utf-8"))
    env.reset(benchmark=benchmark or about["benchmark"], reward_space=about["reward"])
    replay_actions(env, _lines(Path(logdir, f"{_BEST}.txt")), Path(logdir))


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def _write(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
