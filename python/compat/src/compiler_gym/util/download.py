"""Fetching the archives of users' own datasets."""

import hashlib
from collections.abc import Sequence
from http import HTTPStatus

from compiler_gym.errors import DownloadFailed, TooManyRequests

_STALL_SECONDS = 60


def download(urls: str | Sequence[str], sha256: str | None = None, max_retries: int = 5) -> bytes:
    """Returns the content of the first URL that answers with this digest, if one is given."""
    failure: Exception = ValueError("download needs at least one URL")
    for url in ([urls] if isinstance(urls, str) else list(urls)) * max(max_retries, 1):
        try:
            return _get(url, sha256)
        except DownloadFailed as error:
            failure = error
    raise failure


def _get(url: str, sha256: str | None) -> bytes:
    import requests  # slow to import, and seldom needed

    try:
        response = requests.get(url, timeout=_STALL_SECONDS)
    except OSError as error:
        raise DownloadFailed(f"{url}: {error}") from error
    if (status := response.status_code) != HTTPStatus.OK:
        kind = TooManyRequests if status == HTTPStatus.TOO_MANY_REQUESTS else DownloadFailed
        raise kind(f"{url}: the host answers {status}")
    if sha256 and (found := hashlib.sha256(response.content).hexdigest()) != sha256.lower():
        raise DownloadFailed(f"{url} has SHA-256 {found}, not {sha256}")
    return bytes(response.content)
