import os
import subprocess

import pytest


def runner(folder, unset, **changes):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(unset)}

    def output(*command):
        # Python under Wine starts only if all three streams are pipes.
        done = subprocess.run(
            command, cwd=folder, env=variables | changes, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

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
