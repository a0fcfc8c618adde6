"""Unary calls of the Connect protocol over HTTP/1.1. It knows no message of the schema.
Steps on a child server go in the bare frames of internal/server/frames.go instead.

http.client takes longer to parse a reply's headers than the server takes for a small step, and
gRPC's runtime does not survive os.fork, so this speaks the little HTTP that is needed itself.
"""

from __future__ import annotations

import contextlib
import ipaddress
import re
import socket
import struct
import time
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from burnish import _system
from burnish.errors import AccessError, InputError

if TYPE_CHECKING:
    import ssl

_CONNECT_SECONDS = 10.0
# A connection that has rested this long is checked before use, since the server may have closed it.
_RESTED_SECONDS = 1.0
_READ_BYTES = 1 << 16
_MOST_HEADER_BYTES = 1 << 16
_UPGRADE = b"GET / HTTP/1.1\r\n%b\r\nConnection: Upgrade\r\nUpgrade: burnish-frames/1\r\n\r\n"
_FRAME_HEADER = struct.Struct("<BI")
_HEADERS = re.compile(rb"\n(content-length|content-type|transfer-encoding|connection):([^\r]*)")


class Address(NamedTuple):
    """Where a server listens: at a path, or else at a host and port."""

    path: str = ""
    host: str = ""
    port: int = 0
    tls: bool = False
    prefix: str = ""
    """The URL's own path, for a server behind a proxy."""


def parse_address(url: str) -> Address:
    """Read unix:PATH, a socket's path, http://HOST:PORT or https://HOST:PORT."""
    if url.startswith(("unix:", "/", "./", "../")):
        return Address(path=str(Path(url.removeprefix("unix:").removeprefix("//")).absolute()))
    advice = "give unix:PATH, http://127.0.0.1:PORT or https://HOST:PORT"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise InputError(f"the server's address {url!r}: {error}; {advice}") from None
    if parts.scheme not in ("http", "https") or not host or not url.isascii() or " " in url:
        raise InputError(f"{url!r} is not a server's address; {advice}")
    tls = parts.scheme == "https"
    if not tls and not _is_loopback(host):
        raise InputError(f"{url} would carry the token in the clear; use https:// beyond loopback")
    return Address("", host, port or (443 if tls else 80), tls, parts.path.rstrip("/"))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Reply(NamedTuple):
    """An HTTP response."""

    status: int
    content_type: bytes
    body: bytes


class _Connection:
    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.reusable = True
        self.used = 0.0
        self._unread = b""

    def is_stale(self) -> bool:
        if time.monotonic() - self.used < _RESTED_SECONDS:
            return False
        return _system.has_news(self.sock)

    def exchange(self, request: bytes) -> Reply:
        try:
            self.sock.sendall(request)
        except ConnectionError:
            # A server that refuses a large request answers and hangs up without reading it.
            self.reusable = False
        head = self._until(b"\r\n\r\n").lower()
        try:
            if not head.startswith(b"http/1."):
                raise ValueError(head)
            headers = dict(_HEADERS.findall(head))
            if b"close" in headers.get(b"connection", b"") or head.startswith(b"http/1.0"):
                self.reusable = False
            kind = headers.get(b"content-type", b"").strip()
            return Reply(int(head[9:12]), kind, self._body(headers))
        except ValueError:
            raise ConnectionError("the answer is not HTTP") from None

    def upgrade(self, headers: bytes) -> None:
        self.sock.sendall(_UPGRADE % headers)
        if not self._until(b"\r\n\r\n").startswith(b"HTTP/1.1 101"):
            raise ConnectionError("the binary is of another version than the package")

    def exchange_frame(self, tag: int, body: bytes) -> tuple[int, bytes]:
        self.sock.sendall(_FRAME_HEADER.pack(tag, len(body)) + body)
        data = self._receive()
        while len(data) < _FRAME_HEADER.size:
            data += self._receive()
        tag, size = _FRAME_HEADER.unpack_from(data)
        self._unread = data[_FRAME_HEADER.size :]
        return tag, self._exactly(size)

    def _body(self, headers: dict[bytes, bytes]) -> bytes:
        if b"content-length" in headers:
            return self._exactly(int(headers[b"content-length"]))
        if b"chunked" not in headers.get(b"transfer-encoding", b""):
            self.reusable = False
            return self._unread + b"".join(iter(lambda: self.sock.recv(_READ_BYTES), b""))
        chunks = []
        while size := int(self._until(b"\r\n").partition(b";")[0], 16):
            chunks.append(self._exactly(size))
            self._exactly(2)
        while self._until(b"\r\n"):  # trailers
            pass
        return b"".join(chunks)

    def _receive(self) -> bytes:
        data = self.sock.recv(_READ_BYTES)
        if not data:
            raise ConnectionError("the server closed the connection")
        return data

    def _until(self, mark: bytes) -> bytes:
        while mark not in self._unread:
            if len(self._unread) > _MOST_HEADER_BYTES:
                raise ConnectionError("the answer is not HTTP")
            self._unread += self._receive()
        before, _, self._unread = self._unread.partition(mark)
        return before

    def _exactly(self, size: int) -> bytes:
        parts, have = [self._unread], len(self._unread)
        while have < size:
            parts.append(self._receive())
            have += len(parts[-1])
        data = b"".join(parts)
        self._unread = data[size:]
        return data[:size]


