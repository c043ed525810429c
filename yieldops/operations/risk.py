"""Price yield guarantees on the stored forecasts: each alone, and all together."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from db.engine.connection import Connection
from db.loaders.risk import load_dependence, newest_distributions
from db.queries.forecasts.risk import QUANTILE_COLUMNS, forecast_crops
from db.queries.inputs.units import read_units
from db.queries.records.unit_edits import read_farms
from db.services.totals import refresh_totals
from db.workspace import Workspace
from yieldops.common.hints import Question, hint
from yieldops.common.names import among
from yieldops.common.plurals import count
from yieldops.errors import InputError
from yieldops.files.kinds.policies import open_policies, read_policies
from yieldops.files.matching import match_units
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.vocabulary import key
from yieldops.files.table import Table, listed, quoted
from yieldops.models.risk.margins import Margins
from yieldops.models.risk.simulation import BETWEEN_CROPS, Exposure, simulate
from yieldops.models.validation.scores import VALIDATED_FROM
from yieldops.operations.imports.seasons import LARGEST_AREA_RATIO
from yieldops.season.crops import crop_label

DRAWS, LEAST_DRAWS, MOST_DRAWS = 10_000, 100, 1_000_000
MOST_KEPT_YIELDS = 20_000_000
OLD_AFTER_DAYS = 21
_PLAUSIBLE_GUARANTEES = (0.2, 2)
"""Times the usual yield. Cover starts at half of it, and yield units differ tenfold or more."""
_PRICE_RATIO = 5
"""To the crop's median in the file. A price per bushel is 40 times less than one per tonne."""
_SEASON = ["unit", "crop", "season"]
_ERROR_MODEL = ["crop", "season", "year", "kind"]


@dataclass(frozen=True)
class Risk:
    """Losses are in the currency of the prices or, without prices, in tonnes."""

    policies: pd.DataFrame
    """The given rows in order, with `p_below_guarantee`, `expected_loss` and the forecast behind them."""
    losses: pd.Series
    """The portfolio's loss in each draw."""
    yields: pd.DataFrame | None
    """`draw`, `unit`, `crop`, `season`, `yield_kg_ha` and `portfolio_loss`, if they were asked for."""
    liability: float
    """The loss if nothing were harvested."""
    notes: list[str]

    @property
    def expected_loss(self) -> float:
        return float(self.policies["expected_loss"].sum())

    @property
    def figures(self) -> dict[str, float]:
        """The portfolio's losses, by their labels."""
        return {
            "Expected loss": self.expected_loss,
            "Loss at 1 in 10": self.loss_at(10),
            "Loss at 1 in 100": self.loss_at(100),
            "All that is guaranteed": self.liability,
        }

    def loss_at(self, one_in: float) -> float:
        """The loss that is exceeded in one of so many seasons like this one."""
        return float(self.losses.quantile(1 - 1 / one_in))


def assess_risk(
    workspace: Workspace,
    source: Path | pd.DataFrame,
    options: ReadOptions,
    *,
    as_of: date | None = None,
    draws: int = DRAWS,
    seed: int = 0,
    keep_yields: bool = False,
    allow_scale: bool = False,
) -> Risk:
    """The risk of the policies in `source`, on the newest forecasts up to `as_of`."""
    if not LEAST_DRAWS <= draws <= MOST_DRAWS or seed < 0:
        raise InputError(f"give {LEAST_DRAWS} to {MOST_DRAWS:,} draws, and a seed of 0 or more")
    table, day = open_policies(source, options), as_of or workspace.today()
    with workspace.transaction() as connection:
        if not (crops := forecast_crops(connection, day)):
            replay = f" --as-of {as_of}" if as_of else ""
            raise InputError(
                f"there are no forecasts up to {day}; "
                + hint(f"make them with `yieldops run{replay}`", page="a run makes them")
            )
        units = read_units(connection)
        rows = _matched(connection, table, read_policies(table, options, crops), units, options)
    if among(rows["unit"], pd.concat([units["parent"], units["farm"]]).dropna()).any():
        refresh_totals(workspace, day)
    with workspace.transaction() as connection:
        forecasts = newest_distributions(connection, units.loc[rows["unit"].unique()], day)
        rows = _with_forecasts(table, rows, forecasts, day, options)
        if not allow_scale:
            _check_scales(table, rows, rows["unit"].map(units["area_ha"]))
        rows = _priced(table, rows)
        if keep_yields and (size := draws * len(rows.drop_duplicates(_SEASON))) > MOST_KEPT_YIELDS:
            raise InputError(
                f"{size:,} drawn yields are over the limit of {MOST_KEPT_YIELDS:,}; give fewer --draws, "
                "or write only the portfolio's losses with --losses-out"
            )
        parts = [_exposure(connection, part, units) for _, part in rows.groupby(_ERROR_MODEL)]
    exposures, drawn = [exposure for exposure, _ in parts], pd.concat([names for _, names in parts])
    losses, yields = simulate(exposures, units, draws, seed, keep_yields=keep_yields)
    _note_evidence(table, rows, exposures, day)
    return Risk(
        _results(table, rows),
        pd.Series(losses, pd.RangeIndex(1, draws + 1, name="draw"), name="portfolio_loss"),
        _long(drawn, np.vstack(yields), losses) if keep_yields else None,
        float(rows["guarantee_kg_ha"] @ rows["loss_per_kg_ha"]),
        table.notes,
    )


