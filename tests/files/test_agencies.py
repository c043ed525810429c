"""Official yields, in the layouts of their publishers. The figures are made up unless a file is shared."""

import json
import zipfile

import pytest
from pytest import approx

from tests.files.test_tables import workbook
from tests.shared_data import shared
from yieldops.errors import InputError


def harvests(found):
    rows = found.table.round({"yield_kg_ha": 1, "harvested_ha": 1}).fillna({"harvested_ha": 0})
    return sorted(map(tuple, rows[["unit", "crop", "year", "yield_kg_ha", "harvested_ha"]].values.tolist()))


FAOSTAT = """Area Code (M49),Area,Element Code,Element,Item,Year Code,Year,Unit,Value,Flag
'998,Arcadia,5312,Area harvested,Maize (corn),2020,2020,ha,2000,A
'998,Arcadia,5412,Yield,Maize (corn),2020,2020,kg/ha,8100.5,A
'998,Arcadia,5510,Production,Maize (corn),2020,2020,t,16201,A
'998,Arcadia,5412,Yield,Maize (corn),2021,2021,kg/ha,0,M
'998,Arcadia,5413,Yield,Hen eggs,2020,2020,No/An,200,A
'998,Arcadia,5111,Stocks,Goats,2020,2020,An,900,A
'998,Arcadia,5412,Yield,Mushrooms,2020,2020,kg/ha,2500000,A
"""


def test_faostat(read):
    found = read("yields", FAOSTAT)
    assert harvests(found) == [("Arcadia", "corn", 2020, 8100.5, 2000)]
    assert found.table[["row", "source"]].values.tolist() == [[3, "official"]]
    assert found.regions[["unit", "kind"]].values.tolist() == [["Arcadia", "region"]]


def test_faostat_with_a_column_for_each_year(read):
    wide = "Area,Item,Element,Unit,Y2019,Y2019F,Y2020,Y2020F\nArcadia,Soya beans,Yield,100 g/ha,25000,A,,M\n"
    assert harvests(read("yields", wide)) == [("Arcadia", "soybean", 2019, 2500, 0)]


