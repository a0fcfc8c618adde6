"""Points the tests, and the Pythons that they start, at this checkout and a home of their own."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_configure(config):
    """Runs before collection, at which a test module may already start the server."""
    # A shell's background job starts with Ctrl-C ignored, and so would every Python below it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    home = tempfile.mkdtemp(prefix="burnish-test-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ["BURNISH_HOME"] = home
    os.environ["MINARI_DATASETS_PATH"] = str(Path(home, "minari"))
    os.environ["PYTHONPATH"] = str(ROOT / "python" / "src")
    binary = Path(os.environ.get("BURNISH_BINARY") or ROOT / "bin" / "burnish").absolute()
    if not binary.exists():
        raise pytest.UsageError(f"{binary} is missing: run make build")
    os.environ["BURNISH_BINARY"] = str(binary)


@pytest.fixture(scope="session")
def binary():
    return os.environ["BURNISH_BINARY"]