class Transport:
    """A pool of connections to one server.

    It takes no lock, so any thread may call, and so may a finalizer that interrupts a call.
    """

    def __init__(self, address: Address, token: str = "", ca_file: str | None = None) -> None:
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token must be one line of printable ASCII")
        self._address = address
        self._tls = _tls_context(ca_file) if address.tls else None
        self._idle: deque[_Connection] = deque()
        host = f"[{address.host}]" if ":" in address.host else address.host
        headers = [
            f"Host: {host}:{address.port}" if host else "Host: localhost",
            "Content-Type: application/proto",
            "Connect-Protocol-Version: 1",
            *([f"Authorization: Bearer {token}"] if token else []),
        ]
        self._prefix = address.prefix.encode()
        self._headers = "\r\n".join(headers).encode()

    def post(self, path: bytes, body: bytes, timeout: float | None = None) -> Reply:
        """Send one request. After an OSError or an interrupt, the server may or may not have it."""
        request = b"POST %b%b HTTP/1.1\r\n%b\r\nContent-Length: %d\r\n\r\n%b" % (
            self._prefix,
            path,
            self._headers,
            len(body),
            body,
        )
        connection = self._take()
        try:
            if connection.sock.gettimeout() != timeout:
                connection.sock.settimeout(timeout)
            reply = connection.exchange(request)
        except BaseException:
            connection.sock.close()  # which also tells the server to give up the call
            raise
        if connection.reusable:
            connection.used = time.monotonic()
            self._idle.append(connection)
        else:
            connection.sock.close()
        return reply

    def hang_up(self) -> None:
        """Close the idle connections. It sends nothing, so a forked process may call it."""
        while connection := self._pop():
            connection.sock.close()

    def _pop(self) -> _Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _take(self) -> _Connection:
        while connection := self._pop():
            if not connection.is_stale():
                return connection
            connection.sock.close()
        return self._dial()

    def _dial(self) -> _Connection:
        return _Connection(self._dial_unix() if self._address.path else self._dial_tcp())

    def _dial_unix(self) -> socket.socket:
        if not hasattr(socket, "AF_UNIX"):
            raise InputError("this Python has no Unix sockets; serve with --listen 127.0.0.1:PORT")
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.connect(self._address.path)
        except BaseException:
            sock.close()
            raise
        return sock

    def _dial_tcp(self) -> socket.socket:
        host = self._address.host
        sock = socket.create_connection((host, self._address.port), _CONNECT_SECONDS)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A step has no deadline, so only probes can tell a slow server from one that is gone.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in ("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 6):
            with contextlib.suppress(AttributeError, OSError):  # not every system has each
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        if self._tls is None:
            return sock
        import ssl

        try:
            return self._tls.wrap_socket(sock, server_hostname=host)
        except ssl.SSLCertVerificationError as error:
            raise AccessError(
                f"the certificate of {host} is not trusted: {error.verify_message}; "
                "name its authority with ca_file or BURNISH_CA_FILE"
            ) from None


class Frames(Transport):
    """A pool of connections that have been upgraded to frames."""

    def exchange(self, tag: int, body: bytes) -> tuple[int, bytes]:
        """Send one frame, with the same doubts as post, and return the reply's tag and message."""
        rested = self._pop()  # a child never closes one while it lives
        connection = rested or self._dial()
        try:
            if rested is None:
                connection.sock.settimeout(None)
                connection.upgrade(self._headers)
            reply = connection.exchange_frame(tag, body)
        except BaseException:
            connection.sock.close()
            raise
        self._idle.append(connection)
        return reply


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    import ssl

    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}: cannot read certificates in PEM form: {error}") from None
    context.set_alpn_protocols(["http/1.1"])
    return context
