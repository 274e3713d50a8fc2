"""Load the fused M3GNet. Only its first use imports matgl."""

import pkgutil

from aiida_lupine.potentials.fused.cache import arrays_file, load_checked
from aiida_lupine.potentials.fused.matgl_cache import cache_identity, exported
from aiida_lupine.potentials.m3gnet.network import FastM3GNet
from aiida_lupine.records.models import ModelSpec

_EXPORTER = "aiida_lupine.potentials.m3gnet.export:export"


def load_fused(spec: ModelSpec, device: str = "cpu") -> FastM3GNet:
    """Raises `UnsupportedError` if the model has a feature that is not covered, or if matgl disagrees."""
    identity = cache_identity(spec)
    if not arrays_file(identity).exists():
        pkgutil.resolve_name(_EXPORTER)  # Import matgl before taking the cache's lock, which other models wait for.
    return load_checked(identity, lambda: exported(spec, _EXPORTER), FastM3GNet)
