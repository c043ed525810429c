"""Encoders on the real Bavarian wheat fields, through `yieldops compare`: python -m benchmarks.embeddings

The fields have no parents, so those within a kilometre of one another are made a site, to be left out whole.
"""

import geopandas as gpd
import pandas as pd
from scipy.cluster.hierarchy import fclusterdata

from benchmarks.home import scratch_home
from tests.shared_data import shared

SITE_M = 1000


def main() -> None:
    fields = gpd.read_file(shared("data/bavaria/units.geojson"))
    centres = fields.to_crs(fields.estimate_utm_crs()).centroid.get_coordinates()
    fields["parent"] = [f"site {number}" for number in fclusterdata(centres, SITE_M, "distance")]
    with scratch_home() as home:
        fields.to_file(home.path / "units.geojson")
        home("import", "units", home.path / "units.geojson")
        for kind in ("seasons", "yields"):
            home("import", kind, shared(f"data/bavaria/{kind}.csv"))
        home("import", "scenes", shared("data/bavaria/scenes/items.json"))
        home("run", "--as-of", "2018-08-30")
        home("compare", "embeddings", "--crop", "winter_wheat", "--out", home.path / "table.csv")
        table = pd.read_csv(home.path / "table.csv")
    columns = [
        "lens",
        "features",
        "learner",
        "rows",
        "rmse_kg_ha",
        "naive_rmse_kg_ha",
        "r2",
        "p_same_as_best",
    ]
    print(f"{fields['parent'].nunique()} sites")
    print(table.sort_values(["lens", "features"])[columns].round(2).to_string(index=False))


if __name__ == "__main__":
    main()
