"""The overrides of AiiDA's private parts change the speed, and not what is stored."""

import asyncio
import functools
import json
import re
import signal
from collections import Counter

import pytest
from aiida import engine, orm
from aiida.common import UniquenessError
from aiida.manage import get_manager
from aiida.plugins import WorkflowFactory
from ase.build import bulk

from aiida_lupine import launch
from aiida_lupine.engine.links import calcfunction, cheap_commits
from aiida_lupine.errors import InputError
from aiida_lupine.queries.workflows import workflow_results


def split(whole, **parts):
    return {"first": orm.Int(whole.value // 2), "more": {"second": orm.Int(len(parts))}}


def twice(whole):
    return {"first": (node := orm.Int(1)), "second": node}


def test_quick_links_give_aiidas_graph(profile):
    stored = orm.Dict({"a": 1}).store()

    def graph(decorator):
        _, node = decorator(split).run_get_node(
            orm.Int(4), same=stored, nested={"again": stored, "new": orm.Dict({"a": 1})}
        )
        links = (*node.base.links.get_incoming(), *node.base.links.get_outgoing())
        return sorted((link.link_label, link.link_type.value, link.node.base.caching.get_hash()) for link in links)

    assert len(graph(calcfunction)) == 6
    assert graph(calcfunction) == graph(engine.calcfunction)


def test_a_node_still_cannot_be_created_twice(profile):
    with pytest.raises((ValueError, UniquenessError)):
        calcfunction(twice)(orm.Int(1))


def test_cheap_commits_may_nest_and_end_in_any_order(profile):
    session = get_manager().get_profile_storage().get_session()
    first, second = cheap_commits(), cheap_commits()
    first.__enter__()
    with cheap_commits():
        second.__enter__()
    first.__exit__(None, None, None)
    assert not session.expire_on_commit
    second.__exit__(None, None, None)
    assert session.expire_on_commit


DESCRIBE_A_FRESH_PROFILE = """
import json, sys
from pathlib import Path

from aiida import engine, orm
from aiida.plugins import WorkflowFactory
from ase.build import bulk

from aiida_lupine import launch, profile
from aiida_lupine.engine.links import QuickLinks

checkpoint, out = sys.argv[1:]
profile.load_profile(create=True)
for model, crystals in (("EMT", [bulk("Cu"), bulk("Al"), bulk("W")]), (checkpoint, [bulk("Mo")])):
    launch.run(
        WorkflowFactory("lupine.elastic").get_builder_from_protocol(
            model=model, structures=crystals, max_jobs=1, overrides={"task": {"max_steps": 40}}
        )
    )
nodes = {
    node.uuid: {
        "type": [node.node_type, node.process_type, node.label],
        "attributes": node.base.attributes.all,
        "files": sorted(str(root / name) for root, _, names in node.base.repository.walk() for name in names),
        "incoming": [[kind.value, label, source.uuid] for source, kind, label in node.base.links.get_incoming()],
    }
    for node in orm.QueryBuilder().append(orm.Node).all(flat=True)
}
overridden = QuickLinks.update_outputs is not engine.Process.update_outputs
Path(out).write_text(json.dumps({"nodes": nodes, "overridden": overridden}))
"""
OF_ONE_RUN = {"versions", "job_id", "last_job_info", "scheduler_lastchecktime", "remote_workdir", "remote_path"}
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def without_times_and_ids(value):
    if isinstance(value, dict):
        kept = (key for key in value if key not in OF_ONE_RUN and "seconds" not in key.split("_"))
        return {key: without_times_and_ids(value[key]) for key in kept}
    if isinstance(value, list):
        return list(map(without_times_and_ids, value))
    return UUID.sub("uuid", value) if isinstance(value, str) else value


def canonical(nodes):
    """Each node as text, with a digest of each parent's text in place of its UUID, so that all its history counts."""

    @functools.cache
    def describe(uuid):
        node = nodes[uuid]
        incoming = [[kind, label, hash(describe(source))] for kind, label, source in node["incoming"]]
        return json.dumps(without_times_and_ids(node) | {"incoming": sorted(incoming)}, sort_keys=True)

    return Counter(map(describe, nodes))


def test_the_graph_is_the_same_without_the_overrides(shell, generate_checkpoint, tmp_path):
    checkpoint = generate_checkpoint("M3GNet", nblocks=1)

    def stored(plain):
        home, out = tmp_path / f"aiida-{plain}", tmp_path / f"graph-{plain}.json"
        home.mkdir()
        shell(
            "python", "-c", DESCRIBE_A_FRESH_PROFILE, checkpoint, out, AIIDA_PATH=home, AIIDA_LUPINE_PLAIN_ENGINE=plain
        )
        described = json.loads(out.read_text())
        assert described["overridden"] == (not plain)
        return described["nodes"]

    quick, plain = stored(plain=0), stored(plain=1)
    node_types, process_types, _ = zip(*(node["type"] for node in quick.values()), strict=True)
    assert {orm.CalcFunctionNode.class_node_type, orm.WorkChainNode.class_node_type} <= set(node_types)
    assert {"aiida.calculations:lupine.worker", "aiida.calculations:lupine.send_weights"} <= set(process_types)
    assert canonical(quick) == canonical(plain)


class UsersWorkChain(engine.WorkChain):
    @classmethod
    def define(cls, spec):
        super().define(spec)
        spec.input("crystal", valid_type=orm.StructureData)
        spec.outline(cls.compute, cls.pass_on)
        spec.outputs.dynamic = True

    def compute(self):
        builder = WorkflowFactory("lupine.elastic").get_builder_from_protocol(
            model="EMT", structures=[self.inputs.crystal]
        )
        return engine.ToContext(elastic=self.submit(builder))

    def pass_on(self):
        self.out("summary", self.ctx.elastic.outputs.summary)


@pytest.mark.parametrize(
    ("run", "edge"),
    [(launch.run, 3.91), (lambda builder: engine.run_get_node(builder).node, 3.92)],
    ids=["ours", "aiida"],
)
def test_a_users_workchain_can_submit_ours(profile, run, edge):
    builder = UsersWorkChain.get_builder()
    builder.crystal = orm.StructureData(ase=bulk("Pt", a=edge))
    node = run(builder)
    (elastic,) = node.called
    assert node.is_finished_ok
    assert node.outputs.summary.uuid == elastic.outputs.summary.uuid
    assert any(isinstance(each, orm.CalcJobNode) for each in elastic.called_descendants)
    assert workflow_results(elastic)["structures"][0]["k_vrh"] > 0


@calcfunction
def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)
    return orm.Int(1)


class Interrupted(engine.WorkChain):
    @classmethod
    def define(cls, spec):
        super().define(spec)
        spec.outline(cls.fit)

    def fit(self):
        press_ctrl_c()


def test_ctrl_c_lets_a_calcfunction_finish(profile):
    (function,) = launch.run(Interrupted.get_builder()).called
    assert function.is_finished_ok


def test_a_run_leaves_the_callers_loop_runner_and_signals_alone(profile):
    def state():
        return asyncio.current_task(), get_manager()._runner, signal.getsignal(signal.SIGINT)

    async def caller():
        before = state()
        assert launch.run(Interrupted.get_builder()).is_finished_ok
        with pytest.raises(InputError, match="crystal"):
            launch.run(UsersWorkChain.get_builder())
        await asyncio.sleep(0)
        assert state() == before

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as outer:
        outer.run(caller())


IN_A_THREAD = """
from concurrent.futures import ThreadPoolExecutor

from aiida.plugins import WorkflowFactory
from ase.build import bulk

from aiida_lupine import launch, profile

def compute():
    profile.load_profile(create=True)
    builder = WorkflowFactory("lupine.elastic").get_builder_from_protocol(model="EMT", structures=[bulk("Cu")])
    return launch.run(builder).exit_status

print(ThreadPoolExecutor().submit(compute).result())
"""


def test_a_run_needs_no_main_thread(shell, tmp_path):
    assert shell("python", "-c", IN_A_THREAD, AIIDA_PATH=tmp_path).stdout.splitlines()[-1] == "0"
