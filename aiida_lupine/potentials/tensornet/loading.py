"""Load the fused TensorNet. Only its first use imports matgl."""

import functools

from aiida_lupine.potentials.fused.cache import compiled_code_kept, load_checked
from aiida_lupine.potentials.fused.matgl_cache import cache_identity, exported
from aiida_lupine.potentials.tensornet.kernels import Kernels, build_kernels
from aiida_lupine.potentials.tensornet.network import FastTensorNet
from aiida_lupine.records.models import ModelSpec


@functools.cache
def _kernels(units: int) -> Kernels:
    with compiled_code_kept():
        return build_kernels(units)


def load_fused(spec: ModelSpec, device: str = "cpu") -> FastTensorNet:
    """Raises `UnsupportedError` if the model has a feature that is not covered, or if matgl disagrees."""
    return load_checked(
        cache_identity(spec),
        lambda: exported(spec, "aiida_lupine.potentials.tensornet.export:export"),
        lambda arrays: FastTensorNet(arrays, _kernels(arrays["embedding.centre"].shape[1])),
    )
