"""Four real projects: how their own build files are run, how they are tested, and what is timed."""

import bz2
import re
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import debian
from commands import Command, Failed, run

WORKLOADS = Path(__file__).resolve().parent / "workloads"
TEST_SECONDS = 900
ADDRESS = re.compile(r"0x[0-9a-f]+")


@dataclass(frozen=True)
class Checkout:
    """A copy of a project's source, and how to compile in it."""

    tree: Path
    cc: str
    env: dict[str, str]
    jobs: int
    clang: Path
    """Compiles test drivers, which are not what is under test."""

    def make(self, *words: str, env: dict[str, str] | None = None) -> float:
        command = ["make", f"-j{self.jobs}", *words]
        return run(command, cwd=self.tree, env=self.env | (env or {})).seconds

    def check(self, *command: str | Path, env: dict[str, str] | None = None) -> str:
        return run(command, cwd=self.tree, env=env, timeout=TEST_SECONDS).stdout

    def driver(self, name: str, *words: str | Path) -> Path:
        self.check(self.clang, "-O2", "-w", *words, "-o", self.tree / name)
        return self.tree / name

    def sample(self) -> Path:
        """Some megabytes to compress: text, and a PDF file and others that compress little."""
        path = self.tree / "sample.data"
        if not path.exists():
            paths = sorted(p for p in debian.source("bzip2").glob("*") if p.is_file())
            paths += sorted(debian.source("lua5.4").glob("src/*.c"))
            path.write_bytes(b"".join(p.read_bytes() for p in paths))
        return path


class Project(ABC):
    name: str
    package: str
    programs: tuple[str, ...]
    """What the build links. Each is a pattern of paths, and a row of the table."""
    tests: str
    workload: str

    @abstractmethod
    def build(self, checkout: Checkout) -> float:
        """Build with -Oz, and return the seconds that compiling and linking took."""

    @abstractmethod
    def test(self, checkout: Checkout) -> str:
        """Raise Failed, or return output that must be the same from every build."""

    @abstractmethod
    def timed(self, checkout: Checkout) -> list[Command]:
        """The commands to time. They run in the tree, after the tests."""


class Lua(Project):
    name, package = "Lua", "lua5.4"
    programs = ("src/lua", "src/luac")
    tests = "our scripts on the language and the libraries, as source and through `luac`"
    workload = "calls, tables, strings, compiling and collecting"

    def build(self, checkout: Checkout) -> float:
        return checkout.make("linux", f"CC={checkout.cc}", "MYCFLAGS=-Oz")

    def test(self, checkout: Checkout) -> str:
        printed = ""
        for script in (WORKLOADS / f"{name}.lua" for name in ("language", "libraries", "timing")):
            checkout.check("src/luac", "-o", "compiled.out", script)
            printed += checkout.check("src/lua", script) + checkout.check("src/lua", "compiled.out")
            listing = checkout.check("src/luac", "-l", "-l", "-p", script)
            printed += ADDRESS.sub("", listing)
        return printed

    def timed(self, checkout: Checkout) -> list[Command]:
        return [["src/lua", WORKLOADS / "timing.lua"]]


