"""Saved models: a versioned zip with a readable manifest and no pickle. See docs/models.md."""

from mlc.persistence.labelling import predict_file
from mlc.persistence.loading import load_model, read_manifest
from mlc.persistence.saving import save_model
from mlc.persistence.training import train

__all__ = ["load_model", "predict_file", "read_manifest", "save_model", "train"]
