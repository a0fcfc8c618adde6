"""A dataset that is downloaded as one archive."""

import io
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from compiler_gym.datasets.files_dataset import FilesDataset
from compiler_gym.errors import DatasetInitError
from compiler_gym.util.download import download


class TarDataset(FilesDataset):
    """The files below `strip_prefix` in a tar archive, which is fetched at the first use."""

    def __init__(
        self,
        tar_urls: list[str],
        tar_sha256: str | None = None,
        tar_compression: str = "bz2",
        strip_prefix: str = "",
        **dataset_args: Any,
    ) -> None:
        super().__init__(strip_prefix, **dataset_args)
        self.tar_urls, self.tar_sha256 = tar_urls, tar_sha256
        self.tar_compression, self.strip_prefix = tar_compression, strip_prefix
        self._contents = self.site_data_path / "contents"
        self.dataset_root = self._contents / strip_prefix

    @property
    def installed(self) -> bool:
        return self._contents.is_dir()

    def install(self) -> None:
        super().install()
        if self.installed:
            return
        archive = download(self.tar_urls, self.tar_sha256)
        self.site_data_path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.site_data_path) as scratch:
            unpacked = Path(scratch, "contents")
            try:
                _unpack(archive, unpacked)
            except (tarfile.TarError, EOFError) as error:
                raise DatasetInitError(f"unpacking {self.name}: {error}") from error
            if not (unpacked / self.strip_prefix).is_dir():
                raise FileNotFoundError(f"{self.name} has no folder {self.strip_prefix!r}")
            try:
                unpacked.rename(self._contents)
            except OSError:
                if not self.installed:  # or else another process was first
                    raise


def _unpack(archive: bytes, folder: Path) -> None:
    """Writes only plain files, and none outside the folder."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            path = folder / member.name
            if not path.resolve().is_relative_to(folder.resolve()):
                raise tarfile.TarError(f"{member.name} leads out of the archive")
            if member.isfile() and (content := tar.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
