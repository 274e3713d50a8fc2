"""Print, as JSON, what a Python offers the worker. It is sent as a job, so it needs only the standard library."""

import importlib
import importlib.metadata
import json
import sys

MODULES = ("aiida_lupine.worker.run", "numba", "filelock", "torch", "matgl", "matcalc", "icet")


def main() -> None:
    found = {"python": list(sys.version_info[:3]), "release": None, "cuda": False}
    missing = {}
    for name in MODULES:
        try:
            importlib.import_module(name)
        except Exception as error:
            missing[name] = repr(error)
    if "aiida_lupine" in sys.modules:
        found["release"] = sys.modules["aiida_lupine"].__version__
    if "torch" not in missing:
        found["cuda"] = sys.modules["torch"].cuda.is_available()
    versions = {each.metadata["Name"]: each.version for each in reversed(list(importlib.metadata.distributions()))}
    print(json.dumps(dict(found, missing=missing, versions=versions)))


if __name__ == "__main__":
    main()
