"""The `[models]` table of the config."""

from pydantic import BaseModel, ConfigDict, field_validator

from yieldops.errors import InputError
from yieldops.models.learners import learner_named
from yieldops.sources.catalogues import UserFile


class ModelChoices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    challenger: str | None = None
    transfer: bool = False
    weights: UserFile | None = None
    """A folder that holds encoders' weights, in place of the hub."""

    @field_validator("challenger")
    @classmethod
    def _check_learner(cls, spelling: str) -> str:
        try:
            learner_named(spelling)
        except InputError as error:
            raise ValueError(str(error)) from None
        return spelling
