"""`python tests/archives/make.py NAME` stores a small run of each workflow as NAME.aiida and NAME.json.gz.

Run it once for each release, and never change or remove an earlier archive: every later release must open them all.
It uses CHGNet from its own package, so that an archive holds no weights. DFT needs `tests/dft/install.sh`, and uses
small pseudopotentials that are made here, so that an archive holds no one else's.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE, SCRATCH = Path(__file__).resolve().parent, Path(tempfile.gettempdir(), "lupine-archive")
# An archive keeps the computer, the code and the jobs' output, so none of them may name a folder of whoever makes it.
os.environ |= {"AIIDA_PATH": str(SCRATCH), "PYTHONWARNINGS": "ignore"}
PROGRAMS = [Path(sys.executable).parent, HERE.parents[1] / ".venv" / "qe" / "bin"]
os.environ["PATH"] = os.pathsep.join(map(str, [*PROGRAMS, os.environ["PATH"]]))
ATOMS = {"Al": ("[Ne]", 3, 2, 1), "Na": ("[Ne]", 3, 1, 0)}  # The core, the outer shell, and its s and p electrons


def pw_code(computer):
    from aiida import orm

    from aiida_lupine.dft_setup import codes, families

    folder = SCRATCH / "pseudos"
    folder.mkdir()
    for element, (core, n, s, p) in ATOMS.items():
        lines = [
            f"&input atom='{element}', config='{core} {n}s{s} {n}p{p}', iswitch=3, rel=0, dft='PBE' /",
            f"&inputp pseudotype=1, lloc=1, tm=.true., file_pseudopw='{element}.upf' /",
            f"2\n{n}S 1 0 {s} 0 2.5 2.5\n{n}P 2 1 {p} 0 2.5 2.5\n",
        ]
        subprocess.run(["ld1.x"], input="\n".join(lines), cwd=folder, check=True, text=True, capture_output=True)
    (folder / "cutoffs.json").write_text(json.dumps({each: {"cutoff_wfc": 16, "cutoff_rho": 64} for each in ATOMS}))
    code = orm.InstalledCode(computer, "pw.x", label="pw").store()
    codes.check_pw(code, families.load_family(str(folder)), {"withmpi": False})
    return code


def make(name):
    import ase.io
    from aiida.tools.archive import create_archive
    from ase.build import bulk

    from aiida_lupine import computers, launch, profile
    from aiida_lupine.potentials.names import CHGNET, SEVENNET_0
    from aiida_lupine.queries.workflows import workflow_results
    from aiida_lupine.readers.reference import read_reference
    from aiida_lupine.workchains import benchmark, calibration, comparison, elastic, phases, refine, scoring, screen
    from aiida_lupine.workchains.dft_inputs import DftRequest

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
    runs["comparison"] = run(
        comparison.ComparisonWorkChain, [CHGNET, SEVENNET_0], bulk("Cu"), reference=SCRATCH / "reference.csv"
    )
    dft = DftRequest(code=pw_code(code.computer), protocol="quick", overrides={"budget": 1})
    runs["dft"] = run(elastic.ElasticWorkChain, SEVENNET_0, bulk("Al"), dft=dft)
    runs["phases"] = run(phases.PhasesWorkChain, SEVENNET_0, "Al99Na1", dft=dft)
    assert all(node.exit_status in (0, 401) for node in runs.values())

    create_archive(list(runs.values()), HERE / f"{name}.aiida", include_logs=False, compression=9)
    results = {kind: workflow_results(node) for kind, node in runs.items()}
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(results).encode(), mtime=0))


if __name__ == "__main__":
    shutil.rmtree(SCRATCH, ignore_errors=True)
    make(sys.argv[1])
    shutil.rmtree(SCRATCH)
