"""`python -m burnish` is the `burnish` command, with this interpreter's packages."""

import os
import signal
import subprocess
import sys

from burnish import _binary
from burnish.errors import Error

if __name__ == "__main__":
    try:
        binary = _binary.path()
    except Error as error:
        print(f"burnish: {error}", file=sys.stderr)
        sys.exit(2)
    if sys.platform == "win32":  # where exec returns to the shell at once
        signal.signal(signal.SIGINT, lambda *_: None)  # the binary hears Ctrl-C too
        sys.exit(subprocess.call([binary, *sys.argv[1:]], env=_binary.environment()))
    # Python ignores these, and the binary and its compilers would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(binary, [binary, *sys.argv[1:]], _binary.environment())
