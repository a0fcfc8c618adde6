"""A server as its users see it: one that is there again after it has died."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from burnish._child import Child
from burnish._link import BrokenError, Link, LostError
from burnish._transport import parse_address
from burnish.errors import ClosedError, ServerDiedError, ServerError

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from burnish._env import Env

_T = TypeVar("_T")

# The first try may find a server that died long ago, so only two more show that the call kills it.
_TRIES = 3

_clients: weakref.WeakSet[Client] = weakref.WeakSet()
# The clients that nobody closes, by address: "" for the child, and those that pickles name.
_shared: dict[str, Client] = {}
# What `connect` was given, for the clients that come from pickles.
_tokens: dict[str, str] = {}


class Client:
    """A connection to a server, from `connect`. Any thread may use it.

    A pickle of it, or of its environments, has the address and never the token. Another process
    takes that from BURNISH_TOKEN, or from its own call of `connect`.
    """

    def __init__(self, url: str = "", token: str | None = None, ca_file: str | None = None) -> None:
        self._url, self._token, self._ca_file = url, token, ca_file
        self._current: Link | None = None
        self._starting = threading.Lock()
        self._closed = False
        self._folder: Path | None = None
        _clients.add(self)

    def make(self, name: str, **arguments: Any) -> Env:
        """Make an environment on this server, with the arguments of `burnish.make`."""
        from burnish._registry import make

        return make(name, client=self, **arguments)

    def envs(self) -> list[str]:
        """List the server's environments."""
        return self._run(lambda link: [entry.name for entry in link.about.environments])

    def close(self) -> None:
        """Hang up, which frees this client's environments on the server."""
        self._closed = True
        self._hang_up()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self._hang_up()

    def __repr__(self) -> str:
        return f"<burnish.Client of {self._url or 'a child server'}>"

    def __deepcopy__(self, _: object) -> Client:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self is _shared.get("") or self._url == os.environ.get("BURNISH_SERVER"):
            return default, ()
        return _named, (self._url, self._ca_file)

    def _hang_up(self) -> None:
        link, self._current = self._current, None
        if link is not None:
            link.close()

    def _link(self) -> Link:
        link = self._current
        if link is not None and link.open:
            return link
        with self._starting:
            if self._closed:
                raise ClosedError(f"the connection to {self._url} has been closed")
            if self._current is None or not self._current.open:
                self._current = self._dial() if self._url else self._start()
            return self._current

    def _dial(self) -> Link:
        own = _tokens.get(self._url) if self._token is None else self._token
        token = own or os.environ.get("BURNISH_TOKEN", "")
        ca_file = self._ca_file or os.environ.get("BURNISH_CA_FILE") or None
        return Link(self._url, token.strip(), ca_file)

    def _start(self) -> Link:
        # Relative paths in compiler flags must mean the same in a replay.
        if self._folder is None or not self._folder.is_dir():
            try:
                self._folder = Path.cwd()
            except FileNotFoundError:
                self._folder = None
        child = Child(self._folder)
        try:
            return Link(child.address, child.token, child=child)
        except BaseException:
            child.stop()
            raise

    def _run(self, attempt: Callable[[Link], _T]) -> _T:
        """Call attempt, and again if the server dies or has lost what it uses."""
        for _ in range(_TRIES):
            link = None
            try:
                link = self._link()
                return attempt(link)
            except BrokenError as error:
                cause = (link and link.close()) or error
                fault: ServerError = ServerDiedError(
                    f"cannot reach the server at {self._url}: {cause}"
                    if self._url
                    else f"the server died, and again each time that it was restarted: {cause}"
                )
            except LostError as error:
                fault = ServerError(f"the server keeps losing the session: {error}")
        raise fault

    def _call(self, method: str, request: Message) -> bytes:
        """Make a call that names no session and can be repeated."""
        return self._run(lambda link: link.call(method, request))


def connect(
    url: str | os.PathLike[str],
    token: str | None = None,
    *,
    ca_file: str | os.PathLike[str] | None = None,
) -> Client:
    """Reach a running `burnish serve`.

    Args:
        url: unix:PATH, http://HOST:PORT on loopback, or https://HOST:PORT.
        token: The server's token, which TCP needs. The default is BURNISH_TOKEN.
        ca_file: The certificates to trust in place of the system's, in PEM form. The default is
            BURNISH_CA_FILE.
    """
    url = _canonical(url if isinstance(url, str) else str(Path(url).absolute()))
    client = Client(url, token or "", None if ca_file is None else str(Path(ca_file).absolute()))
    client.envs()
    if token:
        _tokens[url] = token
    return client


def _canonical(url: str) -> str:
    path = parse_address(url).path
    return f"unix:{path}" if path else url


def _named(url: str, ca_file: str | None = None) -> Client:
    return _shared.get(url) or _shared.setdefault(url, Client(url, None, ca_file))


def default() -> Client:
    """Return the client of BURNISH_SERVER, or else of this process's child server."""
    url = os.environ.get("BURNISH_SERVER", "").strip()
    return _named(url and _canonical(url))


def child_pid() -> int:
    """Return the process of the child server, which is started if need be."""
    child = _named("")._run(lambda link: link.child)
    assert child is not None
    return child.pid


def _hang_up_all() -> None:
    for client in list(_clients):
        client._hang_up()


def _leave_parent() -> None:
    for client in list(_clients):
        client._starting = threading.Lock()
        client._hang_up()


atexit.register(_hang_up_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)
