"""Carries an `onnx.ModelProto` of any size to a file and back, and leaves it unchanged."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf.message import EncodeError, Message

from burnish.errors import InputError

try:
    import onnx
except ImportError as error:
    raise ImportError("a ModelProto needs the onnx package: pip install onnx") from error

# Protobuf's messages end at 2 GiB.
_MOST_INLINE_BYTES = 2**31 - 1
# Shape inference reads small tensors, and only from the model's own file.
_LEAST_EXTERNAL_BYTES = 1024
_ALIGNMENT = 4096
_HOLDERS = onnx.GraphProto, onnx.NodeProto, onnx.AttributeProto, onnx.FunctionProto


def save(model: onnx.ModelProto, path: Path) -> None:
    """Unlike onnx.save, this moves no weights out of the caller's model, and makes no copy."""
    weights = 0
    for tensor in _tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            raise InputError(
                f"the model's tensor {tensor.name!r} is in an external file that was not loaded; "
                "give the model's path, or load it with load_external_data=True"
            )
        weights += len(tensor.raw_data)
    if weights > _MOST_INLINE_BYTES or not _write_whole(model, path):
        outline = onnx.ModelProto()
        with path.with_suffix(".data").open("wb") as data:
            _copy(model, outline, data)
        if not _write_whole(outline, path):
            raise InputError(
                "the model holds over 2 GB besides its tensors' raw_data; "
                "make its tensors with onnx.numpy_helper.from_array"
            )


def load(path: Path) -> onnx.ModelProto:
    return onnx.load(path, format="protobuf")


def _write_whole(model: onnx.ModelProto, path: Path) -> bool:
    try:
        encoded = model.SerializeToString()
    except (EncodeError, ValueError):
        return False
    if len(encoded) > _MOST_INLINE_BYTES:
        return False
    path.write_bytes(encoded)
    return True


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    for field, value in message.ListFields():
        if field.message_type is None:
            continue
        for part in [value] if isinstance(value, Message) else value:
            if isinstance(part, onnx.TensorProto):
                yield part
            elif isinstance(part, _HOLDERS):
                yield from _tensors(part)


def _copy(source: Message, target: Any, data: BinaryIO) -> None:
    """Copies a message, but writes each large tensor's bytes to the data file."""
    if not isinstance(source, (onnx.ModelProto, onnx.TensorProto, *_HOLDERS)):
        target.CopyFrom(source)
        return
    for field, value in source.ListFields():
        if field.name == "raw_data" and len(value) >= _LEAST_EXTERNAL_BYTES:
            offset = data.seek(-data.tell() % _ALIGNMENT, 1)
            place = {"location": Path(data.name).name, "offset": offset, "length": len(value)}
            data.write(value)
            for key, entry in place.items():
                target.external_data.add(key=key, value=str(entry))
            target.data_location = onnx.TensorProto.EXTERNAL
        elif field.name == "data_location":
            continue  # it is DEFAULT, and must not undo the line above
        elif isinstance(value, Message):
            getattr(target, field.name).SetInParent()
            _copy(value, getattr(target, field.name), data)
        elif isinstance(value, str | bytes | int | float):
            setattr(target, field.name, value)
        elif field.message_type is None:
            getattr(target, field.name).extend(value)
        else:
            for part in value:
                _copy(part, getattr(target, field.name).add(), data)
