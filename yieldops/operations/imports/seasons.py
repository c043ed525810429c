"""Importing seasons and yields."""

from dataclasses import replace

import pandas as pd

from db.queries.maps.harvest import calibrations
from db.queries.records import imports as store
from db.queries.records.bare_crops import add_bare_crops, forget_bare_crops
from db.queries.records.imports import SEASON_KEY, UNIT_SEASON
from db.queries.records.official_imports import store_official_forecasts
from db.queries.records.unit_imports import store_units
from yieldops.common.hints import hint
from yieldops.common.names import among
from yieldops.common.plurals import count
from yieldops.files.agencies.places import Places, former_counties, loose, states_by_name
from yieldops.files.agencies.territories import US, lie_elsewhere
from yieldops.files.agencies.us_states import STATES
from yieldops.files.parsing import defaults
from yieldops.files.parsing.crop_names import BARE_CROP
from yieldops.files.parsing.scales import yields_in_another_unit
from yieldops.files.revisions import Outcome
from yieldops.files.table import listed
from yieldops.maps.harvest.field_harvest import CALIBRATION_RANGE
from yieldops.models.forecast.reported import outliers_among
from yieldops.operations.imports.choices import Allowance
from yieldops.operations.imports.job import ImportJob
from yieldops.season.crops import crop_label

SEASON = ["unit", "crop", "year", "season"]
LARGEST_AREA_RATIO = 2.0
"""Of a field's harvested area to its own. Outlines change a little, and acres for hectares give 2.47."""
EARLY_HARVEST = pd.Timedelta(days=90)
"""Before the usual harvest. Even silage is seldom cut so early."""


def import_seasons(job: ImportJob) -> str:
    rows = job.rows(SEASON, keep_bare=True)
    return job.summary(rows, "season", store_seasons(job, rows))


def store_seasons(job: ImportJob, rows: pd.DataFrame, *, adding: bool = False) -> Outcome:
    job.note_calendars(rows)
    _note_early_harvests(job, rows)
    rows = rows.assign(kind=job.of_units(rows, "kind"))
    outcome = store.store_seasons(job.connection, rows, job.path.name, adding=adding)
    fields = rows[rows["kind"] == "field"]
    forget_bare_crops(job.connection, fields)
    if BARE_CROP in fields:
        add_bare_crops(job.connection, fields[fields[BARE_CROP].notna()])
    if (
        len(fields)
        and not adding
        and len(harvests := of_other_crops(store.latest_yields(job.connection, fields), fields))
    ):
        keys = pd.Series(job.units.index, job.units["id"])
        named = (f"{keys[row.unit_id]} {crop_label(row.crop)} {row.year}" for row in harvests.itertuples())
        job.file.note(
            f"these fields also have a yield of another crop, which still counts: {listed(named)}. "
            "If it is wrong, undo its import"
        )
    return outcome


def early_harvests(job: ImportJob, rows: pd.DataFrame) -> tuple[pd.Series, str]:
    """Which of the rows with a harvest date lie long before the usual one, and what to say of the first."""
    cut = rows[rows["harvested_on"].notna()] if "harvested_on" in rows else rows[:0]
    if cut.empty:
        return pd.Series(dtype=bool), ""
    numbers, cut = cut.index, cut.reset_index(drop=True)
    usual = defaults.usual_harvest(cut, job.calendars.of(cut, job.units))
    early = usual - cut["harvested_on"] > EARLY_HARVEST
    at = early.idxmax()
    cause = early[at] and (
        f"{crop_label(cut['crop'][at])} on {job.called(cut['unit'][at])} is usually harvested in "
        f"{usual[at]:%B %Y}, and not as early as {cut['harvested_on'][at]:%B}; check the harvest date"
    )
    return early.set_axis(numbers), cause or ""


def _note_early_harvests(job: ImportJob, rows: pd.DataFrame) -> None:
    early, cause = early_harvests(job, rows)
    job.file.note(cause, early)


def of_other_crops(rows: pd.DataFrame, seasons: pd.DataFrame) -> pd.DataFrame:
    """The `rows` whose unit, year and season name have only other crops in `seasons`, one as `given`."""
    given = seasons.drop_duplicates(UNIT_SEASON).set_index(UNIT_SEASON)["crop"].rename("given")
    is_given = pd.MultiIndex.from_frame(rows[SEASON_KEY]).isin(pd.MultiIndex.from_frame(seasons[SEASON_KEY]))
    return rows[~is_given].join(given, on=UNIT_SEASON).dropna(subset="given")


