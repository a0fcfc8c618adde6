"""Calls to one run of a server, with its faults as typed exceptions."""

from __future__ import annotations

import base64
import contextlib
import json
import os

from google.protobuf.message import DecodeError, Message

from burnish import errors
from burnish._child import Child
from burnish._proto import burnish_pb2 as pb
from burnish._transport import Frames, Reply, Transport, parse_address

_DESCRIBE_SECONDS = 30.0
_CLOSE_SECONDS = 5.0

_PATHS = {
    method.name: f"/{service.full_name}/{method.name}".encode()
    for service in pb.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
_FRAME_TAGS = {"Step": 1, "Batch": 2}


class LostError(errors.ServerError):
    """The server no longer has a session or policy. Making it again may help."""


class BrokenError(LostError):
    """The server did not answer, and may or may not have acted."""


_BY_KIND: dict[int, type[errors.Error]] = {
    pb.Error.KIND_INPUT: errors.InputError,
    pb.Error.KIND_ACTION: errors.ActionError,
    pb.Error.KIND_NO_EPISODE: errors.ResetNeededError,
    pb.Error.KIND_NO_UNDO: errors.NoUndoError,
    pb.Error.KIND_UNKNOWN_ENVIRONMENT: errors.UnknownEnvError,
    pb.Error.KIND_UNKNOWN_TASK: errors.TaskError,
    pb.Error.KIND_UNKNOWN_SPACE: errors.OptionError,
    pb.Error.KIND_OPTION: errors.OptionError,
    pb.Error.KIND_SESSION_CLOSED: LostError,
    pb.Error.KIND_SESSION_EXPIRED: LostError,
    pb.Error.KIND_SESSION_UNKNOWN: LostError,
    pb.Error.KIND_CANCELED: LostError,
    pb.Error.KIND_LIMIT: errors.LimitError,
    pb.Error.KIND_DENIED: errors.AccessError,
    pb.Error.KIND_UNAUTHENTICATED: errors.AccessError,
    pb.Error.KIND_UNSUPPORTED: errors.UnsupportedError,
}

# For a reply with no detail, as from a proxy.
_BY_STATUS: dict[int, type[errors.Error]] = {
    401: errors.AccessError,
    403: errors.AccessError,
    413: errors.LimitError,
    429: errors.LimitError,
    501: errors.UnsupportedError,
    502: BrokenError,
    503: BrokenError,
    504: BrokenError,
}


def exception(error: pb.Error) -> errors.Error:
    """Return the exception for an error of the server."""
    return _BY_KIND.get(error.kind, errors.ServerError)(error.message)


def _refusal(reply: Reply, url: str) -> errors.Error:
    kind = _BY_STATUS.get(reply.status, errors.ServerError)
    try:
        fault = json.loads(reply.body)
        for detail in fault.get("details", ()):
            if detail["type"] == pb.Error.DESCRIPTOR.full_name:
                return exception(pb.Error.FromString(base64.b64decode(detail["value"] + "==")))
        return kind(fault["message"])
    except (ValueError, LookupError, TypeError, AttributeError, DecodeError):
        words = reply.body[:200].decode(errors="replace").strip()
        return kind(f"{url} does not answer as a burnish server: HTTP {reply.status}, {words!r}")


class Link:
    """The connections to a server, until one breaks. Its sessions end with it."""

    def __init__(
        self, url: str, token: str = "", ca_file: str | None = None, child: Child | None = None
    ) -> None:
        address = parse_address(url)
        self.url = url
        self.child = child
        self.open = True
        self._owner = os.getpid()
        self._calls = Transport(address, token, ca_file)
        # The server frees a session when the connection that opened it ends. An interrupted step
        # ends its connection, so sessions are opened on others.
        self._anchors = Transport(address, token, ca_file)
        self._frames = Frames(address, token)
        self.about = pb.DescribeResponse()
        reply = self.call("Describe", pb.DescribeRequest(), _DESCRIBE_SECONDS)
        self.about = pb.DescribeResponse.FromString(reply)

    def call(self, method: str, request: Message, timeout: float | None = None) -> bytes:
        """Call a method of any service, and return the reply's bytes."""
        if not self.open:
            raise BrokenError("the connection has been closed")
        body = request.SerializeToString()
        if 0 < self.about.max_message_bytes < len(body):
            most = self.about.max_message_bytes
            raise errors.LimitError(f"the request has {len(body)} bytes; the server takes {most}")
        try:
            if self.child is not None and (tag := _FRAME_TAGS.get(method)):
                answered, message = self._frames.exchange(tag, body)
                if answered != tag:
                    raise exception(pb.Error.FromString(message))
                return message
            transport = self._anchors if method in ("Open", "Fork", "LoadPolicy") else self._calls
            reply = transport.post(_PATHS[method], body, timeout)
        except OSError as error:
            # A caller's signal handler may raise TimeoutError, which says nothing of the server.
            by_caller = isinstance(error, TimeoutError) and error.errno is None and timeout is None
            if by_caller or isinstance(error, errors.Error):
                raise
            raise BrokenError(error.strerror or str(error)) from None
        if reply.status != 200 or reply.content_type != b"application/proto":
            raise _refusal(reply, self.url)
        return reply.body

    def release(self, session: str) -> None:
        """Close a session or policy if the server still has it. A finalizer may call this."""
        if self._owner == os.getpid():
            with contextlib.suppress(errors.Error):
                self.call("Close", pb.CloseRequest(sessions=[session]), _CLOSE_SECONDS)

    def close(self) -> str:
        """Hang up. If the server is a child of this process, stop it and say how it ended."""
        self.open = False
        self._calls.hang_up()
        self._anchors.hang_up()
        self._frames.hang_up()
        if self.child is None:
            return ""
        if self._owner != os.getpid():
            self.child.disown()
            return ""
        return self.child.stop()
