"""From what a user asks of DFT to a workflow's inputs, with a word on what it will cost."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.calculations import espresso
from aiida_lupine.calculations.resources import cores_of, mpi_options, resources_fault
from aiida_lupine.dft.cells import elements_of, may_turn_over, missing_pseudos, primitive, refusal
from aiida_lupine.dft.coordinates import operations
from aiida_lupine.dft.spins import antiparallel_orders
from aiida_lupine.dft.straining import combined_strains
from aiida_lupine.engine.hosts import is_this_machine, local_cores
from aiida_lupine.errors import InputError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.extras import FAMILY_EXTRA
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.structures import to_atoms
from aiida_lupine.profile import load_code
from aiida_lupine.records.dft import DftSettings, Goal
from aiida_lupine.reports.words import counted
from aiida_lupine.workchains.protocols import checked, load_protocol

LOGGER = logging.getLogger("aiida_lupine")
MOST_ATOMS = 200
_ATOMS_ON_ONE_CORE = 8  # Minutes for each calculation, which grow with the square of the atoms.
_RELAXING_SCF = 3
_LARGEST_PROTOTYPE = 12  # atoms, of the Laves phase C14


@dataclass(frozen=True)
class DftRequest:
    """What DFT to spend, and where.

    Args:
        which: `all`, or only the `uncertain` results.
        code: pw.x, as `setup --dft` registered it. By default the newest on the worker's computer, or else the newest.
        cores: MPI ranks on each machine; by default the worker's cores.
        machines: For each calculation.
        protocol: `default`, or `quick` for coarse meshes.
        overrides: Settings that replace the protocol's, such as `budget`, `metal_spacing` (1/A) or `parameters`.
    """

    which: str = "all"
    code: orm.AbstractCode | str | None = None
    cores: int | None = None
    machines: int = 1
    protocol: str = "default"
    overrides: Mapping[str, Any] = field(default_factory=dict)


def _default_code(computer: orm.Computer) -> orm.AbstractCode:
    filters = {"extras": {"has_key": FAMILY_EXTRA}}
    query = orm.QueryBuilder().append(orm.Code, filters=filters, tag="code").order_by({"code": "mtime"})
    codes = [code for code in query.all(flat=True) if code.computer.is_configured]
    if not codes:
        raise InputError(
            "no DFT code is set up; run `aiida-lupine setup --dft PATH_TO_PW_X --pseudos FOLDER_OR_FAMILY`"
        )
    return ([code for code in codes if code.computer.pk == computer.pk] or codes)[-1]


def _family_of(code: orm.AbstractCode) -> Any:
    filters = {"uuid": {"like": code.base.extras.get(FAMILY_EXTRA, "")}}
    if (family := orm.QueryBuilder().append(orm.Group, filters=filters).first(flat=True)) is None:
        raise InputError(f"{code.full_label} has no pseudopotentials; run `aiida-lupine setup --dft` for it")
    return family


def dft_inputs(request: DftRequest | str, builder: Any, goal: Goal, elements: Collection[str]) -> dict[str, Any]:
    """The namespace `dft` for a builder that has its `code` and `options`. A string is `which`."""
    espresso.check_installed()
    request = request if isinstance(request, DftRequest) else DftRequest(request)
    code = _default_code(builder.code.computer) if request.code is None else load_code(request.code)
    family, scheduler = _family_of(code), code.computer.scheduler_type
    given = builder.options.get_dict() if builder.options else {}
    cores = request.cores or cores_of(given)
    options, most_atoms = mpi_options(given, scheduler, cores, request.machines), MOST_ATOMS
    if fault := resources_fault(options, scheduler):
        raise InputError(fault)
    if is_this_machine(code.computer):
        if cores * request.machines > local_cores():
            raise InputError(f"DFT cannot have {cores * request.machines} cores: this machine has {local_cores()}")
        most_atoms = MOST_ATOMS if request.code else int(_ATOMS_ON_ONE_CORE * cores**0.5)
    known = sorted(set(elements) & set(family.elements))
    cutoffs = {each: list(family.get_recommended_cutoffs(elements=each, unit="Ry")) for each in known}
    if goal == "energy" and cutoffs:  # Energies can be subtracted only at the same cutoffs.
        cutoffs = dict.fromkeys(known, np.max(list(cutoffs.values()), axis=0).tolist())
    section = load_protocol("dft", request.protocol, {"settings": request.overrides})["settings"]
    settings = checked(DftSettings, section, goal=goal, which=request.which, most_atoms=most_atoms, cutoffs=cutoffs)
    pseudos = {each: family.get_pseudo(each) for each in known}
    return {"code": code, "pseudos": pseudos, "settings": as_node(settings), "options": orm.Dict(options)}


def _where(inputs: Mapping[str, Any]) -> str:
    return f"with {inputs['code'].full_label}. Those that are stored already are not run again."


def announce_tensors(inputs: Mapping[str, Any], structures: Collection[orm.StructureData]) -> None:
    """Say what DFT is planned. Raises `InputError` if it can take none of the structures."""
    settings = as_record(DftSettings, inputs["settings"])
    cells = [primitive(Frame.from_atoms(to_atoms(each))).cell for each in structures]
    reasons = [refusal(cell, settings) for cell in cells]
    taken = [cell for cell, reason in zip(cells, reasons, strict=True) if reason is None]
    refused = [f"no DFT for {'-'.join(elements_of(c))}: {why}" for c, why in zip(cells, reasons, strict=True) if why]
    if not taken:
        raise InputError(refused[0])
    for line in refused[:10]:
        LOGGER.warning(line[0].upper() + line[1:] + ".")
    orders = [
        each
        for c in taken
        for each in antiparallel_orders(c, may_turn_over(c, True), settings.spin_orders, settings.most_atoms)
    ]
    count = len(orders) + sum(_RELAXING_SCF + 2 * len(combined_strains(operations(cell))) for cell in taken)
    fewest, most = min(map(len, taken)), max(map(len, [*taken, *(each.cell for each in orders)]))
    LOGGER.info(
        f"DFT plan: {'about' if settings.which == 'all' else 'if all are uncertain, about'} {count} SCF calculations "
        f"for {len(taken)} of {counted(len(cells), 'crystal')}, "
        f"on {fewest if fewest == most else f'{fewest} to {most}'} atoms, " + _where(inputs)
    )


def announce_energies(inputs: Mapping[str, Any], elements: Collection[str]) -> None:
    """The same for a verdict, whose cells the model has yet to choose."""
    settings = as_record(DftSettings, inputs["settings"])
    if reason := missing_pseudos(elements, settings):
        raise InputError(reason)
    count = _RELAXING_SCF * (settings.budget + min(len(elements), 2 * settings.budget))
    LOGGER.info(
        f"DFT plan: up to about {count} SCF calculations for {settings.budget} energies and their elements, "
        f"on at most {min(settings.most_atoms, _LARGEST_PROTOTYPE)} atoms, {_where(inputs)}"
    )
