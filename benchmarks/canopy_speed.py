"""CPU time of features and canopy verdicts: python -m benchmarks.canopy_speed [FIELDS ...]

Every field grows corn in five seasons, with 40 clear views of four indices in each.
"""

import sys
import time
from datetime import date

import numpy as np
import pandas as pd

from tests.season.tables import calendar, crop_curve, make_inputs, steady_weather
from yieldops.alerts.canopy_drift import canopy_verdicts, season_curves
from yieldops.season.features import build_panel
from yieldops.season.inputs import Inputs

YEARS = range(2020, 2025)
VIEWS = 40
FIELDS_PER_CELL = 1000


def farm(fields: int) -> Inputs:
    random = np.random.default_rng(0)
    names = pd.Index([f"field-{number:07}" for number in range(fields)])
    passes = [pd.date_range(f"{year}-04-02", periods=VIEWS, freq="5D") for year in YEARS]
    days = passes[0].append(passes[1:]).as_unit("s")
    sown = random.integers(110, 140, fields)
    ndvi = crop_curve(days.day_of_year.to_numpy()[:, None] - sown).astype(np.float32).ravel()
    ndvi += random.standard_normal(len(ndvi), np.float32) / 100
    when = days.repeat(fields)
    observations = pd.DataFrame(
        {"unit": names.take(np.tile(np.arange(fields), len(days))), "date": when, "known_on": when}
    ).assign(sensor="sentinel-2", ndvi=ndvi, evi=ndvi * 0.8, ndre=ndvi * 0.7, ndmi=ndvi - 0.4)
    cells = (np.arange(fields) // FIELDS_PER_CELL).astype(str)
    weather = steady_weather("2005-01-01", "2024-12-31")
    place = {"latitude": random.uniform(40, 44, fields), "longitude": random.uniform(-96, -90, fields)}
    return make_inputs(
        calendar("corn", "US"),
        pd.MultiIndex.from_product([names, YEARS], names=["unit", "year"]).to_frame(index=False),
        observations,
        pd.concat(weather.assign(cell=cell) for cell in np.unique(cells)),
        units=pd.DataFrame({**place, "cell": cells}, index=names),
    )


def main() -> None:
    for fields in map(int, sys.argv[1:] or (100, 10_000, 100_000)):
        inputs = farm(fields)
        for job, *arguments in (
            (build_panel, date(2024, 10, 20)),
            (canopy_verdicts, date(2024, 8, 4)),
            (season_curves, date(2024, 8, 4), inputs.units.index[:20]),
        ):
            start = time.process_time()
            job(inputs, *arguments)
            print(f"{fields:>8,} fields  {job.__name__:<16}{time.process_time() - start:6.2f} s")


if __name__ == "__main__":
    main()
