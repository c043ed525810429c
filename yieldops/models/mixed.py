"""A Gaussian process over units and seasons, solved exactly at a cost linear in units.

A departure from trend is a regression on some terms, plus three things that no term explains: what all
units share, what nearby units share, and what is a unit's own. Each of the three varies over the years in
the ways that `_shapes` lists. Modelling them is what makes evidence count in seasons instead of rows.

A unit's own part is a small matrix per unit; the other two are columns beside the terms.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve, lapack

PRIOR_VARIANCES = {
    "all": {"season": 0.1, "drift": 0.03, "offset": 0.05, "slope": 0.2, "unexplained": 0.2},
    "nearby": {"season": 0.2, "drift": 0.05, "offset": 0.1, "unexplained": 0.2},
    "own": {"season": 0.3, "drift": 0.1, "offset": 0.1, "unexplained": 0.1},
}
"""As shares of a departure's variance. They are where learning starts, and what few seasons fall back on."""
PRIOR_WEIGHT = 2
DRIFT_KEPT = 0.8
"""The share of a drift that is left a year later."""
HUBER = 1.5
_SHARED_ROWS = {"all": slice(1), "nearby": slice(1, None)}

Variances = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Problem:
    departures: np.ndarray
    """Units by seasons; NaN where unknown."""
    patterns: np.ndarray
    """As `Places.patterns`."""
    explained: np.ndarray
    """Which seasons have features."""
    terms: np.ndarray
    """Units by seasons by terms."""
    blocks: np.ndarray
    """The block of each term. A block's coefficients share one prior variance."""

    @classmethod
    def without_terms(cls, departures: np.ndarray, patterns: np.ndarray, explained: np.ndarray) -> Self:
        return cls(departures, patterns, explained, np.empty((*departures.shape, 0)), np.empty(0, int))


@dataclass(frozen=True)
class Solution:
    coefficients: np.ndarray
    level: np.ndarray
    """Units by seasons: the departure apart from the terms. In a season to come, what carries over."""
    lasting: np.ndarray
    """`level` without each season's own luck."""
    variances: Variances
    block_variances: np.ndarray


def solve(
    problem: Problem, variances: Variances, block_priors: np.ndarray, rounds: int, *, learn: bool
) -> Solution:
    """Solve, then in each round discount outlying harvests, revise the variances if asked, and repeat."""
    block_variances, excess = block_priors, np.zeros(problem.departures.shape)
    posterior = _Posterior(problem, variances, block_variances, excess)
    for _ in range(rounds):
        if learn:
            variances, block_variances = posterior.revised(block_priors)
        noise = variances["own"]["season"]
        outlying = np.abs(posterior.pull * (noise + excess)) / np.sqrt(noise) / HUBER
        excess = noise * (outlying - 1).clip(0)
        posterior = _Posterior(problem, variances, block_variances, excess)
    return Solution(posterior.coefficients, *posterior.levels(), variances, block_variances)


def _shapes(explained: np.ndarray) -> dict[str, np.ndarray]:
    """Covariances between seasons."""
    time = np.arange(len(explained))
    decades = (time - time.mean()) / 10
    return {
        "season": np.eye(len(time)),
        "drift": DRIFT_KEPT ** np.abs(time[:, None] - time),
        "offset": np.outer(explained, explained).astype(float),
        "slope": np.outer(decades, decades),
        "unexplained": np.diag(1.0 - explained),
    }


