"""What a reader sees: the pages, their figures and the terminal's tables."""

import base64
import gzip
import hashlib
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from aiida_lupine.cli.terminal import show_table
from aiida_lupine.elasticity.directional import youngs_along, youngs_range
from aiida_lupine.elasticity.moduli import rotated
from aiida_lupine.elasticity.tensor import cubic_tensor
from aiida_lupine.records.stability import Named
from aiida_lupine.reports import page, write_report
from aiida_lupine.reports.point_labels import label_points
from aiida_lupine.reports.words import alloy_name, counted, reduced, without_empty_columns

C11, C12, C44 = 168.4, 121.4, 75.4  # Copper's


def cubic_youngs(direction):
    """Nye's closed form."""
    x, y, z = np.square(direction) / np.square(direction).sum()
    s11, s12 = np.array([C11 + C12, -C12]) / ((C11 - C12) * (C11 + 2 * C12))
    return 1 / (s11 - 2 * (s11 - s12 - 0.5 / C44) * (x * y + y * z + z * x))


@pytest.fixture
def stored():
    return json.loads(gzip.decompress((Path(__file__).parent / "archives" / "v0.1.0.json.gz").read_bytes()))


def page_of(result, folder):
    return write_report(result, folder)[1].read_text(encoding="utf-8")


def test_youngs_modulus_by_direction_is_the_closed_form_in_any_frame():
    directions = np.random.default_rng(0).normal(size=(20, 3))
    expected = list(map(cubic_youngs, directions))
    tensor, turn = cubic_tensor(C11, C12, C44), Rotation.from_rotvec([0.3, -0.9, 0.5]).as_matrix()
    assert youngs_along(tensor, directions) == pytest.approx(expected)
    assert youngs_along(rotated(tensor, turn), directions @ turn.T) == pytest.approx(expected)
    extremes = (cubic_youngs([1, 0, 0]), cubic_youngs([1, 1, 1]))
    assert youngs_range(rotated(tensor, turn)) == pytest.approx(extremes, rel=1e-3)


def test_one_crystal_has_its_polar_plot_and_its_reduced_formula(stored, tmp_path):
    crystal = next(each for each in stored["elastic"]["structures"] if each["status"] == "ok" and each["stable"])
    crystal |= {"formula": "Ti4C4", "name": "<i>a (b)", "elastic_tensor_ieee": cubic_tensor(C11, C12, C44).tolist()}
    shown = page_of(stored["elastic"] | {"structures": [crystal]}, tmp_path)
    assert "TiC: bulk modulus" in shown
    assert "Ti4C4" not in shown
    assert "Ti4C4" in (tmp_path / "elastic_results.json").read_text()
    assert "<i>a" not in shown
    assert "67 to 191 GPa" in shown
    *_, diagonal = re.findall(r'points="([^"]+)"', shown)
    radii = np.hypot(*np.array([point.split(",") for point in diagonal.split()], dtype=float).T)
    assert radii.max() / radii.min() == pytest.approx(cubic_youngs([1, 1, 1]) / cubic_youngs([1, 0, 0]), rel=0.01)


def test_words():
    formulas = {"Ti4C4": "TiC", "Al12O18": "Al2O3", "Cu4": "Cu", "SrTiO3": "SrTiO3", None: ""}
    assert {formula: reduced(formula) for formula in formulas} == formulas
    assert [counted(n, "crystal") for n in range(3)] == ["0 crystals", "1 crystal", "2 crystals"]
    assert alloy_name(Named(formula="Mo0.5W0.5", composition={"W": 0.5, "Mo": 0.5})) == "MoW"
    assert alloy_name(Named(formula="Mo0.4W0.6", composition={"W": 0.6, "Mo": 0.4})) == "Mo0.4W0.6"
    assert without_empty_columns([{"a": 0, "b": ""}, {"c": "x"}]) == [{"a": 0, "c": None}, {"a": None, "c": "x"}]


def assert_within(figure):
    FigureCanvasAgg(figure)
    drawn, whole = figure.get_tightbbox(), figure.bbox_inches
    assert (drawn.min >= whole.min).all()
    assert (drawn.max <= whole.max).all()
    # That box leaves out the length of the axes' labels.
    for label in (axis.label for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if axis.label.get_text()):
        assert figure.bbox.count_contains(label.get_window_extent().corners()) == 4, label


@pytest.mark.parametrize("workflow", ["benchmark", "calibration", "elastic", "screen"])
def test_no_label_leaves_its_figure(stored, workflow, monkeypatch, tmp_path):
    figures, save = [], Figure.savefig

    def checking(figure, *arguments, **options):
        figures.append(figure)
        assert_within(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", checking)
    if workflow == "elastic":
        stored[workflow]["structures"] *= 2  # One crystal has no figure.
    write_report(stored[workflow], tmp_path)
    assert figures


@pytest.mark.parametrize("count", [1, 3, 8])
def test_a_legend_of_long_names_stays_above_the_axes(count):
    axes = Figure(figsize=(7.2, 4.2)).add_axes((0.115, 0.135, 0.85, 0.775))
    for n in range(count):
        axes.plot([0, 1], label=f"TensorNet-PES-MatPES-PBE-2025.1-fine-tuned-on-oxides-{n}")
    page.legend_above(axes)
    assert_within(axes.figure)
    assert not axes.figure.legends[0].get_window_extent().overlaps(axes.bbox)


def test_crowded_points_get_labels_that_do_not_overlap():
    axes = Figure(figsize=(7.2, 4.2)).add_subplot(xlim=(0, 300), ylim=(0, 200))
    x, y = np.random.default_rng(0).normal((130, 50), 10, (12, 2)).T
    label_points(axes, ["Mo2W", "Cu", "SrTiO3"] * 4, x, y)
    assert_within(axes.figure)
    assert not any(a.overlaps(b) for a, b in combinations([text.get_window_extent() for text in axes.texts], 2))


def test_the_policy_admits_the_script_that_sorts_and_no_other(stored, tmp_path):
    shown = page_of(stored["ladder"], tmp_path)
    (script,) = re.findall(r"<script[^>]*>(.*?)</script>", shown, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'sha256-{digest}'\"" in shown


@pytest.mark.parametrize("width", [80, 100, 120])
def test_a_wide_table_fits_the_terminal_and_loses_no_cell(width, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(width))
    numbers = {f"a long heading {n} (GPa)": f"{n}01 ({n}00 to {n}02)" for n in range(1, 9)}
    phases = [f"Mo0.{n}Nb0.25Ta0.25" for n in range(10, 20)]
    show_table([{"alloy": "MoNbTa", **numbers, "otherwise forms": " ".join(phases)}])
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= width
    assert all(cell in printed for cell in (*numbers.values(), *phases))
