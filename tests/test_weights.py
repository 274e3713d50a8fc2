"""Weights by name and by file: the download, the kinds of file, and whose code may run."""

import functools
import http.server
import json
import shutil
import sys
import threading
import types
from pathlib import Path

import pytest
import torch
from aiida import orm
from ase.build import bulk

from aiida_lupine.correction.validity import model_mismatch
from aiida_lupine.errors import InputError, ModelUnavailableError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.potentials import load_calculator, nequix_download
from aiida_lupine.potentials.checksums import file_sha256
from aiida_lupine.potentials.loading import load_own_calculator, weights_sha256
from aiida_lupine.potentials.names import resolve_model, resolve_models, resolve_single
from aiida_lupine.potentials.packages import SEVENNET_0, SEVENNET_L3I5, SEVENNET_MF_0, packaged_weights
from aiida_lupine.records.calibration import Predictor
from aiida_lupine.workchains import elastic
from aiida_lupine.workchains.calibration import CalibrationWorkChain
from aiida_lupine.workchains.elastic import ElasticWorkChain

SMALL = Path(__file__).parent / "models" / "normed.nqx"
NAME = "nequix-oam-1"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """The makers' repository on loopback, with a small model under every name."""
    state = types.SimpleNamespace(body=SMALL.read_bytes(), length=SMALL.stat().st_size, status=200, paths=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            self.send_response(state.status)
            if state.length:
                self.send_header("Content-Length", state.length)
            self.end_headers()
            self.wfile.write(state.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=functools.partial(running.serve_forever, 0.01), daemon=True).start()
        monkeypatch.setenv(nequix_download.MIRROR_VARIABLE, f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("AIIDA_LUPINE_MODEL_PATH", str(tmp_path))
        monkeypatch.setitem(nequix_download.PINS, NAME, nequix_download.PINS[NAME]._replace(sha256=file_sha256(SMALL)))
        yield state
        running.shutdown()


@pytest.fixture
def crystal(tmp_path):
    bulk("Mo").write(tmp_path / "Mo.cif")
    return tmp_path / "Mo.cif"


def test_nequix_is_fetched_once_and_again_if_damaged(server):
    spec, commit = resolve_model("Nequix-OAM-1"), nequix_download.PINS[NAME].commit
    assert (spec.name, spec.sha256, spec.revision) == (NAME, file_sha256(SMALL), commit)
    assert resolve_model(NAME) == spec
    assert server.paths == [f"/{commit}/models/{NAME}.nqx"]
    spec.weights_file.write_bytes(b"damaged")
    assert resolve_model(NAME) == spec


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (NAME, {"body": SMALL.read_bytes()[::-1]}, "wrong SHA-256"),
        (NAME, {"body": SMALL.read_bytes()[:3000]}, "cut off"),
        (NAME, {"status": 404}, "404"),
        ("nequix-mp-1", {"body": SMALL.read_bytes()[:3000], "length": None}, "not a whole"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, name, change, cause):
    vars(server).update(change)
    with pytest.raises(ModelUnavailableError, match=f"{cause}.*--model offline.*AIIDA_LUPINE_MODEL_PATH"):
        resolve_model(name)
    assert [file for file in (tmp_path / "cache").rglob("*") if file.is_file()] == []


def test_the_model_path_comes_before_the_download(server, tmp_path):
    shutil.copy(SMALL, tmp_path / "nequix-mp-1.nqx")
    assert (resolve_model("NEQUIX-MP-1").folder, server.paths) == (tmp_path, [])


def test_defaults(server, profile, crystal):
    assert ElasticWorkChain.get_builder_from_protocol(structures=[crystal]).model.label == NAME
    assert CalibrationWorkChain.get_builder_from_protocol(limit=60).model.label == NAME
    assert resolve_single("offline").name == SEVENNET_L3I5
    assert [spec.architecture for spec in resolve_models("offline")] == ["SevenNet", "CHGNet"]


@pytest.mark.parametrize("source", [SMALL, packaged_weights(SEVENNET_0), Path(__file__)])
def test_a_cut_off_or_foreign_file_is_refused(refuses, crystal, tmp_path, source):
    (tmp_path / "short.pth").write_bytes(source.read_bytes()[:3000])
    refuses("short.pth is damaged", "elastic", crystal, "--model", tmp_path / "short.pth")


def test_a_sevennet_file_travels_under_any_name(cli, crystal, tmp_path):
    for name, options in (("my [tuned] net.pth", []), ("copy.bin", ["--clamped"])):
        file = shutil.copy(packaged_weights(SEVENNET_0), tmp_path / name)
        cli("elastic", crystal, "--model", file, "--out", tmp_path / f"out{len(options)}", *options)
        (written,) = (tmp_path / f"out{len(options)}").glob("elastic*.json")
        result = json.loads(written.read_text())
        assert result["model"]["sha256"] == file_sha256(file)
        cli("audit", written)


def test_a_modality_is_part_of_the_identity():
    file = packaged_weights(SEVENNET_MF_0)
    usual, chosen = resolve_model(str(file)), resolve_model(f"{file}@r2scan")
    assert (usual.modality, load_own_calculator(chosen).calculator.modal) == ("PBE", "R2SCAN")
    assert usual.fingerprint == resolve_model("7net-mf-0@PBE").fingerprint != chosen.fingerprint
    fitted = Predictor.model_construct(model=usual.name, model_sha256=usual.sha256)
    assert model_mismatch(fitted, usual) is None
    assert "not for" in model_mismatch(fitted, chosen)
    with pytest.raises(InputError, match="gives R2SCAN, PBE"):
        resolve_model(f"{file}@lda")


def test_a_calibration_for_the_tensors_of_l3i5_applies_to_its_file():
    spec = resolve_model("SevenNet-l3i5")
    tensors = weights_sha256(spec.model_copy(update={"sha256": None}), load_own_calculator(spec))
    fitted = Predictor.model_construct(model=spec.name, model_sha256=tensors)
    assert tensors != spec.sha256
    assert model_mismatch(fitted, spec) is None
    assert model_mismatch(fitted, resolve_model(SEVENNET_0))


class MakesFolder:
    """Unpickling it leaves a trace."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


def test_a_sevennet_file_is_read_as_data(tmp_path):
    content = {"model_state_dict": {}, "config": {"cutoff": 5.0}, "extra": MakesFolder(tmp_path / "ran")}
    torch.save(content, tmp_path / "net.pth")
    with pytest.raises(InputError, match="its code is not run"):
        load_calculator(tmp_path / "net.pth")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def mace_file(monkeypatch, tmp_path):
    """It is laid out as a MACE file is. tests/own_environments has the real thing."""
    kind = type("MACE", (), {"__module__": "mace"})
    model = kind()
    model.trace = MakesFolder(tmp_path / "ran")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "mace", types.SimpleNamespace(MACE=kind))
        torch.save(model, tmp_path / "tuned.model")
    return tmp_path / "tuned.model"


def test_a_missing_package_is_reported_before_a_job(refuses, crystal, mace_file, tmp_path):
    refuses("environment of its own", "elastic", crystal, "--model", mace_file)
    assert not (tmp_path / "ran").exists()


def test_a_pickle_runs_only_once_the_user_has_named_it(profile, crystal, mace_file, generate_code, count_jobs, emt):
    from aiida_lupine import launch

    imported = ModelData(label="tuned")
    imported.base.attributes.set_many(resolve_model(str(mace_file)).to_dict() | {"folder": None})
    imported.put_object_from_file(str(mace_file), mace_file.name)
    imported.store()
    builder = ElasticWorkChain.get_builder_from_protocol(generate_code(), emt, [crystal])
    builder.model, before = imported, count_jobs()
    assert "have not named" in launch.run(builder).exit_message
    assert count_jobs() == before
    assert ModelData.get(mace_file).uuid == imported.uuid
    assert imported.trust_fault() is None


def test_a_calibration_cannot_name_a_pickle(profile, crystal, mace_file, monkeypatch):
    monkeypatch.setattr(elastic, "load_calibration", lambda _: (orm.Dict(), str(mace_file)))
    with pytest.raises(InputError, match="have not named"):
        ElasticWorkChain.get_builder_from_protocol(structures=[crystal], calibration="calibration.json")
