"""Share cases among jobs, and jobs among the lanes that run at once."""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from aiida_lupine.calculations.cases import Case
from aiida_lupine.potentials.names import ModelSpec

T = TypeVar("T")

# A job's results arrive together, and each of its cases is a link that the engine must checkpoint.
_MOST_CASES = 200
LONGEST_JOB_SECONDS = 900.0


def _speed(model: ModelSpec) -> tuple[float, float]:
    """Rough seconds to start, and per evaluated atom, on one core. Only the balance of jobs depends on them."""
    if model.architecture == "TensorNet":
        return 1.0, 1e-4
    return (6.0, 2e-3) if model.provider == "matgl" else (6.0, 8e-3)


def balance(items: Sequence[T], cost: Callable[[T], float], bins: int) -> list[list[T]]:
    """Put each item, the costliest first, into the lightest bin."""
    contents: list[list[T]] = [[] for _ in range(min(bins, len(items)))]
    loads = [(0.0, index) for index in range(len(contents))]
    for item in sorted(items, key=cost, reverse=True):
        load, index = heapq.heappop(loads)
        contents[index].append(item)
        heapq.heappush(loads, (load + cost(item), index))
    return contents


def pack(cases: Sequence[Case], lanes: int, cases_per_job: int | None, longest_job: float) -> list[list[list[Case]]]:
    """Lanes, each a list of jobs, each a list of one model's cases. `longest_job` is in core-seconds."""
    by_model: dict[str, list[Case]] = {}
    for case in cases:
        by_model.setdefault(case.model.uuid, []).append(case)
    speeds = {uuid: _speed(group[0].model.spec) for uuid, group in by_model.items()}
    work = {case.key: case.settings.atom_evaluations(case.numbers.size) * speeds[case.model.uuid][1] for case in cases}

    def job_seconds(job: list[Case]) -> float:
        return speeds[job[0].model.uuid][0] + sum(work[case.key] for case in job)

    fair_share = sum(map(job_seconds, by_model.values())) / lanes
    jobs = []
    for uuid, group in by_model.items():
        if cases_per_job:
            jobs += [group[start : start + cases_per_job] for start in range(0, len(group), cases_per_job)]
            continue
        startup, seconds = speeds[uuid][0], job_seconds(group)
        worthwhile = min(round(seconds / fair_share), int(seconds / (2 * startup)))
        count = max(worthwhile, math.ceil(seconds / longest_job), math.ceil(len(group) / _MOST_CASES))
        if count > lanes:
            count = math.ceil(count / lanes) * lanes
        jobs += balance(group, lambda case: work[case.key], count)
    return balance(jobs, job_seconds, lanes)
