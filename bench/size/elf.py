"""Sizes in ELF files, as GNU readelf gives them: burnish's own reader has no part in this."""

import re
from dataclasses import dataclass
from pathlib import Path

from commands import Failed, run

# Name, type, address, offset, size, size of an entry, flags, link, info, alignment.
HEADER = re.compile(
    r"^ *\[ *\d+\] (\S+) +(\S+) +([0-9a-f]{8,}) [0-9a-f]+ ([0-9a-f]+) [0-9a-f]+ +([A-Za-z]*)"
    r" +\d+ +\d+ +\d+$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    size: int
    stored: bool


def loaded_sections(path: Path) -> list[Section]:
    listing = run(["readelf", "--section-headers", "--wide", path]).stdout
    headers = HEADER.findall(listing)
    # A line that the pattern missed would pass for a saving. The first section has no name.
    if len(headers) < len(re.findall(r"(?m)^ *\[ *[1-9]\d*\]", listing)):
        raise Failed(f"{path}: readelf's list of sections has an unknown form")
    return [
        Section(name, int(address, 16), int(size, 16), kind != "NOBITS")
        for name, kind, address, size, flags in headers
        if "A" in flags
    ]


def stored_bytes(path: Path) -> int:
    """All that is loaded and stored: code, constants, data, and unwind and exception tables."""
    return sum(section.size for section in loaded_sections(path) if section.stored)
