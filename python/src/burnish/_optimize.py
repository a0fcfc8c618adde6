"""`optimize`: a faster ONNX model or a smaller object file, with the evidence."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from burnish import _command
from burnish._command import Follow, StrPath
from burnish.errors import InputError

if TYPE_CHECKING:
    import onnx
    from numpy.typing import ArrayLike

Shape = str | Sequence[int] | Sequence[Sequence[int]]


@dataclass(frozen=True)
class OptimizeResult:
    """What `optimize` made. Printing it gives the command's summary."""

    outcome: Literal["faster", "smaller", "no-gain", "untimed"]
    path: Path | None
    """The file that was written; None for a ModelProto without `output`."""
    speedup: float | None
    """A model's, at the first shape; 1 where the original was kept."""
    relative_size: float | None
    """An object's stored bytes over those of clang's."""
    interrupted: bool
    summary: str = field(repr=False)
    evidence: dict[str, Any] = field(repr=False)
    """All that `burnish optimize --json` prints."""
    _model: onnx.ModelProto | None = field(default=None, repr=False, compare=False)

    @property
    def improved(self) -> bool:
        return self.outcome in ("faster", "smaller")

    @property
    def model(self) -> onnx.ModelProto:
        """The resulting model, with all its weights. That of a path is read at first use."""
        if self.evidence["target"] != "onnx":
            raise InputError(f"the result is an object file and no model; it is in {self.path}")
        if self._model is None:
            from burnish import _model_proto

            assert self.path
            object.__setattr__(self, "_model", _model_proto.load(self.path))
        assert self._model is not None
        return self._model

    def __str__(self) -> str:
        return self.summary


