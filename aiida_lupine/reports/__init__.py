"""From a workflow's results to its files. No AiiDA."""

import json
from importlib import import_module
from pathlib import Path

from aiida_lupine.records.base import Json, Record
from aiida_lupine.records.files import kind_of, load_file
from aiida_lupine.reports.folder import replace_run


def write_report(result: Record | Json, folder: str | Path) -> list[Path]:
    """Write the JSON file, the page, and the figures, tables and structures that go with them.

    They take the place of an earlier run's files in `folder`, all or none. Any other file there is left as it is.

    Args:
        result: From `workflow_record` or `workflow_results`.
        folder: It is made if need be.
    """
    record = result if isinstance(result, Record) else load_file(result)
    return replace_run(Path(folder), record, _write)


def _write(record: Record, folder: Path) -> list[Path]:
    kind = kind_of(record)
    main = folder / kind.file_name
    main.write_text(json.dumps(record.to_dict(), indent=1, allow_nan=False) + "\n", encoding="utf-8")
    # Imported here so that commands which draw nothing do not wait for matplotlib.
    return [main, *import_module(f"{__package__}.{kind.name}").write(record, folder)]
