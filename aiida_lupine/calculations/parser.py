"""Turn the worker's result files into nodes, keeping every case that ended."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from aiida import orm
from aiida.engine import ExitCode
from aiida.parsers import Parser
from ase.data import chemical_symbols
from pydantic import TypeAdapter

from aiida_lupine.calculations.job import cases_of
from aiida_lupine.graph.cases import FAILURE_LABEL, RESULT_LABEL, Case, element_tags
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.records import cases as records
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.worker.protocol import RESULT_FILES, Finished, Line, Refused, Started

_LINE: TypeAdapter[Line] = TypeAdapter(Line)


def read_lines(content: bytes) -> list[Line]:
    """The sound lines of a result file. A case whose line is cut short or holds NaN counts as not computed."""
    lines = []
    for text in content.splitlines():
        with contextlib.suppress(ValueError):
            lines.append(_LINE.validate_json(text))
    return lines


def _result_node(case: Case, model: str, finished: Finished, started: Started) -> orm.Dict | orm.ArrayData:
    task = case.settings
    origin = records.CaseOrigin.of(
        started,
        finished,
        key=case.key,
        task=task.kind,
        status="failed" if finished.values is None else "ok",
        formula=case.atoms.get_chemical_formula("metal", empirical=True) if case.numbers.ndim == 1 else None,
        elements=sorted(chemical_symbols[number] for number in np.unique(case.numbers)),
        supercell=task.supercell if isinstance(task, ElasticTask) else 1,
        method=case.method.name,
        model=model,
        algorithm_version=task.revision,
    )
    if finished.values is None:
        return as_node(origin, FAILURE_LABEL + case.key, element_tags(origin.elements))
    node = as_node(finished.values, RESULT_LABEL + case.key, element_tags(origin.elements))
    node.base.attributes.set_many(origin.to_dict())
    return node


class WorkerParser(Parser):
    def parse(self, **kwargs: Any) -> ExitCode:
        files = sorted(Path(kwargs["retrieved_temporary_folder"]).glob(RESULT_FILES))
        lines = [line for file in files for line in read_lines(file.read_bytes())]
        cases = cases_of(self.node)
        model = self.node.inputs.model.spec.name
        started = [line for line in lines if isinstance(line, Started)]
        ended = {r.label: r for r in lines if started and isinstance(r, Finished) and r.label in cases}
        for label, record in ended.items():
            self.out(f"results.{label}", _result_node(cases[label][1], model, record, started[0]))
        if started:
            seconds = max([started[0].startup_seconds, *(each.elapsed_seconds for each in ended.values())])
            self.out("summary", as_node(records.JobSummary.of(started[0], job_seconds=seconds)))

        for refusal in (line for line in lines if isinstance(line, Refused)):
            return self.exit_codes[f"ERROR_{refusal.cause.upper()}"].format(reason=refusal.reason)
        if len(ended) < len(cases):
            if self.node.exit_status:  # The scheduler knows why: walltime, memory or a failed node.
                return ExitCode(self.node.exit_status, self.node.exit_message, invalidates_cache=True)
            code = self.exit_codes.ERROR_INCOMPLETE if started else self.exit_codes.ERROR_WORKER_DID_NOT_START
            return code.format(count=len(cases) - len(ended), reason=self._last_words())
        failed = sum(record.reason is not None for record in ended.values())
        return self.exit_codes.ERROR_CASES_FAILED.format(count=failed) if failed else ExitCode()

    def _last_words(self) -> str:
        """What the job's own files say of its end. Libraries warn on stderr, so that alone is no failure."""

        def last_line(name: str) -> str:
            if name not in self.retrieved.list_object_names():
                return ""
            lines = self.retrieved.get_object_content(name, mode="rb").decode(errors="replace").strip().splitlines()
            return lines[-1][:300] if lines else ""

        status = last_line("status")
        if status == "0":
            return "its result file is damaged or cut short"
        from_scheduler = last_line(self.node.get_option("scheduler_stderr"))
        if not status or status in ("137", "143"):
            return from_scheduler or "it was killed, or could not write to its folder"
        return last_line("stderr") or from_scheduler or f"exit status {status}"
