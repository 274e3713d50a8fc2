"""From what a user asks of a screen to its input nodes, refusing what cannot work before any job starts."""

import io
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import Region, check_system, search_region
from aiida_lupine.alloys.cutoffs import check_cutoffs
from aiida_lupine.alloys.drive import check_temperature
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import LATTICES, edge_of
from aiida_lupine.alloys.own_labels import fit_labels
from aiida_lupine.alloys.system import cutoffs_in_cells
from aiida_lupine.elasticity.metals import atomic_volume
from aiida_lupine.errors import InputError
from aiida_lupine.graph.dft_reference import OwnValues, learnt_value_nodes, own_value_nodes, shipped_table
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.graph.structures import to_node
from aiida_lupine.readers import text
from aiida_lupine.readers.labels import Labels, parse_labels
from aiida_lupine.readers.structures import as_crystal, read_named
from aiida_lupine.records.settings import (
    DesignSettings,
    GeneratorSettings,
    LadderSettings,
    RelaxationSettings,
    StabilitySettings,
    SystemSettings,
)
from aiida_lupine.stability.elements import check_known
from aiida_lupine.workchains.protocols import checked, load_protocol

LOGGER = logging.getLogger("aiida_lupine")
DEFAULT_ELEMENTS = ("Hf", "Mo", "Nb", "Ta", "Ti", "V", "W", "Zr")


def screen_inputs(
    elements: str | Sequence[str] | None,
    temperature: float | None,
    seed: int,
    competitors: Sequence[str | Path],
    labels_file: str | Path | None,
    relaxed_labels: bool,
    dft_values: OwnValues,
    protocol: str,
    overrides: Mapping[str, Any] | None,
) -> dict[str, Any]:
    settings = load_protocol("screen", protocol, overrides)
    check_temperature(temperature or 0.0)
    if relaxed_labels and labels_file is None:
        raise InputError("relaxed labels need a labels file")
    content = text.read_text(Path(labels_file)) if labels_file else ""
    labels = parse_labels(content, labels_file, relaxed_labels) if labels_file else None
    chosen = sorted(
        text.elements(elements) if elements is not None else labels.elements if labels else DEFAULT_ELEMENTS
    )
    check_system(chosen)

    sets = ["labels", "calibration"] * (labels is None) + ["relaxations"] * (not relaxed_labels) + ["checks"]
    system = checked(SystemSettings, settings["system"], elements=chosen)
    if system.cutoffs:
        check_cutoffs(system.cutoffs, chosen)
    design = checked(DesignSettings, settings["design"], sets=sets, relaxed_labels=relaxed_labels, seed=seed)
    generator = checked(GeneratorSettings, settings["generator"], seed=seed)
    search_region(chosen, generator)
    Region.of(chosen, design.bounds, len(chosen) if design.interior else 2)

    inputs: dict[str, Any] = {"competitors": _competitors(competitors, chosen)}
    if checked(StabilitySettings, settings["stability"]).dft_reference:
        inputs |= _reference_inputs(chosen, dft_values)
    elif dft_values:
        raise InputError("DFT values correct the DFT reference, which this screen does not use")
    if temperature is not None or "dft_table" not in inputs:
        inputs["temperature"] = orm.Float(temperature or 0.0)
    if labels is not None:
        system = _adopt_labels(labels, system, design)
        inputs["labels_file"] = orm.SinglefileData(io.BytesIO(content.encode()), filename="labels.extxyz")
    elif design.labels:
        needed = min(len(_guessed_clusters(system, each)) for each in LATTICES if system.lattice in (None, each))
        if design.labels < needed - len(chosen):
            raise InputError(
                f"the training design is rank-deficient: {design.labels} cells cannot fix {needed} parameters"
            )
    return inputs | {
        "system": as_node(system),
        "design": as_node(design),
        "relaxation": as_node(checked(RelaxationSettings, settings["relaxation"])),
        "generator": as_node(generator),
        "ladder": as_node(checked(LadderSettings, settings["ladder"], seed=seed)),
    }


def _reference_inputs(elements: list[str], dft_values: OwnValues) -> dict[str, Any]:
    try:
        check_known(elements)
    except InputError as error:
        raise InputError(f"{error}; --no-dft-reference screens them by the model's drive alone") from None
    return {"dft_table": shipped_table(), "dft_values": learnt_value_nodes(elements) | own_value_nodes(dft_values)}


def _guessed_clusters(system: SystemSettings, lattice: str) -> Clusters:
    """The cluster space as far as it is known before the elements are relaxed."""
    edge = system.lattice_constant or np.mean([edge_of(lattice, atomic_volume(e)) for e in system.elements])
    return Clusters(system.elements, lattice, cutoffs_in_cells(system.cutoffs, lattice, float(edge)))


def _adopt_labels(labels: Labels, system: SystemSettings, design: DesignSettings) -> SystemSettings:
    """The labels fix the lattice, and must support a fit."""
    if labels.elements != system.elements:
        raise InputError(f"the labels hold {' '.join(labels.elements)}, but the system is {' '.join(system.elements)}")
    if system.lattice not in (None, labels.lattice):
        raise InputError(f"the labels are on {labels.lattice}, not {system.lattice}")
    edge = labels.lattice_constant or system.lattice_constant
    system = checked(SystemSettings, system.to_dict(), lattice=labels.lattice, lattice_constant=edge)
    clusters = _guessed_clusters(system, labels.lattice)
    training, held_out = labels.tables(clusters, design.seed)
    fit_labels(clusters, training, design.pin_corners, design.relaxed_labels)
    if not len(held_out.energies):
        raise InputError("the labels leave no cell to hold out for sigma; add more cells of each pair of elements")
    return system


def _competitors(files: Sequence[str | Path], elements: list[str]) -> dict[str, orm.StructureData]:
    nodes: dict[str, orm.StructureData] = {}
    for source, frame in (item for file in files for item in read_named(Path(file)).items()):
        try:
            atoms = as_crystal(frame)
        except InputError as error:
            raise InputError(f"competitor {source}: {error}") from None
        if foreign := sorted(set(atoms.get_chemical_symbols()) - set(elements)):
            raise InputError(f"competitor {source} holds {', '.join(foreign)}, which is not in this system")
        name = re.sub(r"\W", "", atoms.get_chemical_formula("metal", empirical=True))
        nodes[f"{name}_user{len(nodes) + 1}"] = to_node(atoms, source[-255:])
    if nodes:
        LOGGER.warning(
            "The model relaxes each competitor and gives its energy; an energy in its file is not used. To use your "
            "own, give --dft-values a table with the columns composition,phase,energy_mev and rows such as "
            "TaV2,compound,-103 (the formation energy in meV/atom)."
        )
    return nodes