def test_a_zip_with_tables_of_codes_beside_the_data(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("Crops_E_All_Data_(Normalized).csv", FAOSTAT)
        archive.writestr("Crops_E_Flags.csv", "Flag,Description\nA,Official")
    assert len(read("yields", tmp_path / "a.zip").table) == 1


def test_the_users_options_override_a_publishers_layout(read):
    columns = {"unit": "Area Code (M49)", "yield": "Value"}
    found = read("yields", FAOSTAT, columns=columns, where=[("element", "yield"), ("Item", "Maize (corn)")])
    assert found.table["yield_kg_ha"].tolist() == [8100.5]
    assert found.regions is None


EUROSTAT = """freq,crops,strucpro,geo\\TIME_PERIOD\t2020 \t2021 \t2022 
A,C1500,AR,XY11\t50.00 \t40.00 e\t: c
A,C1500,PR_HU_EU,XY11\t450.00 \t400.00 p\t300.00 
A,C1500,YI_HU_EU,EU27_2020\t7.50 \t7.50 \t7.50 
A,C1100,YI_HU_EU,XY11\t5.00 \t: \t: 
A,C1110,YI_HU_EU,XY11\t6.00 \t: \t: 
A,C1100,YI_HU_EU,XY12\t4.00 \t: \t: 
"""  # noqa: W291


def test_eurostat_works_out_regional_yields_and_takes_the_narrowest_wheat(read):
    assert harvests(read("yields", EUROSTAT, "a.tsv")) == [
        ("XY11", "corn", 2020, 9000, 50_000),
        ("XY11", "corn", 2021, 10_000, 40_000),
        ("XY11", "winter_wheat", 2020, 6000, 0),
        ("XY12", "winter_wheat", 2020, 4000, 0),
    ]


def test_eurostat_as_sdmx_and_json_stat(read):
    sdmx = "DATAFLOW,LAST UPDATE,freq,crops,strucpro,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG\n"
    sdmx += "ESTAT:APRO_CPSHR(1.0),01/02/25 23:00:00,A,I1130:Soya,YLD_HUMD_EU_T_HA,XY11:North,2021,3,p"
    codes = {"crops": ["I1130"], "strucpro": ["AR_THS_HA", "YLD_HUMD_EU_T_HA"], "geo": ["XY11"]}
    codes["time"] = ["2020", "2021"]
    dimensions = {name: {"category": {"index": {c: i for i, c in enumerate(v)}}} for name, v in codes.items()}
    stat = {"class": "dataset", "id": list(codes), "size": [1, 2, 1, 2], "value": {"3": 3}}
    for content, name in ((sdmx, "a.csv"), (json.dumps(stat | {"dimension": dimensions}), "a.json")):
        assert harvests(read("yields", content, name)) == [("XY11", "soybean", 2021, 3000, 0)]


def sidra_block(variable, *figures):
    return [
        ["Tabela 5457 - Área plantada, área colhida, quantidade produzida e rendimento médio"],
        [f"Variável - {variable}"],
        ["Cód.", "Município", "Ano x Produto das lavouras temporárias e permanentes"],
        ["Cód.", "Município", "2020", "", "2021"],
        ["Cód.", "Município", *["Milho (em grão)", "Soja (em grão)"] * 2],
        ["5100001", "Alfa (MT)", *figures],
        ["Fonte: IBGE - Produção Agrícola Municipal"],
        [],
    ]


SIDRA_YIELDS = sidra_block(
    "Rendimento médio da produção (Quilogramas por Hectare)", "6000", "2000", "X", "..."
)
SIDRA_AREAS = sidra_block("Área colhida (Hectares)", "100", "300", "-", "-")


@pytest.mark.parametrize("separator", ";,")
def test_sidra_with_several_header_rows_and_a_table_for_each_variable(read, separator):
    planted = sidra_block("Área plantada ou destinada à colheita (Hectares)", "900", "900", "900", "900")
    rows = [*planted, *SIDRA_AREAS, *SIDRA_YIELDS, ["Legenda"], ["0", "Zero resultante de um cálculo"]]
    found = read("yields", "\n".join(separator.join(f'"{cell}"' for cell in row) for row in rows))
    assert harvests(found) == [("5100001", "corn", 2020, 6000, 100), ("5100001", "soybean", 2020, 2000, 300)]
    assert found.regions["name"].tolist() == ["Alfa"]


def test_sidra_as_a_workbook_with_a_sheet_for_each_variable(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", Area=SIDRA_AREAS, Rendimento=SIDRA_YIELDS, Notas=[["Notas"]])
    found = read("yields", path)
    assert harvests(found) == [("5100001", "corn", 2020, 6000, 0), ("5100001", "soybean", 2020, 2000, 0)]


def test_sidra_as_a_workbook_with_merged_cells(read, tmp_path):
    rows = [["", "", *row[2:]] if i in (3, 4) else row for i, row in enumerate(SIDRA_YIELDS)]
    found = read(
        "yields", workbook(tmp_path / "a.xlsx", Area=SIDRA_AREAS, Rendimento=rows, Notas=[["Notas"]])
    )
    assert harvests(found) == [("5100001", "corn", 2020, 6000, 0), ("5100001", "soybean", 2020, 2000, 0)]


def test_sidra_by_name_with_the_crop_in_a_caption(read):
    content = "Variável - Rendimento médio da produção (Quilogramas por Hectare)\nProduto - Soja (em grão)\n"
    content += "Município;Ano\nMunicípio;2020;2021\nAlfa (MT);3300;2000\n"
    assert harvests(read("yields", content)) == [
        ("Alfa", "soybean", 2020, 3300, 0),
        ("Alfa", "soybean", 2021, 2000, 0),
    ]


def test_sidra_records(read):
    content = "NC,MN,V,D1C,D1N,D2C,D2N,D3C,D3N,D4C,D4N\n"
    content += "6,Quilogramas por Hectare,3100,5100001,Alfa (MT),2023,2023,"
    content += "112,Rendimento médio da produção,1,Soja (em grão)"
    assert harvests(read("yields", content)) == [("5100001", "soybean", 2023, 3100, 0)]


def test_statistics_canada_prefers_metric_and_spring_wheat_to_all_wheat(read):
    rows = [
        "REF_DATE,GEO,Harvest disposition,Type of crop,UOM,SCALAR_FACTOR,VALUE,STATUS",
        '2020,Prairie,Average yield (bushels per acre),"Wheat, spring",Bushels per acre,units,50,',
        '2020,Prairie,Average yield (kilograms per hectare),"Wheat, spring",kg/ha,units,3400,',
        '2020,Prairie,Harvested area (hectares),"Wheat, spring",Hectares,thousands,2,',
        '2020,Prairie,Seeded area (hectares),"Wheat, spring",Hectares,units,2500,',
        '2020,Prairie,Average yield (kilograms per hectare),"Wheat, all",Kilograms per hectare,units,3000,',
        "2020,Prairie,Average yield (bushels per acre),Barley,Bushels per acre,units,70,",
        "2021,Prairie,Average yield (bushels per acre),Barley,Bushels per acre,units,,F",
    ]
    assert harvests(read("yields", "\n".join(rows))) == [
        ("Prairie", "spring_barley", 2020, 3766.1, 0),
        ("Prairie", "spring_wheat", 2020, 3400, 2000),
    ]


def test_argentina_harvests_wheat_in_the_first_year_and_soybean_in_the_second(read):
    rows = [
        "Cultivo;Campaña;Provincia;Departamento;idProvincia;idDepartamento;"
        "Sup. Cosechada;Producción;Rendimiento",
        "Trigo total;2019/20;CORDOBA;ALFA;14;7;100;300;3000",
        "Soja total;2019/20;CORDOBA;ALFA;14;7;100;250;2500",
        "Soja total;2020/21;CORDOBA;ALFA;14;7;SD;SD;SD",
        "Soja total;2019/20;CORDOBA;SIN DEFINIR;14;0;100;100;1000",
    ]
    assert harvests(read("yields", "\n".join(rows), crop="spring_wheat")) == [
        ("14007", "soybean", 2020, 2500, 100),
        ("14007", "spring_wheat", 2019, 3000, 100),
    ]


def test_harveststat_adds_up_systems_and_heeds_its_flag(read):
    rows = [
        "fnid,admin_1,admin_2,product,season_name,harvest_year,crop_production_system,qc_flag,area,production,yield",
        "XY1,North,none,Maize,Annual,2019,irrigated,0,100,500,5",
        "XY1,North,none,Maize,Annual,2019,rainfed,0,300,300,1",
        "XY1,North,none,Maize,Annual,2020,All (PS),0,400,120,0.3",
        "XY1,North,none,Maize,Annual,2020,irrigated,0,10,50,5",
        "XY1,North,none,Maize,Annual,2021,All (PS),1,400,12000,30",
    ]
    found = read("yields", "\n".join(rows))
    assert harvests(found) == [("XY1", "corn", 2019, 2000, 400), ("XY1", "corn", 2020, 300, 400)]
    assert found.regions["name"].tolist() == ["North"]


def test_quick_stats_lite(read):
    rows = [
        "YEAR,LOCATION,STATE ANSI,COUNTY ANSI,REFERENCE PERIOD,COMMODITY,YIELD in BU / ACRE",
        '2018,"COLORADO, EAST, ADAMS",8,1,YEAR,CORN,100',
        '2018,"COLORADO, EAST, OTHER COUNTIES",8,,YEAR,CORN,90',
    ]
    found = read("yields", "\n".join(rows))
    assert harvests(found) == [("08001", "corn", 2018, 6276.8, 0)]
    assert found.regions[["name", "parent"]].values.tolist() == [["Adams", "CO"]]


@pytest.mark.parametrize(
    "content",
    [
        "Erträge\n;;;Winterweizen;Roggen\n;;;dt/ha;dt/ha\n2020;01;Nord;91,2;-\n____\n© Amt",
        "Erträge\n;;Feldfrüchte\n;;Winterweizen;Roggen\n;;dt/ha;dt/ha\n2020\n01;Nord;91,2;/\n",
        ",2020,,2021,\nRegion,Winter wheat (t/ha),Rye (t/ha),Winter wheat (t/ha),Rye (t/ha)\n01,9.12,,,\n",
        "Region,Crop,2020,,2021,\n,,Area (ha),Yield (t/ha),Area (ha),Yield (t/ha)\n01,Winter wheat,,9.12,,\n",
        "Erträge (dt/ha);;;\n;;;Fruchtarten\n;;;Winterweizen;Silomais\n2020;01;Nord;91,2;.\n",
        "Variável - Rendimento médio (kg/ha)\nProduto - Trigo (em grão)\nCód.,Município,2020\n01,Alfa,9120\n",
        "Cód.;Município;Ano;Variável x Produto\nCód.;Município;Ano;Rendimento médio (kg/ha)\n"
        "Cód.;Município;Ano;Trigo (em grão)\n01;Alfa;2020;9120\n",
        "region,year,Winter wheat yield (t/ha),Corn yield (bu/ac)\n01,2020,9.12,\n",
        "region,year,crop,indicator,value\n01,2020,winter wheat,Yield (t/ha),9.12\n01,2020,rye,Price,2\n",
    ],
)
def test_other_tables_with_crops_and_years_in_their_headers(read, content):
    assert harvests(read("yields", content)) == [("01", "winter_wheat", 2020, 9120, 0)]


def test_two_values_of_one_statistic_are_refused(read):
    content = "region,year,crop,indicator,value\na,2020,corn,Yield (t/ha),9\na,2020,corn,Yield (t/ha),7"
    with pytest.raises(InputError, match=r"rows 2 and 3 .*--where"):
        read("yields", content)


@pytest.mark.parametrize(
    ("name", "harvest"),
    [
        ("faostat/FAOSTAT_data.csv", ("Argentina", "winter_wheat", 2000, 2490.5)),
        ("faostat/Production_Crops_E_Oceania.csv", ("Australia", "corn", 1961, 2121.3)),
        ("eurostat/estat_apro_cpshr.tsv", ("HU33", "corn", 2022, 2589)),
        ("ibge/sidra_5457_soybean_brasilia_2024.json", ("5300108", "soybean", 2024, 3420)),
        ("statcan/3210035901_databaseLoadingData.csv", ("Canada", "spring_barley", 2016, 3900.6)),
        ("argentina/soja-serie-1941-2023.csv", ("06623", "soybean", 2024, 4035)),
        ("argentina/estimaciones_trigo_report.csv", ("06623", "winter_wheat", 1969, 1500)),
        ("harveststat/adm_crop_production_ZA.csv", ("ZA1994A109", "groundnuts_in_shell", 2002, 1500)),
    ],
)
def test_real_downloads(read, name, harvest):
    found = read("yields", shared(f"services/replies/{name}")).table.set_index(["unit", "crop", "year"])
    assert found["yield_kg_ha"].to_dict()[harvest[:3]] == approx(harvest[3], abs=0.6)
