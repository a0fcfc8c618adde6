"""What the benchmarks' command lines have in common: options and exit statuses."""

import argparse
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import debian
from commands import Failed, UsageError, run

DEFAULT_CLANG = "clang-19"
CLANG_PACKAGES = ("clang-19", "lld-19", "llvm-19")


def parser(description: str | None, name: str, budget: str = "10s") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--burnish", type=Path, default=debian.ROOT / "bin/burnish", help="the binary")
    add("--clang", default=DEFAULT_CLANG, help="a name or a path (default: %(default)s)")
    add("--work", type=Path, default=debian.ROOT / "build" / name, help="where results go")
    limit = parser.add_mutually_exclusive_group().add_argument
    limit("--budget", default=budget, help="of search, for each file (default: %(default)s)")
    limit("--evals", type=int, metavar="N", help="for each file, in place of a time")
    add("--policy", choices=("none", "shipped"), default="none", help="(default: plain search)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--resume", action="store_true", help="do only what is missing or has failed")
    mode("--print", action="store_true", help="print earlier results and run nothing")
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Parse, install the default clang if that is wanted, and make all paths absolute."""
    args = parser.parse_intermixed_args()
    if args.clang == DEFAULT_CLANG:
        debian.install(*CLANG_PACKAGES)
    if not (clang := shutil.which(args.clang)):
        raise UsageError(f"{args.clang} is missing: give --clang")
    if not args.print and not args.burnish.is_file():
        raise UsageError(f"{args.burnish} is missing: give --burnish")
    args.clang, args.burnish = Path(clang).absolute(), args.burnish.resolve()
    args.clang_name = f"clang {compiler_version(args.clang)}"
    args.work = args.work.resolve() / args.clang_name.replace(" ", "-")
    return args


def compiler_version(compiler: Path | str) -> str:
    # clang answers only the second, and GCC's answer to it may be the major version alone.
    return run([compiler, "-dumpfullversion", "-dumpversion"]).stdout.strip()


def progress(*words: object) -> None:
    print(*words, file=sys.stderr, flush=True)


def status_of(benchmark: Callable[[], bool], resume: str = "--resume") -> int:
    """0 when the benchmark's checks hold, 2 when the call is at fault, and otherwise 1."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return 0 if benchmark() else 1
    except (UsageError, Failed) as error:
        progress(error)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        progress(f"\ninterrupted: go on with {resume}")
        return 130
