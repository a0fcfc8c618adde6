import os
import subprocess

import pytest


def runner(folder, unset, **changes):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(unset)}

    def output(*command):
        return subprocess.check_output(
            command, cwd=folder, env=variables | changes, stdin=subprocess.DEVNULL, text=True
        )

    return output


ACTIVE = "BURNISH_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"


@pytest.fixture
def tool(tmp_path):
    """Runs an installer outside the checkout, with the user's caches and mirrors."""
    return runner(tmp_path, ACTIVE)


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, in an empty home, where no environment is activated."""
    (home := tmp_path / "home").mkdir()
    return runner(tmp_path, (*ACTIVE, "XDG_"), HOME=str(home))
