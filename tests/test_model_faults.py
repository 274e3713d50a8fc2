"""Models that cannot load, change, or are marked wrongly; and a damaged cache."""

import json
import os
import shutil
import sys
import types

import pytest
import torch
from ase.build import bulk

from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.potentials import load_calculator, loading, names
from aiida_lupine.workchains import benchmark

DEFAULT, FILE = names.PREPRINT_MODELS[0], "mlip_elastic_benchmark_results.json"


def edit(file, change):
    content = torch.load(file, weights_only=True)
    change(content)
    torch.save(content, file)


@pytest.fixture
def broken(copy_checkpoint):
    folder = copy_checkpoint("broken")
    edit(folder / "state.pt", lambda state: state.pop("model.linear.weight"))
    return folder


@pytest.fixture
def publish(monkeypatch, tmp_path):
    """Put a checkpoint into matgl's cache as the newest revision of a name, as matgl's own download would."""
    monkeypatch.setenv("HOME", str(tmp_path))

    def put(folder, name, commit):
        repository = tmp_path / ".cache" / "matgl" / f"models--materialyze--{name}"
        copy = shutil.copytree(folder, repository / "snapshots" / (commit * 40), copy_function=shutil.copyfile)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit * 40)
        return copy

    return put


def test_a_member_that_cannot_load_costs_only_itself(cli, emt, broken, tmp_path):
    arguments = ["--elements", "Al,Cu,Ni", "--out", tmp_path / "out", "--max-jobs", 1]
    assert "broken" in cli("benchmark", "--models", f"{emt},{broken}", *arguments, status=1).stderr
    result = json.loads((tmp_path / "out" / FILE).read_text())
    assert "lacks weights" in result["failed_models"]["broken"]
    assert (result["arms"]["ensemble-1x1x1"]["models"], result["arms"]["raw-1x1x1"]["n_cases"]) == ([emt], 3)
    assert "broken gave no result" in cli("audit", tmp_path / "out" / FILE, status=1).stdout


def test_auto_falls_back_from_a_model_that_cannot_load(cli, emt, broken, monkeypatch, tmp_path):
    monkeypatch.setattr(names, "PREPRINT_MODELS", [str(broken)])
    monkeypatch.setattr(benchmark, "OFFLINE_MODELS", [emt])
    done = cli("benchmark", "--models", "auto", "--elements", "Al,Cu,Ni", "--out", tmp_path / "out")
    assert "the offline ones run" in done.stderr
    assert json.loads((tmp_path / "out" / FILE).read_text())["arms"]["raw-1x1x1"]["model"] == emt


def test_a_default_model_is_judged_by_its_behaviour_not_its_mark(shared, tensornet, publish):
    folder = publish(shared / "models" / tensornet, DEFAULT, "a")
    edit(folder / "model.pt", lambda arguments: arguments["model"].update({"@model_version": 1}))
    (folder / "model.json").write_text((folder / "model.json").read_text().replace('_version": 2', '_version": 1'))
    assert load_calculator(DEFAULT).potential.path == "tensornet-fused"

    def old_convention(state):
        state["model.tensor_embedding.emb2.weight"] = state["model.tensor_embedding.emb2.weight"].roll(128, dims=1)

    edit(folder / "state.pt", old_convention)
    with pytest.raises(InputError, match="wrong for every compound"):
        load_calculator(DEFAULT)


def test_overwritten_weights_do_not_replace_those_in_use(profile, copy_checkpoint, publish, caplog):
    names.LOGGER.addHandler(caplog.handler)
    name, first, second = "Trial-PES-1", copy_checkpoint("first"), copy_checkpoint("second")
    edit(second / "state.pt", lambda state: state["model.linear.bias"].add_(1))
    repository = publish(first, name, "a").parents[1]
    before = ModelData.get(name).store().spec
    publish(second, name, "b")
    assert (names.resolve_model(name).sha256, before.revision) == (before.sha256, "a" * 40)
    assert "stays at revision aaaa" in caplog.text
    assert names.resolve_model(f"{name}@{'b' * 40}").sha256 != before.sha256
    shutil.rmtree(repository)
    publish(second, name, "b")
    assert ModelData.get(name).spec.revision == "b" * 40
    assert "has other weights than it had in this profile" in caplog.text


def test_warp_is_not_chosen_and_its_checkpoints_load(copy_checkpoint, checkpoint, monkeypatch):
    """matgl's layers for Warp do not exist without that package, so choosing them would raise."""
    monkeypatch.setattr("matgl.models._tensornet._warp_available", True)
    folder = copy_checkpoint("saved-with-warp")

    def join(state):
        for part in ("weight", "bias"):
            pieces = [state.pop(f"model.tensor_embedding.distance_proj{n}.{part}") for n in (1, 2, 3)]
            state[f"model.tensor_embedding.distance_proj.{part}"] = torch.cat(pieces)

    edit(folder / "state.pt", join)
    calculator = load_calculator(folder)
    assert calculator.potential.path == "tensornet-fused"
    assert calculator.get_stress(bulk("Cu")) == pytest.approx(load_calculator(checkpoint).get_stress(bulk("Cu")))


def test_mace_by_name_runs_in_double_precision_and_names_its_package(monkeypatch):
    asked = {}
    monkeypatch.setitem(sys.modules, "mace", types.ModuleType("mace"))
    monkeypatch.setitem(
        sys.modules, "mace.calculators", types.SimpleNamespace(mace_mp=lambda **given: asked.update(given))
    )
    spec = names.resolve_model("MACE-MPA-0-medium")
    loading.load_own_calculator(spec)
    assert (asked["default_dtype"], spec.package) == ("float64", "mace-torch")


def test_damaged_compiled_code_heals(shell, checkpoint, tmp_path):
    program = f"from aiida_lupine.potentials import load_calculator as c; print(c({checkpoint!r}).potential.path)"
    shell("python", "-c", program, XDG_CACHE_HOME=tmp_path)
    index, *_ = tmp_path.rglob("*.nbi")
    index.write_bytes(os.urandom(50))
    for code in tmp_path.rglob("*.nbc"):
        code.write_bytes(code.read_bytes()[:2000].ljust(code.stat().st_size, b"\0"))
    assert shell("python", "-c", program, XDG_CACHE_HOME=tmp_path).stdout == "tensornet-fused\n"
