"""`train`, `evaluate`, `collect` and `diagnose`: the Go learners and their evidence."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from burnish import _command, _options
from burnish._command import Follow, StrPath
from burnish._policy import Policy, load_policy
from burnish.datasets import Dataset
from burnish.errors import InputError

Setting = bool | int | float | StrPath | Iterable[int]


@dataclass(frozen=True)
class TrainResult:
    """What `train` made. Printing it gives the command's summary."""

    policy: Policy = field(repr=False)
    steps: int
    mean_return: float | None
    """That of the last 100 training episodes, exploration included; None if none has ended."""
    interrupted: bool
    metrics: list[dict[str, float]] = field(repr=False)
    """The rows of the metrics file; `pandas.DataFrame` takes them as they are."""
    summary: str = field(repr=False)
    evidence: dict[str, Any] = field(repr=False)
    """All that `burnish train --json` prints."""

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The episodes of `evaluate` or `collect`. Printing it gives the command's summary."""

    mean_return: float
    standard_error: float
    interrupted: bool
    returns: NDArray[np.float64] = field(repr=False)
    lengths: NDArray[np.int64] = field(repr=False)
    summary: str = field(repr=False)
    evidence: dict[str, Any] = field(repr=False)
    """All that `burnish eval --json` prints."""

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found. Printing it gives the command's summary."""

    policies: list[dict[str, Any]] = field(repr=False)
    """The best first, each with its `path`, `verdict`, `concerns` and `estimate`."""
    summary: str = field(repr=False)
    evidence: dict[str, Any] = field(repr=False)
    """All that `burnish diagnose --json` prints."""

    def __str__(self) -> str:
        return self.summary


def train(
    algorithm: str,
    env: str | None = None,
    *,
    steps: int | float | None = None,
    output: StrPath | None = None,
    data: StrPath | Dataset | Iterable[StrPath | Dataset] = (),
    start_from: Policy | StrPath | None = None,
    options: Mapping[str, object] | None = None,
    tasks: Iterable[StrPath] = (),
    skip_tasks: Iterable[str] = (),
    episode_steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    report: StrPath | None = None,
    resume: bool = False,
    restart: bool = False,
    cluster: str | None = None,
    cluster_credentials: StrPath | None = None,
    progress: Follow = None,
    **settings: Setting,
) -> TrainResult:
    """Does what `burnish train` does, in the environment of that name, on data, or both.

    `steps` counts those of the environment. On data alone it counts updates, 30,000 by default.
    Any other keyword is a flag of `burnish train ALGORITHM --help`, as in `learning_rate=3e-4`
    or `hidden=(64, 64)`. With `output`, the metrics, the report and a checkpoint are written
    beside the policy. Without it nothing is written but a `report`. With the URL of a
    `cluster`, one of its workers trains, and keeps no checkpoint.

    Ctrl-C returns the policy so far, with `interrupted` set.
    """
    if "sweep" in settings:
        raise InputError("train makes one policy; for a sweep, run `burnish train --sweep`")
    if output is None and resume:
        raise InputError("resume needs the output of the run to go on with")
    with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
        values: dict[str, object] = {name: _setting(value) for name, value in settings.items()}
        values["from"] = _policy_file(start_from, folder)
        if output is None:
            output, report = Path(folder, "policy.safetensors"), report or "none"
            values.setdefault("checkpoint", "none")
        flags = _command.flags(
            env=None if env is None else _name(env),
            steps=steps,
            output=output,
            data=_dataset_files(data, folder),
            option=_option_flags(env, options),
            task=tasks,
            skip_task=skip_tasks,
            episode_steps=episode_steps,
            seed=seed,
            threads=threads,
            report=report,
            resume=resume,
            restart=restart,
            cluster=cluster,
            cluster_credentials=cluster_credentials,
        )
        reply = _command.run(["train", algorithm, *flags, *_command.flags(**values)], (), progress)
        evidence = reply.evidence
        rows = Path(evidence["metrics"]).read_bytes() if evidence.get("metrics") else b""
        # The summary must not send the reader to files that are about to be removed.
        lines = reply.summary.replace(f" → {folder}/policy.safetensors", "").splitlines()
        summary = "\n".join(lines[:1] + [line for line in lines[1:] if folder not in line])
        return TrainResult(
            policy=load_policy(evidence["policy"]),
            steps=evidence["steps"],
            mean_return=evidence.get("return"),
            interrupted=evidence["outcome"] == "interrupted",
            metrics=[json.loads(row) for row in rows.splitlines()],
            summary=summary.replace(folder + os.sep, ""),
            evidence=evidence,
        )


def evaluate(
    policy: Policy | StrPath,
    env: str,
    *,
    episodes: int,
    deterministic: bool | None = None,
    epsilon: float = 0,
    options: Mapping[str, object] | None = None,
    tasks: Iterable[StrPath] = (),
    skip_tasks: Iterable[str] = (),
    episode_steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    onnx_actions: Literal["clip", "scale"] | None = None,
    recipes: StrPath | None = None,
    progress: Follow = None,
) -> Evaluation:
    """Does what `burnish eval` does, with a Policy, its file, an ONNX actor's, or "random".

    By default the best action is taken, but in LLVM's endless episodes one is sampled.
    `recipes` names a folder for the moves up to each episode's best state.
    Ctrl-C returns the finished episodes, with `interrupted` set.
    """
    flags = _command.flags(
        env=_name(env),
        episodes=episodes,
        **_actions(deterministic),
        epsilon=epsilon,
        option=_option_flags(env, options),
        task=tasks,
        skip_task=skip_tasks,
        episode_steps=episode_steps,
        seed=seed,
        threads=threads,
        onnx_actions=onnx_actions or _onnx_actions(policy),
        recipes=recipes,
    )
    with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
        operands = [_command.text(_policy_file(policy, folder))]
        return _evaluation(_command.run(["eval", *flags], operands, progress), folder)