class _Posterior:
    """The solution for one set of variances."""

    def __init__(
        self, problem: Problem, variances: Variances, block_variances: np.ndarray, excess: np.ndarray
    ) -> None:
        self.problem, self.variances, self.block_variances = problem, variances, block_variances
        self.shapes = _shapes(problem.explained)
        covariance = {
            scope: np.sum([size * self.shapes[name] for name, size in sizes.items()], axis=0)
            for scope, sizes in variances.items()
        }
        known, departures = np.isfinite(problem.departures), np.nan_to_num(problem.departures)
        both, identity = known[:, :, None] & known[:, None, :], self.shapes["season"]
        self.own_precision = both * np.linalg.inv(
            np.where(both, covariance["own"] + excess[:, :, None] * identity, identity)
        )
        self.precision = {scope: np.linalg.inv(covariance[scope]) for scope in ("all", "nearby")}

        patterns, terms = problem.patterns, problem.terms
        prior = block_diag(
            self.precision["all"],
            *[self.precision["nearby"]] * (patterns.shape[1] - 1),
            np.diag(1 / block_variances[problem.blocks]),
        )
        self.factor = cho_factor(self._gram() + prior, check_finite=False, overwrite_a=True)
        weighted = self._weigh(departures)
        weights = cho_solve(
            self.factor, np.r_[(patterns.T @ weighted).ravel(), np.tensordot(weighted, terms)]
        )
        self.split = patterns.shape[1] * len(identity)
        self.shared, self.coefficients = (
            weights[: self.split].reshape(-1, len(identity)),
            weights[self.split :],
        )
        self.pull = self._weigh(departures - patterns @ self.shared - terms @ self.coefficients)

    def _weigh(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("ust,ut->us", self.own_precision, values)

    def _gram(self) -> np.ndarray:
        patterns, terms = self.problem.patterns, self.problem.terms
        (units, seasons, width), rank = terms.shape, patterns.shape[1]
        flat, weighted = self.own_precision.reshape(units, -1), self.own_precision @ terms
        shared = np.stack([(patterns * pattern[:, None]).T @ flat for pattern in patterns.T])
        shared = shared.reshape(rank, rank, seasons, seasons).swapaxes(1, 2).reshape(rank * seasons, -1)
        cross = (patterns.T @ weighted.reshape(units, -1)).reshape(rank * seasons, width)
        among_terms = terms.reshape(units * seasons, width).T @ weighted.reshape(units * seasons, width)
        return np.block([[shared, cross], [cross.T, among_terms]])

    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """As `Solution.level` and `Solution.lasting`."""
        lasts = {
            scope: sum(sizes.get(name, 0) * self.shapes[name] for name in ("drift", "offset", "slope"))
            for scope, sizes in self.variances.items()
        }
        common, nearby = (
            self.shared[rows] @ self.precision[scope] @ lasts[scope] for scope, rows in _SHARED_ROWS.items()
        )
        own, patterns = self.pull @ lasts["own"], self.problem.patterns
        return patterns @ self.shared + own, patterns @ np.vstack([common, nearby]) + own

    def revised(self, block_priors: np.ndarray) -> tuple[Variances, np.ndarray]:
        """One fixed-point step towards the variances of greatest marginal likelihood (MacKay's update)."""
        upper = np.triu(lapack.dpotri(self.factor[0])[0])
        seasons, blocks = self.shared.shape[1], self.problem.blocks
        doubt = np.stack(
            [upper[at : at + seasons, at : at + seasons] for at in range(0, self.split, seasons)]
        )
        doubt += np.triu(doubt, 1).swapaxes(1, 2)
        used = 1 - np.diag(upper)[self.split :] / self.block_variances[blocks]
        freedom, seen, expected = used.sum(), {}, {}
        for scope, rows in _SHARED_ROWS.items():
            precision, total = self.precision[scope], doubt[rows].sum(axis=0)
            pull = self.shared[rows] @ precision
            seen[scope], expected[scope] = (
                pull.T @ pull,
                len(pull) * precision - precision @ total @ precision,
            )
            freedom += pull.size - (precision * total).sum()
        # Exact for the shared parts; for the own part, the fitted columns are taken to use all rows evenly.
        left = 1 - freedom / max(np.isfinite(self.problem.departures).sum(), 1)
        seen["own"], expected["own"] = self.pull.T @ self.pull, left * self.own_precision.sum(axis=0)
        # Where single units drift, so does what they share, though few seasons could show it.
        drift = {"drift": self.variances["own"]["drift"]}
        priors = {
            scope: sizes | drift if scope in _SHARED_ROWS else sizes
            for scope, sizes in PRIOR_VARIANCES.items()
        }
        variances = {
            scope: {
                name: float(
                    (size**2 * (seen[scope] * self.shapes[name]).sum() + PRIOR_WEIGHT * priors[scope][name])
                    / (size * (expected[scope] * self.shapes[name]).sum() + PRIOR_WEIGHT)
                )
                for name, size in sizes.items()
            }
            for scope, sizes in self.variances.items()
        }
        squares, counts = (
            np.bincount(blocks, values, len(block_priors)) for values in (self.coefficients**2, used)
        )
        return variances, (squares + PRIOR_WEIGHT * block_priors) / (counts + PRIOR_WEIGHT)
