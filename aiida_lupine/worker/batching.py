"""Run many calculations at once, so that their evaluations share batches.

A calculation is a generator, here called a routine: it yields the frames that it needs and is sent their
evaluations. It leaves the batch by returning, and fails alone by raising.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation, Potential

T = TypeVar("T")
Routine = Generator[list[Frame], list[Evaluation], T]


def together(routines: Sequence[Routine[T]]) -> Routine[list[T]]:
    """Run routines side by side, as one routine that returns all their results."""
    results: list[Any] = [None] * len(routines)
    replies: dict[int, Any] = dict.fromkeys(range(len(routines)))
    while True:
        requests = {}
        for index, reply in replies.items():
            try:
                requests[index] = routines[index].send(reply)
            except StopIteration as stop:
                results[index] = stop.value
        if not requests:
            return results
        evaluations = iter((yield [frame for frames in requests.values() for frame in frames]))
        replies = {index: [next(evaluations) for _ in frames] for index, frames in requests.items()}


@dataclass
class Run:
    """One routine's progress and, in the end, its value or the reason why it failed."""

    label: str
    routine: Routine[Any]
    value: Any = None
    reason: str | None = None
    seconds: float = 0.0
    """Its own steps, plus each batch's time in proportion to its atoms in that batch."""
    n_evaluations: int = 0
    done: bool = False
    request: list[Frame] = field(default_factory=list)

    @property
    def atoms(self) -> int:
        return sum(map(len, self.request))

    def advance(self, reply: Any) -> None:
        start = perf_counter()
        try:
            if reply and not all(np.isfinite(e.energy + e.forces.sum() + e.stress.sum()) for e in reply):
                raise CaseError("the model returned a number that is not finite")
            self.request = self.routine.send(reply)
        except StopIteration as stop:
            self.value, self.done = stop.value, True
        except Exception as error:
            self.fail(error)
        self.seconds += perf_counter() - start

    def fail(self, error: Exception) -> None:
        self.reason = str(error) if isinstance(error, CaseError) else f"{type(error).__name__}: {error}"
        self.done = True


def run_batched(potential: Potential, routines: Iterable[tuple[str, Routine[Any]]]) -> Iterator[Run]:
    """Yield each labelled routine as it ends. New ones join whenever the batch has room."""
    waiting = iter(routines)
    active: list[Run] = []
    while True:
        atoms = sum(run.atoms for run in active)
        while atoms < potential.batch_atoms and (item := next(waiting, None)):
            run = Run(*item)
            run.advance(None)
            if run.done:
                yield run
            else:
                active.append(run)
                atoms += run.atoms
        if not active:
            return
        _step(potential, active)
        yield from (run for run in active if run.done)
        active = [run for run in active if not run.done]


def _step(potential: Potential, runs: list[Run]) -> None:
    start = perf_counter()
    try:
        evaluations = iter(potential.evaluate([frame for run in runs for frame in run.request]))
    except Exception as error:
        if len(runs) == 1:
            runs[0].fail(error)
        else:  # Find out whose frame it was.
            for run in runs:
                _step(potential, [run])
        return
    seconds_per_atom = (perf_counter() - start) / sum(run.atoms for run in runs)
    for run in runs:
        run.seconds += seconds_per_atom * run.atoms
        run.n_evaluations += len(run.request)
        run.advance([next(evaluations) for _ in run.request])
