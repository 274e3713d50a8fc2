import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.targets import read_targets
from aiida_lupine.reports.tables import to_csv


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("targets") / "targets"

    def write_and_read(content):
        path.write_bytes(content.encode())
        return read_targets(path)

    return write_and_read


def test_shipped_targets_are_the_reference_ones(shared):
    assert read_targets() == read_targets(shared / "data" / "targets_0K.json")
    assert [e for e, target in read_targets().items() if target.lattice == "bcc"] == "Cr Fe Mo Nb Ta V W".split()  # noqa: SIM905


@given(
    separator=st.sampled_from([",", ";", "\t", " ", ", "]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    top=st.sampled_from(["", "\ufeff", "My targets\n\n", "# element constants\n"]),
    value=st.floats(1, 999).map(lambda x: round(x, 2)),
)
def test_a_table_reads_the_same_however_it_is_saved(read, separator, ending, case, top, value):
    typed = str(value).replace(".", ",") if separator == ";" else str(value)
    rows = [["Element", "C11(GPa)", "C12", "C44"], ["Cu", typed, "120", "75"], ["Mo", "470", "160", "105"]]
    targets = read(top + case(ending.join(separator.join(row) for row in rows) + ending))
    assert {e: (t.pbe, t.lattice) for e, t in targets.items()} == {
        "Cu": ([value, 120, 75], "fcc"),
        "Mo": ([470, 160, 105], "bcc"),
    }


def test_json_may_have_named_constants_and_further_keys(read):
    entry = {"TPBE_0K": {"C11": 100, "C12": 90, "C44": 40}, "r2scan_shift_ratio": 1.1, "space_group": 229, "note": []}
    target = read(json.dumps({"elements": {"ti": entry}}))["Ti"]
    assert (target.lattice, target.r2scan) == ("bcc", pytest.approx([110, 99, 44]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"elements": {"Cu": ', "not valid JSON"),
        ('{"elements": {"Cu": {"TPBE_0K": [1, 2]}}}', "three numbers"),
        ('{"elements": {"Cu": {"TPBE_0K": [NaN, 2, 3]}}}', "not a number"),
        ('{"elements": {"Cu": {}, "Cu": {}}}', "`Cu` twice"),
        ('{"units": "kbar", "elements": {}}', "must be in GPa"),
        ("[]", "must be an object"),
        ("", "no header row"),
        ("element,c11,c12,c44\nXx,1,2,3", "line 2: unknown element 'Xx'"),
        ("element,c11,c12,c44\nCu,1,2", "C44, is missing"),
        ("element,c11,c12,c44\nCu,170,5,120,75", "more cells"),
        ("element;c11;c12;c44\nCu;170,500;2;3", "ambiguous"),
        ("element,c11,c12,c44\nCu,1.7e11,1.2e11,7e10", "no metal has in GPa"),
        ("element,c11,c12,c44\nTi,3,2,1", "fcc .* or bcc"),
        ("element,c11,c12,c44\nCu,3,2,1\ncu,3,2,1", "Cu twice"),
    ],
)
def test_broken_targets_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@given(st.text(alphabet='element,c1243;\n"{}[]: Cu.', max_size=80), st.sampled_from(["", "element,c11,c12,c44\n"]))
def test_any_text_gives_targets_or_a_message(read, content, header):
    try:
        assert read(header + content)
    except InputError as error:
        assert "targets" in str(error)


def test_element_lists():
    assert text.elements("cu, NI;Mo-W Cu") == ["Cu", "Ni", "Mo", "W"]


def test_csv_keeps_formulas_as_text():
    assert to_csv([{"name": "=1+1", "value": -2.0}]).splitlines() == ["name,value", "'=1+1,-2.0"]