def check_crops(job: ImportJob, rows: pd.DataFrame, noun: str) -> None:
    """A field's rows must be of the crop that its season was given. Those allowed become second crops."""
    fields = rows[job.of_units(rows, "kind") == "field"]
    if fields.empty:
        return
    store.depend_on_seasons(job.connection, fields)
    if len(others := of_other_crops(fields, store.given_seasons(job.connection, fields))):
        first = others.iloc[0]
        job.check(
            Allowance.second_crop,
            pd.Series(True, others.index),
            f"{job.called(first['unit'])} grew {crop_label(first['given'])} in {first['year']}, but this "
            f"{noun} is of {crop_label(first['crop'])}; correct the crop here, or the season"
            + hint(" with `yieldops import seasons`", page=" on the Fields page"),
            "if the field grew both",
        )
        second = others[SEASON_KEY].drop_duplicates().assign(kind="field")
        store.store_seasons(job.connection, second, job.path.name, adding=True)


def import_yields(job: ImportJob) -> str:
    """An agency's in-season forecasts are stored apart from its yields."""
    read, summaries = job.read, []
    if read.forecasts is None or read.forecasts.empty:
        return _import_final_yields(job)
    assert read.regions is not None
    for table, store_rows in ((read.table, _import_final_yields), (read.forecasts, _import_forecasts)):
        if len(table):
            part = replace(
                read, table=table, regions=read.regions[among(read.regions["unit"], table["unit"])]
            )
            summaries.append(store_rows(replace(job, read=part)))
    return "; ".join(summaries)


def _import_forecasts(job: ImportJob) -> str:
    add_named_regions(job)
    rows = job.rows([*SEASON, "month"])
    job.note_yields(rows)
    job.file.note("in-season forecasts are shown beside ours, and train no model")
    return job.summary(
        rows, "in-season forecast", store_official_forecasts(job.connection, rows, job.path.name)
    )


def _import_final_yields(job: ImportJob) -> str:
    add_named_regions(job)
    rows = job.rows([*SEASON, "irrigated", "source", "known_on"])
    rows["kind"] = job.of_units(rows, "kind")
    unharvested = (rows["yield_kg_ha"] == 0) & rows["harvested_ha"].isna() & (rows["kind"] == "region")
    job.file.note("a region's yield of 0 with no harvested area is missing, and left out", unharvested)
    rows = rows[~unharvested]
    if rows.empty:
        raise job.file.error("no row has a yield")
    check_crops(job, rows, "yield")
    _check_measures(job, rows)
    _check_areas(job, rows)
    job.note_calendars(rows)
    _note_early_harvests(job, rows)
    rows = _dated(
        job, _with_practice(rows.reindex(columns=rows.columns.union(["harvested_on", "variety"], sort=False)))
    )
    _check_harvested(job, rows)
    rows["source"] = rows["source"].fillna(rows["kind"].map({"field": "weighed", "region": "official"}))
    outcome = store.store_yields(job.connection, rows, job.path.name)
    _store_practices(job, rows)
    _note_outcomes(job, rows)
    job.note_yields(rows)
    return job.summary(rows, "yield", outcome)


def add_named_regions(job: ImportJob) -> None:
    """Official figures say which county or state they are for, so those need not be imported first."""
    known = job.units
    named = former_counties(job.read.table["unit"], known) if job.read.regions is None else job.read.regions
    if job.read.regions is None:
        new = named[~among(named["unit"], known.index)]
    else:
        elsewhere = _stored_elsewhere(job, named)
        here = known.drop(elsewhere)
        new = _not_stored_otherwise(job, named[~among(named["unit"], here.index)], here)
        new = _with_own_ids(job, new, elsewhere)
        new = new[~among(new["unit"], known.index)]
    if len(new) and not job.options.skip_unknown:
        store_units(job.connection, new, job.path.name)
        del job.units
        job.file.note(
            f"{count(len(new), 'new region')} without a boundary: {listed(new['unit'], 3)}"
            + hint("; --skip-unknown would leave them out", "skip_unknown")
        )


