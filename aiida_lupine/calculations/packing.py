"""Share cases among jobs, and jobs among the lanes that run at once."""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from aiida_lupine.graph.cases import Case, Mlip
from aiida_lupine.potentials.evaluators import evaluators_for

T = TypeVar("T")

# A job's results arrive together, and each of its cases is a link that the engine must checkpoint.
_MOST_CASES = 200
LONGEST_JOB_SECONDS = 900.0


def balance(items: Sequence[T], cost: Callable[[T], float], bins: int) -> list[list[T]]:
    """Put each item, the costliest first, into the lightest bin."""
    contents: list[list[T]] = [[] for _ in range(min(bins, len(items)))]
    loads = [(0.0, index) for index in range(len(contents))]
    for item in sorted(items, key=cost, reverse=True):
        load, index = heapq.heappop(loads)
        contents[index].append(item)
        heapq.heappush(loads, (load + cost(item), index))
    return contents


class PackedJob(NamedTuple):
    method: Mlip
    cases: list[Case]


def pack(
    groups: Mapping[Mlip, list[Case]], lanes: int, cases_per_job: int | None, longest_job: float
) -> list[list[PackedJob]]:
    """Lanes of jobs, from each model's cases. `longest_job` is in core-seconds."""
    evaluators = {method: evaluators_for(method.model.spec, method.device)[0] for method in groups}
    work = {
        case.key: case.settings.atom_evaluations(case.numbers.size) * evaluators[method].seconds_per_atom
        for method, cases in groups.items()
        for case in cases
    }

    def job_seconds(job: PackedJob) -> float:
        return evaluators[job.method].startup_seconds + sum(work[case.key] for case in job.cases)

    seconds = {method: job_seconds(PackedJob(method, cases)) for method, cases in groups.items()}
    fair_share = sum(seconds.values()) / lanes
    jobs = []
    for method, cases in groups.items():
        if cases_per_job:
            parts = [cases[start : start + cases_per_job] for start in range(0, len(cases), cases_per_job)]
        else:
            total = seconds[method]
            worthwhile = min(round(total / fair_share), int(total / (2 * evaluators[method].startup_seconds)))
            count = max(worthwhile, math.ceil(total / longest_job), math.ceil(len(cases) / _MOST_CASES))
            if count > lanes:
                count = math.ceil(count / lanes) * lanes
            parts = balance(cases, lambda case: work[case.key], count)
        jobs += [PackedJob(method, part) for part in parts]
    return balance(jobs, job_seconds, lanes)
