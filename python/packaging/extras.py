"""Hatchling's hook for the extras, one of which is the distribution in python/compat."""

import subprocess
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

COMPAT = "burnish-compiler-gym"


class Hook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        origin = self.pips_origin()
        compat = f"{COMPAT} @ {origin}" if origin else f"{COMPAT}=={metadata['version']}"
        metadata["optional-dependencies"] = {**self.config["extras"], "compiler-gym": [compat]}

    def pips_origin(self) -> str:
        """Returns the URL of python/compat if pip has cloned this checkout, to install from git.

        That is how one requirement installs both, with neither in a package index.
        """
        checkout = Path(self.root).resolve().parent
        cloned = any(folder.name.startswith("pip-") for folder in (checkout, checkout.parent))
        if not cloned or not (checkout / ".git").exists():
            return ""

        def git(*words: str) -> str:
            return subprocess.check_output(["git", *words], cwd=checkout, text=True).strip()

        url = git("config", "remote.origin.url")
        if "://" not in url:  # a path, or user@host:path
            local = Path(url).is_absolute()
            url = Path(url).as_uri() if local else f"ssh://{url.replace(':', '/', 1)}"
        url = url.replace("file:///", "file://localhost/", 1)  # pip before 24.1 needs a host
        return f"git+{url}@{git('rev-parse', 'HEAD')}#subdirectory=python/compat"
