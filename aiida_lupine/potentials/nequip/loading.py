"""Load a Nequix or a SevenNet into the family's evaluators. Only a SevenNet's first use imports its makers' package."""

import importlib.util
import json
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from aiida_lupine.potentials.base import Potential, UnsupportedError
from aiida_lupine.potentials.fused.cache import Arrays, load_checked, with_probe_results
from aiida_lupine.potentials.loading import load_own_calculator, weights_sha256
from aiida_lupine.potentials.nequip.description import to_arrays
from aiida_lupine.potentials.nequip.network import FusedNequip
from aiida_lupine.records.models import ModelSpec

MAKERS_RESULTS = Path(__file__).parents[2] / "data" / "nequix_probes.json"
"""What the makers' calculator gives on the test compounds, by the SHA-256 of the weights."""


def _export_nequix(spec: ModelSpec) -> Arrays:
    from aiida_lupine.potentials.nequip.nequix import read_nequix

    assert spec.weights_file is not None
    arrays = to_arrays(read_nequix(spec.weights_file)) | {"sha256": np.array(spec.sha256)}
    if known := json.loads(MAKERS_RESULTS.read_bytes()).get(spec.sha256):
        return arrays | {name: np.array(values) for name, values in known.items()}
    if importlib.util.find_spec("nequix"):
        return with_probe_results(arrays, load_own_calculator(spec))
    return arrays


def _export_sevennet(spec: ModelSpec) -> Arrays:
    own = load_own_calculator(spec)
    from aiida_lupine.potentials.nequip.sevennet import read_sevennet

    try:
        arrays = to_arrays(read_sevennet(own.calculator))
    except (AttributeError, KeyError, ValueError, RuntimeError, TypeError) as error:
        raise UnsupportedError(f"its modules are not laid out as expected ({error!r})") from None
    return with_probe_results(arrays | {"sha256": np.array(weights_sha256(spec, own))}, own)


def _makers_version(spec: ModelSpec) -> str | None:
    try:
        return version(str(spec.package))
    except PackageNotFoundError:
        return None


def load_fused(spec: ModelSpec, device: str = "cpu") -> Potential:
    """Raises `UnsupportedError` if the model has a feature that is not covered, or if its makers' results differ."""
    export = _export_nequix if spec.architecture == "Nequix" else _export_sevennet

    def assemble(arrays: Arrays) -> Potential:
        if device == "cpu":
            potential: Potential = FusedNequip(arrays)
        else:
            from aiida_lupine.potentials.nequip.on_gpu import TorchNequip

            potential = TorchNequip(arrays, device)
        potential.sha256 = str(arrays["sha256"])
        return potential

    return load_checked((spec.name, spec.fingerprint, _makers_version(spec), device), lambda: export(spec), assemble)
