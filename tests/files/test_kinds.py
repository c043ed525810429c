"""What each kind of table means."""

import pandas as pd
import pytest
from pytest import approx

from tests.shared_data import shared
from yieldops.errors import InputError
from yieldops.files.agencies.quickstats import quickstats_yields

YIELDS = "unit,crop,year,{}\na,corn,2020,{}\n"


@pytest.mark.parametrize(
    ("header", "cell", "options", "kg_ha"),
    [
        ("yield_bu_ac", "200", {}, 12_553.6),
        ("Dry Yield (bu/acre)", "200", {}, 12_553.6),
        ("Ertrag dt/ha", "95", {}, 9500),
        ("Урожайність (ц/га)", "95", {}, 9500),  # noqa: RUF001
        ("yield (t/feddan)", "4.2", {}, 10_000),
        ("yield (kg ha-1)", '"9,500"', {}, 9500),
        ("yield_lb_ac", "10000", {}, 11_208.5),
        ("yield", "9.5", {"yield_unit": "t/ha"}, 9500),
        ("yield,uom", "9.5,t/ha", {}, 9500),
        ("yield_bu_ac,yield_kg_ha", "151.4,9500", {}, 9500),
    ],
)
def test_yield_units(read, header, cell, options, kg_ha):
    assert read("yields", YIELDS.format(header, cell), **options).table["yield_kg_ha"][0] == approx(
        kg_ha, abs=0.1
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (YIELDS.format("yield", 180), "does not state its unit; give --yield-unit"),
        (YIELDS.format("yield_t_ha", 180), "180.00 t/ha, outside the plausible"),
        (YIELDS.format("yield_kg_ha", 9.5), "outside the plausible"),
        (YIELDS.format("yield_bu_ac", "9\nb,corn,2020,11\nc,corn,2020,12"), "look like t/ha"),
        (YIELDS.format("yield_t_ha", "180 bu/ac"), "row 2: .*another unit"),
        (YIELDS.format("yield_t_ha,yield_bu_ac", "9,200"), "row 2: .*disagree"),
        (YIELDS.format("yield_t_ha", -3), "row 2: the yield is negative"),
        (YIELDS.format("yield_t_ha,known_on", "9,2019-12-01"), "cannot have been known"),
        (YIELDS.format("yield_t_ha", 9).replace("2020", "2026"), "in the future"),
    ],
)
def test_yields_are_never_guessed(read, content, message):
    with pytest.raises(InputError, match=message):
        read("yields", content)


def test_zeros_and_outliers(read):
    rows = ["a,0,0", "b,0,5", "c,9,5", "d,10,", "e,90,5", "f,-999,5"]
    found = read("yields", "\n".join(["unit,yield_t_ha,harvested_ha", *rows]), crop="maize", year=2020).table
    assert dict(zip(found["unit"], found["yield_kg_ha"], strict=True)) == {
        "b": 0,
        "c": 9e3,
        "d": 1e4,
        "e": 9e4,
    }


def test_a_column_called_unit_may_hold_the_unit_of_measure(read):
    found = read("yields", "Field,Crop,Year,Yield,Unit\nA,Soybeans,2020,50,bu/ac\nB,Corn,2020,9,t/ha").table
    assert found["unit"].tolist() == ["A", "B"]
    assert found["yield_kg_ha"].tolist() == approx([3362.55, 9000])


def test_wide_yields(read):
    found = read("yields", "fips,2019,2020\n8001,9,\n19001,10,11", crop="corn", yield_unit="t/ha").table
    assert found[["row", "unit", "year", "yield_kg_ha"]].values.tolist() == [
        [2, "08001", 2019, 9000],
        [3, "19001", 2019, 10_000],
        [3, "19001", 2020, 11_000],
    ]


