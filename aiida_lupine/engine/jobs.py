"""An aiida-shell job that is cheap to store and to wait for."""

from typing import Any

from aiida_shell import ShellJob

from aiida_lupine.engine.links import QuickLinks
from aiida_lupine.engine.waiting import CleaningWaiting

WORKER_PARSER = "lupine.worker"


class QuickShellJob(ShellJob, QuickLinks):
    """The base of a job with many inputs and outputs. Its process label is the name of its class."""

    @classmethod
    def get_state_classes(cls) -> Any:
        return super().get_state_classes() | {CleaningWaiting.LABEL: CleaningWaiting}

    def needs_its_folder(self) -> bool:
        """Whether to keep the work folder of this job, which has finished, so that the user can see what went wrong."""
        return not self.node.is_finished_ok

    def _build_process_label(self) -> str:
        """aiida-shell would name it after the code. The label is stored, so the plain engine keeps it too."""
        return type(self).__name__
