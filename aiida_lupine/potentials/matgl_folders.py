"""Describe a folder with a matgl checkpoint, without importing torch."""

import hashlib
import json
from pathlib import Path

from aiida_lupine.errors import InputError
from aiida_lupine.potentials.checksums import file_sha256
from aiida_lupine.records.models import MATGL_FILES, ModelSpec

PREPRINT_MODELS = (
    "TensorNet-PES-MatPES-PBE-2025.2",
    "M3GNet-PES-MatPES-PBE-2025.2",
    "CHGNet-PES-MatPES-PBE-2025.2.10",
)
# Lets an old checkpoint be refused before a job starts. matgl itself has the last word, in the worker.
LEAST_VERSIONS = {"Potential": 3, "TensorNet": 2, "M3GNet": 2}


def incompatible_checkpoint(name: str) -> InputError:
    return InputError(
        f"model {name} was saved by an incompatible matgl version: it would load, and be wrong for every compound. "
        "Use a checkpoint saved for matgl 4.1 or later."
    )


def has_retrained_weights(name: str) -> bool:
    """The makers retrained the default models for today's matgl, but have published them with old version marks too.

    So these are judged by how they behave, in the worker.
    """
    return name.partition("@")[0] in PREPRINT_MODELS


def describe_checkpoint(folder: Path, name: str) -> ModelSpec:
    missing = [file for file in MATGL_FILES if not (folder / file).is_file()]
    if missing:
        raise InputError(f"model {name} lacks {' and '.join(missing)}")
    try:
        outer = json.loads((folder / "model.json").read_bytes())
        inner = outer["kwargs"]["model"]
        versions = {part["@class"]: int(part.get("@model_version", 0)) for part in (outer, inner)}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"the model.json of {name} does not describe a matgl potential ({error!r})") from None
    if not has_retrained_weights(name) and any(
        version < LEAST_VERSIONS.get(kind, 0) for kind, version in versions.items()
    ):
        raise incompatible_checkpoint(name)
    sha256 = file_sha256(folder / "state.pt")
    fingerprint = hashlib.sha256((sha256 + file_sha256(folder / "model.pt")).encode()).hexdigest()
    return ModelSpec(
        name=name,
        provider="matgl",
        architecture=inner["@class"],
        sha256=sha256,
        fingerprint=fingerprint,
        package="matgl",
        files=MATGL_FILES,
        folder=folder.absolute(),
    )
