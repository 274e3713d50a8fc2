"""The aiida-shell job that runs the worker, and the transfer of its weights."""

from pathlib import Path
from typing import Any

from aiida import orm
from aiida.calculations.transfer import TransferCalculation

from aiida_lupine.calculations.resources import DEFAULT_RESOURCES, cores_of
from aiida_lupine.engine.jobs import WORKER_PARSER, QuickShellJob
from aiida_lupine.engine.stopping import stop_requested
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.cases import Case, Mlip
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.records.tasks import REVISIONS
from aiida_lupine.worker import JOB_FILE, protocol


def cases_of(job: orm.CalcJobNode) -> dict[str, tuple[str, Case]]:
    """Each case of a job by label, with the name of its task."""
    inputs = inputs_of(job)
    method = Mlip(inputs["model"], inputs["device"].value)
    return {
        label: (name, Case(structure, method, inputs["tasks"][name]))
        for name, structures in sorted(inputs["structures"].items())
        for label, structure in sorted(structures.items())
    }


class SendWeights(TransferCalculation):
    """Copy a model's files to a computer, for every later job there to link to."""

    def parse_scheduler_output(self, retrieved: orm.Node) -> None:
        """No scheduler takes part, and AiiDA would warn that its files are missing."""


class WorkerJob(QuickShellJob):
    """Compute cases of one model. The code is a Python interpreter that has aiida-lupine."""

    CACHE_VERSION = protocol.JOB_FORMAT + sum(REVISIONS.values())

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input(
            "model",
            valid_type=ModelData,
            validator=lambda model, _: model.trust_fault(),
            help="Its files must also be given as `nodes.weights`.",
        )
        spec.input("device", valid_type=orm.Str, default=lambda: orm.Str("cpu"))
        spec.input_namespace("tasks", valid_type=orm.Dict, help="Each task's settings, by name.")
        spec.input_namespace("structures", dynamic=True, help="The cases, as `structures.<task>.<label>`.")
        spec.inputs["arguments"].default = lambda: orm.List(["-m", "aiida_lupine.worker"])
        spec.inputs["filenames"].default = lambda: orm.Dict({"weights": protocol.WEIGHTS_FOLDER})
        options = spec.inputs["metadata"]["options"]
        options["parser_name"].default = WORKER_PARSER
        options["resources"].default = DEFAULT_RESOURCES
        options["use_symlinks"].default = True
        spec.output("summary", valid_type=orm.Dict, required=False, help="Versions, checksum and times.")
        spec.output_namespace("results", dynamic=True, required=False, help="One node for each case that ended.")
        for status, name, message in (
            (210, "ERROR_WORKER_DID_NOT_START", "the worker did not start: {reason}"),
            (220, "ERROR_MODEL", "{reason}"),
            (221, "ERROR_WEIGHTS", "{reason}"),
            (222, "ERROR_VERSION", "{reason}"),
            (320, "ERROR_INCOMPLETE", "the job ended before {count} of its cases did: {reason}"),
            (420, "ERROR_CASES_FAILED", "{count} of the job's cases failed"),
        ):
            spec.exit_code(status, name, message=message, invalidates_cache=True)

    def needs_its_folder(self) -> bool:
        """A failed case has its reason in the graph, and a job that the user stopped has no fault."""
        is_complete = self.node.exit_status in (0, self.exit_codes.ERROR_CASES_FAILED.status)
        return not (is_complete or stop_requested(self.node))

    def prepare_for_submission(self, folder: Any) -> Any:
        cases = cases_of(self.node)
        job = protocol.Job(
            algorithm_version=protocol.JOB_FORMAT,
            revisions=REVISIONS,
            checksums=self.inputs.model.checksums,
            model=self.inputs.model.spec,
            device=self.inputs.device.value,
            cores=cores_of(self.inputs.metadata.options),
            tasks={name: case.settings for name, case in cases.values()},
            cases=[
                protocol.JobCase(
                    label=label,
                    task=name,
                    structure=Frame.from_atoms(case.atoms).to_geometry(),
                    decorations=case.numbers.tolist() if case.numbers.ndim == 2 else [],
                )
                for label, (name, case) in cases.items()
            ],
        )
        Path(folder.abspath, JOB_FILE).write_text(job.model_dump_json(), encoding="utf-8")
        info = super().prepare_for_submission(folder)
        info.retrieve_temporary_list = [(protocol.RESULT_FILES, ".", 1)]
        info.retrieve_list = list(self.DEFAULT_RETRIEVED_TEMPORARY)
        return info
