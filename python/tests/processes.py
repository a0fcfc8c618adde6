"""What the tests of the client need to know of processes and servers."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from burnish import _client
from burnish._proto import burnish_pb2 as pb


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def kill_server():
    pid = _client.child_pid()
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not running(pid))
    return pid


def open_sessions(client=None):
    reply = (client or _client.default())._call("Describe", pb.DescribeRequest())
    return pb.DescribeResponse.FromString(reply).sessions


def python(source, **variables):
    """Runs a script with warnings as errors, and returns how it ended."""
    return subprocess.run(
        [sys.executable, "-W", "error::ResourceWarning", "-c", source],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