def _stored_elsewhere(job: ImportJob, regions: pd.DataFrame) -> pd.Index:
    """The stored regions that cannot be any of an agency's `regions`, whatever their ids."""
    if job.read.territory is None:
        return job.units.index[:0]
    states = pd.Series({postal: state.name for postal, state in STATES.items()}, dtype="str")
    names = regions.set_index("unit")["name"].combine_first(states)
    return job.units.index[lie_elsewhere(job.read.territory, job.units, names)]


def _with_own_ids(job: ImportJob, regions: pd.DataFrame, elsewhere: pd.Index) -> pd.DataFrame:
    """Prefix the codes that are ids of regions `elsewhere`, in an agency's `regions` and in its rows."""
    if (territory := job.read.territory) is None:
        return regions
    codes = pd.concat([regions["unit"], regions["parent"]]).dropna().drop_duplicates().astype("str")
    taken = codes[loose(codes).isin(loose(elsewhere.to_series()))]
    ids = {code: f"{territory.prefix}-{code}" for code in taken}
    if ids:
        job.file.note(
            f"these codes are ids of stored regions outside {territory.name}, so they get a prefix: "
            + listed(f"{code} is {own}" for code, own in ids.items())
        )
        job.read.table["unit"] = job.read.table["unit"].replace(ids)
    regions = regions.replace({"unit": ids, "parent": ids})
    # Without a name, it would later be taken for the US state.
    like_state = regions["unit"].isin(list(STATES)) & (territory != US)
    return regions.assign(name=regions["name"].fillna(regions["unit"][like_state] + f" ({territory.name})"))


def _not_stored_otherwise(job: ImportJob, regions: pd.DataFrame, units: pd.DataFrame) -> pd.DataFrame:
    """An agency's regions without those that are stored under another id, which its rows now take."""
    rows = job.read.table
    job.file.refuse(
        rows["unit"].map(units["kind"]).isin(["field", "farm"]).set_axis(rows["row"]),
        lambda i: (
            f"the region {rows['unit'].iloc[i]} has the id of a stored field or farm; rename that first"
        ),
    )
    states = rows.drop_duplicates("unit").set_index("unit").reindex(columns=["state"])["state"]
    keys = Places(units).stored_as(regions.assign(state=regions["unit"].map(states).astype("str")))
    if job.read.territory == US:
        keys = keys.fillna(regions["unit"].map(states_by_name(units)).astype("str"))
    if len(stored := keys.set_axis(regions["unit"]).dropna()):
        job.file.note(f"matched by name or spelling: {listed((f'{a} is {b}' for a, b in stored.items()), 3)}")
        rows["unit"] = rows["unit"].map(stored).fillna(rows["unit"])
    return regions[keys.isna().to_numpy()]


def _check_measures(job: ImportJob, rows: pd.DataFrame) -> None:
    numbered = rows.reset_index()  # A table with a column for each year repeats its row numbers.
    usual = yields_in_another_unit(numbered, store.latest_yields(job.connection, rows))
    if len(odd := numbered[usual.notna()]):
        is_low = bool(odd["yield_kg_ha"].median() < usual.median())
        text = job.options.shown(odd["crop"].iloc[0]).text
        job.check(
            Allowance.scale,
            usual.notna().set_axis(rows.index),
            f"the yields of {listed(map(job.called, odd['unit'].unique()), 10)} come to about "
            f"{text(odd['yield_kg_ha'].median())}, "
            f"where {text(usual.median())} is usual, so they seem to be in another unit of measure",
            "if they are right" + ", as after a crop failure" * is_low,
        )


def _check_areas(job: ImportJob, rows: pd.DataFrame) -> None:
    rows = rows.assign(area_ha=job.of_units(rows, "area_ha"))
    too_large = (rows["kind"] == "field") & (rows["harvested_ha"] > LARGEST_AREA_RATIO * rows["area_ha"])
    if too_large.any():
        first = rows[too_large].iloc[0]
        cause = (
            f"{job.called(first['unit'])} has {first['area_ha']:,.1f} ha, but its harvested area comes to "
            f"{first['harvested_ha']:,.1f} ha; check the unit of measure"
        )
        job.check(Allowance.scale, too_large, cause, "if the field was that large")


