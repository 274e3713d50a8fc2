"""A structure file gives the crystal that it holds, or a refusal that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import os
from pathlib import Path

import ase.io
import numpy as np
import pytest
import spglib
from ase.build import bulk
from pymatgen.core import Lattice, Structure
from pymatgen.io.cif import CifWriter

from aiida_lupine.errors import InputError
from aiida_lupine.readers import files
from aiida_lupine.readers.formats.entries import NOTES
from aiida_lupine.readers.structures import as_crystal, parse_frames, read_entries, read_frames

FAULTS = Path(__file__).parent / "faults" / "structures"
READ = {
    "capitals.cif": [("C4Nb4", 225)],
    "origin2.cif": [("Si8", 227)],
    "axes_setting.cif": [("Fe2S4", 58)],
    "trigonal.cif": [("Al12O18", 167)],
    "hall_only.cif": [("Mg4O4", 225)],
    "magnetic.cif": [("Cr4N4", 225)],
    "magnetic.mcif": [("Cr2", 229)],
    "text_field.cif": [("Al4", 225)],
    "latin1.cif": [("Al4", 225)],
    "thirds3.cif": [("Mg2", 194)],
    "vasp4/POSCAR": [("MgO", 225)],
    **{name: [("ClNa", 225), ("Cu", 225)] for name in ["blank.extxyz.gz", "from_POSCAR.extxyz"]},
    **{name: [("AlNi", 221)] for name in ["POSCAR_title", "CONTCAR_velocities", "dot_zero.cif", "p1_no_name.cif"]},
    **{name: [("AlNi", 221)] for name in ["pymatgen.json", "lammps.data"]},
}
REFUSED = {
    "mixed_site.cif": "partial occupancy",
    "shared_site.cif": "partial occupancy",
    "missing_hydrogen.cif": "lack the H of the formula",
    "water_label.cif": "lack the hydrogen",
    "ragged_row.cif": "Wrong number of values",
    "types_only.dump": "no elements",
}


def crystals(path):
    return [as_crystal(atoms) for atoms in read_frames(path)]


def identity(atoms):
    symmetry = spglib.get_symmetry_dataset((atoms.cell.array, atoms.get_scaled_positions(), atoms.numbers), 1e-4)
    return atoms.get_chemical_formula(), symmetry.number


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def edited(saved):
    def edit(name, *changes):
        content = (FAULTS / name).read_text()
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in content
            content = content.replace(old, new)
        return saved(Path(name).name, content)

    return edit


@pytest.mark.parametrize("name", READ)
def test_the_crystal_in_the_file_is_read(name):
    assert list(map(identity, crystals(FAULTS / name))) == READ[name]


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_holds_no_whole_crystal_is_refused(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        crystals(FAULTS / name)


NO_Z = ("_cell_formula_units_Z 8\n", "")
NO_FORMULA = ("_chemical_formula_sum 'C Nb'\n", "")
ONLY_IDENTITY = ("loop_", "loop_\n_symmetry_equiv_pos_as_xyz\nx,y,z\nloop_")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("origin2.cif", " :2", ""), ("Si8", 227)),
        (("origin2.cif", " :2", " Z", *NO_Z), ("Si8", 227)),
        (("origin2.cif", " :2", " S", "0.125", "0", *NO_Z), ("Si8", 227)),
        (("origin2.cif", "F d -3 m :2", "F 41/d -3 2/m"), ("Si8", 227)),
        (("capitals.cif", *NO_FORMULA), ("C4Nb4", 225)),
        (("capitals.cif", "F m -3 m", "Fm3m", "_cell_length", "_cell.length"), ("C4Nb4", 225)),
        (("capitals.cif", *ONLY_IDENTITY), ("C4Nb4", 225)),
        (("capitals.cif", "NB1 0 0 0", "NB1 0 0 0\nNB2 0.5 0.5 0"), ("C4Nb4", 225)),
        (("trigonal.cif", "R -3 c", "R -3 c H"), ("Al12O18", 167)),
        (("POSCAR_title", "B2 NiAl", "In the bulk: Ni-Al"), ("AlNi", 221)),
        (("POSCAR_title", "B2 NiAl", "x", "0\n  0.5", "0 Ni\n  0.5", "0.5000000000\n", "0.5 Al\n"), ("AlNi", 221)),
        (("CONTCAR_velocities", "Ni Al", "Ni_pv/6a2f546d Al/"), ("AlNi", 221)),
        (("lammps.data", "# Al", "", "# Ni", ""), ("AlNi", 221)),
        (("types_only.dump", "type", "element", "1 1 0", "1 Ni 0", "2 2 0", "2 Al 0"), ("AlNi", 221)),
        (("types_only.dump", "type", "mass", "1 1 0", "1 58.69 0", "2 2 0", "2 26.98 0"), ("AlNi", 221)),
    ],
)
def test_other_spellings(edited, change, expected):
    assert list(map(identity, crystals(edited(*change)))) == [expected]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("origin2.cif", ":2", ":1"), "Si16, but the formula is Si with Z = 8"),
        (("trigonal.cif", "O1 O 0.3064 0 ", "O1 O 0.3064 0.1 "), "but the formula is Al2 O3"),
        (("hall_only.cif", "-F 4 2 3", "P 1"), "with Z = 4"),
        (("capitals.cif", "225", "221"), "has the number 225"),
        (("capitals.cif", "length_c 4.47", "length_c 5"), "do not have the symmetry"),
        (("capitals.cif", "NB1 0 0", "NB1 ? 0"), "x of NB1"),
        (("capitals.cif", *NO_FORMULA, "NB1", "Vac1"), "names no element"),
        (("capitals.cif", *NO_FORMULA, "NB1", "CA1"), "may be Ca or C"),
        (("capitals.cif", *NO_FORMULA, "NB1", "Nb/Ta"), "partial occupancy"),
        (("capitals.cif", *NO_FORMULA, *ONLY_IDENTITY), "ambiguous"),
        (("text_field.cif", "_z\n", "_z\n_atom_site_symmetry_multiplicity\n", "0 0 0", "0 0 0 8"), "multiplicity is 8"),
        (("p1_no_name.cif", "x,y,z", "x,y,z\ny,z,x"), "do not form a group"),
        (("POSCAR_title", "B2 NiAl", "B2 C phase"), "names no elements"),
        (("POSCAR_title", "B2 NiAl", "Ni3Al"), "names no elements"),
        (("CONTCAR_velocities", "  1 1\n", "  1 2\n"), "counts 3 atoms, but"),
        (("CONTCAR_velocities", "  1 1\n", "  1 999999999\n"), "1 to 10000"),
        (("CONTCAR_velocities", "2.887", "1e200"), "belongs to no crystal|overflow"),
        (("lammps.data", "26.981538493059151 # Al", "1.0"), "no elements"),
        (("pymatgen.json", '"occu":1', '"occu":0.5'), "partial occupancy"),
        (("from_POSCAR.extxyz", ":pos:", ":where:"), "no positions"),
    ],
)
def test_a_file_that_contradicts_itself_or_leaves_a_guess_is_refused(edited, change, cause):
    with pytest.raises(InputError, match=cause):
        crystals(edited(*change))


def test_an_origin_that_the_distances_settle_is_noted(edited):
    [atoms] = read_frames(edited("origin2.cif", " :2", "", *NO_Z))
    assert identity(atoms) == ("Si8", 227)
    assert "F d -3 m:2 was used" in atoms.info[NOTES][0]


def test_a_title_and_a_potcar_must_agree(saved):
    saved("POTCAR", (FAULTS / "vasp4" / "POTCAR").read_bytes())
    with pytest.raises(InputError, match="title says Ni Al, but the potentials beside it Mg O"):
        crystals(saved("POSCAR", (FAULTS / "POSCAR_title").read_bytes()))


@pytest.mark.parametrize("symprec", [None, 0.01])
def test_pymatgens_cifs(saved, symprec):
    lattice = Lattice.hexagonal(4.916, 5.405)
    quartz = Structure.from_spacegroup(152, lattice, ["Si4+", "O2-"], [[0.47, 0, 1 / 3], [0.413, 0.267, 0.214]])
    assert identity(crystals(saved("a.cif", str(CifWriter(quartz, symprec))))[0]) == ("O6Si3", 152)


@pytest.mark.parametrize("kind", ["cif", "vasp", "vasp-xdatcar", "extxyz", "json", "traj", "xsf"])
def test_the_content_tells_the_format_where_the_name_does_not(tmp_path, kind):
    ase.io.write(tmp_path / "mysql@1", [bulk("MgO", "rocksalt", 4.2)], format=kind)
    assert identity(crystals(tmp_path / "mysql@1")[0]) == ("MgO", 225)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files_have_the_same_path_and_limit(saved, monkeypatch, suffix, module):
    path = saved("a.cif" + suffix, module.compress((FAULTS / "origin2.cif").read_bytes() + b"\n" * 1000))
    assert identity(crystals(path)[0]) == ("Si8", 227)
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        crystals(path)


def test_large_cifs(saved):
    def large(group, edge, positions):
        head = (FAULTS / "dot_zero.cif").read_text().split("Ni1")[0].replace("2.887", str(edge))
        head = head.replace("P m -3 m", group).replace("221", "?")
        return saved("large.cif", head + "".join(f"Al Al {x} {y} {z}\n" for x, y, z in positions))

    grid = np.indices((22, 22, 22)).reshape(3, -1).T / 22
    assert len(crystals(large("P 1", 60, grid[:10_000]))[0]) == 10_000
    general = np.random.default_rng(0).random((500, 3))
    assert len(crystals(large("F m -3 m", 9000, general[:50]))[0]) == 9600
    for group, positions in [("P 1", grid), ("F m -3 m", general)]:
        with pytest.raises(InputError, match="10000"):
            crystals(large(group, 9000, positions))


def test_a_bad_block_or_frame_fails_alone(saved):
    blocks = b"".join(
        (FAULTS / f"{name}.cif").read_bytes() for name in ("origin2", "ragged_row", "mixed_site", "latin1")
    )
    frames = (FAULTS / "from_POSCAR.extxyz").read_text()
    for path, failed in [
        (saved("a.cif", b"data_global\n_journal_year 2001\n" + blocks), [False, True, True, False]),
        (saved("a.xyz", frames.replace("2\n", "3\n", 1) + frames.replace("Cu", "Qq")), [True, False, False, True]),
    ]:
        assert [isinstance(entry, InputError) for entry in read_entries(path).values()] == failed


def test_frames_keep_what_is_stored_with_them():
    atoms, content = bulk("Cu"), io.StringIO()
    atoms.info = {"energy": -3.5, "name": "mine"}
    ase.io.write(content, [atoms, atoms], format="extxyz")
    frames = parse_frames(content.getvalue(), "extxyz", "labels")
    assert [(frame.get_potential_energy(), frame.info["name"]) for frame in frames] == [(-3.5, "mine")] * 2


def test_json_imports_nothing_and_deep_json_gets_one_message(saved, capsys):
    structure = json.loads((FAULTS / "pymatgen.json").read_text())
    structure["sites"][0]["properties"] = {"a": {"@module": "this", "@class": "s"}}
    assert len(crystals(saved("a.json", json.dumps([{"structure": structure}] * 2)))) == 2
    assert capsys.readouterr().out == ""
    with pytest.raises(InputError):
        crystals(saved("deep.json", "[" * 100_000))


def test_odd_files_and_names_fail_alone(saved, tmp_path, profile):
    from aiida_lupine.workchains.crystal_inputs import crystal_inputs

    good = [saved(name, (FAULTS / "latin1.cif").read_bytes()) for name in (os.fsdecode(b"\xe9.cif"), "a@1.cif")]
    bad = ["a\0.cif", "\ud800.cif", tmp_path, "x" * 5000, saved("empty.cif", ""), saved("a.cif.gz", "plain")]
    inputs = crystal_inputs(good + bad)
    sources = inputs["sources"].store().get_list()
    assert ["refused" in source for source in sources] == [False] * len(good) + [True] * len(bad)
    assert b"\0" not in "".join(source["source"] + source.get("refused", "") for source in sources).encode()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Li2O.cif", ["Li8O4"]),
        ("V2O3.cif", ["O6V4"]),
        ("CuCl.cif", ["Cl8Cu8"]),
        ("MultiStructure.cif", ["Fe4Li4O16P4"] * 2),
        ("Li10GeP2S12_partial_occ.cif", "partial occupancy"),
        ("POSCAR_FePO4_negscale_vasp4", ["Fe4O16P4"]),
        ("POSCAR_ZnO_vasp4", ["O2Zn2"]),
        ("NaCl_results.extxyz", ["Cl4Na4"]),
        ("NaCl_traj_multiframe.xyz", ["Cl4Na4"] * 2),
        ("benzene_no_cell.xyz", "not periodic"),
    ],
)
@pytest.mark.parametrize(
    "saved", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n"]
)
def test_public_structure_files(shared, tmp_path, name, expected, saved):
    path = tmp_path / name
    path.write_bytes(saved((shared / "structures" / name).read_bytes()))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            as_crystal(*read_frames(path))
        return
    crystals = list(map(as_crystal, read_frames(path)))
    assert [crystal.get_chemical_formula() for crystal in crystals] == expected
    assert all(crystal.calc is None for crystal in crystals)
    if "negscale" in name:
        assert crystals[0].get_volume() == pytest.approx(300.7, abs=0.1)


@pytest.mark.parametrize("name", ["POSCAR_title", "CONTCAR_velocities"])
def test_empty_rows_in_a_poscar_change_nothing(name, tmp_path):
    (tmp_path / name).write_text((FAULTS / name).read_text().replace("\n", "\n\n"))
    assert read_frames(tmp_path / name) == read_frames(FAULTS / name)
