"""One DFT case as a run of aiida-quantumespresso's `PwBaseWorkChain`. Nothing else knows pw.x's input."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from aiida import orm

from aiida_lupine.errors import InputError
from aiida_lupine.records.base import Json
from aiida_lupine.records.tasks import ScfTask

JOB_PLUGIN = "quantumespresso.pw"
PBE = ("PBE", "SLA PW PBX PBC", "SLA PW PBE PBE")
"""As pw.x may name it."""
_ENVIRONMENT = {"OMP_NUM_THREADS": "1"}  # Each core has an MPI rank of its own.


def check_installed() -> None:
    if find_spec("aiida_quantumespresso") is None:
        raise InputError('DFT needs aiida-quantumespresso: run `pip install ".[dft]"` in the clone of aiida-lupine')


def scf_builder(
    code: orm.AbstractCode,
    structure: orm.StructureData,
    task: ScfTask,
    pseudos: Mapping[str, orm.Data],
    parameters: Mapping[str, Json],
    options: Json,
) -> Any:
    """`parameters` are further input by namelist, and `options` the job's `metadata.options`."""
    from aiida_quantumespresso.common.types import ElectronicType, SpinType
    from aiida_quantumespresso.workflows.pw.base import PwBaseWorkChain

    namelists = {name.upper(): dict(each) for name, each in parameters.items()}
    system = dict(zip(("ecutwfc", "ecutrho"), task.cutoffs, strict=True))
    system |= {"degauss": task.smearing} if task.smearing else {}
    namelists["SYSTEM"] = system | namelists.get("SYSTEM", {})
    mesh = orm.KpointsData()
    mesh.set_kpoints_mesh(task.mesh)
    own = {kind.name: pseudos[kind.symbol] for kind in structure.kinds}
    overrides = {
        "clean_workdir": True,
        "meta_parameters": {"conv_thr_per_atom": task.accuracy},
        "pw": {"pseudos": own, "parameters": namelists},
    }
    builder = PwBaseWorkChain.get_builder_from_protocol(
        code,
        structure,
        protocol="balanced",
        overrides=overrides,
        electronic_type=ElectronicType.METAL if task.smearing else ElectronicType.INSULATOR,
        spin_type=SpinType.COLLINEAR if task.spin else SpinType.NONE,
    )
    if task.spins:
        given = builder.pw.parameters.get_dict()
        sizes = given["SYSTEM"]["starting_magnetization"]
        given["SYSTEM"]["starting_magnetization"] = {
            kind: spin * sizes[kind] for kind, spin in zip(structure.get_site_kindnames(), task.spins, strict=True)
        }
        builder.pw.parameters = orm.Dict(given)
    del builder.kpoints_distance
    builder.update(kpoints=mesh, on_unhandled_failure=orm.Str("restart_once"))
    for name, value in ({"environment_variables": _ENVIRONMENT} | options).items():
        builder.pw.metadata.options[name] = value
    return builder


def scf_outputs(run: orm.WorkChainNode) -> dict[str, orm.Data]:
    """The inputs of `read_espresso`."""
    outputs = run.outputs
    return {"summary": outputs.output_parameters, "trajectory": outputs.output_trajectory, "bands": outputs.output_band}


def _last_words(job: orm.CalcJobNode) -> str:
    """pw.x explains a refusal in the file CRASH, and the shell explains why it could not start pw.x."""
    retrieved = job.outputs.retrieved if "retrieved" in job.outputs else None
    for name in ("CRASH", job.get_option("scheduler_stderr")):
        if retrieved and name in retrieved.list_object_names():
            text = retrieved.get_object_content(name, mode="rb").decode(errors="replace").replace("%", "")
            if words := " ".join(text.split()):
                return f" It said: {words[:300]}"
    return ""


def why_failed(run: orm.WorkChainNode) -> str:
    jobs = sorted((each for each in run.called if isinstance(each, orm.CalcJobNode)), key=lambda job: job.pk)
    if not jobs:
        return f"pw.x was not started; see `verdi process report {run.pk}`"
    cause = (jobs[-1].exit_message or f"it was {jobs[-1].process_state.value}").rstrip(".")
    return f"pw.x failed in {len(jobs)} tries: {cause}.{_last_words(jobs[-1])} See `verdi process report {run.pk}`"
