"""Models are stored as compressed JSON, so loading one can never run code."""

import gzip
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Array = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.array(values, float, order="C")),
    PlainSerializer(np.ndarray.tolist),
]


class Stored(BaseModel):
    """A model, or a part of one, that comes back from JSON exactly as it went in."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def to_bytes(self) -> bytes:
        return gzip.compress(self.model_dump_json().encode(), compresslevel=1, mtime=0)
