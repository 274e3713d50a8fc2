"""`python tests/registry_entry.py` rewrites setup.json, the AiiDA registry's copy of pyproject.toml."""

import json
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def registry_entry():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    return {
        **{key: project[key] for key in ("name", "version", "description", "license", "keywords", "classifiers")},
        "author": project["authors"][0]["name"],
        "python_requires": project["requires-python"],
        "install_requires": project["dependencies"],
        "extras_require": project["optional-dependencies"],
        "entry_points": {group: [f"{k} = {v}" for k, v in points.items()] for group, points in groups.items()},
    }


if __name__ == "__main__":
    (ROOT / "setup.json").write_text(json.dumps(registry_entry(), indent=2) + "\n")
