"""What a rung of the ladder must do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from aiida import orm

from aiida_lupine.graph.nodes import as_record
from aiida_lupine.records.rungs import ChosenCandidates
from aiida_lupine.records.settings import RelaxationSettings
from aiida_lupine.workchains.stages import CaseWorkChain, Gathered, Requests


class Rung(ABC):
    """One stage of `lupine.ladder`. It is made anew at each step, so what later rungs need goes in `ctx`."""

    name: ClassVar[str]
    """Of its output, and of its record in `records.rungs.OUTCOMES`."""
    activity: ClassVar[str]
    """What the progress display says."""

    def __init__(self, chain: CaseWorkChain) -> None:
        self.chain, self.ctx = chain, chain.ctx
        self.fit, self.scores, self.settings = chain.inputs.fit, chain.inputs.scores, chain.inputs.ladder
        self.tolerances = as_record(RelaxationSettings, chain.inputs.relaxation)

    def is_wanted(self) -> bool:
        """A higher rung runs if any candidate was chosen for it."""
        return bool(getattr(as_record(ChosenCandidates, self.ctx.chosen), self.name))

    @abstractmethod
    def request(self) -> Requests:
        """The cases that it needs."""

    @abstractmethod
    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        """Its outcome for each scored row."""
