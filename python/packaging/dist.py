"""`make dist`: the sdists, and for each platform a wheel and an archive of the same binary.

Every wheel is built from the sdist. With the same commit, Go and zlib, all files have the same
bytes on any machine.
"""

import argparse
import gzip
import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import hook
import identity
import notices

ROOT = identity.CHECKOUT
PLATFORMS = ["/".join(platform) for platform in hook.TAGS]
# These are the names under which the shells look for them.
COMPLETIONS = {
    "bash": "burnish.bash",
    "zsh": "_burnish",
    "fish": "burnish.fish",
    "powershell": "burnish.ps1",
}
ZIP_EPOCH = 315532800  # 1980, before which a zip file has no times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--burnish", required=True, help="a binary that runs here, for completions")
    parser.add_argument("--output", type=Path, required=True, help="the folder to replace")
    parser.add_argument("platforms", nargs="*", help=f"host, or some of {', '.join(PLATFORMS)}")
    options = parser.parse_args()
    platforms = ["/".join(hook.host()) if p == "host" else p for p in options.platforms]
    if unknown := set(platforms) - set(PLATFORMS):
        parser.error(f"there is no platform {min(unknown)}; name some of {', '.join(PLATFORMS)}")
    version = identity.version()
    if version.partition("+")[0] != identity.release():
        sys.exit(f"dist: the tag is v{version}, but internal/version says {identity.release()}")
    committed = identity.git(ROOT, "log", "-1", "--format=%ct")
    os.environ.setdefault("SOURCE_DATE_EPOCH", committed or str(ZIP_EPOCH))

    shared = {name: (ROOT / name).read_bytes() for name in ("LICENSE", "README.md")}
    for shell, name in COMPLETIONS.items():
        script = subprocess.check_output([options.burnish, "completion", shell])
        shared[f"completions/{name}"] = script

    options.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="burnish-dist-") as scratch:
        made = Path(scratch, "dist")
        build(ROOT / "python" / "compat", made)
        build(ROOT / "python", made, "--sdist")
        (sdist,) = made.glob("burnish-*.tar.gz")
        shutil.unpack_archive(sdist, scratch)
        unpacked = Path(scratch, sdist.name.removesuffix(".tar.gz"))
        for platform in platforms or PLATFORMS:
            print(f"dist: building for {platform}", file=sys.stderr)
            system, architecture = platform.split("/")
            build(unpacked, made, "--wheel", **{hook.PLATFORM_VARIABLE: platform})
            (wheel,) = made.glob(f"burnish-*-{hook.TAGS[system, architecture]}.whl")
            pack(wheel, made / f"burnish_{version}_{system}_{architecture}", shared)
        sums = "".join(f"{digest(file)}  {file.name}\n" for file in sorted(made.iterdir()))
        (made / "SHA256SUMS").write_bytes(sums.encode())
        shutil.rmtree(options.output, ignore_errors=True)
        shutil.move(made, options.output)
    for file in sorted(options.output.iterdir()):
        print(f"{file.stat().st_size / 1e6:5.1f} MB  {file}")


def build(project: Path, output: Path, *flags: str, **variables: str) -> None:
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", str(output), *flags]
    done = subprocess.run(
        [*command, str(project)],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stdout}\ndist: building {project.name} failed, as shown above")


def pack(wheel: Path, stem: Path, shared: dict[str, bytes]) -> None:
    """Writes an archive of one folder, named as the archive is, with the wheel's binary."""
    with zipfile.ZipFile(wheel) as archive:
        inside = {Path(name).name: name for name in archive.namelist()}
        binary = "burnish.exe" if "burnish.exe" in inside else "burnish"
        files = shared | {name: archive.read(inside[name]) for name in (binary, notices.NAME)}
    moment = max(int(os.environ["SOURCE_DATE_EPOCH"]), ZIP_EPOCH)
    if binary == "burnish.exe":
        with zipfile.ZipFile(f"{stem}.zip", "w") as archive:
            for name, content in sorted(files.items()):
                member = zipfile.ZipInfo(f"{stem.name}/{name}", time.gmtime(moment)[:6])
                member.create_system = 3  # Unix, whichever system packs it
                member.external_attr = (0o100755 if name == binary else 0o100644) << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
        return
    links = ["burnish-c++", "burnish-cc"]
    with (
        gzip.GzipFile(f"{stem}.tar.gz", "wb", compresslevel=6, mtime=moment) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        for name in sorted([*files, *links]):
            entry, content = tarfile.TarInfo(f"{stem.name}/{name}"), files.get(name, b"")
            entry.size, entry.mtime = len(content), moment
            entry.mode = 0o755 if name.startswith(binary) else 0o644
            if name in links:
                entry.type, entry.linkname = tarfile.SYMTYPE, binary
            tar.addfile(entry, io.BytesIO(content))


def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


if __name__ == "__main__":
    main()
