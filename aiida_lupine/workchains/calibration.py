"""Fit a correction and error bars for one model, on crystals whose moduli are known."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.calcfunctions.calibration import (
    collect_crystals,
    cross_validate,
    extend_fold,
    fit_calibration,
    predictions_in,
)
from aiida_lupine.correction.calibration import LEAST_CRYSTALS, LEAST_IN_A_FIT
from aiida_lupine.correction.validation import usable
from aiida_lupine.correction.validity import weights_mismatch
from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_records
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.potentials.names import CRYSTALS_MODEL, resolve_single
from aiida_lupine.potentials.packages import WITHOUT_CHECKSUM
from aiida_lupine.queries.find_calibration import shipped_for
from aiida_lupine.records.calibration import CrystalPredictions, Fold, Predictor
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.reports.words import counted
from aiida_lupine.workchains.crystal_inputs import MOST_CRYSTALS
from aiida_lupine.workchains.elastic import CrystalsWorkChain, elastic_task
from aiida_lupine.workchains.reference_inputs import (
    ReferenceNodes,
    known_predictions,
    learnt_entries,
    own_entries,
    reference_inputs,
    shipped_entries,
)


def _validate_inputs(inputs: Mapping[str, Any], _: Any) -> str | None:
    nodes = inputs.get("reference_nodes", {})
    if not set(nodes) <= set(inputs["folds"]):
        return "`reference_nodes` must be under the names of `folds`"
    labels = [label for fold in as_records(Fold, inputs["folds"]).values() for label in fold.crystals]
    labels += [label for fold in nodes.values() for label in fold]
    known = inputs["known_predictions"]["crystals"] if "known_predictions" in inputs else ()
    return (
        None
        if sorted(labels) == sorted([*inputs["structures"], *known])
        else "each structure must be in exactly one fold"
    )


def _too_few(predictions: CrystalPredictions, folds: Mapping[str, Fold]) -> str | None:
    """Why the stable crystals are not enough, if they are not."""
    stable = [[reference for _, reference in usable(predictions.crystals, fold)] for fold in folds.values()]
    count, failed = sum(map(len, stable)), f"({len(predictions.failures)} failed)"
    if (left := count - max(map(len, stable))) < LEAST_IN_A_FIT:
        return (
            f"only {count} crystals gave a stable tensor {failed}; a fit would have {left}, and needs {LEAST_IN_A_FIT}"
        )
    has_own = any(each.own for fold in folds.values() for each in fold.crystals.values())
    if has_own and not any(each.own for fold in stable for each in fold):
        return f"none of your own crystals gave a stable tensor {failed}"
    return None


class CalibrationWorkChain(CrystalsWorkChain):
    """Predict the reference crystals, and fit the correction with nested cross-validation."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input_namespace(
            "folds", valid_type=orm.Dict, help="The reference moduli, split so that a fit can omit some."
        )
        spec.input_namespace(
            "reference_nodes",
            valid_type=(orm.Dict, orm.ArrayData),
            required=False,
            help="More reference moduli (GPa), in the user's own nodes: by fold, and then by the structure's label.",
        )
        spec.input(
            "known_predictions",
            valid_type=orm.Dict,
            required=False,
            help="Of crystals in the folds that have no structure here, and are not computed again.",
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
        reference_nodes: ReferenceNodes | None = None,
        with_shipped: bool = False,
        without_dft: bool = False,
        limit: int | None = None,
        seed: int = 0,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder for a model's correction and error bars. With no reference values of yours, it takes de Jong's.

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            model: A name, a weights file, a folder or `offline`; by default `nequix-oam-1`.
            reference: A CSV or JSON file of crystals with their K and G (GPa).
            reference_nodes: The same from the database: a group, its label, or a list of Dict and ArrayData nodes, each
                alone or as `(structure, node)`.
            with_shipped: Add de Jong's crystals to yours.
            without_dft: Leave out the tensors that this profile has computed by DFT, which otherwise go wherever de
                Jong's do.
            limit: Draw this many crystals at random, before `with_shipped` adds any.
            seed: Of that draw, and of the folds.
            protocol: `default`, or `clamped` to keep the ions from relaxing under strain.
            overrides: Settings that replace the protocol's, by section, as in protocols.yaml.
            **execution: Where and how the jobs run, as for `execution_builder`.
        """
        task, random = elastic_task(protocol, overrides), np.random.default_rng(seed)
        has_own = bool(reference) or reference_nodes is not None
        if with_shipped and not has_own:
            raise InputError("--with-shipped adds to your own values; give --reference or --reference-group")
        own = own_entries(reference, reference_nodes)
        takes_dft = task.relax_ions and not without_dft and (with_shipped or not has_own)
        learnt = learnt_entries(own) if takes_dft else []
        given = own if has_own else shipped_entries(learnt)
        chosen = {f"crystal_{n:05d}": given[n] for n in sorted(random.permutation(len(given))[:limit])}
        if not LEAST_CRYSTALS <= len(chosen) <= MOST_CRYSTALS:
            raise InputError(f"a calibration takes {LEAST_CRYSTALS} to {MOST_CRYSTALS} crystals, not {len(chosen)}")
        spec = resolve_single(model, CRYSTALS_MODEL)
        if spec.package in WITHOUT_CHECKSUM:
            raise InputError(f"{spec.name} has no checksum of its weights, which a calibration must be tied to")
        chosen |= {f"dft_{n:05d}": each for n, each in enumerate(learnt)}
        known = None
        if with_shipped:
            added = {f"shipped_{n:05d}": each for n, each in enumerate(shipped_entries(list(chosen.values())))}
            if file := shipped_for(spec, task):
                known = known_predictions(file, added)
                added = {label: added[label] for label in known.crystals}
            chosen |= added
        inputs = reference_inputs(chosen, known, random) | {"model": ModelData.get(spec), "task": as_node(task)}
        builder = cls.execution_builder(f"calibration of {spec.name}", code, **execution)
        cls.check_models(builder, inputs["model"])
        builder.update(inputs)
        return builder

    def _folds(self) -> dict[str, orm.Dict]:
        """One call for each fold, so that it descends from no other fold's nodes."""
        inputs = inputs_of(self.node)
        folds = inputs["folds"]
        for name, nodes in inputs.get("reference_nodes", {}).items():
            structures = {label: inputs["structures"][label] for label in nodes}
            folds[name] = extend_fold(folds[name], moduli=nodes, structures=structures)
        return folds

    def calibrate(self) -> ExitCode | None:
        results, reasons = self.gather()["crystals"]
        if not results:
            return self.fail(reasons)
        known = self.inputs.get("known_predictions")
        predictions, folds = collect_crystals(self.inputs.task, orm.Dict(reasons), known, **results), self._folds()
        predicted = predictions_in(predictions)
        reason = _too_few(predicted, as_records(Fold, folds))
        if known is not None:
            reason = weights_mismatch(Predictor.from_dict(known["identity"]), predicted.identity.model_sha256) or reason
        if reason:
            return self.exit_codes.ERROR_CASES_FAILED.format(reason=reason)
        fits = {name: fit_calibration(predictions, **{k: v for k, v in folds.items() if k != name}) for name in folds}
        self.out("predictions", predictions)
        validation = cross_validate(predictions, fits=fits, folds=folds)
        self.out("validation", validation)
        self.out("calibration", fit_calibration(predictions, validation, **folds))
        return (
            self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=counted(len(reasons), "crystal")) if reasons else None
        )
