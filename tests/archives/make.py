"""`python tests/archives/make.py NAME` stores a small run of each workflow as NAME.aiida and NAME.json.gz.

Run it once for each release, and never change or remove an earlier archive: every later release must open them all.
It uses CHGNet from its own package, so that an archive holds no weights.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

HERE, SCRATCH = Path(__file__).resolve().parent, Path(tempfile.gettempdir(), "lupine-archive")
# An archive keeps the computer, the code and the jobs' output, so none of them may name a folder of whoever makes it.
os.environ |= {"AIIDA_PATH": str(SCRATCH), "PYTHONWARNINGS": "ignore"}
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def make(name):
    import ase.io
    from aiida.tools.archive import create_archive
    from ase.build import bulk

    from aiida_lupine import computers, launch, profile
    from aiida_lupine.potentials.names import CHGNET
    from aiida_lupine.queries.workflows import workflow_results
    from aiida_lupine.readers.reference import read_reference
    from aiida_lupine.workchains import benchmark, calibration, elastic, refine, scoring, screen

    profile.load_profile(create=True)
    code = computers.register_worker(profile.local_code().computer, "python3", "worker")
    small = [each for each in read_reference() if len(each.atoms) == 2][:30]
    for each in small:
        ase.io.write(SCRATCH / f"{each.name}.cif", each.atoms)
    (SCRATCH / "reference.csv").write_text(
        "\n".join(["file,k_vrh,g_vrh", *(f"{e.name}.cif,{e.k_vrh},{e.g_vrh}" for e in small)])
    )
    tiny = {
        "system": {"repeats": 2, "cutoffs": [4.0, 4.0]},
        "design": {"labels": 20, "calibration": 10, "relaxations": 10, "checks": 10},
        "generator": {"count": 5},
        "ladder": {"candidates": 1, "decorations": 1, "sweeps": 20},
    }

    def run(chain, *arguments, **options):
        return launch.run(chain.get_builder_from_protocol(code, *arguments, **options))

    runs = {"benchmark": run(benchmark.BenchmarkWorkChain, CHGNET, "Mo,Nb,Ta")}
    runs["calibration"] = run(calibration.CalibrationWorkChain, CHGNET, SCRATCH / "reference.csv")
    runs["elastic"] = run(
        elastic.ElasticWorkChain, None, [bulk("Cu"), bulk("Cs", "bcc", 8)], calibration=runs["calibration"]
    )
    runs["screen"] = run(screen.ScreenWorkChain, CHGNET, "Mo,Ta", protocol="quick", overrides=tiny)
    runs["refine"] = run(refine.RefineWorkChain, runs["screen"], overrides={"learning": {"rounds": 1, "batch": 3}})
    scores = scoring.score(runs["screen"], ["MoTa"])
    runs["ladder"] = launch.run(scoring.ladder_builder(runs["screen"], scores, scoring.HIGHER_RUNGS, CHGNET, code=code))

    create_archive(list(runs.values()), HERE / f"{name}.aiida", include_logs=False, compression=9)
    results = {kind: workflow_results(node) for kind, node in runs.items()}
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(results).encode(), mtime=0))


if __name__ == "__main__":
    shutil.rmtree(SCRATCH, ignore_errors=True)
    make(sys.argv[1])
    shutil.rmtree(SCRATCH)