def _matched(
    connection: Connection, table: Table, rows: pd.DataFrame, units: pd.DataFrame, options: ReadOptions
) -> pd.DataFrame:
    """The rows with stored units' keys. Unlike an import's, they may name a farm."""
    units = units.assign(kind=units["kind"].replace("farm", "region"))
    keys = match_units(table, rows, units, read_farms(connection), skip_unknown=options.skip_unknown)
    return rows.drop(columns=["farm", "state"], errors="ignore").assign(unit=keys).dropna(subset="unit")


def _with_forecasts(
    table: Table, rows: pd.DataFrame, forecasts: pd.DataFrame, day: date, options: ReadOptions
) -> pd.DataFrame:
    """Each row beside its forecast, whose area is `known_ha`."""
    forecasts = forecasts.rename(columns={"area_ha": "known_ha"})
    wanted = rows.rename(columns={"season": "wanted_season", "year": "wanted_year"})
    found = wanted.rename_axis("row").reset_index().merge(forecasts, on=["unit", "crop"])
    found = found[found["wanted_season"].fillna(found["season"]) == found["season"]]
    found = found[found["wanted_year"].fillna(found["year"]) == found["year"]].set_index("row")

    def why_none(position: int) -> str:
        row = rows.iloc[position]
        others = forecasts[forecasts["unit"] == row["unit"]]
        named = [f"{crop_label(each.crop, each.season)} {each.year}" for each in others.itertuples()]
        year = f" {row['year']:.0f}" if pd.notna(row["year"]) else ""
        crop = crop_label(row["crop"], row["season"] if pd.notna(row["season"]) else "") + year
        elsewhere = hint("`yieldops show` and `yieldops status` say why", page="its page says why")
        advice = f"it has {listed(named)}" if named else elsewhere
        cause = f"{quoted(row['unit'])} has no forecast of {crop} as of {day}"
        return f"{cause}; " + advice + hint(". --skip-unknown leaves out such rows", "skip_unknown")

    without = pd.Series(~rows.index.isin(found.index), rows.index)
    if not options.skip_unknown or without.all():
        table.refuse(without, why_none)
    table.note(f"left out, having no forecast: {listed(rows['unit'][without].unique())}", without)
    table.refuse(
        pd.Series(found.index.duplicated(), found.index),
        lambda i: (
            f"{quoted(found['unit'].iloc[i])} has forecasts of several seasons, "
            f"{listed(found.loc[found.index[i], 'season'])}; say which in a column called season"
        ),
    )
    return found


def _check_scales(table: Table, rows: pd.DataFrame, outline_ha: pd.Series) -> None:
    """Refuse guarantees, areas and prices that seem to be in another unit of measure."""
    advice = "; check its unit of measure" + hint(
        ", or give --allow scale if it is meant", Question("allow", "scale")
    )
    guarantee, usual = rows["guarantee_kg_ha"] / 1000, rows["trend_kg_ha"] / 1000
    table.refuse(
        (guarantee > 0) & (usual > 0) & ~(guarantee / usual).between(*_PLAUSIBLE_GUARANTEES),
        lambda i: (
            f"the guarantee comes to {guarantee.iloc[i]:,.2f} t/ha, where the usual yield is "
            f"{usual.iloc[i]:,.2f}" + advice
        ),
    )
    table.refuse(
        (outline_ha > 0) & (rows["area_ha"] > LARGEST_AREA_RATIO * outline_ha),
        lambda i: (
            f"the area comes to {rows['area_ha'].iloc[i]:,.1f} ha, where all of "
            f"{quoted(rows['unit'].iloc[i])} has {outline_ha.iloc[i]:,.1f}" + advice
        ),
    )
    price = rows["price_per_t"]
    median = price.groupby(rows["crop"].to_numpy()).transform("median")
    table.refuse(
        (price > _PRICE_RATIO * median) | (price < median / _PRICE_RATIO),
        lambda i: (
            f"the price comes to {price.iloc[i]:,.2f} a tonne, where the file's median for the crop is "
            f"{median.iloc[i]:,.2f}" + advice
        ),
    )


