"""The files that pass between the submitting side and the worker."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from aiida_lupine.records.base import Record
from aiida_lupine.records.cases import Geometry, Values
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.tasks import Task

JOB_FORMAT = 2
"""Raise it when either file changes, so that a worker of another release refuses the job."""

RESULT_FILES = "results-*.jsonl"
WEIGHTS_FOLDER = "weights"


class JobCase(Record):
    label: str
    task: str
    """Its name in the job's `tasks`."""
    structure: Geometry
    decorations: list[list[int]] = []
    """For a set of cells, the atomic numbers of each."""


class Job(Record):
    algorithm_version: int
    """`JOB_FORMAT`. Every release's worker reads this key first."""
    revisions: dict[str, int]
    """Of each kind of task."""
    model: ModelSpec
    checksums: dict[str, str]
    """The SHA-256 of each of the model's files."""
    device: str
    cores: PositiveInt
    tasks: dict[str, Task]
    cases: list[JobCase]


class Started(Record):
    """A worker process has loaded its model."""

    record: Literal["started"] = "started"
    model_sha256: str | None
    evaluator: str
    evaluator_note: str | None
    versions: dict[str, str]
    processor: str
    startup_seconds: float


class Refused(Record):
    """The worker can compute nothing."""

    record: Literal["refused"] = "refused"
    cause: Literal["model", "weights", "version"]
    reason: str


class Finished(Record):
    """One case has ended, with `values` or with the `reason` why it failed."""

    record: Literal["finished"] = "finished"
    label: str
    reason: str | None
    values: Values | None
    runtime_seconds: float
    cores: int
    n_evaluations: int
    elapsed_seconds: float
    """Since the worker started."""


Line = Annotated[Started | Refused | Finished, Field(discriminator="record")]
