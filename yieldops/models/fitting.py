"""Fitting one learner to one history, and asking it for a yield."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from yieldops.models.conditions import Conditions, Scales
from yieldops.models.ground import Ground
from yieldops.models.learners import LEARNERS
from yieldops.models.mixed import PRIOR_VARIANCES, Problem, Solution, Variances, solve
from yieldops.models.places import evenly
from yieldops.models.response import ABSOLUTE_BLOCKS, BLOCK_PRIORS, Response, Terms
from yieldops.models.stored import Array, Stored
from yieldops.models.trees import Trees

TRAINING_UNITS = 2000
"""More units add little, since they share their seasons. Trends and levels still use every unit."""
MOST_FEATURES = 24
LEAST_SHARE_OF_TREND = 0.05
ROUNDS = 2
DISTINCT_VALUES = 100


class Fit(Stored):
    """A fitted learner. It holds nothing about single units: `rows` works that out from a history."""

    learner: str
    scale_kg_ha: float = 1.0
    variances: Variances = PRIOR_VARIANCES
    scales: Scales | None = None
    relevance: Array | None = None
    response: Response | None = None
    trees: Trees | None = None

    def rows(self, ground: Ground, seasons: list[int]) -> list[pd.DataFrame]:
        """What `forecast` needs of every unit, for each of some seasons of the ground."""
        tables = [ground.baselines(season) for season in seasons]
        if LEARNERS[self.learner].copies:
            return tables
        measured = self.scales.measure(ground) if self.scales else []
        level = self._levels(ground, measured) * self.scale_kg_ha
        tables = [
            table.assign(level_kg_ha=level[:, season]) for table, season in zip(tables, seasons, strict=True)
        ]
        if self.scales is None:
            return tables
        return [
            pd.concat(
                [table, pd.DataFrame(measured[season], table.index, self.scales.columns, float)], axis=1
            )
            for table, season in zip(tables, seasons, strict=True)
        ]

    def _levels(self, ground: Ground, measured: list[np.ndarray]) -> np.ndarray:
        """What each unit's harvests, and its neighbours', leave unexplained that will last."""
        departures = ground.departures_kg_ha / self.scale_kg_ha
        explained, usual = np.zeros(len(ground.years), bool), np.zeros((len(departures), 1))
        if self.scales:
            seen = np.column_stack([_seen(self.scales, season) for season in measured])
            explained = _explained(seen)
            if self.response:
                parts = np.stack(
                    [self.response.parts(self.scales.conditions(season)) for season in measured], axis=1
                )
                usual = _usual(parts, seen)[:, :, 1]
                departures = departures - (parts.sum(axis=-1) - usual) * explained
        problem = Problem.without_terms(departures, ground.places.patterns, explained)
        return solve(problem, self.variances, np.empty(0), 1, learn=False).level - usual

    def forecast(self, rows: pd.DataFrame) -> pd.Series:
        """In kg/ha."""
        copies, trend = LEARNERS[self.learner].copies, rows["trend_kg_ha"]
        forecast = rows[copies] if copies else trend + rows["level_kg_ha"]
        if self.scales:
            conditions = self.scales.conditions(self.scales.read(rows))
            forecast = forecast + self.scale_kg_ha * sum(part.of(conditions) for part in self._parts)
        return forecast.clip(lower=LEAST_SHARE_OF_TREND * trend)

    def shares(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each feature's part in the forecasts, in kg/ha."""
        if self.scales is None:
            return pd.DataFrame(index=rows.index)
        conditions = self.scales.conditions(self.scales.read(rows))
        shares = sum(part.shares(conditions) for part in self._parts)
        return pd.DataFrame(self.scale_kg_ha * shares, index=rows.index, columns=self.scales.names)

    @property
    def _parts(self) -> list[Response | Trees]:
        return [part for part in (self.response, self.trees) if part]


