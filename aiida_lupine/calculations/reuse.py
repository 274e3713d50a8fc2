"""Which stored results of a model may stand for a case today.

A key holds what the submitting side knows. Two more things decide a result, and only the worker is sure of them:
weights that it loads by name, and the version of the makers' package where that does the arithmetic.
"""

import contextlib
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from aiida import orm

from aiida_lupine.graph.cases import StoredResult
from aiida_lupine.potentials.evaluators import uses_makers_package
from aiida_lupine.profile import is_this_python
from aiida_lupine.records.cases import JobSummary
from aiida_lupine.records.models import ModelSpec

_VERSIONS_EXTRA = "lupine_versions"


class _Signature(NamedTuple):
    sha256: str | None
    package_version: str | None
    """None where the makers' package did not do the arithmetic."""


def remember_versions(code: orm.AbstractCode, versions: Mapping[str, str]) -> None:
    """Note the packages that a job found in a Code's environment."""
    known = code.base.extras.get(_VERSIONS_EXTRA, {})
    if (updated := known | dict(versions)) != known:
        code.base.extras.set(_VERSIONS_EXTRA, updated)


def _version_in(code: orm.AbstractCode | None, package: str | None) -> str | None:
    """As it was last seen there."""
    if code is None or package is None:
        return None
    return code.base.extras.get(_VERSIONS_EXTRA, {}).get(package)


def refresh_versions(code: orm.AbstractCode, model: ModelSpec) -> None:
    """This Python needs no job to tell what it has."""
    if model.package and is_this_python(code):
        with contextlib.suppress(PackageNotFoundError):
            remember_versions(code, {model.package: version(model.package)})


def _signatures(jobs: set[int], model: ModelSpec) -> dict[int, _Signature]:
    query = orm.QueryBuilder().append(orm.Node, filters={"id": {"in": list(jobs)}}, project="id", tag="job")
    query.append(orm.Node, with_incoming="job", edge_filters={"label": "summary"}, project="attributes")
    signatures = {}
    for job, content in query.all():
        summary = JobSummary.from_dict(content)
        package = model.package if uses_makers_package(summary.evaluator) else None
        signatures[job] = _Signature(summary.model_sha256, summary.versions.get(package or ""))
    return signatures


def current_results(
    stored: Mapping[str, Sequence[StoredResult]], model: ModelSpec, code: orm.AbstractCode | None
) -> dict[str, orm.Data]:
    """By key, the newest result with the package version that `code` has, and the weights of the newest of those."""
    results = sorted(((key, each) for key in stored for each in stored[key]), key=lambda item: item[1].node.ctime)
    if not results:
        return {}
    signatures = _signatures({each.job for _, each in results}, model)
    wanted_version = _version_in(code, model.package) or signatures[results[-1][1].job].package_version
    results = [(key, each) for key, each in results if signatures[each.job].package_version in (None, wanted_version)]
    if not results:
        return {}
    wanted_weights = signatures[results[-1][1].job].sha256
    return {key: each.node for key, each in results if signatures[each.job].sha256 == wanted_weights}
