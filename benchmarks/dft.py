"""Guided DFT beside a plain DFT workflow with the same settings, and beside de Jong's tensors.

It needs a profile in which `setup --dft` has run. The plain workflow relaxes the primitive cell, and then the ions
under each of pymatgen's 24 default strains. Strains that the symmetry makes equal cost the same, so unless
--every-strain is given one of each kind is run and counted as often as it occurs. They are applied without a
rotation, which would hide symmetry from pw.x and slow the plain workflow. Costs are pw.x's own CPU seconds.
"""

import argparse
import gzip
import json
import re
from pathlib import Path

import numpy as np
from aiida import orm
from ase import Atoms
from scipy.linalg import sqrtm

from aiida_lupine import launch
from aiida_lupine.calculations.espresso import scf_builder
from aiida_lupine.dft.cells import primitive
from aiida_lupine.elasticity.ieee import in_ieee_frame
from aiida_lupine.elasticity.strains import orbit, unit_strain
from aiida_lupine.elasticity.symmetry import find_symmetry
from aiida_lupine.elasticity.tensor import fit_tensor
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.structures import to_atoms, to_node
from aiida_lupine.graph.walks import data_ancestors
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.workchains.elastic import ElasticWorkChain
from benchmarks.common import TENSORNET

NORMAL, SHEAR = (-0.01, -0.005, 0.005, 0.01), (-0.06, -0.03, 0.03, 0.06)
SMALL_SHEAR = (-0.0075, 0.0075)  # The default shears are so large that they add a third-order error.


def cpu_seconds(nodes):
    total = 0
    for job in (node for node in nodes if node.process_type == "aiida.calculations:quantumespresso.pw"):
        spent = re.findall(r"PWSCF +:(.*)CPU", job.outputs.retrieved.get_object_content("aiida.out"))[-1]
        total += sum(float(n) * {"h": 3600, "m": 60, "s": 1}[unit] for n, unit in re.findall(r"([\d.]+)(\w)", spent))
    return total


def plain_run(atoms, kind, task, dft):
    parameters = {"CONTROL": {"calculation": kind}}
    run = launch.run(scf_builder(dft.code, to_node(atoms), task, dft.pseudos, parameters, dft.options.get_dict()))
    assert run.is_finished_ok, run.exit_message
    return run


def plain_workflow(given, task, dft, every_strain):
    """The tensor with small and with default shears, and the CPU seconds of all strains and of the distinct ones."""
    relaxation = plain_run(primitive(given).cell.to_atoms(), "vc-relax", task, dft)
    cell = primitive(Frame.from_atoms(to_atoms(relaxation.outputs.output_structure))).cell
    rotations = find_symmetry(cell.lattice, cell.fractional, cell.numbers, 1e-3).rotations
    samples, seconds = {}, {}
    whole = distinct = cpu_seconds(relaxation.called)
    for index in range(6):
        for amount in NORMAL if index < 3 else SHEAR + SMALL_SHEAR:
            strain, is_default = amount * unit_strain(index), amount not in SMALL_SHEAR
            images = orbit(strain, rotations)
            twin = next(
                (key for key, (done, _) in samples.items() if np.abs(images - done).max((1, 2)).min() < 1e-6), None
            )
            if twin is None or (every_strain and is_default):
                strained = cell.moved(cell.lattice @ sqrtm(np.eye(3) + 2 * strain))
                run = plain_run(strained.to_atoms(), "relax", task, dft)
                samples[index, amount] = strain, -run.outputs.output_trajectory.get_array("stress")[-1]
                seconds[index, amount] = cpu_seconds(run.called)
            spent = seconds.get((index, amount), seconds.get(twin)) * is_default
            whole, distinct = whole + spent, distinct + spent * (twin is None)
    tensors = []
    for shears in (SMALL_SHEAR, SHEAR):
        used = [sample for (index, amount), sample in samples.items() if index < 3 or amount in shears]
        tensors.append(in_ieee_frame(fit_tensor(*map(np.array, zip(*used, strict=True)), rotations), cell))
    return *tensors, whole, distinct


def constants(tensor, like):
    """One of each distinct constant of the tensor `like`."""
    places = {
        round(like[i, j], 3): (i, j) for i, j in reversed(np.transpose(np.triu_indices(6))) if abs(like[i, j]) > 0.5
    }
    return ", ".join(f"C{i + 1}{j + 1} {tensor[i, j]:.1f}" for i, j in sorted(places.values()))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", type=Path, help="de Jong's crystals with their tensors, as gzipped JSON")
parser.add_argument("ids", nargs="*", default=["mp-129", "mp-149", "mp-1487", "mp-1265", "mp-8880"])
parser.add_argument("--model", default=TENSORNET)
parser.add_argument("--every-strain", action="store_true")
arguments = parser.parse_intermixed_args()
entries = {each["material_id"]: each for each in json.loads(gzip.decompress(arguments.table.read_bytes()))}
load_profile()
for entry in map(entries.__getitem__, arguments.ids):
    atoms = Atoms(entry["species"], scaled_positions=entry["frac_coords"], cell=entry["lattice"], pbc=True)
    builder = ElasticWorkChain.get_builder_from_protocol(model=arguments.model, structures=atoms, dft="all", max_jobs=1)
    crystal, given = workflow_record(launch.run(builder)).computed[0], Frame.from_atoms(atoms)
    ours, guided = (
        cpu_seconds(data_ancestors([orm.load_node(crystal.dft.uuid)])),
        np.array(crystal.dft.elastic_tensor_ieee),
    )
    small, large, whole, distinct = plain_workflow(given, crystal.dft.settings, builder.dft, arguments.every_strain)
    used = (np.abs(guided - small) / np.maximum(3, 0.03 * np.abs(small))).max()
    print(f"{entry['formula']}: {crystal.dft.n_scf} SCF; the worst constant uses {used:.0%} of 3% or 3 GPa")
    print(f"  {ours:.0f} s; plain {whole:.0f} s, {whole / ours:.1f}x; reduced {distinct:.0f} s, {distinct / ours:.1f}x")
    published = in_ieee_frame(np.array(entry["elastic_tensor"]), given)
    named = {"model": np.array(crystal.elastic_tensor_ieee), "guided": guided, "plain": small, "default shears": large}
    for name, tensor in (named | {"de Jong": published}).items():
        print(f"  {name}: {constants(tensor, guided)}", flush=True)
