"""Finish what a dead foreground run left: stop its jobs, store the cases that they had ended, and close its nodes.

Any step may be interrupted too. The next command then goes on from there.
"""

import logging
import tempfile

from aiida import orm
from aiida.common import LinkType
from aiida.engine import ProcessState
from aiida.engine.daemon import execmanager
from aiida.engine.transports import TransportQueue
from aiida.transports import Transport
from plumpy import run_with_portal

from aiida_lupine.engine.bulk import Link, store_links, store_together
from aiida_lupine.engine.claims import open_claims
from aiida_lupine.engine.cleaning import remove_work_folder
from aiida_lupine.engine.jobs import WORKER_PARSER
from aiida_lupine.engine.orphans import stop_orphan

LOGGER = logging.getLogger("aiida_lupine")


async def take_over_dead_runs(transports: TransportQueue) -> None:
    for claim in open_claims():
        with claim.seized() as died:
            if not died:
                continue
            root = orm.QueryBuilder().append(orm.ProcessNode, filters={"uuid": claim.uuid}).first(flat=True)
            if root is None or await _take_over(root, transports):
                claim.settle()


async def _take_over(root: orm.ProcessNode, transports: TransportQueue) -> bool:
    """Whether all of it could be closed."""
    left = [node for node in (*root.called_descendants, root) if not node.is_sealed]
    if left:
        LOGGER.info(f"Run {root.pk} was interrupted. Stopping its jobs, and storing the cases that they finished.")
    by_computer: dict[int, list[orm.CalcJobNode]] = {}
    for node in left:
        if isinstance(node, orm.CalcJobNode) and node.get_remote_workdir() and not node.is_terminated:
            by_computer.setdefault(node.computer.pk, []).append(node)
        else:
            _close(node)
    for jobs in by_computer.values():
        try:
            async with transports.request_transport(jobs[0].get_authinfo()) as request:
                transport = await request
                for job in jobs:
                    await _collect(job, transport)
        except Exception as error:  # Each transport and scheduler has its own errors.
            computer = jobs[0].computer.label
            LOGGER.warning(f"Its jobs on {computer} are out of reach ({error}). The next run tries again.")
    return all(node.is_sealed for node in left)


async def _collect(job: orm.CalcJobNode, transport: Transport) -> None:
    await run_with_portal(stop_orphan, job, transport)
    is_worker = job.get_option("parser_name") == WORKER_PARSER
    if is_worker:
        await _store_results(job, transport)
    _close(job)
    if is_worker and "summary" in job.outputs:
        await remove_work_folder(job, transport)


async def _store_results(job: orm.CalcJobNode, transport: Transport) -> None:
    """As the job's own outputs, by its own parser."""
    with tempfile.TemporaryDirectory() as folder:
        if (retrieved := await execmanager.retrieve_calculation(job, transport, folder)) is not None:
            store_links([Link(job, retrieved, LinkType.CREATE, job.link_label_retrieved)])
        parser = job.get_parser_class()(job)
        parser.parse(retrieved_temporary_folder=folder)
    stored = set(job.base.links.get_outgoing().all_link_labels())
    outputs = {port.replace(".", "__"): node for port, node in parser.outputs.items()}
    links = [Link(job, node, LinkType.CREATE, label) for label, node in outputs.items() if label not in stored]
    store_together((link.target for link in links), links)


def _close(node: orm.ProcessNode) -> None:
    if not node.is_terminated:
        node.set_process_status("The command that ran it was interrupted.")
        node.set_process_state(ProcessState.KILLED)
    if isinstance(node, orm.CalcJobNode):
        node.delete_state()
    node.unpause()
    node.seal()
