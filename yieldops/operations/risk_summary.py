"""A portfolio's risk, in sentences and tables."""

from typing import NamedTuple

from yieldops.common.plurals import count
from yieldops.config.settings import Config
from yieldops.files.kinds.policies import id_column
from yieldops.operations.risk import Risk

LARGEST_SHOWN = 10


class TextTable(NamedTuple):
    headers: list[str]
    rows: list[list[str]]


class RiskSummary(NamedTuple):
    heading: str
    portfolio: TextTable
    loss_range: str
    largest: TextTable


def summarise(found: Risk, config: Config) -> RiskSummary:
    policies = found.policies
    days = " to ".join(dict.fromkeys(f"{day:%Y-%m-%d}" for day in policies["as_of"].agg(["min", "max"])))
    size = f"{count(len(policies), 'guarantee')} on {count(policies['unit'].nunique(), 'unit')}"
    loss = "Loss" if policies["price_per_t"].notna().any() else "Loss, t"
    decimals = 2 if found.liability < 100_000 else 0
    figures = [
        [name, f"{amount:,.{decimals}f}", f"{amount / found.liability:.1%}" if found.liability else "–"]
        for name, amount in found.figures.items()
    ]
    low, high = (f"{amount:,.{decimals}f}" for amount in found.losses.quantile([0.1, 0.9]))
    largest, ids = policies.nlargest(LARGEST_SHOWN, "expected_loss"), id_column(policies)
    names = largest[ids].astype("str").fillna("") + " on " + largest["unit"] if ids else largest["unit"]
    risks = [
        [
            name,
            row.crop,
            config.yield_unit(row.crop).text(1000 * row.guarantee_t_ha),
            config.yield_unit(row.crop).text(1000 * row.forecast_t_ha),
            f"{row.p_below_guarantee:.1%}",
            f"{row.expected_loss:,.{decimals}f}",
        ]
        for name, row in zip(names, largest.itertuples(), strict=True)
    ]
    return RiskSummary(
        f"{size}, from forecasts as of {days}{' (simulated data)' * config.simulated}",
        TextTable(["Portfolio", loss, "Share of the guarantees"], figures),
        f"The 80% range of the loss is {low} to {high}, in {len(found.losses):,} joint draws.",
        TextTable(
            ["Largest risks", "Crop", "Guarantee", "Forecast", "Chance short", f"Expected {loss.lower()}"],
            risks,
        ),
    )
