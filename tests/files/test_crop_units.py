"""Yields of root, fibre and pulse crops, in the units that their growers use."""

import pytest

from yieldops.errors import InputError


@pytest.mark.parametrize(
    ("crop", "header", "value", "kg_ha"),
    [
        ("Potatoes", "Yield (cwt/ac)", 450, 50_438),
        ("Sugarbeets", "Yield (tons/ac)", 30, 67_251),
        ("Lentils", "Yield (lb/ac)", 1200, 1345),
        ("Canola", "Yield (bu/ac)", 40, 2242),
        ("Cotton", "Yield (bales/ac)", 2, 2690),
        ("Algodão", "Produtividade (@/ha)", 300, 4500),
        ("Soja", "Produtividade (sc/ha)", 60, 3600),
        ("Arroz", "Produtividade (sacas/ha)", 170, 8500),
        ("Girasol", "Rendimiento (qq/ha)", 22, 2200),
        ("Chana", "Yield (quintals per acre)", 6, 1483),
        ("Mahindi", "Yield (90 kg bags/acre)", 15, 3336),
    ],
)
def test_customary_units(read, crop, header, value, kg_ha):
    table = read("yields", f"unit,crop,year,{header}\nA,{crop},2020,{value}").table
    assert table["yield_kg_ha"].item() == pytest.approx(kg_ha, abs=1)


@pytest.mark.parametrize(
    ("crop", "header", "value", "cause"),
    [
        ("sugar beet", "yield_t_ha", 750, "outside the plausible 8.00 to 130.00"),
        ("potato", "yield_lb_ac", 450, "outside the plausible 2.00 to 90.00"),
        ("potato", "yield_bu_ac", 450, "potato has no bushel weight"),
        ("corn", "yield_bales_ac", 2, "bales are of cotton, not of corn"),
    ],
)
def test_a_wrong_unit_is_refused(read, crop, header, value, cause):
    with pytest.raises(InputError, match=cause):
        read("yields", f"unit,crop,year,{header}\nA,{crop},2020,{value}")


def test_roots_are_never_corrected_for_moisture(read):
    text = "unit,crop,year,wet_yield_t_ha,moisture_pct\nA,potato,2020,45,78\nB,oats,2020,4.3,20"
    assert read("yields", text).table["yield_kg_ha"].tolist() == pytest.approx([45_000, 4000])


def test_an_import_says_what_it_takes_as_weighed_and_which_canola(read):
    found = read("yields", "unit,crop,year,yield_t_ha\nA,Canola,2020,2\nB,cotton,2020,3")
    assert found.table["crop"].tolist() == ["spring_canola", "cotton"]
    assert 'taken as seed cotton; if not, set weighed = "lint" under [crops.cotton]' in " ".join(found.notes)
    assert read("yields", "unit,crop,year,yield_t_ha\nA,Raps,2020,4").table["crop"].item() == "winter_canola"
