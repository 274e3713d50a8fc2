"""Whether, and from what temperature, alloys are single-phase."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, if_

from aiida_lupine.alloys.compositions import MOST_ELEMENTS, check_metals
from aiida_lupine.alloys.drive import check_temperature
from aiida_lupine.calcfunctions import stability
from aiida_lupine.calcfunctions.doubts import collect_dft_values, plan_dft_energies
from aiida_lupine.errors import InputError
from aiida_lupine.graph.dft_reference import OwnValues, learnt_value_nodes, own_value_nodes, shipped_table
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.potentials.names import CRYSTALS_MODEL, resolve_single
from aiida_lupine.readers.compositions import read_composition
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.stability import ResolvedDoubts, Verdicts
from aiida_lupine.records.tasks import DecorationsTask, RelaxTask
from aiida_lupine.reports.words import counted
from aiida_lupine.stability.elements import check_known
from aiida_lupine.workchains.dft import DftUser
from aiida_lupine.workchains.dft_inputs import DftRequest, announce_energies, dft_inputs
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


class PhasesWorkChain(DftUser):
    """Anchor an MLIP's energies to DFT, and find where each alloy is one solid solution."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData, serializer=ModelData.get, help="A node, or a name or path.")
        spec.input("compositions", valid_type=orm.List, help="Atomic fractions by element.")
        spec.input("temperature", valid_type=orm.Float, help="K, for `drive_dft`.")
        define_reference(spec)
        spec.input("scope", valid_type=orm.Dict, required=False, help="Elements and pairs; by default the alloys'.")
        spec.input_namespace(
            "learnt_values", valid_type=orm.Dict, required=False, help="Of earlier DFT. They join this run's own."
        )
        with_dft = if_(cls.wants_dft)(cls.run_dft, cls.check_stop, cls.take_dft)
        spec.outline(*cls.stage(cls.request_cells), cls.judge, with_dft, cls.finish)
        spec.output("reference", valid_type=orm.Dict, help="The DFT values that were used.")
        spec.output("thermodynamics", valid_type=orm.ArrayData, help="The free energies.")
        spec.output("verdicts", valid_type=orm.Dict, help="Its `rows` follow the compositions.")
        spec.output("verdicts_before_dft", valid_type=orm.Dict, required=False)
        spec.output("dft_checks", valid_type=orm.Dict, required=False, help="The model's energies beside DFT's.")

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        model: str | ModelSpec | None = None,
        compositions: str | Sequence[str | Mapping[str, float]] = (),
        *,
        temperature: float = 0.0,
        dft_values: OwnValues = (),
        dft: DftRequest | str | None = None,
        **execution: Any,
    ) -> Any:
        """A builder that finds whether, and from what temperature, alloys are single-phase.

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            model: A name, a weights file, a folder or `offline`; by default `nequix-oam-1`.
            compositions: Text such as `MoNbTaW`, or mappings from element to amount of atoms.
            temperature: For `drive_dft` (K).
            dft_values: Tables or `Dict` nodes with your own DFT energies (meV/atom), which come before the reference's.
            dft: Compute the energies that are worth most: for `"all"` alloys, for the `"uncertain"` ones, or as a
                `DftRequest` says.
            **execution: Where and how the jobs run, as for `execution_builder`.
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
        elements = set().union(*parsed)
        builder.update(dft_table=shipped_table(), dft_values=own)
        if dft is None:
            builder.dft_values = learnt_value_nodes(elements) | own
        else:
            cls.add_dft(builder, dft, elements)
        return builder

    @staticmethod
    def add_dft(builder: Any, request: DftRequest | str, elements: Collection[str]) -> None:
        """Earlier DFT has no say in the choice, so that the same command makes the same one, and reuses it all."""
        builder.update(dft=dft_inputs(request, builder, "energy", elements), learnt_values=learnt_value_nodes(elements))
        announce_energies(builder.dft, elements)

    def request_cells(self) -> ExitCode | None:
        scope = self.inputs.scope if "scope" in self.inputs else stability.scope_of(self.inputs.compositions)
        return self.request("elements, solutions and compounds", stability_requests(self, scope))

    def judge(self) -> ExitCode | None:
        groups = self.gather()
        if not groups["pure"].results:
            return self.fail(all_reasons(groups))
        self._judge_with(thermodynamics_of(self, groups))
        return None

    def _judge_with(self, thermodynamics: orm.ArrayData) -> None:
        self.ctx.thermodynamics = thermodynamics
        self.ctx.verdicts = stability.judge_alloys(thermodynamics, self.inputs.compositions, self.inputs.temperature)

    def run_dft(self) -> Any:
        ctx, relaxed = self.ctx, inputs_of(self.ctx.thermodynamics.creator.inputs.energies.creator)
        planned = plan_dft_energies(
            ctx.reference,
            ctx.thermodynamics,
            self.inputs.compositions,
            ctx.verdicts,
            self.inputs.dft.settings,
            **{name: relaxed[name] for name in ("pure", "compounds") if name in relaxed},
        )
        ctx.dft_plan = planned["plan"]
        return self.submit_dft(dict(planned.get("cells", {})))

    def take_dft(self) -> None:
        ctx, inputs = self.ctx, self.inputs
        found = collect_dft_values(ctx.dft_plan, inputs.dft.settings, **self.dft_outcomes())
        self.out_many({"verdicts_before_dft": ctx.verdicts, "dft_checks": found["checks"]})
        # In the order of their labels, so the user's own still win.
        values = {**inputs.get("learnt_values", {}), "new": found["values"], **inputs.get("dft_values", {})}
        ctx.reference = stability.select_reference(inputs.dft_table, ctx.scope, **values)
        energies = ctx.thermodynamics.creator.inputs.energies
        self._judge_with(stability.anchor_thermodynamics(ctx.reference, energies, ctx.scope))

    def finish(self) -> ExitCode | None:
        self.out_many({name: self.ctx[name] for name in ("reference", "thermodynamics", "verdicts")})
        failed = sum(bool(row.unjudged) for row in as_record(Verdicts, self.ctx.verdicts).rows)
        checks = as_record(ResolvedDoubts, self.outputs["dft_checks"]).rows if self.wants_dft() else []
        names = [counted(failed, "alloy")] * bool(failed) + [f"the DFT of {row.name}" for row in checks if row.reason]
        return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(names)) if names else None
