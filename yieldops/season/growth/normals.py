"""What is normal for a field: the mean of its finished seasons, shrunk towards that of its neighbours."""

import numpy as np
from scipy import sparse

from yieldops.season.growth.canopy import lasting_share

NEIGHBOUR_SEASONS = 1.0
"""In a field's normal, its neighbours count as much as this many of its own seasons."""


class Normal:
    """Of one number, or one curve, for each field. `place` numbers each field's farm or region."""

    def __init__(self, place: np.ndarray, *shape: int, sums: np.ndarray | None = None) -> None:
        """It starts with no season, or from the `sums` of another."""
        self._place = place
        self._members = sparse.csr_array(
            (np.ones(len(place), np.float32), (place, np.arange(len(place)))),
            shape=(place.max(initial=0) + 1, len(place)),
        )
        self.sums = np.zeros((2, len(place), *shape), np.float32) if sums is None else sums
        self._total, self.count = self.sums

    def add(self, at: np.ndarray, values: np.ndarray) -> None:
        """One season of the fields at the positions `at`. NaN does not count."""
        self._total[at] += np.nan_to_num(values)
        self.count[at] += np.isfinite(values)

    def of(self, at: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """For the fields `at`. `otherwise` serves where no field has a finished season."""
        return shrunk(self._total[at], self.count[at], self.of_neighbours(at, otherwise))

    def of_neighbours(self, at: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """The mean of each field's place, shrunk towards that of all fields."""
        total, count = self._members @ self._total, self._members @ self.count
        everywhere = np.where(count.any(axis=0), total.sum(axis=0) / count.sum(axis=0).clip(1), otherwise)
        return shrunk(total[self._place[at]], count[self._place[at]], everywhere)


class NormalCanopy(Normal):
    """Of the yield in kg/ha that a field's canopy gives."""

    @property
    def has_past(self) -> bool:
        return bool(self.count.any())

    def fill(self, columns: dict[str, np.ndarray], at: np.ndarray, is_seen: np.ndarray) -> None:
        """Add the normal to a season's `columns`. An unobserved field is taken to be normal."""
        if self.has_past:
            normal = columns["assumed_canopy"] = np.log(self.of(at, np.exp(columns["canopy"])))
        else:
            # The standard curve is of a well-watered crop, so drought is yet to show in what is unobserved.
            columns["canopy"] += columns["unobserved"] * columns["water"]
            standard = columns.pop("standard_canopy") + columns["normal.water"]
            normal = np.log(self.of(at, self._first_normal(columns, np.exp(standard), at, is_seen)))
            columns["assumed_canopy"] = np.where(is_seen, standard, normal)
        columns["canopy"], columns["normal.canopy"] = np.where(is_seen, columns["canopy"], normal), normal
        columns["normal_seasons"], columns["has_canopy"] = self.count[at], is_seen
        columns["has_neighbours"] = np.full(len(at), is_seen.any() or self.has_past)
        columns["has_earlier_season"] = np.full(len(at), self.has_past)

    def _first_normal(
        self, columns: dict[str, np.ndarray], standard: np.ndarray, at: np.ndarray, is_seen: np.ndarray
    ) -> np.ndarray:
        """In kg/ha, with no finished season: this season's mean, with the standard canopy as one field."""
        expected = standard * (np.exp(columns["canopy"]) / standard) ** lasting_share(columns["unobserved"])
        this_season = Normal(self._place)
        this_season.add(at[is_seen], expected[is_seen])
        return shrunk(is_seen.sum() * this_season.of_neighbours(at, standard), is_seen.sum(), standard)


def shrunk(total: np.ndarray, count: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The mean of `count` values that add up to `total`, shrunk towards `prior`."""
    return (total + NEIGHBOUR_SEASONS * prior) / (count + NEIGHBOUR_SEASONS)
