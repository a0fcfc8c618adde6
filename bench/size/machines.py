"""The machines to compile for, and what each needs."""

import platform
from dataclasses import dataclass, replace
from pathlib import Path

import debian

NEWLIB = Path("/usr/include/newlib")
CORTEX_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
CORTEX_M4_MULTILIB = "thumb/v7e-m+fp/hard"
# A Cortex-M4 board, whose semihosting prints to standard output. The image's path comes next.
BOARD = (
    *("qemu-system-arm", "-machine", "mps2-an386", "-nodefaults", "-display", "none"),
    *("-chardev", "stdio,id=host", "-semihosting-config", "enable=on,chardev=host", "-kernel"),
)


@dataclass(frozen=True)
class Machine:
    name: str
    triple: str
    gcc: str
    packages: tuple[str, ...]
    flags: tuple[str, ...] = ()
    """For both compilers."""
    newlib: bool = False

    def install(self) -> None:
        debian.install("binutils", *self.packages)

    def clang_flags(self, cxx: bool = False) -> list[str]:
        flags = [f"--target={self.triple}", *self.flags]
        if self.newlib:
            flags += ["-nostdlibinc", f"-idirafter{NEWLIB}"]
        if self.newlib and cxx:
            library = max(NEWLIB.glob("c++/*"))
            configuration = library / "arm-none-eabi" / CORTEX_M4_MULTILIB
            flags += [f"-isystem{library}", f"-isystem{configuration}"]
        return flags


def linux(name: str, processor: str) -> Machine:
    triple = f"{processor}-linux-gnu"
    package = "g++" if platform.machine() == processor else f"g++-{triple.replace('_', '-')}"
    return Machine(name, triple, f"{triple}-gcc", (package,))


THUMB = Machine(
    "thumb",
    "thumbv7em-none-eabi",
    "arm-none-eabi-gcc",
    ("gcc-arm-none-eabi", "libnewlib-arm-none-eabi", "libstdc++-arm-none-eabi-dev"),
    CORTEX_M4,
    newlib=True,
)
# clang 19 keeps a frame pointer on bare-metal Arm unless told not to, and GCC does not.
THUMB_OMIT_FP = replace(THUMB, name="thumb-omit-fp", flags=(*CORTEX_M4, "-fomit-frame-pointer"))

MACHINES = {
    machine.name: machine
    for machine in (
        linux("x86-64", "x86_64"),
        THUMB,
        THUMB_OMIT_FP,
        linux("aarch64", "aarch64"),
        linux("riscv64", "riscv64"),
    )
}
