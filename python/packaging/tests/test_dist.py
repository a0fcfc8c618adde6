"""Looks into the files of `make dist`, those for other platforms too."""

import hashlib
import struct
import subprocess
import sys
import zipfile

import pytest
from release import DIST, ROOT, built, unpack

import hook
import identity

pytestmark = pytest.mark.timeout(900)


def platform_of(binary):
    """Reads an executable's header."""
    if binary.startswith(b"\x7fELF"):
        return "linux", {62: "amd64", 183: "arm64"}[binary[18]]
    if binary.startswith(b"\xcf\xfa\xed\xfe"):
        return "darwin", {7: "amd64", 12: "arm64"}[binary[4]]
    (start,) = struct.unpack_from("<I", binary, 0x3C)
    assert binary[start : start + 6] == b"PE\0\0\x64\x86"
    return "windows", "amd64"


def oldest_macos(binary):
    """Reads the load command LC_BUILD_VERSION."""
    at = 32
    while (command := struct.unpack_from("<4I", binary, at))[0] != 0x32:
        at += command[1]
    return command[3] >> 16


@pytest.mark.parametrize("platform", hook.TAGS, ids="/".join)
def test_a_wheel_and_an_archive_hold_their_platforms_binary(platform, tmp_path):
    windows = platform[0] == "windows"
    commands = ["burnish.exe"] if windows else ["burnish", "burnish-c++", "burnish-cc"]
    with zipfile.ZipFile(built(f"burnish-*-py3-none-{hook.TAGS[platform]}.whl")) as wheel:
        scripts = [file for file in wheel.infolist() if ".data/scripts/" in file.filename]
        names = {name.rpartition("/")[2] for name in wheel.namelist()}
        binary = wheel.read(scripts[0])
    assert [file.filename.rpartition("/")[2] for file in scripts] == commands
    assert all(file.external_attr >> 16 & 0o111 for file in scripts)
    assert {"py.typed", "LICENSE", "THIRD-PARTY-NOTICES.txt"} <= names
    assert "entry_points.txt" not in names
    assert platform_of(binary) == platform
    assert str(ROOT).encode() + b"/internal" not in binary
    if platform[0] == "darwin":
        assert hook.TAGS[platform].startswith(f"macosx_{oldest_macos(binary)}_")

    folder = unpack(built("burnish_*_{}_{}.*".format(*platform)), tmp_path)
    assert all((folder / name).read_bytes() == binary for name in commands)
    others = {file.name for file in folder.rglob("*")} - {*commands, "completions"}
    assert others == {
        *("LICENSE", "README.md", "THIRD-PARTY-NOTICES.txt"),
        *("burnish.bash", "_burnish", "burnish.fish", "burnish.ps1"),
    }
    notices = (folder / "THIRD-PARTY-NOTICES.txt").read_text(encoding="utf-8")
    listing = subprocess.check_output(["go", "version", "-m", folder / commands[0]], text=True)
    linked = [line.split()[1:3] for line in listing.splitlines() if line.startswith("\tdep\t")]
    assert linked and all(f"{name}@{version}: " in notices for name, version in linked)


def sums(folder):
    lines = (folder / "SHA256SUMS").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def test_every_file_has_its_checksum():
    files = [file for file in DIST.iterdir() if file.name != "SHA256SUMS"]
    assert sums(DIST) == {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in files}


def test_a_second_build_has_the_same_bytes(tmp_path):
    script, burnish = ROOT / "python" / "packaging" / "dist.py", ROOT / "bin" / "burnish"
    command = [sys.executable, script, "--burnish", burnish, "--output", tmp_path / "again"]
    subprocess.run([*command, "host", "windows/amd64"], check=True, umask=0o077)
    assert sums(tmp_path / "again").items() <= sums(DIST).items()


def test_versions_follow_the_rule_of_the_binary(tmp_path):
    def git(*words):
        someone = "-c", "user.name=test", "-c", "user.email=test@example.com"
        subprocess.run(["git", *someone, *words], cwd=tmp_path, check=True)

    (source := tmp_path / "internal" / "version").mkdir(parents=True)
    (source / "version.go").write_text('const Release = "1.2.3"\n')
    assert identity.version(tmp_path) == "1.2.3+devel"
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    untagged = f"1.2.3+g{identity.commit(tmp_path)[:12]}"
    git("tag", "nightly")
    assert identity.version(tmp_path) == untagged
    git("tag", "v1.2.3")
    assert identity.version(tmp_path) == "1.2.3"
    (tmp_path / "new").touch()
    assert identity.version(tmp_path) == f"{untagged}.dirty"
