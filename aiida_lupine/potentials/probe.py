"""Rattled compounds on which a faster path must reproduce the model's own calculator before it is used."""

from collections.abc import Sequence

import numpy as np
from ase.units import GPa

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation, Potential, UnsupportedError

_ROCK_SALT = np.array([[x, y, z] for x in (0, 0.5) for y in (0, 0.5) for z in (0, 0.5)])
_PREFERRED = (8, 26, 12, 42)  # O, Fe, Mg, Mo


def probe_frames(elements: Sequence[int] | None) -> list[Frame]:
    """Two sheared cells with no symmetry. Compounds, since swapping a bond's ends is invisible in an element."""
    usable = [number for number in _PREFERRED if elements is None or number in elements]
    species = np.array(list(dict.fromkeys([*usable, *(elements or ())]))[:4])
    random = np.random.default_rng(0)
    frames = []
    for count, edge in ((8, 4.4), (5, 4.1)):
        lattice = edge * (np.eye(3) + random.normal(0, 0.03, (3, 3)))
        fractional = _ROCK_SALT[:count] + random.normal(0, 0.025, (count, 3))
        frames.append(Frame(species[np.arange(count) % len(species)], lattice, fractional))
    return frames


def disagreement(found: Sequence[Evaluation], expected: Sequence[Evaluation]) -> str | None:
    """What differs by more than single precision explains, or None."""
    for ours, theirs in zip(found, expected, strict=True):
        for name, tolerance in (("energy", 1e-3), ("forces", 5e-4), ("stress", 0.005 * GPa)):
            error = np.abs(getattr(ours, name) - getattr(theirs, name)).max()
            if not error <= tolerance + 2e-5 * np.abs(getattr(theirs, name)).max():
                return f"{name} differed by {error:.2g} on a test compound"
    return None


def require_agreement(batched: Potential, own: Potential) -> None:
    """Raises `UnsupportedError` unless batches through the makers' network reproduce their calculator."""
    frames = probe_frames(own.elements)
    expected = own.evaluate(frames)
    try:
        fault = disagreement(batched.evaluate(frames), expected)
    except (RuntimeError, LookupError, AttributeError, TypeError, ValueError, ImportError) as error:
        fault = repr(error)
    if fault:
        raise UnsupportedError(fault)
