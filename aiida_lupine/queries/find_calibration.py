"""Find the calibration to apply: one that the user names, one in the profile, or one that comes with the package."""

from collections.abc import Iterator
from pathlib import Path

from aiida import orm

from aiida_lupine.correction.validity import model_mismatch, protocol_mismatch
from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, content_of
from aiida_lupine.queries.audit import differences
from aiida_lupine.queries.graph import load_workflow
from aiida_lupine.readers import text
from aiida_lupine.readers.shipped import shipped_calibration
from aiida_lupine.records.calibration import CalibrationFile, Predictor, calibration_from
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.reports.verify import verify


def load_calibration(source: str | int | Path | orm.Node) -> tuple[orm.Data, ModelData | str]:
    """The calibration of a workflow or in a `calibration.json`, and the model that it is for, as a node or a name."""
    if isinstance(source, orm.Node | int) or not (Path(source).exists() or Path(source).suffix.lower() == ".json"):
        workflow = load_workflow(source, ["calibration"])
        return workflow.outputs.calibration, workflow.inputs.model
    document = text.parse_json(text.read_text(Path(source)), source)
    version = CalibrationFile.model_fields["schema_version"].default
    if not isinstance(document, dict) or document.get("schema_version") != version:
        raise InputError(f"{source} is not a {version} file")
    if faults := verify(document):
        raise InputError(f"{source} is damaged or was edited: {faults[0]}")
    file = CalibrationFile.from_dict(document)
    calibration, uuid = file.calibration, (file.provenance.nodes or {}).get("calibration")
    model = ModelData.with_weights(calibration.model_sha256, calibration.model) or calibration.model
    # Where this profile has the fit itself, results trace to it and not to a copy.
    node = orm.QueryBuilder().append(orm.Data, filters={"uuid": uuid}).first(flat=True) if uuid else None
    if node is None:
        return as_node(calibration, f"calibration of {calibration.model}"[:255]), model
    for fault in differences(calibration.to_dict(), calibration_from(content_of(node)).to_dict()):
        raise InputError(f"{source} was edited: {fault}")
    return node, model


def _holds(calibration: Predictor, model: ModelSpec, task: ElasticTask) -> bool:
    return not (model_mismatch(calibration, model) or protocol_mismatch(calibration, task))


def shipped_for(model: ModelSpec, task: ElasticTask) -> CalibrationFile | None:
    """The package's calibration for these weights and this protocol."""
    shipped = shipped_calibration(model)
    return shipped if shipped and _holds(shipped.calibration, model, task) else None


def _stored(model: ModelSpec, task: ElasticTask) -> Iterator[orm.Data]:
    """The `calibration` of each workflow that fitted one for these weights and this protocol, the newest first."""
    weights = {"attributes.model_sha256": model.sha256} if model.sha256 else {"attributes.model": model.name}
    query = orm.QueryBuilder().append(
        orm.WorkChainNode, filters={"process_type": "aiida.workflows:lupine.calibration"}, tag="workflow"
    )
    query.append(orm.Data, with_incoming="workflow", edge_filters={"label": "calibration"}, filters=weights, tag="fit")
    nodes = query.order_by({"fit": {"ctime": "desc"}}).all(flat=True)
    return (node for node in nodes if _holds(Predictor.from_dict(node.base.attributes.all), model, task))


def _shipped_node(file: CalibrationFile) -> orm.Data:
    label = f"the package's calibration of {file.model.name} ({file.provenance.workflow_uuid})"
    stored = orm.QueryBuilder().append(orm.ArrayData, filters={"label": label}).first(flat=True)
    return stored or as_node(file.calibration, label)


def _outdoes(node: orm.Data, shipped: CalibrationFile) -> bool:
    attributes = node.base.attributes
    return (
        bool(attributes.get("measured_on_own", None)) or attributes.get("n_crystals") > shipped.calibration.n_crystals
    )


def default_calibration(model: ModelSpec, task: ElasticTask) -> orm.Data | None:
    """The newest in the profile. The package's own gives way only to one that adds to its set, or has a larger one."""
    stored, shipped = _stored(model, task), shipped_for(model, task)
    if shipped is None:
        return next(stored, None)
    better = next((node for node in stored if _outdoes(node, shipped)), None)
    return _shipped_node(shipped) if better is None else better
