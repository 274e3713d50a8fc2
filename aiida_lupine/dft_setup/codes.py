"""pw.x as a Code, which is used only once it has computed a crystal."""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aiida import orm
from ase.build import bulk
from ase.data import atomic_numbers, covalent_radii

from aiida_lupine import launch
from aiida_lupine.calculations import espresso
from aiida_lupine.calculations.options import module_loads
from aiida_lupine.computers import check_connection, check_label, register_code
from aiida_lupine.engine.hosts import is_this_machine
from aiida_lupine.errors import InputError
from aiida_lupine.graph.extras import FAMILY_EXTRA
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.tasks import ScfTask

CODE_LABEL = "lupine-pw"


def register_pw(
    computer: orm.Computer, executable: str, label: str = CODE_LABEL, modules: Sequence[str] = ()
) -> orm.AbstractCode:
    """The Code for the pw.x at this path, or with this name. `modules` are loaded before it runs."""
    check_label(label)
    lines = [module_loads(modules)]
    if is_this_machine(computer) and not modules:
        if (found := shutil.which(executable)) is None:
            raise InputError(f"there is no program {executable}; conda-forge's package `qe` has pw.x")
        executable = str(Path(found).absolute())
    if Path(executable).is_absolute() and not modules:  # The mpirun that fits it may lie beside it.
        lines = [f'export PATH={shlex.quote(str(Path(executable).parent))}:"$PATH"']
    if is_this_machine(computer):  # Or Open MPI would bind all jobs to the same cores.
        lines.append("export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none")
    wanted = orm.InstalledCode(
        computer, executable, label=label, default_calc_job_plugin=espresso.JOB_PLUGIN, prepend_text="\n".join(lines)
    )
    return register_code(wanted)


def check_pw(
    code: orm.AbstractCode, family: Any, options: Mapping[str, Any], watch: launch.Watcher | None = None
) -> str:
    """Compute one atom, and tie the family to the Code. Return what was found, or raise an error that says why not."""
    check_connection(code.computer)
    element = "Al" if "Al" in family.elements else min(family.elements, key=atomic_numbers.__getitem__)
    crystal = to_node(bulk(element, "fcc", a=max(3.5, 3.3 * covalent_radii[atomic_numbers[element]])))
    cutoffs = list(family.get_recommended_cutoffs(elements=element, unit="Ry"))
    task = ScfTask(mesh=[4, 4, 4], cutoffs=cutoffs, smearing=0.02, spin=False, accuracy=1e-7)
    pseudos = {element: family.get_pseudo(element)}
    run = launch.run(espresso.scf_builder(code, crystal, task, pseudos, {}, dict(options)), watch)
    if not run.is_finished_ok:
        raise InputError(f"{code.full_label} cannot compute yet. {espresso.why_failed(run)}")
    summary = run.outputs.output_parameters
    if (functional := " ".join(summary["dft_exchange_correlation"].split())) not in espresso.PBE:
        raise InputError(f"{family.label} is for {functional}, and the reference data and error bars are for PBE")
    code.base.extras.set(FAMILY_EXTRA, family.uuid)
    return f"pw.x {summary['creator_version']}, and {family.label} with {len(family.elements)} elements"
