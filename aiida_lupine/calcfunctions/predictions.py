"""The benchmark's uncorrected predictions. No target is an input here, so none is an ancestor of them."""

from typing import Any

import numpy as np
from aiida import orm
from ase import Atoms

from aiida_lupine.correction.arms import ENSEMBLE, RAW, SUPERCELL
from aiida_lupine.correction.deployable import describe
from aiida_lupine.correction.ensemble import mean_of_models
from aiida_lupine.correction.scoring import arm_cost
from aiida_lupine.elasticity.metals import cubic_cell, cubic_prediction
from aiida_lupine.graph.nodes import as_node, as_record, as_records, as_table
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.readers.predictions import parse_predictions
from aiida_lupine.records.benchmark import (
    CompoundPredictions,
    Cost,
    CubicCell,
    Ensemble,
    FailedCase,
    Member,
    Prediction,
    Predictions,
)
from aiida_lupine.records.cases import ElasticResult


@calcfunction(revision=1)
def build_cubic_cells(lattices: orm.Dict) -> dict[str, orm.StructureData]:
    """Each element's conventional cell, at its tabulated volume."""
    return {element: to_node(cubic_cell(element, lattice), element) for element, lattice in lattices.items()}


@calcfunction(revision=1)
def build_compound_cells(cells: orm.Dict) -> dict[str, orm.StructureData]:
    """Each reference compound's cell, by formula."""
    return {
        formula: to_node(
            Atoms(cell.species, scaled_positions=cell.fractional, cell=cell.lattice_constant * np.eye(3)), formula
        )
        for formula, cell in as_table(CubicCell, cells).items()
    }


@calcfunction(revision=1)
def collect_compounds(cells: orm.Dict, **namespaces: Any) -> orm.ArrayData:
    """One table from the cases `compounds.<formula>` and `elements.<element>`, with the compounds' cost.

    Those of the `cells` that have no case are left out.
    """
    compounds = as_records(ElasticResult, namespaces.get("compounds", {}))
    return as_node(
        CompoundPredictions.of(
            describe(compounds | as_records(ElasticResult, namespaces["elements"])),
            arm_cost([Cost.of(result) for result in compounds.values()]),
            n_computed=len(compounds),
            left_out=sorted(cells.get_dict().keys() - compounds.keys()),
        )
    )


@calcfunction(revision=1)
def collect_predictions(failures: orm.List, failed_models: orm.Dict | None = None, **groups: Any) -> orm.Dict:
    """One table from the cases `supercell.<element>` and `model_<n>.<element>`, and the nodes `models.model_<n>`.

    An element with a failed case is left out of every arm, so that all arms cover the same elements.
    """
    models, failed = groups.pop("models"), [FailedCase.from_dict(each) for each in failures.get_list()]
    elements = sorted(set(groups["supercell"]) - {each.element for each in failed})
    results = {group: as_records(ElasticResult, cases) for group, cases in groups.items()}

    def rows(group: str) -> dict[str, Prediction]:
        return {element: cubic_prediction(results[group][element]) for element in elements}

    members = [
        Member(name=models[group].spec.name, sha256=results[group][elements[0]].model_sha256, rows=rows(group))
        for group in (f"model_{n}" for n in range(len(models)))
    ]
    table = {RAW: members[0].rows, SUPERCELL: rows("supercell")}
    return as_node(
        Predictions(
            model=members[0].name,
            rows=table,
            members=members,
            failures=failed,
            failed_models={} if failed_models is None else failed_models.get_dict(),
        )
    )


@calcfunction(revision=1)
def ensemble_mean(predictions: orm.Dict) -> orm.Dict:
    """The mean over models. Two names for the same weights count once, in the mean and in the cost."""
    return as_node(mean_of_models(as_record(Predictions, predictions).members))


@calcfunction(revision=1)
def import_predictions(file: orm.SinglefileData, lattices: orm.Dict) -> dict[str, orm.Dict]:
    """The same two nodes that a run gives, from a result file, for the elements in `lattices`."""
    read = parse_predictions(file.get_content("rb").decode("utf-8-sig"), file.filename)
    rows = {arm: {element: each[element] for element in lattices.get_dict()} for arm, each in read.rows.items()}
    return {
        "ensemble": as_node(Ensemble(models=read.ensemble_models, aliases=[], rows=rows.pop(ENSEMBLE))),
        "predictions": as_node(Predictions(model=read.model, rows=rows, members=[], failures=[])),
    }