def test_cybench(read):
    content = "crop_name,country_code,adm_id,season_name,harvest_year,yield,harvest_area\n"
    content += "wheat,NL,NL11,N/A,2020,8.5,300"
    found = read("yields", content)
    assert found.table.iloc[0, 1:8].tolist() == ["NL11", "winter_wheat", "wheat", 2020, "", 8500, 300]
    assert read("yields", content, crop="spring wheat").table["crop"][0] == "spring_wheat"
    meteo = "crop_name,adm_id,date,tmin,tmax,prec,rad\nwheat,NL11,20200101,1,5,2,3500000"
    assert read("weather", meteo).table.iloc[0, 4:8].tolist() == [5, 1, 2, 3.5]


def test_quick_stats_exports(read):
    corn = read("yields", shared("data/files/quickstats/corn_yield_county_2012.csv")).table.set_index("unit")
    assert len(corn) == 1686
    assert corn.loc["01011", "yield_kg_ha"] == approx(142 * 62.768)
    with pytest.raises(InputError, match="ACRES HARVESTED"):
        read("yields", shared("data/files/quickstats/corn_acres_harvested_census_2017.csv"))


def test_quick_stats_rows_join_acres_and_keep_forecasts_apart():
    yields, acres = "CORN, GRAIN - YIELD, MEASURED IN BU / ACRE", "CORN, GRAIN - ACRES HARVESTED"
    rows = pd.DataFrame(
        [
            (yields, "COUNTY", "001", "YEAR", "200"),
            (acres, "COUNTY", "001", "YEAR", "10,000"),
            (yields.replace("GRAIN", "GRAIN, IRRIGATED"), "COUNTY", "001", "YEAR", "250"),
            (yields, "COUNTY", "003", "YEAR", "      (D)"),
            (yields, "COUNTY", "998", "YEAR", "150"),
            (yields, "STATE", "", "YEAR - AUG FORECAST", "100"),
        ],
        columns=["short_desc", "agg_level_desc", "county_code", "reference_period_desc", "Value"],
    ).assign(state_fips_code="19", year=2020)
    found = quickstats_yields(rows)
    assert found["unit"].tolist() == ["19001", "19001"]
    assert found["irrigated"].tolist() == [pd.NA, True]
    assert found.loc[0, ["yield_kg_ha", "harvested_ha"]].tolist() == approx([12_553.6, 4046.8564])
    assert quickstats_yields(pd.DataFrame()).empty


def test_seasons_wide_with_other_crops_and_blanks(read):
    found = read("seasons", "field,Crop2023,2024 crop\na,Alfalfa,Soybeans\nb,,Winter Wheat")
    assert found.table[["unit", "year", "crop"]].values.tolist() == [
        ["a", 2023, "alfalfa"],
        ["a", 2024, "soybean"],
        ["b", 2024, "winter_wheat"],
    ]
    assert any("alfalfa" in note for note in found.notes)


def test_the_sowing_date_says_which_wheat(read):
    content = "unit,crop,year,planting date\na,wheat,2024,2023-10-01\nb,wheat,2024,2024-04-10"
    assert read("seasons", content).table["crop"].tolist() == ["winter_wheat", "spring_wheat"]


@pytest.mark.parametrize("days", ["2024-05-01,2024-04-01", "2021-05-01,", ",2023-07-01"])
def test_season_dates_must_fit(read, days):
    with pytest.raises(InputError, match=r"row 2: .*(not after|does not fit)"):
        read("seasons", f"unit,crop,year,sown_on,harvested_on\na,corn,2024,{days}")


