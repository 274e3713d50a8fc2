"""A model's files go to each computer once, and every later job there links to them."""

from collections.abc import Mapping
from typing import Any

from aiida import orm
from aiida.engine import WorkChain, append_

from aiida_lupine.calculations.job import SendWeights
from aiida_lupine.calculations.resources import options_for
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.potentials.packages import missing_package
from aiida_lupine.profile import is_this_python


def _label(model: ModelData) -> str:
    """Equal for models whose files have the same content and the same names."""
    spec = model.spec
    return f"lupine.weights.{spec.fingerprint}{spec.files[0] if spec.provider == 'file' else ''}"[:255]


def model_fault(model: ModelData, code: orm.AbstractCode) -> str | None:
    """Why the code cannot run this model, as far as that is known before a job."""
    needs_package = model.spec.architecture != "Nequix"
    return model.trust_fault() or (missing_package(model.spec) if needs_package and is_this_python(code) else None)


def sent_weights(model: ModelData, computer: orm.Computer) -> orm.RemoteData | None:
    filters = {"label": _label(model), "dbcomputer_id": computer.pk}
    for transfer in orm.QueryBuilder().append(orm.Node, filters=filters).all(flat=True):
        if transfer.is_finished_ok and not transfer.outputs.remote_folder.is_cleaned:
            return transfer.outputs.remote_folder
    return None


def send_weights(chain: WorkChain, model: ModelData, computer: orm.Computer, options: Mapping[str, Any]) -> None:
    """Start the transfer, unless there is nothing to send. The workchain's next step waits for it."""
    if not model.spec.files or sent_weights(model, computer):
        return
    files = [["model", file, file] for file in model.spec.files]
    # Nothing is queued, but AiiDA still writes a job script, with resources that the scheduler must accept.
    resources = options_for(options, computer.scheduler_type)["resources"]
    transfer = chain.submit(
        SendWeights,
        source_nodes={"model": model},
        instructions=orm.Dict({"retrieve_files": False, "local_files": files}),
        metadata={
            "computer": computer,
            "label": _label(model),
            "call_link_label": "send_weights",
            "options": {"resources": resources},
        },
    )
    chain.to_context(transfers=append_(transfer))
