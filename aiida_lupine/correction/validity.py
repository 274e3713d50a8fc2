"""A calibration holds for one set of weights and one protocol."""

from aiida_lupine.records.calibration import Predictor
from aiida_lupine.records.models import ModelSpec, are_same_weights
from aiida_lupine.records.tasks import ElasticTask


def weights_mismatch(calibration: Predictor, sha256: str | None) -> str | None:
    """Why a calibration does not hold for these weights, if it does not."""
    if calibration.model_sha256 is None or sha256 is None:
        return "a calibration is tied to the checksum of the weights, and this model has none"
    if are_same_weights(sha256, calibration.model_sha256):
        return None
    fitted_for = f"{calibration.model} ({calibration.model_sha256[:12]})"
    return f"the calibration is for the weights of {fitted_for}, not {sha256[:12]}"


def model_mismatch(calibration: Predictor, model: ModelSpec) -> str | None:
    """The same before any job. Weights that only the worker sees are known by their name until then."""
    if model.modality not in (None, calibration.model.rpartition("@")[2]):
        return f"the calibration is for {calibration.model}, not for {model.name}"
    if model.sha256 is not None or calibration.model_sha256 is None:
        return weights_mismatch(calibration, model.sha256)
    if model.name != calibration.model:
        return f"the calibration is for the weights of {calibration.model}, and {model.name} has no checksum to compare"
    return None


def protocol_mismatch(calibration: Predictor, task: ElasticTask) -> str | None:
    """Why a calibration does not hold for this task, if it does not."""
    if calibration.protocol.algorithm_version < task.moduli_unchanged_since:
        return "the calibration is for moduli as an earlier release computed them; run `calibrate` again"
    changed = [name for name, value in task if name != "max_steps" and getattr(calibration.protocol, name) != value]
    return f"the calibration is for another protocol: {', '.join(sorted(changed))} differs" if changed else None
