"""Fit a correction and error bars for one model, on crystals whose moduli are known."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.calcfunctions.calibration import collect_crystals, cross_validate, fit_calibration
from aiida_lupine.correction.calibration import LEAST_CRYSTALS
from aiida_lupine.correction.validation import usable
from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.structures import to_node
from aiida_lupine.potentials.names import CRYSTALS_MODEL, resolve_single
from aiida_lupine.potentials.packages import WITHOUT_CHECKSUM
from aiida_lupine.readers.reference import read_reference
from aiida_lupine.records.calibration import CrystalPredictions, Fold, ReferenceCrystal
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.workchains.crystal_inputs import MOST_CRYSTALS
from aiida_lupine.workchains.elastic import CrystalsWorkChain, elastic_task

_FOLDS = 10


def _validate_inputs(inputs: Mapping[str, Any], _: Any) -> str | None:
    labels = sorted(label for fold in as_records(Fold, inputs["folds"]).values() for label in fold.crystals)
    return None if labels == sorted(inputs["structures"]) else "each structure must be in exactly one fold"


class CalibrationWorkChain(CrystalsWorkChain):
    """Predict the reference crystals, and fit the correction with nested cross-validation."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input_namespace(
            "folds", valid_type=orm.Dict, help="The reference moduli, split so that a fit can omit some."
        )
        spec.inputs.validator = _validate_inputs
        spec.outline(*cls.stage(cls.request_crystals), cls.calibrate)
        spec.output("predictions", valid_type=orm.Dict)
        spec.output("validation", valid_type=orm.Dict)
        spec.output("calibration", valid_type=orm.ArrayData, help="What `lupine.elastic` takes as its `calibration`.")

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        model: str | ModelSpec | None = None,
        reference: str | Path | None = None,
        *,
        limit: int | None = None,
        seed: int = 0,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A ready builder. `reference` defaults to de Jong's crystals; `limit` draws that many at random."""
        task, everything, random = (
            elastic_task(protocol, overrides),
            read_reference(reference),
            np.random.default_rng(seed),
        )
        chosen = {f"crystal_{n:05d}": everything[n] for n in sorted(random.permutation(len(everything))[:limit])}
        if not LEAST_CRYSTALS <= len(chosen) <= MOST_CRYSTALS:
            raise InputError(f"a calibration takes {LEAST_CRYSTALS} to {MOST_CRYSTALS} crystals, not {len(chosen)}")
        # Crystals of the same elements share a fold, or a polymorph would give its neighbour's answer away.
        systems = {label: " ".join(sorted(each.atoms.symbols.species())) for label, each in chosen.items()}
        if len(set(systems.values())) < _FOLDS:
            raise InputError(f"cross-validation needs crystals from at least {_FOLDS} chemical systems")
        places = {system: n % _FOLDS for n, system in enumerate(random.permutation(sorted(set(systems.values()))))}
        folds: list[dict[str, ReferenceCrystal]] = [{} for _ in range(_FOLDS)]
        for label, each in chosen.items():
            formula = each.atoms.get_chemical_formula("metal")
            folds[places[systems[label]]][label] = ReferenceCrystal(
                name=each.name, formula=formula, k_vrh=each.k_vrh, g_vrh=each.g_vrh
            )

        spec = resolve_single(model, CRYSTALS_MODEL)
        if spec.package in WITHOUT_CHECKSUM:
            raise InputError(f"{spec.name} has no checksum of its weights, which a calibration must be tied to")
        inputs = {"model": ModelData.get(spec), "task": as_node(task)}
        builder = cls.execution_builder(f"calibration of {spec.name}", code, **execution)
        cls.check_models(builder, inputs["model"])
        builder.update(inputs, structures={label: to_node(each.atoms) for label, each in chosen.items()})
        builder.folds = {f"fold_{n}": as_node(Fold(crystals=fold)) for n, fold in enumerate(folds)}
        return builder

    def calibrate(self) -> ExitCode | None:
        results, reasons = self.gather()["crystals"]
        if not results:
            return self.fail(reasons)
        predictions, folds = collect_crystals(self.inputs.task, orm.Dict(reasons), **results), dict(self.inputs.folds)
        crystals = as_record(CrystalPredictions, predictions).crystals
        sizes = [len(usable(crystals, fold)) for fold in as_records(Fold, folds).values()]
        if sum(sizes) < LEAST_CRYSTALS * 2 // 3 or np.count_nonzero(sizes) < 3:
            reason = f"only {sum(sizes)} crystals gave a stable tensor ({len(reasons)} failed), too few to calibrate on"
            return self.exit_codes.ERROR_CASES_FAILED.format(reason=reason)
        fits = {name: fit_calibration(predictions, **{k: v for k, v in folds.items() if k != name}) for name in folds}
        self.out("predictions", predictions)
        validation = cross_validate(predictions, fits=fits, folds=folds)
        self.out("validation", validation)
        self.out("calibration", fit_calibration(predictions, validation, **folds))
        return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=f"{len(reasons)} crystals") if reasons else None
