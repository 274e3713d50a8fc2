"""Turn the worker's result files into nodes, keeping every case that ended."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from aiida import orm
from aiida.common import ValidationError
from aiida.engine import ExitCode
from aiida.orm.implementation.utils import clean_value
from aiida.parsers import Parser
from ase.data import chemical_symbols
from pydantic import TypeAdapter

from aiida_lupine.calculations.cases import FAILURE_LABEL, RESULT_LABEL, Case, element_tags
from aiida_lupine.calculations.job import cases_of
from aiida_lupine.worker.protocol import ALGORITHM_VERSION, RESULT_FILES, Finished, Record, Refused, Started

_RECORD: TypeAdapter[Record] = TypeAdapter(Record)


def read_records(content: bytes) -> list[Record]:
    """The sound lines of a result file. A case whose line is cut short or holds NaN counts as not computed."""
    records = []
    for line in content.splitlines():
        with contextlib.suppress(ValueError, ValidationError):
            record = _RECORD.validate_json(line)
            clean_value(getattr(record, "values", None))
            records.append(record)
    return records


def _result_node(case: Case, record: Finished, started: Started) -> orm.Dict | orm.ArrayData:
    content = {
        "key": case.key,
        "task": case.settings.kind,
        "status": "ok" if record.reason is None else "failed",
        "formula": case.atoms.get_chemical_formula("metal", empirical=True) if case.numbers.ndim == 1 else None,
        "elements": sorted(chemical_symbols[number] for number in np.unique(case.numbers)),
        "supercell": getattr(case.settings, "supercell", 1),
        "model": case.model.spec.name,
        "algorithm_version": ALGORITHM_VERSION,
        **started.model_dump(include={"model_sha256", "evaluator"}),
        **record.model_dump(include={"reason", "runtime_seconds", "cores", "n_evaluations"}),
        **record.values,
    }
    names = {
        "label": (RESULT_LABEL if record.reason is None else FAILURE_LABEL) + case.key,
        "description": element_tags(content["elements"]),
    }
    if "arrays" not in content:
        return orm.Dict(content, **names)
    node = orm.ArrayData({name: np.array(values) for name, values in content.pop("arrays").items()}, **names)
    node.base.attributes.set_many(content)
    return node


class WorkerParser(Parser):
    def parse(self, **kwargs: Any) -> ExitCode:
        files = sorted(Path(kwargs["retrieved_temporary_folder"]).glob(RESULT_FILES))
        records = [record for file in files for record in read_records(file.read_bytes())]
        cases = cases_of(self.node)
        started = [record for record in records if isinstance(record, Started)]
        ended = {r.label: r for r in records if started and isinstance(r, Finished) and r.label in cases}
        for label, record in ended.items():
            self.out(f"results.{label}", _result_node(cases[label][1], record, started[0]))
        if started:
            summary = started[0].model_dump(exclude={"record"})
            summary["job_seconds"] = max([started[0].startup_seconds, *(r.elapsed_seconds for r in ended.values())])
            self.out("summary", orm.Dict(summary))

        for refusal in (record for record in records if isinstance(record, Refused)):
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