class Bzip2(Project):
    name, package = "bzip2", "bzip2"
    programs = ("bzip2", "bzip2recover")
    tests = "`make test`, round trips against Python's bz2, and a recovery"
    workload = "compress and decompress"

    def build(self, checkout: Checkout) -> float:
        flags = "CFLAGS=-Wall -Winline -Oz $(BIGFILES)"
        return checkout.make(*self.programs, f"CC={checkout.cc}", flags)

    def test(self, checkout: Checkout) -> str:
        checkout.check("make", "test", "CC=false")
        # Repetitive input takes the fallback sort.
        for level, data in ((9, b"abc" * 400_000), (1, checkout.sample().read_bytes())):
            plain, packed = checkout.tree / "trip", checkout.tree / "trip.bz2"
            plain.write_bytes(data)
            checkout.check("./bzip2", "-f", f"-{level}", plain)
            if packed.read_bytes() != bz2.compress(data, level):
                raise Failed(f"bzip2 -{level} and Python's bz2 differ")
            checkout.check("./bzip2", "-dk", packed)
            if plain.read_bytes() != data:
                raise Failed(f"a round trip at -{level} changed the data")
        checkout.check("./bzip2recover", packed.name)
        blocks = sorted(checkout.tree.glob("rec*trip.bz2"))
        if b"".join(bz2.decompress(block.read_bytes()) for block in blocks) != data:
            raise Failed("bzip2recover lost data")
        return ""

    def timed(self, checkout: Checkout) -> list[Command]:
        sample = checkout.sample()
        return [["./bzip2", "-kf", sample], ["./bzip2", "-t", f"{sample}.bz2"]]


class CJSON(Project):
    name, package = "cJSON", "cjson"
    programs = ("out/libcjson.so", "out/libcjson_utils.so", "out/cJSON_test", "out/tests/*")
    tests = "`ctest`, and round trips through the shared libraries"
    workload = "print, parse, compare and patch"

    def build(self, checkout: Checkout) -> float:
        # The tests hold __FILE__, and CMake's paths are absolute: these keep the tree's path out.
        flags = shlex.join(["-Oz", f"-ffile-prefix-map={checkout.tree}=."])
        options = ["-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON", "-DENABLE_CJSON_UTILS=ON"]
        env = checkout.env | {"CC": checkout.cc, "CFLAGS": flags}
        run(["cmake", "-G", "Unix Makefiles", "-B", "out", *options], cwd=checkout.tree, env=env)
        return checkout.make("-C", "out")

    def test(self, checkout: Checkout) -> str:
        checkout.check("ctest", "--test-dir", "out", "--no-tests=error", "--output-on-failure")
        libraries = ["-Lout", "-lcjson", "-lcjson_utils", "-Wl,-rpath,$ORIGIN/out"]
        driver = checkout.driver("trips", WORKLOADS / "json.c", "-I.", *libraries)
        return checkout.check(driver) + checkout.check("out/cJSON_test")

    def timed(self, checkout: Checkout) -> list[Command]:
        return [["./trips"]]


class LZ4(Project):
    name, package = "LZ4", "lz4"
    programs = ("programs/lz4", "lib/liblz4.so")
    tests = "`make check`, its two fuzzers on the static library, and round trips on the shared one"
    workload = "compress at levels 1 and 9, and decompress"

    def build(self, checkout: Checkout) -> float:
        return checkout.make(f"CC={checkout.cc}", env={"CFLAGS": "-Oz"})

    def test(self, checkout: Checkout) -> str:
        checkout.check("make", "check", f"CC={checkout.clang}")
        static = ["-Ilib", "-Iprograms", "-DXXH_NAMESPACE=LZ4_", "lib/liblz4.a"]
        for fuzzer in ("fuzzer", "frametest"):
            checkout.check(checkout.driver(fuzzer, f"tests/{fuzzer}.c", *static), "-s1", "-i100")
        shared = ["-Ilib", "-Llib", "-llz4", "-Wl,-rpath,$ORIGIN/lib"]
        driver = checkout.driver("trips", WORKLOADS / "frames.c", *shared)
        return checkout.check(driver, checkout.sample())

    def timed(self, checkout: Checkout) -> list[Command]:
        large = checkout.tree / "large.data"
        large.write_bytes(checkout.sample().read_bytes() * 10)
        lz4 = ["programs/lz4", "-qf"]
        return [
            [*lz4, "-9", checkout.sample(), "/dev/null"],
            [*lz4, "-1", large, "large.lz4"],
            [*lz4, "-t", "large.lz4"],
        ]


PROJECTS: tuple[Project, ...] = (Lua(), Bzip2(), CJSON(), LZ4())
