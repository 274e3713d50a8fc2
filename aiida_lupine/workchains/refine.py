"""Active learning: label what a screen is least sure of, refit, and screen again."""

from collections.abc import Mapping
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, while_

from aiida_lupine.calcfunctions import alloy_cells, alloy_fits, learning
from aiida_lupine.errors import InputError
from aiida_lupine.graph.fits import FIT_PARTS, present
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.queries.graph import load_workflow
from aiida_lupine.queries.screen import SCREEN_KINDS
from aiida_lupine.records.alloys import Round
from aiida_lupine.records.settings import DesignSettings, LearningSettings
from aiida_lupine.workchains.protocols import checked, load_protocol, settings_validator
from aiida_lupine.workchains.screen import STABILITY_PARTS, RankingWorkChain
from aiida_lupine.workchains.stages import all_reasons


def _tables_of(fit: orm.ArrayData) -> dict[str, orm.ArrayData]:
    return {label: node for label, node in inputs_of(fit.creator).items() if isinstance(node, orm.ArrayData)}


class RefineWorkChain(RankingWorkChain):
    """Gives a new screen. Each fit is a new node, and the old screen stays as it was."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        for name in (*FIT_PARTS, "phases", "anchors"):
            spec.input(f"previous.{name}", valid_type=orm.Data)
        for name in STABILITY_PARTS:
            spec.input(f"previous.{name}", valid_type=orm.Data, required=False)
        spec.input("learning", valid_type=orm.Dict, validator=settings_validator(LearningSettings))
        spec.outline(
            cls.setup,
            while_(cls.should_learn)(*cls.stage(cls.request_round), cls.refit),
            *cls.stage(cls.request_checks),
            cls.collect_checks,
            cls.moduli_stage(),
            cls.rank,
            cls.finish,
        )
        spec.output_namespace("rounds", valid_type=orm.Dict, dynamic=True, help="Sigma before and after each round.")

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        screen: str | int | orm.Node = "",
        *,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder that improves a stored screen where it is least sure, with that screen's model and settings.

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            screen: Its node, PK or UUID, or its JSON result file.
            protocol: Only `default` exists.
            overrides: Under `learning`: `rounds`, `batch`, `target_sigma` (meV/atom) and `seed`.
            **execution: Where and how the jobs run, as for `execution_builder`.
        """
        previous = load_workflow(screen, SCREEN_KINDS)
        inputs, outputs = inputs_of(previous), outputs_of(previous)
        if "labels" not in as_record(DesignSettings, inputs["design"]).sets:
            raise InputError("this screen was fitted to your own labels, which the model's cannot be added to")
        section = load_protocol("refine", protocol, overrides)["learning"]
        settings = checked(LearningSettings, section, temperature=outputs["scores"]["temperature"])
        builder = cls.execution_builder(f"refinement of {previous.label or previous.uuid}", code, **execution)
        kept = ("model", "second_model", "temperature", "design", "relaxation", "generator", "ladder", "objectives")
        builder.update(present(inputs, *kept), learning=as_node(settings))
        builder.previous = present(outputs, *FIT_PARTS, "phases", "anchors", *STABILITY_PARTS)
        return builder

    def setup(self) -> None:
        self.ctx.update(self.inputs.previous)
        self.ctx.round = 0
        self._measure()

    def _measure(self) -> None:
        self.ctx.measured = learning.measure_round(self.inputs.generator, self.inputs.learning, **self.fit)
        self.out(f"rounds.round_{self.ctx.round:02d}", self.ctx.measured)

    def should_learn(self) -> bool:
        settings, measured = as_record(LearningSettings, self.inputs.learning), as_record(Round, self.ctx.measured)
        return self.ctx.round < settings.rounds and measured.sigma95 > (settings.target_sigma or 0)

    def request_round(self) -> ExitCode | None:
        self.ctx.round += 1
        cells = learning.design_round(self.inputs.design, self.inputs.generator, self.inputs.learning, **self.fit)
        return self.request_cells(f"round {self.ctx.round}", cells)

    def refit(self) -> ExitCode | None:
        sets = self.gather()
        if reasons := all_reasons(sets):
            return self.fail(reasons)
        system, anchors, design = self.ctx.system, self.ctx.anchors, self.inputs.design
        batch = sets["relaxations"].results
        labels, relaxations = _tables_of(self.ctx.expansion), _tables_of(self.ctx.relaxation)
        # A relaxation starts on the shared lattice, so each cell teaches both models.
        labels[f"learnt_{len(labels):02d}"] = alloy_cells.tabulate_labels(system, anchors, **batch)
        relaxations[f"learnt_{len(relaxations):02d}"] = alloy_cells.tabulate_relaxations(system, **batch)
        self.ctx.expansion = alloy_fits.fit_expansion(system, design, **labels)
        self.ctx.relaxation = alloy_fits.fit_relaxation(system, anchors, design, **relaxations)
        held_out = alloy_cells.tabulate_labels(system, anchors, **sets["calibration"].results)
        self.ctx.sigma = alloy_fits.fit_sigma(self.ctx.expansion, held_out)
        self._measure()
        return None

    def request_checks(self) -> ExitCode | None:
        seen = [
            *_tables_of(self.ctx.expansion).values(),
            *_tables_of(self.ctx.relaxation).values(),
            self.ctx.sigma.creator.inputs.held_out,
        ]
        cells = learning.design_checks(
            self.ctx.system, self.inputs.design, **{f"table_{n}": each for n, each in enumerate(seen)}
        )
        return self.request_cells("checks", cells)

    def collect_checks(self) -> ExitCode | None:
        sets = self.gather()
        if reasons := all_reasons(sets):
            return self.fail(reasons)
        self.ctx.checks = alloy_cells.tabulate_relaxations(self.ctx.system, **sets["checks"].results)
        return None
