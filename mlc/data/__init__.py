"""Data sets: reading, writing, the catalog and statistics."""

from mlc.data.dataset import DataOptions, Dataset, Schema
from mlc.data.loading import load, stream
from mlc.data.locating import locate

__all__ = ["DataOptions", "Dataset", "Schema", "load", "locate", "stream"]