def optimize(
    source: StrPath | onnx.ModelProto,
    output: StrPath | None = None,
    *,
    budget: float | str | None = None,
    evals: int | None = None,
    search: Literal["greedy", "backtracking", "beam", "plan", "staged", "survey", "none"]
    | None = None,
    policy: StrPath | None = None,
    seed: int = 0,
    recipe: StrPath | None = None,
    save_recipe: StrPath | None = None,
    report: StrPath | None = None,
    record: bool = True,
    cluster: str | None = None,
    cluster_credentials: StrPath | None = None,
    progress: Follow = None,
    # for models
    shapes: Mapping[str, Shape] | Shape | None = None,
    inputs: Mapping[str, ArrayLike] | StrPath | None = None,
    tolerance: float | None = None,
    threads: int | None = None,
    provider: str | None = None,
    ort_lib: StrPath | None = None,
    custom_ops: Iterable[StrPath] = (),
    portable: bool = False,
    rules: Iterable[StrPath] | StrPath = (),
    generated: bool = True,
    skip_rules: Iterable[str] = (),
    keep: Iterable[str] = (),
    keep_inputs: bool = False,
    max_growth: float | None = None,
    # for C, C++ and LLVM IR
    flags: Iterable[StrPath] | str = (),
    clang: StrPath | None = None,
    check: str | None = None,
    check_timeout: float | str | None = None,
    exclude: Iterable[str] = (),
    max_stack_growth: int | None = None,
    jobs: int | None = None,
) -> OptimizeResult:
    """Does what `burnish optimize` does, to a file, "zoo:NAME" or an `onnx.ModelProto`.

    The source is never changed. A file's result is written to `output`, or beside it as
    NAME.opt.onnx or NAME.opt.o. A ModelProto's is `result.model`, and a file only with `output`.

    The keywords are the command's flags. Times are seconds, or text such as "5m". `shapes` maps
    an input's name to a shape or a list of shapes, `inputs` to an array, and `flags` are the
    compiler's. `progress` is True, False or a function that is given a `Progress`; by default
    there is a bar in terminals and notebooks. `policy` is a file, "shipped" or "none"; by default
    it is what `burnish learn` adopted, or else the shipped one where that beats plain search.
    With `cluster`, a server's URL, a worker searches, and this machine checks what it finds.

    Ctrl-C returns the best checked result so far, with `interrupted` set. A second one, or one
    before there is any result, raises KeyboardInterrupt. A bad file or option raises InputError.
    """
    # A ModelProto can exist only if onnx has been imported.
    in_memory = isinstance(source, getattr(sys.modules.get("onnx"), "ModelProto", ()))
    if not in_memory and not isinstance(source, str | os.PathLike):
        raise InputError(
            f"optimize takes a path or an onnx.ModelProto, and was given {type(source).__name__}; "
            "export a model to ONNX first, and parse bytes with onnx.load_from_string"
        )
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
        raise InputError(
            f"{source}: optimize takes one model or source file; "
            "give a compilation database to the `burnish optimize` command"
        )
    command = _command.flags(
        budget=budget,
        evals=evals,
        search=search,
        policy=policy,
        seed=seed,
        recipe=recipe,
        save_recipe=save_recipe,
        report=report,
        no_record=not record,
        cluster=cluster,
        cluster_credentials=cluster_credentials,
        shape=_shapes(shapes),
        tolerance=tolerance,
        threads=threads,
        provider=provider,
        ort_lib=ort_lib,
        custom_ops=custom_ops,
        portable=portable,
        rules=rules,
        generated=generated,
        skip_rule=skip_rules,
        keep=keep,
        keep_inputs=keep_inputs,
        max_growth=max_growth,
        clang=clang,
        check=check,
        check_timeout=check_timeout,
        exclude=exclude,
        max_stack_growth=max_stack_growth,
        jobs=jobs,
    )
    compiler = shlex.split(flags) if isinstance(flags, str) else map(_command.text, flags)
    with tempfile.TemporaryDirectory(prefix="burnish-python-") as folder:
        if isinstance(inputs, Mapping):
            inputs = _save_arrays(inputs, Path(folder, "inputs.npz"))
        command = ["optimize", *command, *_command.flags(inputs=inputs, output=output)]
        if isinstance(source, str | os.PathLike):
            return _result(_command.run(command, [_command.text(source), *compiler], progress))

        from burnish import _model_proto

        file = Path(folder, "model.onnx")
        _model_proto.save(source, file)
        try:
            result = _result(_command.run(command, [str(file), *compiler], progress))
        except InputError as error:
            raise InputError(str(error).replace(str(file), "the model")) from None
        return replace(
            result,
            _model=result.model,
            path=result.path if output is not None else None,
            summary=result.summary.replace(folder + os.sep, ""),
        )


def _result(reply: _command.Reply) -> OptimizeResult:
    evidence = reply.evidence
    return OptimizeResult(
        outcome=evidence["outcome"],
        path=Path(evidence["after"]["path"]).absolute(),
        speedup=evidence.get("speedup"),
        relative_size=evidence.get("relative_size"),
        interrupted=evidence.get("interrupted", False),
        summary=reply.summary,
        evidence=evidence,
    )


def _shapes(shapes: Mapping[str, Shape] | Shape | None) -> list[str]:
    """Spells shapes as --shape takes them."""
    if shapes is None:
        return []
    if isinstance(shapes, str):
        return [shapes]
    if isinstance(shapes, Mapping):
        return [f"{name}={text}" for name, shape in shapes.items() for text in _shapes(shape)]
    if not isinstance(shapes, Iterable):
        raise InputError(f"a shape is a sequence such as (1, 3, 224, 224), and not {shapes!r}")
    axes: list[Any] = list(shapes)
    if any(isinstance(axis, Iterable) for axis in axes):
        return [text for shape in axes for text in _shapes(shape)]
    return ["x".join(map(str, axes)) or "scalar"]


def _save_arrays(arrays: Mapping[str, ArrayLike], path: Path) -> Path:
    """Writes an .npz file. numpy.savez would mistake an input named "file" for its own argument."""
    import zipfile

    import numpy as np

    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                try:
                    np.save(member, np.asarray(values), allow_pickle=False)
                except ValueError as error:
                    raise InputError(f"inputs[{name!r}] is no array of numbers: {error}") from None
    return path
