"""Training a season's model, and deciding whether it replaces the current one."""

import gzip
import hashlib
from typing import Annotated

import pandas as pd
from pydantic import Field, TypeAdapter

from yieldops.models.backtest import backtest
from yieldops.models.history import History
from yieldops.models.model import SeasonModel, fit
from yieldops.models.regional import RegionalModel
from yieldops.models.validation import VALIDATION_SEASONS, Trained, Validation
from yieldops.season.panel import Panel

_STORED: TypeAdapter[SeasonModel | RegionalModel] = TypeAdapter(
    Annotated[SeasonModel | RegionalModel, Field(discriminator="kind")]
)


def train(panel: Panel, learner: str = "auto") -> Trained[SeasonModel] | None:
    """The model for season `panel.year`, or None while no harvest is known."""
    history = History.of(panel, panel.year)
    if history is None:
        return None
    return Trained(fit(history, learner), backtest(panel, range(panel.year - VALIDATION_SEASONS, panel.year)))


def training_digest(panel: Panel, learner: str) -> str:
    """A hash of all that `train` reads: while it stays the same, so does the model."""
    digest = hashlib.sha256(f"{learner} {panel.as_of}".encode())
    for table in (panel.units, panel.yields, panel.features):
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()


def load_model(blob: bytes) -> SeasonModel | RegionalModel:
    """The model that `to_bytes` stored."""
    return _STORED.validate_json(gzip.decompress(blob))


def replaces(new: Validation, current: Validation) -> bool:
    """Whether a new model is no worse than the current one on the unit-seasons that both forecast."""
    both = new.predictions.merge(current.predictions, on=["unit", "year"], suffixes=("", "_current"))
    new_error, current_error = (
        ((both[column] - both["observed_kg_ha"]) ** 2).sum()
        for column in ("forecast_kg_ha", "forecast_kg_ha_current")
    )
    return bool(new_error <= current_error)
