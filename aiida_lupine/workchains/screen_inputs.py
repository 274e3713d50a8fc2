"""From what a user asks of a screen to its input nodes, refusing what cannot work before any job starts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import Region, check_system
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import LATTICES, edge_of
from aiida_lupine.alloys.surrogate import check_temperature
from aiida_lupine.calcfunctions.alloy_cells import split_labels
from aiida_lupine.calcfunctions.alloy_fits import corners_for
from aiida_lupine.calcfunctions.alloy_scores import generator_region
from aiida_lupine.calcfunctions.alloy_system import cutoffs_in_cells
from aiida_lupine.calculations.structures import to_node
from aiida_lupine.elasticity.metals import atomic_volume
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.labels import Labels, parse_labels
from aiida_lupine.readers.structures import as_crystal, read_named
from aiida_lupine.workchains.protocols import load_protocol, settings_fault
from aiida_lupine.workchains.screen_settings import SECTIONS

DEFAULT_ELEMENTS = ("Hf", "Mo", "Nb", "Ta", "Ti", "V", "W", "Zr")


def screen_inputs(
    elements: str | Sequence[str] | None,
    temperature: float,
    seed: int,
    competitors: Sequence[str | Path],
    labels_file: str | Path | None,
    relaxed_labels: bool,
    protocol: str,
    overrides: Mapping[str, Any] | None,
) -> dict[str, Any]:
    settings = load_protocol("screen", protocol, overrides)
    check_temperature(temperature)
    if relaxed_labels and labels_file is None:
        raise InputError("relaxed labels need a labels file")
    labels = parse_labels(text.read_text(Path(labels_file)), labels_file, relaxed_labels) if labels_file else None
    chosen = sorted(
        text.elements(elements) if elements is not None else labels.elements if labels else DEFAULT_ELEMENTS
    )
    check_system(chosen)

    sets = ["labels", "calibration"] * (labels is None) + ["relaxations"] * (not relaxed_labels) + ["checks"]
    settings["system"]["elements"] = chosen
    settings["design"] |= {"sets": sets, "relaxed_labels": relaxed_labels}
    for name in ("design", "generator", "ladder"):
        settings[name]["seed"] = seed
    for name, schema in SECTIONS.items():
        if fault := settings_fault(schema, settings[name]):
            raise InputError(f"{name} {fault}")
    generator_region(chosen, settings["generator"])
    Region.of(chosen, settings["design"]["bounds"], len(chosen) if settings["design"]["interior"] else 2)

    inputs: dict[str, Any] = {"temperature": orm.Float(temperature), "competitors": _competitors(competitors, chosen)}
    if labels is not None and labels_file is not None:
        _adopt_labels(labels, settings)
        inputs["labels_file"] = orm.SinglefileData(Path(labels_file).resolve(), filename="labels.extxyz")
    elif count := settings["design"]["labels"]:
        lattices = [settings["system"]["lattice"]] if settings["system"]["lattice"] else LATTICES
        needed = min(len(_guessed_clusters(settings["system"], lattice)) for lattice in lattices)
        if count < needed - len(chosen):
            raise InputError(f"the training design is rank-deficient: {count} cells cannot fix {needed} parameters")
    return inputs | {name: orm.Dict(content) for name, content in settings.items()}


def _guessed_clusters(system: Mapping[str, Any], lattice: str) -> Clusters:
    """The cluster space as far as it is known before the elements are relaxed."""
    edge = system["lattice_constant"] or np.mean([edge_of(lattice, atomic_volume(e)) for e in system["elements"]])
    return Clusters(system["elements"], lattice, cutoffs_in_cells(system["cutoffs"], lattice, float(edge)))


def _adopt_labels(labels: Labels, settings: dict[str, Any]) -> None:
    """The labels fix the lattice, and must fix every parameter."""
    system, design = settings["system"], settings["design"]
    if labels.elements != system["elements"]:
        raise InputError(
            f"the labels hold {' '.join(labels.elements)}, but the system is {' '.join(system['elements'])}"
        )
    if system["lattice"] not in (None, labels.lattice):
        raise InputError(f"the labels are on {labels.lattice}, not {system['lattice']}")
    system["lattice"], system["lattice_constant"] = (
        labels.lattice,
        labels.lattice_constant or system["lattice_constant"],
    )
    clusters = _guessed_clusters(system, labels.lattice)
    training = split_labels(labels, clusters, design["seed"])["labels"]
    clusters.check_rank(training["vectors"], corners_for(design["pin_corners"], training["is_mixing"]))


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
    return nodes
