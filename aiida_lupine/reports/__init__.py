"""From a workflow's results to its files. No AiiDA."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from aiida_lupine.reports.kinds import KINDS


def write_report(result: dict[str, Any], folder: str | Path) -> list[Path]:
    """Write the JSON file, the page, and the figures and tables that go with them."""
    kind, folder = KINDS[result["schema_version"]], Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    main = folder / kind.file_name
    main.write_text(json.dumps(result, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    # Imported here so that commands which draw nothing do not wait for matplotlib.
    return [main, *import_module(f"{__package__}.{kind.name}").write(result, folder)]