def fit(ground: Ground, name: str) -> Fit | None:
    """None if the learner needs features, and none has been seen for long enough."""
    learner = LEARNERS[name]
    if learner.copies:
        return Fit(learner=name)
    sample = _Sample.of(ground)
    if learner.is_baseline:
        problem = Problem.without_terms(sample.departures, sample.patterns, np.zeros(len(ground.years), bool))
        variances = solve(problem, PRIOR_VARIANCES, np.empty(0), 2 * ROUNDS, learn=True).variances
        return Fit(learner=name, scale_kg_ha=sample.scale_kg_ha, variances=variances)
    if (scales := Scales.fit(ground, sample.units)) is None:
        return None

    screening = _screen(sample, *sample.inputs(ground, scales))
    kept = np.sort(np.argsort(-screening.block_variances, kind="stable")[:MOST_FEATURES])
    scales, relevance = (
        scales.only(kept),
        np.sqrt(screening.block_variances[kept] / screening.block_variances[kept].sum()),
    )
    conditions, seen = sample.inputs(ground, scales)
    rows = seen & np.isfinite(sample.departures)
    response, trees, solution, left = None, None, screening, sample.departures
    if learner.response:
        terms = Terms(relevance=relevance)
        terms = terms.with_curves(conditions, rows) if learner.response == "curves" else terms
        blocks = terms.blocks(conditions)
        problem = sample.problem(
            [
                block - _usual(block, seen) if name in ABSOLUTE_BLOCKS else block
                for name, block in blocks.items()
            ],
            seen,
        )
        solution = solve(
            problem,
            screening.variances,
            np.array([BLOCK_PRIORS[block] for block in blocks]),
            ROUNDS,
            learn=True,
        )
        response = Response(terms=terms, coefficients=solution.coefficients)
        left = left - problem.terms @ solution.coefficients
    if learner.tree_rounds:
        # Half of each season's luck stays in: with all of it, trees learn seasons; with none, little.
        trees = Trees.fit(
            conditions,
            rows,
            left - (solution.lasting + solution.level) / 2,
            learner.tree_settings,
            learner.tree_rounds,
        )
    return Fit(
        learner=name,
        scale_kg_ha=sample.scale_kg_ha,
        variances=solution.variances,
        scales=scales,
        relevance=relevance,
        response=response,
        trees=trees,
    )


@dataclass(frozen=True)
class _Sample:
    """The units that a learner is fitted on, with their departures in spreads of yield."""

    units: np.ndarray
    scale_kg_ha: float
    departures: np.ndarray
    patterns: np.ndarray

    @classmethod
    def of(cls, ground: Ground) -> Self:
        units, scale = evenly(len(ground.spread), TRAINING_UNITS), float(ground.spread.mean())
        return cls(units, scale, ground.departures_kg_ha[units] / scale, ground.places.patterns[units])

    def inputs(self, ground: Ground, scales: Scales) -> tuple[Conditions, np.ndarray]:
        """Units by seasons of conditions, and whether the unit itself was seen."""
        measured = np.stack([season[self.units] for season in scales.measure(ground)], axis=1)
        return scales.conditions(measured), _seen(scales, measured)

    def problem(self, blocks: list[np.ndarray], seen: np.ndarray) -> Problem:
        terms, explained = np.concatenate(blocks, axis=-1), _explained(seen)
        block_of_term = np.repeat(np.arange(len(blocks)), [block.shape[-1] for block in blocks])
        return Problem(self.departures, self.patterns, explained, terms * explained[:, None], block_of_term)


def _screen(sample: _Sample, conditions: Conditions, seen: np.ndarray) -> Solution:
    """A small model with a variance for each feature, which says how much that feature matters."""
    shapes = np.stack([conditions.own, conditions.nearby, np.abs(conditions.own) - 0.7], axis=-1)
    features = shapes.shape[2]
    problem = sample.problem([shapes[:, :, feature] for feature in range(features)], seen)
    # A value that many units share, such as a state's drought rating, has been seen only once.
    values = conditions.value[:, :-1][seen[:, :-1]]
    distinct = np.array([len(np.unique(column.astype(np.float32))) for column in values.T])
    trust = distinct / (distinct + DISTINCT_VALUES)
    return solve(
        problem, PRIOR_VARIANCES, BLOCK_PRIORS["lines"] / 2 * trust / trust.sum(), ROUNDS, learn=True
    )


def _seen(scales: Scales, measured: np.ndarray) -> np.ndarray:
    return np.isfinite(measured[..., : len(scales.names)]).any(axis=-1)


def _explained(seen: np.ndarray) -> np.ndarray:
    """The seasons with features. The last counts always, so that training never depends on it."""
    return np.append(seen[:, :-1].any(axis=0), True)


def _usual(terms: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each unit's mean over the earlier seasons in which it was seen: its trend already holds that much."""
    past = seen[:, :-1]
    weights = np.where(past.any(axis=1, keepdims=True), past, past.any(axis=0) | ~past.any()).astype(float)
    return (weights / weights.sum(axis=1, keepdims=True))[:, None, :] @ terms[:, :-1]
