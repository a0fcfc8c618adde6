"""Hatchling's hook: this package uses burnish's internals, so it needs the same version."""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Hook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = [f"burnish=={metadata['version']}", *self.config["dependencies"]]
