"""Finds a Go that can build the module, or fetches one as Go itself would."""

import base64
import hashlib
import http.client
import os
import re
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

VERSION = "1.26.8"
# What `go mod download -json golang.org/toolchain@v0.0.1-goVERSION.OS-ARCH` prints as Sum.
SUMS = {
    ("linux", "amd64"): "h1:ZOmGe1OnfREDMIdb1Qi4G9JSuDPBLGExZMQ4nis1RXM=",
    ("linux", "arm64"): "h1:sYL/O6MqS68ML0kjsQ36WoYIpJqkw60TxizWUYUKQMc=",
    ("darwin", "amd64"): "h1:7/9KPPN8PckcA9s91hm2jmQMhzW4KyTJXHIs45L0C9M=",
    ("darwin", "arm64"): "h1:dFjGhY6f8DTsY8/rLchUTDRRfjJP4pCrGCwxvHFT2Fg=",
}


def find(module: Path, host: tuple[str, str], scratch: Path) -> str:
    """Returns the `go` on the PATH if it is new enough, and otherwise one put in scratch."""
    needed = re.findall(r"^go ([\d.]+)", (module / "go.mod").read_text(), re.MULTILINE)[0]
    lack = "there is no Go on the PATH"
    if go := shutil.which("go"):
        variables = os.environ | {"GOTOOLCHAIN": "local"}
        said = subprocess.run([go, "version"], env=variables, capture_output=True, text=True)
        if numbers(said.stdout) >= numbers(needed):
            return go
        lack = f"{go} is older"
    print(f"burnish: building needs Go {needed}, and {lack}: fetching {VERSION}", file=sys.stderr)
    try:
        return str(fetch(host, scratch))
    except (OSError, ValueError, http.client.HTTPException, zipfile.BadZipFile) as error:
        sys.exit(
            f"burnish: building needs Go {needed} or later, and {lack}. It could not be fetched "
            f"either: {error}. Install it from https://go.dev/dl/, or with "
            "`conda install -c conda-forge go`, or name a mirror of the module proxy in GOPROXY."
        )


def numbers(text: str) -> list[int]:
    """Reads the first version in a text, such as "go version go1.26.8 linux/amd64"."""
    found = re.search(r"(\d+)\.(\d+)(?:\.(\d+))?", text)
    return [int(n) for n in found.groups("0")] if found else []


def fetch(host: tuple[str, str], scratch: Path) -> Path:
    if host not in SUMS:
        raise ValueError(f"no checksum is pinned for {host[0]}")
    version = f"v0.0.1-go{VERSION}.{host[0]}-{host[1]}"
    archive = scratch / "go.zip"
    download(f"golang.org/toolchain/@v/{version}.zip", archive)
    with zipfile.ZipFile(archive) as files:
        if checksum(files) != SUMS[host]:
            raise ValueError("the proxy's archive does not have the expected checksum")
        files.extractall(scratch)
    root = scratch / "golang.org" / f"toolchain@{version}"
    # A module's archive holds no modes.
    for tool in *root.glob("bin/*"), *root.glob("pkg/tool/*/*"):
        tool.chmod(0o755)
    return root / "bin" / "go"


def download(path: str, to: Path) -> None:
    """Tries each proxy in GOPROXY. Only a proxy serves the toolchain, so "direct" is no use."""
    failure = "GOPROXY names no proxy"
    for proxy in re.split("[,|]", os.environ.get("GOPROXY") or "https://proxy.golang.org"):
        if (proxy := proxy.strip()) in ("direct", "off"):
            break
        if not proxy:
            continue
        url = urllib.parse.urlsplit(proxy if "://" in proxy else f"https://{proxy}")
        login, _, host = url.netloc.rpartition("@")
        address = url._replace(netloc=host).geturl().rstrip("/")
        request = urllib.request.Request(f"{address}/{path}")
        if login:
            secret = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        try:
            with urllib.request.urlopen(request, timeout=60) as reply, to.open("wb") as file:
                shutil.copyfileobj(reply, file)
            return
        except OSError as error:
            failure = f"{address}: {error}"
    raise OSError(failure)


def checksum(files: zipfile.ZipFile) -> str:
    """Computes go.sum's "h1" hash, which does not depend on how a proxy packs the archive."""
    listing = "".join(
        f"{hashlib.sha256(files.read(name)).hexdigest()}  {name}\n"
        for name in sorted(files.namelist())
    )
    return "h1:" + base64.b64encode(hashlib.sha256(listing.encode()).digest()).decode()
