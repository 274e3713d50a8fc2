"""Load the fused TensorNet. Only its first use imports matgl."""

import functools
from importlib.metadata import version

from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.fused.cache import Arrays, compiled_code_kept, load_checked, with_probe_results
from aiida_lupine.potentials.tensornet.kernels import Kernels, build_kernels
from aiida_lupine.potentials.tensornet.network import FastTensorNet
from aiida_lupine.records.models import ModelSpec


@functools.cache
def _kernels(units: int) -> Kernels:
    with compiled_code_kept():
        return build_kernels(units)


def _export(spec: ModelSpec) -> Arrays:
    from aiida_lupine.potentials.loading import load_own_calculator
    from aiida_lupine.potentials.tensornet.export import export

    own = load_own_calculator(spec)
    try:
        return with_probe_results(export(own.calculator.potential), own)
    except (AttributeError, KeyError, ValueError, RuntimeError) as error:
        raise UnsupportedError(f"its modules are not laid out as expected ({error!r})") from None


def cache_identity(spec: ModelSpec) -> tuple[str, ...]:
    return spec.name, spec.fingerprint, version("matgl")


def load_fused(spec: ModelSpec, device: str = "cpu") -> FastTensorNet:
    """Raises `UnsupportedError` if the model has a feature that is not covered, or if matgl disagrees."""
    return load_checked(
        cache_identity(spec),
        lambda: _export(spec),
        lambda arrays: FastTensorNet(arrays, _kernels(arrays["embedding.centre"].shape[1])),
    )
