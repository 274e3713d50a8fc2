"""Whether, and from what temperature, alloys are single-phase."""

from collections.abc import Mapping, Sequence
from typing import Any

from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.alloys.compositions import MOST_ELEMENTS, check_metals
from aiida_lupine.alloys.drive import check_temperature
from aiida_lupine.calcfunctions import stability
from aiida_lupine.errors import InputError
from aiida_lupine.graph.dft_reference import OwnValues, own_value_nodes, shipped_table
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.potentials.names import CRYSTALS_MODEL, resolve_single
from aiida_lupine.readers.compositions import read_composition
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.stability import Verdicts
from aiida_lupine.records.tasks import DecorationsTask, RelaxTask
from aiida_lupine.stability.elements import check_known
from aiida_lupine.workchains.stages import CaseWorkChain, Gathered, Requests, all_reasons

MOST_COMPOSITIONS = 5_000
_FMAX, _MOST_STEPS = 0.02, 500  # eV/A


def define_reference(spec: Any, required: bool = True) -> None:
    spec.input(
        "dft_table", valid_type=orm.SinglefileData, required=required, help="The DFT reference, as gzipped JSON."
    )
    spec.input_namespace("dft_values", valid_type=orm.Dict, required=False, help="The user's own, which come first.")


def stability_requests(workchain: CaseWorkChain, scope: orm.Dict) -> Requests:
    """The cases that the free energies need. It puts `scope` and `reference` into the context."""
    inputs, context = workchain.inputs, workchain.ctx
    context.scope = scope
    context.reference = stability.select_reference(inputs.dft_table, scope, **inputs.get("dft_values", {}))
    tasks = {
        "pure": RelaxTask(fmax=0.002),
        "compounds": RelaxTask(fmax=_FMAX, max_steps=_MOST_STEPS),
        "solutions": DecorationsTask(fmax=_FMAX, max_steps=_MOST_STEPS),
    }
    cells = stability.build_stability_cells(context.reference, scope)
    return {name: workchain.cases(each, tasks[name]) for name, each in cells.items()}


def thermodynamics_of(workchain: CaseWorkChain, groups: Mapping[str, Gathered]) -> orm.ArrayData:
    """From the gathered groups of `stability_requests`."""
    results = {name: groups[name].results for name in ("pure", "compounds", "solutions") if name in groups}
    energies = stability.collect_model_energies(workchain.ctx.scope, **results)
    return stability.anchor_thermodynamics(workchain.ctx.reference, energies, workchain.ctx.scope)


class PhasesWorkChain(CaseWorkChain):
    """Anchor an MLIP's energies to DFT, and find where each alloy is one solid solution."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData, serializer=ModelData.get, help="A node, or a name or path.")
        spec.input("compositions", valid_type=orm.List, help="Atomic fractions by element.")
        spec.input("temperature", valid_type=orm.Float, help="K, for `drive_dft`.")
        define_reference(spec)
        spec.outline(*cls.stage(cls.request_cells), cls.judge)
        spec.output("reference", valid_type=orm.Dict, help="The DFT values that were used.")
        spec.output("thermodynamics", valid_type=orm.ArrayData, help="The free energies.")
        spec.output("verdicts", valid_type=orm.Dict, help="Its `rows` follow the compositions.")

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        model: str | ModelSpec | None = None,
        compositions: str | Sequence[str | Mapping[str, float]] = (),
        *,
        temperature: float = 0.0,
        dft_values: OwnValues = (),
        **execution: Any,
    ) -> Any:
        """A ready builder. `compositions` are text such as `MoNbTaW`, or mappings; `temperature` is in K.

        `dft_values` are tables or nodes with the user's own DFT energies.
        """
        check_temperature(temperature)
        listed = [compositions] if isinstance(compositions, str | Mapping) else compositions
        if not 1 <= len(listed) <= MOST_COMPOSITIONS:
            raise InputError(f"phases takes 1 to {MOST_COMPOSITIONS} compositions, not {len(listed)}")
        parsed = [read_composition(each) for each in listed]
        for each in parsed:
            check_metals(list(each))
            check_known(each)
            if len(each) > MOST_ELEMENTS:
                raise InputError(f"an alloy has at most {MOST_ELEMENTS} elements, not {len(each)}")
        own, node = own_value_nodes(dft_values), ModelData.get(resolve_single(model, CRYSTALS_MODEL))
        what = str(listed[0])[:100] if len(listed) == 1 else f"{len(listed)} alloys"
        builder = cls.execution_builder(f"phases of {what} by {node.label}", code, **execution)
        cls.check_models(builder, node)
        builder.update(model=node, compositions=orm.List(parsed), temperature=orm.Float(temperature))
        builder.update(dft_table=shipped_table(), dft_values=own)
        return builder

    def request_cells(self) -> ExitCode | None:
        scope = stability.scope_of(self.inputs.compositions)
        return self.request("elements, solutions and compounds", stability_requests(self, scope))

    def judge(self) -> ExitCode | None:
        groups = self.gather()
        if not groups["pure"].results:
            return self.fail(all_reasons(groups))
        thermodynamics = thermodynamics_of(self, groups)
        verdicts = stability.judge_alloys(thermodynamics, self.inputs.compositions, self.inputs.temperature)
        self.out_many({"reference": self.ctx.reference, "thermodynamics": thermodynamics, "verdicts": verdicts})
        if failed := sum(bool(row.unjudged) for row in as_record(Verdicts, verdicts).rows):
            return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=f"{failed} alloys")
        return None
