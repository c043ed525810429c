"""Satellite pictures among 100,000 simulated fields, from local scenes of noise, through `yieldops web`."""

import time
from collections.abc import Iterator
from functools import partial

import httpx
import numpy as np
import pandas as pd

from benchmarks.home import Home, scratch_home
from benchmarks.rows import Row, at_most, figure
from benchmarks.web import log_in, p95_ms, p95_of_paths, serving
from benchmarks.web_fields import ACROSS, FARM_SIZE, FIELDS, PITCH_DEG, SERIES, SOUTH, WEST, store_estate
from db.engine.connection import execute, scalar
from db.queries.inputs.layouts import layout_id
from tests.imagery.made import CROP, sentinel
from yieldops.web.tiles import mercator

NAME = f"pictures, {FIELDS:,} simulated fields"
SCENE = {"west": 332_000, "north": 4_617_000, "side": 2200}
"""It covers the fields that have observations."""
PLACES = range(5, 35)
"""The fields on a diagonal, by their row and column."""
ZOOM = 13

_POINT_SCENES_AT_FILES = """
    UPDATE scene SET footprint = ST_GeomFromGeoJSON(CAST(:scene AS jsonb) -> 'footprint'),
        description = CAST(:scene AS jsonb)
            || jsonb_build_object('key', key, 'acquired_on', acquired_on, 'known_on', known_on)
    """


def measure() -> Iterator[Row]:
    with scratch_home("simulated = true") as home:
        day = _store(home)
        fields = [f"id=f{place * ACROSS + place}" for place in PLACES]
        degrees = PITCH_DEG * pd.Series(PLACES)
        across, down = (2**ZOOM * each for each in mercator(WEST + degrees, SOUTH + degrees))
        paths = {
            "a field's picture": [f"/unit/pictures/colour.webp?{field}&taken={day}" for field in fields],
            "a map tile": [
                f"/tiles/ground/{ZOOM}/{int(x)}/{int(y)}.webp" for x, y in zip(across, down, strict=True)
            ],
        }
        farms = [f"farm {place * ACROSS // FARM_SIZE}" for place in PLACES]
        with serving(home) as client:
            for what, each in paths.items():
                new = [partial(_wait_for, client, path) for path in dict.fromkeys(each)]
                yield figure(f"{NAME}: {what}, new, p95 ms", p95_ms(new))
            yield from _cached(client, paths, "all farms")
            log_in(home, client, farms)
            yield from _cached(client, paths, f"an account with {len(farms)} farms")


def _store(home: Home) -> str:
    """Store the fields, give all their scenes the same files, and return the last day seen."""
    random, size = np.random.default_rng(0), (SCENE["side"],) * 2
    bands = {name: random.normal(1, 0.1, size) * CROP[name] for name in ("blue", "green", "red", "nir")}
    scene = sentinel(home.path / "scene", **SCENE, **bands)
    with home.transaction() as connection:
        store_estate(connection, FIELDS)
        execute(connection, _POINT_SCENES_AT_FILES, scene=scene.model_dump_json())
        with_bands = layout_id(connection, [*SERIES[:2], "red", "nir"])
        execute(
            connection,
            "UPDATE observation SET layout_id = :id WHERE unit_id % :step = 0",
            id=with_bands,
            step=ACROSS + 1,
        )
        execute(connection, "ANALYZE scene")
        return str(scalar(connection, "SELECT max(acquired_on) FROM scene"))


def _cached(client: httpx.Client, paths: dict[str, list[str]], reader: str) -> Iterator[Row]:
    for what, each in paths.items():
        assert {client.get(path).status_code for path in each} == {200}
        yield at_most(f"{NAME}: {what}, cached, {reader}, p95 ms", p95_of_paths(client, each), 100)


def _wait_for(client: httpx.Client, path: str) -> None:
    while client.get(path).status_code == httpx.codes.ACCEPTED:
        time.sleep(0.05)
