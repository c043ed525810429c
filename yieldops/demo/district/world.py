"""The demo's last season: a dry spell, a few fields in trouble, and a new client without harvests."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from yieldops.demo.district.landscape import FIELDS, Landscape
from yieldops.demo.simulation.climate import Climate
from yieldops.demo.simulation.growth import NEVER, Growth, Season
from yieldops.demo.simulation.overpasses import Overpass
from yieldops.demo.simulation.places import Planting
from yieldops.demo.simulation.world import World

YEAR = 2024
RUN_DAYS = (date(YEAR, 6, 30), date(YEAR, 7, 21), date(YEAR, 8, 4), date(YEAR, 8, 11))
DRY_SPELL = (date(YEAR, 7, 16), date(YEAR, 8, 12))
STORMS_MM = {date(YEAR, 6, 19): 75, date(YEAR, 7, 1): 35, date(YEAR, 7, 10): 55}
"""They drown the low ground, bring the hail, and fill the soil before the dry spell."""
NEW_CLIENT = "Maple Hill (simulated)"
LIGHT_SOIL_MM = 90


class Trouble(NamedTuple):
    """From `onset`, a field loses the share `loss` of its canopy, in patches about `patch_m` wide."""

    cause: str
    onset: date
    loss: float
    patch_m: float
    contrast: float
    """How much worse the patches are than the rest. At 0, the field suffers evenly."""


TROUBLES = {
    "Windmill": Trouble("hail", date(YEAR, 7, 10), 0.5, 700, 0.8),
    "Low ground": Trouble("ponding", date(YEAR, 6, 20), 0.4, 190, 5),
    "Sand hill": Trouble("light soil", date(YEAR, 7, 19), 0.5, 260, 1.5),
    "Gravel knoll": Trouble("light soil", date(YEAR, 7, 20), 0.42, 220, 2),
    "Crib field": Trouble("disease", date(YEAR, 7, 12), 0.42, 110, 2.5),
}
SOWN_LATE, DAYS_LATE = "Spring field", 32
_HAIL_REPORT = {
    "date": TROUBLES["Windmill"].onset,
    "known_on": TROUBLES["Windmill"].onset + timedelta(2),
    "event": "hail",
    "damage_pct": 35,
    "note": "Simulated: leaves shredded, stalks bruised",
}


class DemoClimate(Climate):
    def _year(self, cell: str, year: int) -> pd.DataFrame:
        days = super()._year(cell, year)
        if year == YEAR:
            days.loc[pd.to_datetime(list(STORMS_MM)), "precip_mm"] += list(STORMS_MM.values())
        return days


class DemoGrowth(Growth):
    """The fields in `TROUBLES` fail in the last season, and the others only before it."""

    def _sow(self, year: int, plantings: tuple[Planting, ...], failing_share: float) -> Season:
        season = super()._sow(year, plantings, failing_share)
        if year != YEAR:
            return replace(season, loss=season.loss * ~FIELDS["name"].isin(list(TROUBLES)).to_numpy())
        onsets = {name: (trouble.onset - self.origin).days for name, trouble in TROUBLES.items()}
        losses = {name: trouble.loss for name, trouble in TROUBLES.items()}
        delay = DAYS_LATE * (FIELDS["name"] == SOWN_LATE).to_numpy()
        return replace(
            season,
            sown=season.sown + delay,
            harvested=season.harvested + delay,
            onset=np.array([onsets.get(name, NEVER) for name in FIELDS["name"]]),
            loss=np.array([losses.get(name, 0.0) for name in FIELDS["name"]]),
        )


@dataclass(frozen=True, kw_only=True)
class DemoWorld(World):
    """It has enough harvests for a trend in both crops, and dry years for the models to learn from."""

    fields: int = len(FIELDS)
    first_year: int = 2016
    last_year: int = YEAR
    drought: bool = False
    dry_years: tuple[int, ...] = (2018, 2021)
    revisit_days: int = 7
    parcel_m: float = 1200

    @cached_property
    def climate(self) -> Climate:
        return DemoClimate(self.seed, self.place, (*super().climate.droughts, DRY_SPELL))

    @cached_property
    def overpasses(self) -> list[Overpass]:
        """The dry spell has few clouds."""
        first, last = DRY_SPELL
        return [
            Overpass(self.seed, each.day, 0.1 if each.day < last - timedelta(7) else 0)
            if first <= each.day <= last
            else each
            for each in super().overpasses
        ]

    @cached_property
    def land(self) -> Landscape:
        return Landscape(self.seed, self.place, self.fields, self.parcel_m)

    @cached_property
    def growth(self) -> Growth:
        years = range(self.first_year, self.last_year + 1)
        return DemoGrowth(self.climate, self.land, years, self.failing_share)

    def write_files(self, folder: Path, today: date | None = None) -> None:
        """Write the farms' records as of `today`, with events.csv. The new client knows only its crops."""
        folder.mkdir(parents=True, exist_ok=True)
        units = self.units[["name", "parent", "kind", "geometry"]].rename(columns={"parent": "farm"})
        light = [name for name, trouble in TROUBLES.items() if trouble.cause == "light soil"]
        units["soil_water_mm"] = np.where(units["name"].isin(light), LIGHT_SOIL_MM, np.nan)
        units.to_file(folder / "units.geojson", index=True)

        truth = self.truth
        is_new = truth["unit"].map(units["farm"]) == NEW_CLIENT
        is_known = ~is_new & (truth["known_on"] <= pd.Timestamp(today or date.max))
        seasons = truth.assign(
            sown_on=truth["sown_on"].where(~is_new | (truth["year"] == YEAR)),
            harvested_on=truth["harvested_on"].where(is_known),
        )
        keys = ["unit", "crop", "year"]
        seasons[[*keys, "sown_on", "harvested_on"]].to_csv(folder / "seasons.csv", index=False)
        yields = seasons.loc[is_known, [*keys, "yield_kg_ha", "harvested_ha", "known_on"]]
        yields.to_csv(folder / "yields.csv", index=False)
        hailed = [name for name, trouble in TROUBLES.items() if trouble.cause == "hail"]
        pd.DataFrame(_HAIL_REPORT, units.index[units["name"].isin(hailed)]).to_csv(folder / "events.csv")


DEMO_WORLD = DemoWorld()
