"""Fit and judge the deployable correction. A fold is a node of reference moduli (GPa), by crystal."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.correction.calibration import Calibration, crystal_of, moduli_of
from aiida_lupine.engine.links import calcfunction
from aiida_lupine.worker.protocol import ElasticTask


@calcfunction
def collect_crystals(task: orm.Dict, failures: orm.Dict, **results: orm.Dict) -> orm.Dict:
    """The predictions, with the weights and protocol that made them. No reference value is an ancestor of this."""
    contents = {label: results[label].get_dict() for label in sorted(results)}
    first = next(iter(contents.values()))
    return orm.Dict(
        {
            "identity": {
                "model": first["model"],
                "model_sha256": first["model_sha256"],
                "protocol": ElasticTask(**task.get_dict()).identity(),
            },
            "crystals": {label: crystal_of(content) for label, content in contents.items()},
            "failures": failures.get_dict(),
        }
    )


def usable(crystals: dict[str, Any], fold: orm.Dict) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """The fold's stable predictions, each with its reference."""
    references = fold["crystals"]
    return [(crystals[k], references[k]) for k in sorted(references) if k in crystals and crystals[k]["stable"]]


@calcfunction
def fit_calibration(predictions: orm.Dict, **folds: orm.Dict) -> orm.Dict:
    """Choose the operator and scale its sigma by cross-validation over the given folds, then fit it to all of them."""
    content = predictions.get_dict()
    pairs = [usable(content["crystals"], folds[name]) for name in sorted(folds)]
    crystals, references = zip(*(pair for fold in pairs for pair in fold), strict=True)
    membership = np.repeat(np.arange(len(pairs)), [len(fold) for fold in pairs])
    return orm.Dict(Calibration.fit(crystals, moduli_of(references), membership, **content["identity"]).model_dump())


@calcfunction
def cross_validate(predictions: orm.Dict, **namespaces: Any) -> orm.Dict:
    """Score each of `fits.<fold>` on `folds.<fold>`, which it has not seen."""
    crystals, rows = predictions["crystals"], []
    for name in sorted(namespaces["folds"]):
        pairs = usable(crystals, namespaces["folds"][name])
        corrected = Calibration.model_validate(namespaces["fits"][name].get_dict()).apply(
            [crystal for crystal, _ in pairs]
        )
        for (crystal, reference), row in zip(pairs, corrected, strict=True):
            raw, known = ({key: each[key] for key in ("k_vrh", "g_vrh")} for each in (crystal, reference))
            rows.append(
                {
                    "name": reference["name"],
                    "formula": reference["formula"],
                    "fold": name,
                    "raw": raw,
                    "reference": known,
                    **row,
                }
            )
    truth = moduli_of([row["reference"] for row in rows])
    errors = {
        kind: np.abs(moduli_of([row[kind] for row in rows]) - truth).mean(axis=0) for kind in ("raw", "calibrated")
    }
    accuracy = {}
    for column, modulus in enumerate("kg"):
        low, high = np.array([row["calibrated"][f"{modulus}_interval90"] for row in rows]).T
        accuracy[f"{modulus}_vrh"] = {
            "mae_raw": errors["raw"][column],
            "mae_calibrated": errors["calibrated"][column],
            "coverage90": np.mean((low <= truth[:, column]) & (truth[:, column] <= high)),
            "median_width90": np.median(high - low),
        }
    return orm.Dict(
        {
            "n_scored": len(rows),
            "n_unstable": len(crystals) - len(rows),
            "n_uncertain": sum(row["uncertain"] for row in rows),
            "accuracy": accuracy,
            "mae_reduction": 1 - errors["calibrated"].sum() / errors["raw"].sum(),
            "operators": {name: fit["operator"] for name, fit in namespaces["fits"].items()},
            "rows": rows,
        }
    )
