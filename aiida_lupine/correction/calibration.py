"""The deployable correction of a crystal's bulk and shear moduli (GPa), tied to one model and one protocol."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from ase.data import chemical_symbols
from pydantic import BaseModel, ConfigDict, model_validator

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.correction.deployable import Correction, compress

LEAST_CRYSTALS = 30
_KNOWN_FROM = 3  # crystals
_TYPICAL = (3.8, 3.1, 2.9)  # The compressed K and G and the logarithm of the volume, to centre them.
_BEFORE_ELEMENTS = 4


def crystal_of(result: Mapping[str, Any]) -> dict[str, Any]:
    """All that the correction uses of a case's result: the prediction and the relaxed structure."""
    counts = Counter(chemical_symbols[number] for number in result["relaxed"]["numbers"])
    return {
        **{key: result[key] for key in ("k_vrh", "g_vrh", "stable")},
        "volume": abs(np.linalg.det(result["relaxed"]["lattice"])) / result["n_atoms"],
        "composition": {element: count / result["n_atoms"] for element, count in counts.items()},
    }


def moduli_of(crystals: Sequence[Mapping[str, Any]]) -> Floats:
    return np.array([[crystal["k_vrh"], crystal["g_vrh"]] for crystal in crystals])


def _features(crystals: Sequence[Mapping[str, Any]], elements: Sequence[str]) -> Floats:
    """A constant, K, G, the volume, each known element's fraction, and that of all others."""
    fractions = np.array([[crystal["composition"].get(element, 0.0) for element in elements] for crystal in crystals])
    sizes = np.column_stack([compress(moduli_of(crystals)), np.log([crystal["volume"] for crystal in crystals])])
    return np.column_stack([np.ones(len(crystals)), sizes - _TYPICAL, fractions, 1 - fractions.sum(axis=1)])


class Calibration(BaseModel):
    """Plain numbers, so that it can be stored and shared as JSON."""

    model_config = ConfigDict(allow_inf_nan=False, protected_namespaces=())

    format: Literal[1] = 1
    model: str
    model_sha256: str | None
    protocol: dict[str, Any]
    elements: list[str]
    rare_elements: list[str]
    n_crystals: int
    operator: str
    candidate_errors: dict[str, float]
    coefficients: list[list[float]]
    covariance: list[list[float]]
    error_weights: list[list[float]]
    one_sigma: list[float]
    ninety_percent: list[float]
    leverage_limit: float

    @model_validator(mode="after")
    def _check_shapes(self) -> "Calibration":
        size = _BEFORE_ELEMENTS + len(self.elements) + 1
        shapes = {"coefficients": (size, 2), "covariance": (size, size), "error_weights": (2, _BEFORE_ELEMENTS)}
        for name, shape in (shapes | {"one_sigma": (2,), "ninety_percent": (2,)}).items():
            if np.shape(getattr(self, name)) != shape:
                raise ValueError(f"`{name}` must have the shape {shape}")
        return self

    @classmethod
    def fit(
        cls, crystals: Sequence[Mapping[str, Any]], reference: Floats, folds: Ints, **identity: Any
    ) -> "Calibration":
        """Fit to stable crystals. `identity` is the `model`, `model_sha256` and `protocol` that predicted them."""
        counts = Counter(element for crystal in crystals for element in crystal["composition"])
        elements = sorted(counts)

        def weights(constant: float, sizes: float, chemistry: float) -> Floats:
            return np.repeat([constant, sizes, chemistry], [1, _BEFORE_ELEMENTS - 1, len(elements) + 1])

        candidates = {
            "none": weights(0, 0, 0),
            "scale": weights(10, 0, 0),
            "linear": weights(10, 2, 0),
            "elements, strong ridge": weights(10, 2, 2),
            "elements": weights(10, 2, 5),
        }
        features = _features(crystals, elements)
        correction = Correction.fit(features, moduli_of(crystals), reference, folds, candidates, _BEFORE_ELEMENTS - 1)
        fitted = {
            name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in vars(correction).items()
        }
        rare = [element for element in elements if counts[element] < _KNOWN_FROM]
        return cls(elements=elements, rare_elements=rare, n_crystals=len(crystals), **identity, **fitted)

    def mismatch(self, sha256: str | None, protocol: Mapping[str, Any] | None = None) -> str | None:
        """Why this calibration does not hold for these weights and this protocol, if it does not."""
        if sha256 is not None and sha256 != self.model_sha256:
            return (
                f"the calibration is for the weights of {self.model} ({str(self.model_sha256)[:12]}), not {sha256[:12]}"
            )
        if protocol is not None and protocol != self.protocol:
            changed = sorted(key for key in {*protocol, *self.protocol} if protocol.get(key) != self.protocol.get(key))
            return f"the calibration is for another protocol: {', '.join(changed)} differs"
        return None

    def apply(self, crystals: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """For each crystal `calibrated`, `leverage` and `uncertain`. An unstable tensor has no moduli to correct."""
        if not crystals:
            return []
        given = self.model_dump(include=set(Correction.__annotations__))
        correction = Correction(**{name: np.array(v) if isinstance(v, list) else v for name, v in given.items()})  # type: ignore[arg-type]
        found = correction.apply(_features(crystals, self.elements), moduli_of(crystals))
        known = set(self.elements) - set(self.rare_elements)
        rows = []
        for n, crystal in enumerate(crystals):
            value, low, high = (found[key][n].clip(min=0).tolist() for key in ("value", "low", "high"))
            intervals = {"k_interval90": [low[0], high[0]], "g_interval90": [low[1], high[1]]}
            is_far = found["leverage"][n] > self.leverage_limit or not known.issuperset(crystal["composition"])
            rows.append(
                {
                    "calibrated": {"k_vrh": value[0], "g_vrh": value[1], **intervals} if crystal["stable"] else None,
                    "leverage": float(found["leverage"][n]),
                    "uncertain": bool(is_far or not crystal["stable"]),
                }
            )
        return rows
