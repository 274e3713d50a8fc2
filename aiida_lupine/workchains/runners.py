"""What a method must do so that workflows can ask for its cases."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.engine.hosts import is_this_machine, local_cores
from aiida_lupine.graph.cases import Case
from aiida_lupine.graph.extras import REASONS_EXTRA
from aiida_lupine.records.plans import PlannedCase
from aiida_lupine.workchains.execution import ExecutionWorkChain

_CLUSTER_JOBS = 8


def lane_reasons(lane: orm.WorkChainNode, cases: Sequence[PlannedCase]) -> dict[str, str]:
    """By key, why each of a lane's cases has no result, if it has none."""
    unnamed = lane.exit_message or f"process {lane.pk} did not finish"
    return {case.key: unnamed for case in cases} | lane.base.extras.get(REASONS_EXTRA, {})


class Runner(ABC):
    """Computes the cases of one method for a workflow. It is made anew at each step, so its state goes in `ctx`."""

    def __init__(self, chain: ExecutionWorkChain) -> None:
        self.chain = chain

    def lane_count(self, code: orm.AbstractCode, cores: int) -> int:
        """How many jobs with so many cores may be in flight."""
        usual = max(1, local_cores() // cores) if is_this_machine(code.computer) else _CLUSTER_JOBS
        return self.chain.setting("max_jobs", usual)

    @abstractmethod
    def begin(self, cases: Sequence[Case]) -> None:
        """Start a stage that needs these cases."""

    @abstractmethod
    def results(self) -> dict[str, orm.Data]:
        """By key, the stage's cases that the graph holds now."""

    @abstractmethod
    def prepare(self, pending: Sequence[Case]) -> ExitCode | None:
        """Plan the cases that it does not hold, and start whatever must come first."""

    @abstractmethod
    def launch(self) -> None:
        """Submit the plan. The workflow's next step waits for it."""

    @abstractmethod
    def reasons(self, missing: Collection[str]) -> dict[str, str]:
        """For those of the `missing` keys that are this method's, why they have no result."""
