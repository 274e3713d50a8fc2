"""What earlier releases stored must open, whole. tests/archives/make.py adds a release."""

import gzip
import json
from pathlib import Path

import ase.io
import pytest
from aiida.tools.archive import import_archive
from aiida.tools.archive.abstract import get_format
from ase.build import bulk

from aiida_lupine.queries.audit import differences
from aiida_lupine.records.files import KINDS

ARCHIVES = sorted((Path(__file__).parent / "archives").glob("*.aiida"))
WORKFLOWS = ("benchmark", "calibration", "elastic", "screen", "refine", "ladder", "comparison", "phases", "dft")


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.stem)
def stored(request, profile, tmp_path_factory):
    """Each workflow's result file as it was written then, with its graph imported."""
    current, archives = tmp_path_factory.mktemp("archive") / "current.aiida", get_format()
    archives.migrate(request.param, current, archives.latest_version)
    import_archive(current)
    return json.loads(gzip.decompress(request.param.with_suffix(".json.gz").read_bytes()))


def uuid_of(result):
    return result["provenance"]["workflow_uuid"]


def test_there_is_an_archive():
    assert ARCHIVES


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_report_audit_and_verify(stored, workflow, cli, tmp_path):
    if workflow not in stored:
        pytest.skip("that release had no such workflow")
    then = stored[workflow]
    cli("report", uuid_of(then), "--out", tmp_path)
    now = json.loads((tmp_path / KINDS[then["schema_version"]].file_name).read_text())
    # A later release may add keys, and change none.
    assert list(differences(then, now)) == []
    (tmp_path / "then.json").write_text(json.dumps(then))
    cli("audit", tmp_path / "then.json")
    cli("verify", tmp_path / "then.json")


def test_score(stored, cli):
    then = stored["screen"]["candidates"][0]
    (now,) = json.loads(cli("score", uuid_of(stored["screen"]), then["formula"], "--json").stdout)
    assert (now["drive"], now["sigma"]) == pytest.approx((then["drive"], then["sigma"]))


def test_a_calibration_corrects_a_new_run_as_it_did_then(stored, cli, tmp_path):
    ase.io.write(tmp_path / "Cu.cif", bulk("Cu", a=3.62, cubic=True))  # No archive has this very cell.
    (now,) = json.loads(
        cli("elastic", tmp_path / "Cu.cif", "--calibration", uuid_of(stored["calibration"]), "--json").stdout
    )
    then = stored["elastic"]["structures"][0]
    assert now["uuid"] != then["uuid"]
    for key, value in then["calibrated"].items():
        assert now["calibrated"][key] == pytest.approx(value, rel=0.02)


@pytest.mark.parametrize(
    ("workflow", "path"),
    [
        ("benchmark", ("per_element", 0, "c44")),
        ("benchmark", ("arms", "raw-1x1x1", "core_hours")),
        ("elastic", ("structures", 0, "k_vrh")),
        ("calibration", ("validation", "accuracy", "g_vrh", "mae_calibrated")),
        ("screen", ("candidates", 1, "sigma")),
    ],
)
def test_verify_finds_an_edited_number(stored, workflow, path, cli, tmp_path):
    edited = place = json.loads(json.dumps(stored[workflow]))
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] *= 0.9
    (tmp_path / "edited.json").write_text(json.dumps(edited))
    assert "but the rest of the file gives" in cli("verify", tmp_path / "edited.json", status=1).stdout
    del place[path[-1]]
    (tmp_path / "edited.json").write_text(json.dumps(edited))
    assert path[-1] in cli("verify", tmp_path / "edited.json", status=1).stdout


def test_verify_accepts_the_preprints_file_with_no_profile(shared, shell, tmp_path):
    shell("aiida-lupine", "verify", shared / "data" / "published_results.json", AIIDA_PATH=tmp_path)
    assert not list(tmp_path.iterdir())
