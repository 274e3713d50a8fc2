"""The quick rounding, hashing and reading give what AiiDA's own do."""

import numpy as np
import pytest
from aiida import orm
from aiida.common import ValidationError
from aiida.common.hashing import make_hash
from aiida.orm.implementation.utils import clean_value
from ase.build import bulk

from aiida_lupine import launch
from aiida_lupine.engine.fields import attributes_of
from aiida_lupine.engine.hashes import cleaned, hash_of
from aiida_lupine.graph.structures import to_node
from aiida_lupine.graph.walks import data_ancestors
from aiida_lupine.queries.audit import check_origins
from aiida_lupine.workchains.elastic import ElasticWorkChain

AWKWARD = [
    [1, 1.0, True, "1", 0, 0.0, -0.0, False, None, ""],
    [1 / 3, 1e-300, 1e14, 99999999999999.9, -2.5e20, 10**30],
    {"b": {}, "a": [[], [[]]], "é": {"z": 0.1 + 0.2, "y": (1, 2.0)}},
    {"array": np.arange(3) / 7, "float": np.float64(2 / 3), "int": np.int64(4)},
]


@pytest.mark.parametrize("value", AWKWARD)
def test_values_are_rounded_and_hashed_as_by_aiida(value):
    expected = clean_value(value)
    assert repr(cleaned(value)) == repr(expected)
    assert hash_of(expected) == make_hash(expected)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), object()])
def test_what_aiida_cannot_store_is_refused(value):
    with pytest.raises(ValidationError):
        cleaned({"a": [value]})


def test_every_node_of_a_campaign_has_the_hash_that_aiida_computes(profile, emt):
    hashed, unhashed = (to_node(bulk("Cu", a=a)).store() for a in (3.5713, 3.5714))
    unhashed.base.caching.clear_hash()
    structures = [hashed, unhashed, bulk("Al", a=4.0123)]
    workflow = launch.run(ElasticWorkChain.get_builder_from_protocol(model=emt, structures=structures))
    assert workflow.is_finished_ok
    history = data_ancestors(workflow.base.links.get_outgoing().all_nodes())
    assert {orm.WorkChainNode, orm.CalcJobNode, orm.CalcFunctionNode} <= set(map(type, history))
    for node in [workflow, *history]:
        assert node.pk == unhashed.pk or node.base.caching.get_hash() == node.base.caching.compute_hash(), node


def test_changing_what_was_read_leaves_the_node_alone(profile):
    node = orm.Dict({"rows": [{"a": 1}]}).store()
    attributes_of(node)["rows"][0]["a"] = 2
    assert attributes_of(node) == {"rows": [{"a": 1}]}


def test_the_audit_finds_a_result_that_no_job_made(profile):
    forged = orm.Dict({"key": "forged"}, label="lupine.case.forged").store()
    named_alike = orm.Dict(label="lupine.case.mine").store()
    assert list(check_origins([forged, named_alike])) == [f"result {forged.uuid} was not made by a job"]
    forged.label = ""
