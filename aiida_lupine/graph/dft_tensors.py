"""The elastic tensors that this profile has computed by DFT, which teach its later runs."""

from aiida import orm

TENSOR_LABEL = "lupine.dft_tensor"


def learnt_tensors() -> list[orm.Dict]:
    """The newest first. A repeated run gives the same tensor again, and that counts once."""
    query = orm.QueryBuilder().append(orm.Dict, filters={"label": TENSOR_LABEL}, tag="tensor")
    oldest: dict[str, orm.Dict] = {}
    for node in query.order_by({"tensor": "ctime"}).all(flat=True):
        oldest.setdefault(f"{node['energy']:.6f} {node['k_vrh']:.3f}", node)
    return list(reversed(oldest.values()))
