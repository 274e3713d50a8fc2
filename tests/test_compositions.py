import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiida_lupine.alloys.compositions import check_system
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.compositions import read_composition

MEANINGS = [
    (
        {"Mo": 0.62, "Ta": 0.38},
        "Mo62%Ta|Mo62% Ta|Ta, Mo 62%|Mo₆₂Ta₃₈|Mo₀.₆₂Ta₀.₃₈|Mo62 Ta bal.|Ta(bal.) Mo62|Ta-62Mo at%|Ta-62at.%Mo|"
        "Ta\N{EN DASH}62 at% Mo|62% Mo, 38% Ta|62% Mo, balance Ta|0.62Mo 0.38Ta|Mo62Ta38 (at.%)|Mo_62 Ta_38|"
        "mo62%ta|Mo 62 Ta 38|Mo=62%, Ta=bal|62Mo-38Ta at%|Mo62Tabal.|Mo62 Ta38 at%",
    ),
    # 10 / 183.84 mol of W to 90 / 180.948 of Ta.
    ({"Ta": 0.9014, "W": 0.0986}, "Ta-10W wt%|Ta-10wt%W|Ta-10 wt.% W|Ta90W10 (wt%)|W 10 wt%, Ta bal.|TA-10W WT%"),
    ({"Ti": 0.8620, "Al": 0.1020, "V": 0.0360}, "Ti-6Al-4V wt%|Ti-6Al-4V (mass%)|wt%: Al 6, V 4, Ti bal."),
    (
        {"Mo": 0.4, "Nb": 0.4, "W": 0.2},
        "(MoNb)0.8W0.2|(MoNb)80W20|[Mo50Nb50]80W20|(Mo0.5Nb0.5)4W|(MoNb)-20W at%|W20%(MoNb)|Mo2Nb2W|((MoNb)80W20)",
    ),
    ({"Nb": 0.5, "Al": 0.5}, "nbal|NBAL|NbAl"),
    ({"Ni": 0.75, "Al": 0.25}, "Ni3Al"),
    ({"Al": 0.2, "Co": 0.4, "Ni": 0.4}, "Al0.5CoNi"),
]


@pytest.mark.parametrize(("typed", "meant"), [(each, meant) for meant, all_ in MEANINGS for each in all_.split("|")])
def test_a_composition_needs_no_system(typed, meant):
    assert read_composition(typed) == pytest.approx(meant, abs=1e-4)


@pytest.mark.parametrize(
    "typed",
    [
        "Ta-10W",
        "Ti-6Al-4V",
        "Ti6Al4V",
        "TiAl6V4",
        "Ta-10%W",
        "90Ta-10W",
        "Ta 10W",
        "Ta 10 wt% W",
        "Ta10W wt%",
        "(MoTa)2W",
        "W0.1 Ta bal.",
    ],
)
def test_an_ambiguous_spelling_is_refused_with_two_that_read(typed):
    with pytest.raises(InputError, match="ambiguous") as refusal:
        read_composition(typed)
    one, other = re.search(r"Write '(.*)' or '(.*)'", str(refusal.value)).groups()
    assert read_composition(one) != pytest.approx(read_composition(other))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("Mo62%Ta20%", "add up to 82, not 100"),
        ("Mo120%Ta", "leaves no Ta"),
        ("Mo62%TaW", "only one can be the balance"),
        ("Ti-6wt%Al-4at%V", "mixes wt% and at%"),
        ("(MoNb)80W20 wt%", "atoms or weights"),
        ("(MoNb", "cannot read"),
        ("Mo1e999Ta", "not a number"),
        ("(" * 5000, "past the limit"),
        ({"Mo": "much"}, "not a number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_impossible_composition_names_the_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        read_composition(typed)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(["Mo", "W", "ta", "0", "10", ".5", "%", "wt%", "at%", "bal.", "-", " ", ",", *"()"])))
def test_any_text_gives_fractions_or_a_message(pieces):
    try:
        composition = read_composition("".join(pieces))
    except InputError:
        return
    assert sum(composition.values()) == pytest.approx(1)


@pytest.mark.parametrize("typed", ["MoNbTaW", "monbtaw", "MONBTAW", "MoNb, TaW", "Mo/Nb/Ta/W", "Mo\N{EN DASH}Nb Ta W"])
def test_elements_may_run_together(typed):
    assert text.elements(typed) == ["Mo", "Nb", "Ta", "W"]


@pytest.mark.parametrize("element", ["O", "C", "Si", "Ar"])
def test_a_system_holds_only_metals(element):
    with pytest.raises(InputError, match=f"{element} is not a metal"):
        check_system(["Al", "Sn", element])
