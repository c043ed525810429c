"""Training for several weeks of a season at once. They share the finished seasons and the fits to them."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

import pandas as pd

from yieldops.models.fields.data import FieldData, replayed_sample, replayed_years
from yieldops.models.fields.model import FieldModel
from yieldops.models.fields.official import OfficialYields
from yieldops.models.fields.training import SeasonFits, Trainer
from yieldops.models.fields.validation import train_fields
from yieldops.models.validation.scores import Trained
from yieldops.season.growth.field_seasons import EarlierSeasons, build_earlier_seasons, joined
from yieldops.season.inputs import Inputs
from yieldops.season.panel import Panel


class TrainedWeek(NamedTuple):
    replays: pd.DataFrame
    """Earlier seasons, as they stood in this week of their year."""
    input_hash: str
    trained: Trained[FieldModel]


def train_weeks(
    inputs: Inputs, panel: Panel, weeks: dict[date, OfficialYields | None]
) -> tuple[EarlierSeasons, list[TrainedWeek]]:
    """Each week's model and validation, as a run on that day would make them from these earlier seasons.

    `panel` is of any day of the same season.
    """
    sample = replayed_sample(panel)
    earlier, replays = build_earlier_seasons(inputs, list(weeks), replayed_years(panel), sample)
    trained: list[TrainedWeek] = []
    fits: SeasonFits | None = None
    for (day, official), replayed in zip(weeks.items(), replays, strict=True):
        data = FieldData.of(
            inputs.crop, replace(panel, as_of=day), joined(earlier, replayed), official, sample
        )
        trainer = Trainer(data, fits if fits and fits.data.yield_counts() == data.yield_counts() else None)
        trained.append(TrainedWeek(replayed, data.input_hash(), train_fields(trainer)))
        fits = trainer.fits
    return earlier, trained