def collect(
    env: str,
    output: StrPath,
    *,
    episodes: int,
    policy: Policy | StrPath = "random",
    quality: Literal["random", "medium", "replay", "expert", "mixed"] | None = None,
    teacher: StrPath | None = None,
    teacher_steps: int | float | None = None,
    overwrite: bool = False,
    deterministic: bool | None = None,
    epsilon: float = 0,
    options: Mapping[str, object] | None = None,
    tasks: Iterable[StrPath] = (),
    skip_tasks: Iterable[str] = (),
    episode_steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    onnx_actions: Literal["clip", "scale"] | None = None,
    cluster: str | None = None,
    cluster_credentials: StrPath | None = None,
    progress: Follow = None,
) -> Evaluation:
    """Plays as `evaluate` does, and writes the episodes as a dataset in the folder `output`.

    With a `quality` in place of a `policy`, a teacher is trained for `teacher_steps`, and plays as
    it was along the way. The folder `teacher` keeps it, or holds one that is trained already.
    With the URL of a `cluster`, its workers play the episodes.
    """
    with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
        flags = _command.flags(
            output=output,
            episodes=episodes,
            policy=None if policy == "random" else _policy_file(policy, folder),
            quality=quality,
            teacher=teacher,
            teacher_steps=teacher_steps,
            overwrite=overwrite,
            **_actions(deterministic),
            epsilon=epsilon,
            option=_option_flags(env, options),
            task=tasks,
            skip_task=skip_tasks,
            episode_steps=episode_steps,
            seed=seed,
            threads=threads,
            onnx_actions=onnx_actions or _onnx_actions(policy),
            cluster=cluster,
            cluster_credentials=cluster_credentials,
        )
        return _evaluation(_command.run(["collect", *flags], [_name(env)], progress), folder)


def diagnose(
    data: StrPath | Dataset,
    *policies: Policy | StrPath,
    output: StrPath | None = None,
    report: StrPath | None = None,
    deterministic: bool | None = None,
    progress: Follow = None,
    **settings: Setting,
) -> Diagnosis:
    """Does what `burnish diagnose` does, with policies, their files or folders of snapshots.

    Any other keyword is one of its flags, as in `gamma=0.9` or `seed=1`. The path of a Policy
    that is given as an object starts with its place among the arguments, as in "0/".
    """
    with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
        operands = [_command.text(file) for file in _dataset_files([data], folder)]
        for place, policy in enumerate(policies):
            own = Path(folder, str(place))
            own.mkdir()
            operands.append(_command.text(_policy_file(policy, str(own))))
        flags = _command.flags(output=output, report=report, **_actions(deterministic), **settings)
        reply = _command.run(["diagnose", *flags], operands, progress)
    for judged in reply.evidence["policies"]:
        judged["path"] = judged["path"].removeprefix(folder + os.sep)
    summary = reply.summary.replace(folder + os.sep, "")
    return Diagnosis(reply.evidence["policies"], summary, reply.evidence)


def _evaluation(reply: _command.Reply, folder: str) -> Evaluation:
    evidence = reply.evidence
    return Evaluation(
        mean_return=evidence["mean_return"],
        standard_error=evidence["standard_error"],
        interrupted=evidence.get("interrupted", False),
        returns=np.array(evidence["returns"], np.float64),
        lengths=np.array(evidence["lengths"], np.int64),
        summary=reply.summary.replace(folder + os.sep, ""),
        evidence=evidence,
    )


def _actions(deterministic: bool | None) -> dict[str, bool]:
    return {} if deterministic is None else {"greedy" if deterministic else "sample": True}


def _name(env: object) -> str:
    if not isinstance(env, str):
        raise InputError(
            "the learners make their own environments, so give a name and not "
            f'{type(env).__name__}: one that `burnish envs` lists, or "gym:ID" for Gymnasium\'s'
        )
    return env.removeprefix("burnish/")


def _option_flags(env: str | None, options: Mapping[str, object] | None) -> list[str]:
    texts = _options.spell("" if env is None else _name(env), options or {})
    return [f"{name}={text}" for name, text in texts.items()]


def _setting(value: object) -> object:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(_command.text, value))
    return value


def _policy_file(policy: Policy | StrPath | None, folder: str) -> StrPath | None:
    if isinstance(policy, Policy):
        return policy._file(Path(folder, "policy"))
    if policy is not None and not isinstance(policy, str | os.PathLike):
        raise InputError(f"a policy is a burnish.Policy or a path, and not {type(policy).__name__}")
    return policy


def _onnx_actions(policy: Policy | StrPath) -> str | None:
    return policy._request.onnx_actions or None if isinstance(policy, Policy) else None


def _dataset_files(
    data: StrPath | Dataset | Iterable[StrPath | Dataset], folder: str
) -> list[StrPath]:
    files: list[StrPath] = []
    for dataset in [data] if isinstance(data, str | os.PathLike | Dataset) else data:
        if isinstance(dataset, Dataset):
            files.append(dataset.save(Path(folder, f"data-{len(files)}")))
        elif isinstance(dataset, str | os.PathLike):
            files.append(dataset)
        else:
            raise InputError(
                "data is a path, a burnish.datasets.Dataset or a list of them, "
                f"and holds {type(dataset).__name__}; burnish.datasets makes one"
            )
    return files