def _priced(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    no_area, own = rows["area_ha"].isna(), rows["known_ha"].where(rows["kind"] == "field")
    if not no_area.all():
        table.refuse(no_area & own.isna(), lambda _: "the area is blank; give one in every row, or in none")
    table.note("no area is given, so the fields' whole area of the crop is insured", no_area & own.notna())
    table.note("no area is given, so the loss is that of one hectare", no_area & own.isna())
    area = rows["area_ha"].fillna(own).fillna(1.0)
    chance, short = Margins.of(rows[QUANTILE_COLUMNS].to_numpy()).shortfall(
        rows["guarantee_kg_ha"].to_numpy()
    )
    rate = area * rows["price_per_t"].fillna(1.0) / 1000
    return rows.assign(area_ha=area, loss_per_kg_ha=rate, p_below_guarantee=chance, short_kg_ha=short)


def _exposure(
    connection: Connection, rows: pd.DataFrame, units: pd.DataFrame
) -> tuple[Exposure, pd.DataFrame]:
    """The exposure of rows that share an error model, and the names of its forecasts."""
    forecasts = rows.drop_duplicates("unit").sort_values("unit", ignore_index=True)
    shares, terms = load_dependence(connection, forecasts, units)
    policies = rows[["guarantee_kg_ha", "loss_per_kg_ha"]].assign(
        forecast=pd.Index(forecasts["unit"]).get_indexer(rows["unit"])
    )
    crop, season, year, _ = forecasts.loc[0, _ERROR_MODEL]
    margins = Margins.of(forecasts[QUANTILE_COLUMNS].to_numpy())
    return Exposure(f"{crop_label(crop, season)} {year}", shares, margins, terms, policies), forecasts[
        _SEASON
    ]


def _note_evidence(table: Table, rows: pd.DataFrame, exposures: list[Exposure], day: date) -> None:
    reported = rows["validation"] == "reported"
    untested = (rows["validation"] != "validated") & ~reported
    old = rows["as_of"] < pd.Timestamp(day) - pd.Timedelta(days=OLD_AFTER_DAYS)
    cautions = {
        "the forecast is a baseline: nothing of this season went in": rows["basis"] == "baseline",
        "the forecast is unvalidated: it is untested, or did not beat the trend": untested,
        "the yield is that of a total, over the units in it that have a forecast": rows["total_id"] > 0,
        "the harvest or a total loss is reported, so the loss is certain": reported,
        f"the forecast is over {OLD_AFTER_DAYS} days old": old & ~reported,
    }
    for caution, applies in cautions.items():
        table.note(f"for {applies.sum():,} of {count(len(rows), 'guarantee')}, {caution}", applies)
    for each in exposures:
        seasons = count(each.shares.seasons, "past season")
        source = (
            f"estimated from {seasons}"
            if each.shares.seasons >= VALIDATED_FROM
            else f"largely assumed, with {seasons}"
        )
        table.note(f"{each.crop}: how far units err together is {source}")
    if len({each.crop for each in exposures}) > 1:
        table.note(f"the shared errors of different crops are assumed to correlate at {BETWEEN_CROPS}")


def _results(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """The results, followed by the file's other columns as they were given."""
    tonnes = rows[["guarantee_kg_ha", "short_kg_ha", "forecast_kg_ha"]] / 1000
    results = rows[["unit", "crop"]].assign(
        guarantee_t_ha=tonnes["guarantee_kg_ha"].round(9),
        area_ha=rows["area_ha"].round(9),
        price_per_t=rows["price_per_t"].round(9),
        p_below_guarantee=rows["p_below_guarantee"].round(6),
        expected_loss=(rows["short_kg_ha"] * rows["loss_per_kg_ha"]).round(6),
        expected_shortfall_t_ha=tonnes["short_kg_ha"].round(6),
        forecast_t_ha=tonnes["forecast_kg_ha"].round(4),
        **rows[["season", "year", "as_of", "basis", "validation", "confidence"]],
    )
    taken = set(map(key, results))
    others = [header for header in table.cells if key(header) not in taken]
    return results.join(table.cells[others]).reset_index(drop=True)


def _long(names: pd.DataFrame, yields: np.ndarray, losses: np.ndarray) -> pd.DataFrame:
    count, draws = yields.shape
    table = names.astype("category").iloc[np.tile(np.arange(count), draws)].reset_index(drop=True)
    table.insert(0, "draw", np.arange(1, draws + 1, dtype=np.int32).repeat(count))
    return table.assign(yield_kg_ha=yields.T.ravel(), portfolio_loss=losses.repeat(count))
