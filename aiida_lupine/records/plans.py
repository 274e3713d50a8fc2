"""How a workflow's cases are shared among jobs. Nodes are named by UUID."""

from aiida_lupine.records.base import Json, Record


class PlannedCase(Record):
    key: str
    structure: str
    task: str

    @property
    def label(self) -> str:
        """Of its links to and from the job."""
        return f"case_{self.key}"


class PlannedJob(Record):
    model: str
    code: str
    weights: str | None
    """The node that gives the job the model's files: their copy on the computer, or else the model."""
    cases: list[PlannedCase]
    tries: int = 0
    """How often it has run without finishing a case."""


class LanePlan(Record):
    """Jobs that run one after another."""

    jobs: list[PlannedJob]
    device: str
    options: Json
    """AiiDA's `metadata.options`."""


class Stage(Record):
    """What a workflow is waiting for."""

    name: str = "starting"
    cases: int = 0
    after: int = 0
    """The PK of the last process that it called before."""
