"""What the cache keeps of a matgl checkpoint, and under which name. Only `exported` imports matgl."""

import pkgutil
from importlib.metadata import version

from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.fused.cache import Arrays, with_probe_results
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.records.models import ModelSpec


def cache_identity(spec: ModelSpec) -> tuple[str, ...]:
    return spec.name, spec.fingerprint, version("matgl")


def exported(spec: ModelSpec, exporter: str) -> Arrays:
    """The arrays that the `exporter` (`module:function`) reads from the checkpoint, and matgl's own test results."""
    own = load_own_calculator(spec)
    export = pkgutil.resolve_name(exporter)
    try:
        return with_probe_results(export(own.calculator.potential), own)
    except (AttributeError, KeyError, ValueError, RuntimeError) as error:
        raise UnsupportedError(f"its modules are not laid out as expected ({error!r})") from None