@pytest.mark.parametrize(
    "content",
    [
        "date,tmax_c,tmin_c,precip_mm\n2020-07-01,30,10,25.4",
        "date,tmax,tmin,rain\n2020-07-01,30,10,25.4",
        "Date,ppt (inches),tmin (degrees F),tmax (degrees F)\n2020-07-01,1,50,86",
        "DATE,TMAX,TMIN,precip_in\n2020-07-01,86,50,1",
        "year,yday,prcp (mm/day),tmax (deg c),tmin (deg c)\n2020,183,25.4,30,10",
        "-BEGIN HEADER-\nNASA/POWER\n-END HEADER-\n"
        "YEAR,MO,DY,T2M_MAX,T2M_MIN,PRECTOTCORR\n2020,7,1,30,10,25.4",
        "latitude,longitude\n1,2\n\n"
        "time,temperature_2m_max (°C),temperature_2m_min (°C),precipitation_sum (mm)\n"
        "2020-07-01,30,10,25.4",
    ],
)
def test_weather_as_services_export_it(read, content):
    [row] = read("weather", content, unit="home").table.itertuples()
    assert (row.unit, row.date) == ("home", pd.Timestamp("2020-07-01"))
    assert (row.tmax_c, row.tmin_c, row.precip_mm) == approx((30, 10, 25.4))


def test_missing_weather_is_not_zero(read):
    rows = ["2020-07-01,30,-999,T", "2020-07-02,300,10,", "2020-07-03,30,10,M"]
    found = read("weather", "\n".join(["date,tmax_c,tmin_c,precip_mm", *rows]), unit="a").table
    assert found[["tmax_c", "tmin_c", "precip_mm"]].fillna(-1).values.tolist() == [
        [30, -1, 0],
        [-1, 10, -1],
        [30, 10, -1],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,tmax,tmin,precip\n2020-01-01,30,10,1", "does not state its unit.*tmax_f=tmax"),
        ("date,tmax,tmin,precip\n2020-07-01,86,65,1", "does not state its unit.*precip_in=precip"),
        ("date,tmax_c,tmin_c,precip_mm\n2020-07-01,86,60,1\n2020-07-02,88,60,1", "outside the possible"),
        ("date,tmax_c,tmin_c,precip_mm\n2020-07-01,10,30,1\n2020-07-02,10,30,1", "swapped"),
        ("date,tmax_c,tmin_c,precip_mm\n2030-07-01,30,10,1", "in the future"),
    ],
)
def test_weather_faults(read, content, message):
    with pytest.raises(InputError, match=message):
        read("weather", content, unit="a")


def test_observations_keep_only_series(read):
    content = ",system:index,unit,date,year,NDVI,comment,cloudy\n0,1_a,a,2020-06-01,2020,0.5,fine,no"
    assert read("observations", content).table.columns.tolist() == ["row", "unit", "date", "known_on", "ndvi"]


def test_long_observations_become_columns(read):
    found = read("observations", "unit,date,variable,value\na,2020-06-01,NDVI,0.5\na,2020-06-01,LAI,2").table
    assert found[["ndvi", "lai"]].values.tolist() == [[0.5, 2]]


def test_scaled_or_foreseen_observations_are_refused(read):
    with pytest.raises(InputError, match="scaled"):
        read("observations", "unit,date,ndvi\na,2020-06-01,5000")
    with pytest.raises(InputError, match="cannot have been known"):
        read("observations", "unit,date,known_on,ndvi\na,2020-06-01,2020-05-01,0.5")


def test_features_need_their_day_and_leave_out_the_answer(read):
    with pytest.raises(InputError, match="no column for known_on"):
        read("features", "unit,crop,year,rain\na,corn,2020,5")
    found = read("features", "unit,crop,year,known_on,Rain (mm),yield_t_ha\na,corn,2020,2020-08-01,5,9").table
    assert found.columns[-2:].tolist() == ["known_on", "rain_mm"]


def test_quick_stats_as_the_api_saves_it(read):
    header = "reference_period_desc,agg_level_desc,state_fips_code,county_code,year,short_desc,Value"
    content = f'{header}\nYEAR,COUNTY,19,001,2020,"SOYBEANS - YIELD, MEASURED IN BU / ACRE",50'
    assert read("yields", content).table.iloc[0, 1:4].tolist() == ["19001", "soybean", 2020]
