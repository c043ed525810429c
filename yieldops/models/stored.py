"""Models are stored as compressed JSON, so loading one can never run code.

Old forecasts must stay reproducible. To change a field of a `Stored` class, raise `FORMAT_VERSION` and add
a step to `_upgrade`. The names of snapshot columns are stored too, with each forecast: do not change them.
"""

from typing import Annotated, Any

import numpy as np
from isal import igzip
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator
from pydantic_core import from_json, to_json

from yieldops.errors import YieldOpsError

FORMAT_VERSION = 2

Array = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.array(values, float, order="C")),
    PlainSerializer(np.ndarray.tolist),
]


class Stored(BaseModel):
    """A model, or a part of one, that comes back from JSON exactly as it went in."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def to_bytes(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION} | self.model_dump(mode="json")
        return igzip.compress(to_json(fields), compresslevel=1, mtime=0)


def read_fields(artifact: bytes) -> dict[str, Any]:
    """The fields that `to_bytes` stored, in the current format. An artifact with no version has format 1."""
    fields = from_json(igzip.decompress(artifact))
    if (version := fields.pop("format_version", 1)) > FORMAT_VERSION:
        raise YieldOpsError(
            f"a model is stored in format {version}, but this release reads up to format {FORMAT_VERSION}; "
            "upgrade YieldOps"
        )
    return _upgrade(fields, version)


def _upgrade(fields: dict[str, Any], version: int) -> dict[str, Any]:
    if version < 2 and "fit" in fields:
        fields |= {"least_share": 0.0, "most_spreads": None}
        fields["baseline_half_width"] = fields.pop("blind_half_width")
        if scales := fields["fit"]["scales"]:
            scales["total_sd"], scales["within_sd"] = scales.pop("spread"), scales.pop("swing")
    return fields
