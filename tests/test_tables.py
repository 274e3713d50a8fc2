import gzip
import json

import ase.io
import pytest
from ase.build import bulk

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.predictions import SCHEMA_VERSION, parse_predictions
from aiida_lupine.readers.reference import read_reference
from aiida_lupine.readers.targets import read_targets

HEADER = "element,c11,c12,c44"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("heading", ["c{}_r2scan", "r2scan_c{}", "C{} (GPa) r²SCAN"])
def test_the_functional_may_stand_on_either_side(saved, heading):
    headings = ",".join(heading.format(index) for index in (11, 12, 44))
    target = read_targets(saved(f"{HEADER},{headings}\nCu,176,125,82,190,130,88"))["Cu"]
    assert (target.pbe, target.r2scan) == ([176, 125, 82], [190, 130, 88])


@pytest.mark.parametrize("heading", ["structure", "Crystal structure", "phase"])
def test_the_lattice_has_other_names(saved, heading):
    assert read_targets(saved(f'{HEADER},{heading},notes\nFe,300,150,150,fcc,"two,\nlines"'))["Fe"].lattice == "fcc"


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (',source\nCu,176,125,82,"mine\nMo,470,160,106,x\n', "line 2: a quotation mark is left open"),
        (',source\nCu,176,125,82,"mine\nMo,470,160,106,x"\n', "line 2: a quotation mark is left open"),
        (",c11_scan\nCu,176,125,82,190", "unknown column: 'c11_scan'"),
        (",\nFe,300,150,150,fcc", "column 5, which has no heading"),
        (",units\nCu,1760,1250,820,kbar", "must be in GPa"),
        (",lattice,space_group\nFe,300,150,150,fcc,229", "both fcc and 229"),
        (",r2scan_shift_ratio\nCu,176,125,82,0", "no metal has"),
        ("\nCu,1e-300,0,0", "no metal has"),
    ],
)
def test_a_table_is_never_read_in_part(saved, rest, cause):
    with pytest.raises(InputError, match=cause):
        read_targets(saved(HEADER + rest))


def test_a_row_of_units_and_a_code_fence_are_no_data(saved):
    assert read_targets(saved(f"```csv\n{HEADER}\n,GPa,GPa,(GPa)\nCu,176,125,82\n```"))["Cu"].pbe == [176, 125, 82]


def test_a_reference_names_the_columns_that_it_does_not_use(saved, tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(text.LOGGER, "warning", warnings.append)
    ase.io.write(tmp_path / "Cu.vasp", bulk("Cu"))
    (copper,) = read_reference(saved("file,k_vrh,g_vrh,K_exp\nCu.vasp,140,48,137"))
    assert copper.k_vrh == 140
    assert "K_exp" in warnings[0]


@pytest.mark.parametrize("change", [{"c11": 1e30}, {"runtime_seconds": 1e-300}, {"cores": 1.5}, {"n_atoms": 1e30}])
def test_absurd_predictions_are_refused(change):
    row = {"arm": "raw-1x1x1", "element": "Cu", "c11": 170, "c12": 120, "c44": 75, "runtime_seconds": 1, "n_atoms": 4}
    with pytest.raises(InputError, match="row 1"):
        parse_predictions(json.dumps({"schema_version": SCHEMA_VERSION, "per_element": [row | change]}), "file")


BROKEN = {
    "deep.json": ("[" * 100_000, "levels deep"),
    "nested.json": ('{"a":' * 300 + "1" + "}" * 300, "levels deep"),
    "digits.json": ("[" + "9" * 5000 + "]", "thousands of digits"),
    "huge.json": ('{"a": 1e308}', "too large"),
    "surrogate.json": ('{"a": "\\ud800"}', "not valid text"),
    "cut.json.gz": (gzip.compress(b"[1, 2, 3]" * 99)[:-12], "cannot read"),
}


@pytest.mark.parametrize("name", BROKEN)
@pytest.mark.parametrize(
    "command",
    [
        "verify",
        "audit",
        "elastic Cu.vasp --calibration",
        "calibrate --out o --reference",
        "benchmark --out o --targets",
        "benchmark --out o --predictions",
    ],
)
def test_a_broken_file_gets_one_message(refuses, saved, command, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ase.io.write("Cu.vasp", bulk("Cu"))
    content, cause = BROKEN[name]
    refuses(cause, *command.split(), saved(content, name))
