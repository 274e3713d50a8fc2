import csv
import json
import shutil

import ase.io
import pytest
from ase.build import bulk

from aiida_lupine.errors import InputError
from aiida_lupine.reports import elastic, folder, write_report


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("elastic x --model A --model=B", "--model is given 2 times"),
        ("benchmark --out a --out b", "--out is given 2 times"),
        ("-p a -p b results", "--profile is given 2 times"),
        ("-p a results -p b", "--profile is given twice"),
        ("elastic x --code a@b --code c@d", "--code is given twice"),
        ("screen --out o --bound Mo=0:0.5 --bound mo=0.1:1", "--bound is given twice for Mo"),
        ("screen --out o --temperature 1e308", "kelvin"),
        ("screen --out o --temperature nan", "kelvin"),
        ("screen --out o --cutoffs 1e308", "cutoffs"),
        ("screen --out o --cutoffs 0.1", "reaches no neighbour"),
        ("screen --out o --cutoffs 10,10", "shorten it"),
        ("screen --out o --cutoffs ,", "not a number"),
        ("screen --out o --elements MoNbO", "O is not a metal"),
        ("status 99999999999999", "no single node"),
        (f"report {'9' * 40} --out o", "no single node"),
    ],
)
def test_a_bad_option_gets_one_message(refuses, command, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refuses(cause, *command.split())


@pytest.mark.parametrize("command", ["screen --seed", "calibrate --limit", "benchmark --cores"])
def test_an_absurd_count_is_out_of_range(cli, command, tmp_path):
    assert "not in the range" in cli(*command.split(), 10**30, "--out", tmp_path, status=2).stderr


def contents(path):
    return {file.relative_to(path).as_posix(): file.is_file() and file.read_bytes() for file in path.rglob("*")}


@pytest.fixture(scope="module")
def runs(cli, emt, tmp_path_factory):
    """The folders of a run of two crystals and of a run of one."""
    home = tmp_path_factory.mktemp("runs")
    for name, elements in {"two": ["Cu", "Ni"], "one": ["Pd"]}.items():
        for element in elements:
            ase.io.write(home / f"{element}.vasp", bulk(element))
        printed = cli("elastic", *(home / f"{e}.vasp" for e in elements), "--model", emt, "--out", home / name).stdout
        assert printed.startswith(f"Model: {emt}")
    return home


@pytest.fixture
def used(runs, tmp_path):
    return shutil.copytree(runs / "two", tmp_path / "out")


@pytest.fixture
def later(runs):
    return json.loads((runs / "one" / "elastic_results.json").read_text())


def test_the_table_names_the_model(used, emt):
    assert [row["model"] for row in csv.DictReader((used / "elastic_results.csv").open())] == [emt, emt]


def test_a_run_replaces_the_earlier_one_and_nothing_else(used, later, runs):
    mine = {"figure.png": b"mine", "structures/9_Fe.vasp": b"mine", "calibration.json": b"mine"}
    for name, content in mine.items():
        (used / name).write_bytes(content)
    for _ in range(2):
        write_report(later, used)
        assert contents(used) == contents(runs / "one") | mine


@pytest.mark.parametrize("name", ["elastic_results.csv", "structures/1_Pd.vasp"])
def test_a_users_file_is_never_overwritten(used, later, name):
    (used / name).write_text("mine")
    before = contents(used)
    with pytest.raises(InputError, match=name):
        write_report(later, used)
    assert contents(used) == before


def test_a_clash_is_found_before_any_job(refuses, used, runs, emt, tmp_path):
    refuses("is an input", "elastic", used / "structures" / "1_Cu.vasp", "--model", emt, "--out", used)
    (tmp_path / "report.html").write_text("mine")
    refuses("in the way", "elastic", runs / "Cu.vasp", "--model", emt, "--out", tmp_path)


@pytest.mark.parametrize("failing", ["write", "move"])
def test_a_failed_write_keeps_the_earlier_run(used, later, monkeypatch, failing):
    def full(*_):
        raise OSError("No space left on device")

    before, move = contents(used), shutil.move
    if failing == "write":
        monkeypatch.setattr(elastic, "write_csv", full)
    else:
        monkeypatch.setattr(shutil, "move", lambda old, new: (full if new.name == "1_Pd.vasp" else move)(old, new))
    with pytest.raises(OSError, match="No space"):
        write_report(later, used)
    assert contents(used) == before


def test_files_with_no_listing_are_set_aside(used, later, runs):
    (used / folder.LISTING).unlink()
    before = contents(used)
    folder.check_folder(used)
    write_report(later, used)
    (aside,) = used.glob("earlier-*")
    assert contents(aside) == before
    shutil.rmtree(aside)
    assert contents(used) == contents(runs / "one")
