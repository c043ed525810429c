"""Importing planted areas, alone or beside yields or seasons."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from db.queries.records import imports as store
from db.queries.records.planted import areas_on_record, store_planted
from yieldops.common.hints import hint, which_column
from yieldops.common.names import among
from yieldops.files.parsing import defaults
from yieldops.files.parsing.scales import LEAST_VALUES, WHOLE_FILE_RATIO
from yieldops.operations.imports.choices import Allowance
from yieldops.operations.imports.job import ImportJob
from yieldops.operations.imports.seasons import LARGEST_AREA_RATIO, SEASON, add_named_regions, check_crops

_NEARBY_YEARS = 5
_THOUSANDS_RATIO = 100
"""One unit's area may well double or halve, but only a column in thousands moves it this far."""


def with_planted(import_rest: Callable[[ImportJob], str], job: ImportJob) -> str:
    """Store a file's other rows, if it has any, and then its planted areas."""
    read, summaries = job.read, []
    if read.planted is None:
        return import_rest(job)
    if len(read.table) or (read.forecasts is not None and len(read.forecasts)):
        summaries.append(import_rest(_of_rows(job, pd.concat([read.table, read.forecasts]), read.table)))
    return "; ".join([*summaries, import_planted(job)])


def import_planted(job: ImportJob) -> str:
    table = job.read.planted
    if table is None:
        raise job.file.error(
            "no row has a planted area; call its column planted_ha or planted_ac"
            + hint(", or name it with --column", which_column("planted_ha"), which_column("planted_ac"))
        )
    job = _of_rows(job, table, table)
    add_named_regions(job)
    rows = job.rows([*SEASON, "known_on", "final"])
    rows = rows.assign(kind=job.of_units(rows, "kind"), area_ha=job.of_units(rows, "area_ha"))
    job.file.refuse(
        rows["kind"] == "farm", lambda i: f"{rows['unit'].iloc[i]} is a farm; give its fields' planted areas"
    )
    _check_areas(job, rows)
    if job.read.territory is None:  # An agency states its units.
        _check_against_record(job, rows[rows["planted_ha"] > 0])
    _note_crops(job, rows[(rows["kind"] == "field") & (rows["planted_ha"] > 0)])
    usual = defaults.planted_known_on(rows.reset_index(), job.units, job.calendars).set_axis(rows.index)
    rows = rows.assign(dated=rows["known_on"].notna())
    rows["known_on"] = rows["known_on"].where(rows["dated"], job.at_latest_today(usual).to_numpy())
    rows = rows.sort_values("final", kind="stable")
    return job.summary(rows, "planted area", store_planted(job.connection, rows, job.path.name))


def _of_rows(job: ImportJob, named: pd.DataFrame, table: pd.DataFrame) -> ImportJob:
    """A job for one `table` of a file, with those of the file's regions that are among the `named` units."""
    regions = job.read.regions
    regions = None if regions is None else regions[among(regions["unit"], named["unit"])]
    return replace(job, read=replace(job.read, table=table, regions=regions))


def _check_areas(job: ImportJob, rows: pd.DataFrame) -> None:
    too_large = (rows["area_ha"] > 0) & (rows["planted_ha"] > LARGEST_AREA_RATIO * rows["area_ha"])
    if too_large.any():
        first = rows[too_large].iloc[0]
        cause = (
            f"{first['unit']} has {first['area_ha']:,.1f} ha, but its planted area comes to "
            f"{first['planted_ha']:,.1f} ha; check the unit of measure"
        )
        job.check(Allowance.scale, too_large, cause, "if it is that large")


def _check_against_record(job: ImportJob, rows: pd.DataFrame) -> None:
    """Refuse a crop's areas if nearly all are off alike, as acres for hectares are, or any is far off."""
    series = ["unit_id", "crop", "season"]
    known = pd.merge_asof(
        rows[[*series, "year"]].reset_index().sort_values("year"),
        areas_on_record(job.connection, rows).astype(rows.dtypes[[*series, "year"]]).sort_values("year"),
        on="year",
        by=series,
        direction="nearest",
        tolerance=_NEARBY_YEARS,
    )
    usual = known.set_index("row")["area_ha"].reindex(rows.index).astype(float)
    usual = usual.mask(rows["kind"] == "field", rows["area_ha"].where(rows["area_ha"] > 0))
    ratio = rows["planted_ha"] / usual
    alike = ratio.groupby([rows["crop"], rows["kind"]])
    # A field or two may be planted in part.
    is_telling = (rows["kind"] == "region") | (alike.transform("count") >= LEAST_VALUES)
    too_large = (ratio > WHOLE_FILE_RATIO) & (alike.transform("quantile", 0.25) > WHOLE_FILE_RATIO)
    too_small = (ratio < 1 / WHOLE_FILE_RATIO) & (alike.transform("quantile", 0.75) < 1 / WHOLE_FILE_RATIO)
    off = is_telling & (too_large | too_small) | (ratio > _THOUSANDS_RATIO) | (ratio < 1 / _THOUSANDS_RATIO)
    if off.any():
        first = rows[off].iloc[0]
        cause = (
            f"the planted area of {first['unit']} comes to {first['planted_ha']:,.1f} ha, where "
            f"{usual[off].iloc[0]:,.1f} ha are on record; check the unit of measure"
        )
        job.check(Allowance.scale, off, cause, "if it has changed that much")


def _note_crops(job: ImportJob, fields: pd.DataFrame) -> None:
    """A field that was planted with a crop grows it that season."""
    if len(fields):
        check_crops(job, fields, "planted area")
        seasons = fields[[*store.SEASON_KEY, "kind"]].drop_duplicates()
        store.store_seasons(job.connection, seasons, job.path.name, adding=True)
