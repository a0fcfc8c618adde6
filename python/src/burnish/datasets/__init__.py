"""Datasets as NumPy arrays: load them, write them, and convert Minari's and D4RL's files.

Arrow and Parquet files need pyarrow, HDF5 files h5py, and JPEG frames Pillow.
"""

from burnish.datasets._convert import convert
from burnish.datasets._d4rl import from_d4rl
from burnish.datasets._dataset import Dataset, Episode
from burnish.datasets._read import load

__all__ = ["Dataset", "Episode", "convert", "from_d4rl", "load"]
