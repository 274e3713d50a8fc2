"""The screen's fits. Energies are meV/atom."""

import numpy as np
from aiida import orm

from aiida_lupine.alloys.expansion import Expansion, clusters_of, corners_for
from aiida_lupine.alloys.own_labels import compare_labels, fit_labels
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.alloys import Anchors, LabelTable, RelaxationTable, System
from aiida_lupine.records.settings import DesignSettings


@calcfunction(revision=1)
def fit_expansion(system: orm.Dict, settings: orm.Dict, **tables: orm.ArrayData) -> orm.ArrayData:
    """The cluster expansion, with its leave-one-out error and the leverage of any random alloy."""
    design, labels = as_record(DesignSettings, settings), as_records(LabelTable, tables).values()
    corners = corners_for(design.pin_corners, all(table.is_mixing for table in labels))
    vectors = np.vstack([table.vectors for table in labels])
    energies = np.concatenate([table.energies for table in labels])
    return as_node(clusters_of(as_record(System, system)).fit(vectors, energies, corners, design.relaxed_labels))


@calcfunction(revision=1)
def fit_own_labels(system: orm.Dict, settings: orm.Dict, labels: orm.ArrayData) -> orm.ArrayData:
    """The expansion of a user's energies: the clusters that they can fix, and smooth terms in composition."""
    design, clusters = as_record(DesignSettings, settings), clusters_of(as_record(System, system))
    return as_node(fit_labels(clusters, as_record(LabelTable, labels), design.pin_corners, design.relaxed_labels))


@calcfunction(revision=1)
def check_own_labels(system: orm.Dict, expansion: orm.ArrayData, held_out: orm.ArrayData) -> orm.Dict:
    """The expansion's error against those of the user's cells that it has not seen."""
    clusters = clusters_of(as_record(System, system))
    return as_node(compare_labels(as_record(Expansion, expansion), as_record(LabelTable, held_out), clusters))


@calcfunction(revision=1)
def fit_relaxation(system: orm.Dict, anchors: orm.Dict, settings: orm.Dict, **tables: orm.ArrayData) -> orm.ArrayData:
    """The corner-exact relaxation model. With no tables the labels were relaxed, and only the anchors count."""
    at_corners = np.array(as_record(Anchors, anchors).gains)
    edges = np.array(as_record(System, system).element_lattice_constants)
    if not tables:
        return as_node(RelaxationModel.anchors_only(at_corners, edges))
    relaxations = as_records(RelaxationTable, tables).values()
    x = np.vstack([table.compositions for table in relaxations])
    gains = np.concatenate([table.gains for table in relaxations])
    richest = as_record(DesignSettings, settings).relaxation_terms
    return as_node(RelaxationModel.fit(x, gains, at_corners, edges, richest))


@calcfunction(revision=1)
def fit_sigma(expansion: orm.ArrayData, held_out: orm.ArrayData) -> orm.Dict:
    """The scale of sigma, from cells that the expansion has not seen."""
    return as_node(as_record(Expansion, expansion).sigma_scale(as_record(LabelTable, held_out)))