def _check_harvested(job: ImportJob, rows: pd.DataFrame) -> None:
    """Refuse a field's yield from before its harvest. A region's may be an early official estimate."""
    fields, today = rows[rows["kind"] == "field"], job.options.today
    fields = fields.assign(dated=fields["dated"] | (fields["harvested_on"] <= pd.Timestamp(today)))
    early = defaults.before_harvest(fields, job.units, job.calendars, today)
    if early.any():
        first = fields[early].iloc[0]
        cause = (
            f"the {crop_label(first['crop'])} of {first['year']} on {job.called(first['unit'])} "
            "cannot have been harvested yet; correct the year"
            + ", or give harvested_on"
            * (not first["dated"])
        )
        job.check(Allowance.future, early.set_axis(fields["row"]), cause, "if it has been")


def _with_practice(rows: pd.DataFrame) -> pd.DataFrame:
    """With `practice`: irrigated or dryland for a yield of a part of a unit, and otherwise empty."""
    parts = rows.groupby(SEASON_KEY)["irrigated"].transform("nunique", dropna=False) > 1
    practice = rows["irrigated"].map({True: "irrigated", False: "dryland"})
    return rows.assign(practice=practice.where(parts | (rows["kind"] == "region")).fillna("").astype("str"))


def _dated(job: ImportJob, rows: pd.DataFrame) -> pd.DataFrame:
    """With a `known_on` for every row, and whether it is `dated` by the file."""
    rows = rows.reset_index().merge(
        store.yield_dates(job.connection, rows), "left", on=SEASON_KEY, suffixes=("", "_given")
    )
    stated, is_field = pd.to_datetime(rows["harvested_on"]), rows["kind"] == "field"
    rows["harvested_on"] = stated.fillna(rows.pop("harvested_on_given"))
    usual, stored = defaults.yield_known_on(rows, job.units, job.calendars), rows["last_known_on"]
    # A field's correction is known from the same day as the mistake. A region's is a later publication.
    usual = usual.mask((is_field & stated.isna() & stored.notna()) | (~is_field & (stored > usual)), stored)
    dated = rows["known_on"].notna() | (stated.notna() & is_field)
    return rows.assign(dated=dated, known_on=rows["known_on"].fillna(job.at_latest_today(usual)))


def _store_practices(job: ImportJob, rows: pd.DataFrame) -> None:
    """Store the irrigation and variety that come with fields' yields in their seasons."""
    is_whole_field = (rows["kind"] == "field") & (rows["practice"] == "")
    stated = rows[is_whole_field & (rows["irrigated"].notna() | rows["variety"].notna())]
    if len(stated):
        seasons = stated[[*SEASON_KEY, "kind", "irrigated", "variety"]].drop_duplicates(SEASON_KEY)
        outcome = store.store_seasons(job.connection, seasons, job.path.name, adding=True)
        job.file.note(f"irrigation and variety go to their seasons: {job.tally(outcome)}")
    job.file.note(
        "ignored the variety of a region or a part of a field",
        (rows["variety"].notna() & ~is_whole_field).set_axis(rows["row"]),
    )


def _note_outcomes(job: ImportJob, rows: pd.DataFrame) -> None:
    """Note which of the file's yields are outliers, are outranked, or calibrate a combine's points."""
    latest, keys = store.latest_yields(job.connection, rows), [*SEASON_KEY, "practice"]
    latest["outlier"] = outliers_among(latest.rename(columns={"unit_id": "unit"}))
    rows = rows.merge(latest, on=keys, suffixes=("", "_latest"))
    if len(odd := rows[rows["outlier"] & (rows["yield_kg_ha"] == rows["yield_kg_ha_latest"])]):
        named = (
            f"{row.unit} {row.year} at {job.options.shown(row.crop).text(row.yield_kg_ha)} (row {row.row})"
            for row in odd.itertuples()
        )
        job.file.note(f"stored as outliers, and kept out of trends: {listed(named, 25)}")
    outranked = (rows["source"] == "combine") & (rows["source_latest"] != "combine")
    job.file.note("a weighed yield is stored, and outranks the combine's", outranked.set_axis(rows["row"]))
    factors = calibrations(job.connection).merge(rows[[*SEASON_KEY, "unit"]].drop_duplicates())
    for is_used, part in factors.groupby(factors["factor"].between(*CALIBRATION_RANGE)):
        named = (f"{row.unit} {row.year} × {row.factor:.3f}" for row in part.itertuples())
        effect = "and calibrate its points" if is_used else "but are too far from it to calibrate its points"
        job.file.note(f"these outrank the combine's yield, {effect}: {listed(named)}")
