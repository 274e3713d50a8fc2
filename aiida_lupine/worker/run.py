"""Compute one process's share of a job, saving each case as it ends."""

import contextlib
import platform
import sys
import time
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from aiida_lupine import __version__
from aiida_lupine.errors import InputError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.potentials.base import Potential
from aiida_lupine.potentials.loading import load_own_calculator, load_potential, weights_sha256
from aiida_lupine.potentials.names import file_sha256
from aiida_lupine.records.cases import Values
from aiida_lupine.records.tasks import DecorationsTask, ElasticTask, HessianTask, OrderingTask, RelaxTask, Task
from aiida_lupine.worker.batching import Routine, run_batched
from aiida_lupine.worker.cells import decorations, relax_structure
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.hessian import hessian
from aiida_lupine.worker.protocol import RESULT_FILES, WEIGHTS_FOLDER, Finished, Job, JobCase, Refused, Started

_LIBRARIES = {"ase", "e3nn", "icet", "matcalc", "numba", "numpy", "spglib", "torch"}


def run_share(job: Job, folder: Path, share: int, shares: int, started_at: float) -> None:
    """Compute every `shares`-th case, starting with number `share`."""
    with (folder / RESULT_FILES.replace("*", str(share))).open("w") as file:
        for record in _records(job, folder, job.cases[share::shares], job.cores // shares, started_at):
            print(record.model_dump_json(), file=file, flush=True)


def _records(
    job: Job, folder: Path, cases: list[JobCase], cores: int, started_at: float
) -> Iterator[Started | Refused | Finished]:
    spec = job.model.model_copy(update={"folder": folder / WEIGHTS_FOLDER if job.model.files else None})
    changed = Refused(cause="weights", reason=f"the weights of {spec.name} here differ from those that were submitted")
    files = {folder / WEIGHTS_FOLDER / name: checksum for name, checksum in job.checksums.items()}
    if not all(file.is_file() and file_sha256(file) == checksum for file, checksum in files.items()):
        yield changed
        return
    own = any(isinstance(task, ElasticTask) and task.backend == "matcalc" for task in job.tasks.values())
    try:
        potential = (load_own_calculator if own else load_potential)(spec, job.device)
    except Exception as error:
        reason = str(error) if isinstance(error, InputError) else f"model {spec.name} cannot be loaded: {error!r}"
        yield Refused(cause="model", reason=reason)
        return
    sha256 = weights_sha256(spec, potential)
    if spec.sha256 not in (None, sha256):
        yield changed
        return
    used = _LIBRARIES & set(sys.modules)
    used |= {"icet", "numba"} if any(isinstance(task, OrderingTask) for task in job.tasks.values()) else set()
    used |= {spec.package} if spec.package else set()
    yield Started(
        model_sha256=sha256,
        evaluator=potential.path,
        evaluator_note=potential.note,
        versions={"aiida-lupine": __version__, "python": platform.python_version(), **_versions(used)},
        processor=f"{platform.machine()} {job.device}",
        startup_seconds=time.time() - started_at,
    )
    # Tasks do not share batches, so that no arm of a benchmark pays for another.
    for name, task in job.tasks.items():
        routines = ((case.label, routine(case, task, potential)) for case in cases if case.task == name)
        for run in run_batched(potential, routines):
            yield Finished(
                label=run.label,
                reason=run.reason,
                values=run.value,
                runtime_seconds=run.seconds,
                cores=cores,
                n_evaluations=run.n_evaluations,
                elapsed_seconds=time.time() - started_at,
            )


def _versions(packages: set[str]) -> dict[str, str]:
    """A fused evaluator needs no makers' package, so that may be absent."""
    found = {}
    for package in sorted(packages):
        with contextlib.suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def routine(case: JobCase, task: Task, potential: Potential) -> Routine[Values]:
    frame = Frame.from_geometry(case.structure)
    if isinstance(task, OrderingTask):
        from aiida_lupine.worker.ordering import ordering

        return ordering(frame, task, potential)
    if isinstance(task, HessianTask):
        return hessian(frame, potential)
    if isinstance(task, RelaxTask):
        return relax_structure(frame, task, potential)
    if isinstance(task, DecorationsTask):
        return decorations([frame.decorated(np.array(numbers)) for numbers in case.decorations], task, potential)
    if task.backend == "matcalc":
        from aiida_lupine.worker.reference import matcalc_elastic

        assert isinstance(potential, CalculatorPotential)
        return matcalc_elastic(frame, task, potential)
    return elastic(frame, task, potential)
