import pytest
from aiida import engine, orm
from aiida.common import UniquenessError

from aiida_lupine.engine.links import calcfunction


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
