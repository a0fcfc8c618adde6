"""Programs and collections of them. Nothing here knows LLVM or burnish."""

from compiler_gym.datasets.benchmark import Benchmark, BenchmarkSource, BenchmarkWithSource
from compiler_gym.datasets.dataset import Dataset
from compiler_gym.datasets.datasets import Datasets
from compiler_gym.datasets.files_dataset import FilesDataset
from compiler_gym.datasets.tar_dataset import TarDataset
from compiler_gym.datasets.uri import BenchmarkUri
from compiler_gym.errors import BenchmarkInitError, DatasetInitError

__all__ = [
    "Benchmark",
    "BenchmarkInitError",
    "BenchmarkSource",
    "BenchmarkUri",
    "BenchmarkWithSource",
    "Dataset",
    "DatasetInitError",
    "Datasets",
    "FilesDataset",
    "TarDataset",
]
