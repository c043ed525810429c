"""Whole commands that keep records, for 3,000 fields with ten harvests each and for ten times as many."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.home import scratch_home
from benchmarks.rows import Cost, Row, at_most, figure

FIELDS, YEARS, FIELDS_A_FARM = 3000, range(2014, 2024), 50


def measure() -> Iterator[Row]:
    usual, large = costs(FIELDS), costs(10 * FIELDS)
    for name in usual:
        yield figure(f"{name}, {FIELDS:,} fields: CPU s", usual[name].cpu_s)
        yield figure(f"{name}, {10 * FIELDS:,} fields: CPU s", large[name].cpu_s)
        yield at_most(f"{name}: CPU for ten times the fields", large[name].cpu_s / usual[name].cpu_s, 10)


def costs(fields: int) -> dict[str, Cost]:
    with scratch_home() as home:
        home.stop_autovacuum()  # No command may depend on its statistics.
        folder = home.path
        write_files(folder, fields)
        commands = {
            **{f"import {kind}": ("import", kind, folder / f"{kind}.csv") for kind in ("units", "seasons")},
            **{f"import {kind}": ("import", kind, folder / f"{kind}.csv") for kind in ("yields", "events")},
            "import corrected yields": ("import", "yields", folder / "corrected.csv"),
            "undo them": ("undo",),
            "changes": ("changes",),
            "rename a field": ("units", "rename", "F-000001", "Long acre"),
            "retire a field": ("units", "retire", "F-000002"),
            "remove a farm": ("units", "remove", "Farm 3", "--yes"),
            "export yields": ("export", "yields", folder / "out.csv"),
            "export all seasons": ("export", "seasons", folder / "out.csv", "--all"),
            "back up": ("db", "backup", folder / "backup"),
        }
        return {name: home(*command) for name, command in commands.items()}


def write_files(folder: Path, fields: int) -> None:
    random, number = np.random.default_rng(0), np.arange(fields)
    row, column = np.divmod(number, 200)
    units = pd.DataFrame({"unit": [f"F-{n:06}" for n in number]})
    seasons = units.merge(pd.DataFrame({"year": YEARS}), "cross")
    seasons["crop"] = np.where((seasons.index // len(YEARS) + seasons["year"]) % 2, "corn", "soybean")
    usual_t_ha = seasons["crop"].map({"corn": 11, "soybean": 3.6})
    yields = seasons.assign(yield_t_ha=(usual_t_ha * random.normal(1, 0.1, len(seasons))).round(2))
    files = {
        "units": units.assign(
            kind="field",
            farm=[f"Farm {n // FIELDS_A_FARM}" for n in number],
            latitude=41.5 + 0.005 * row,
            longitude=-94 + 0.005 * column,
        ),
        "seasons": seasons,
        "yields": yields,
        "corrected": yields.assign(yield_t_ha=(yields["yield_t_ha"] * 1.02).round(2)),
        "events": units.assign(date="2023-07-15", event="hail", damage_pct=random.integers(5, 40, fields)),
    }
    for name, table in files.items():
        table.to_csv(folder / f"{name}.csv", index=False)
