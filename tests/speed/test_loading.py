"""A group loads only the views that its seasons can use, and loses nothing by it."""

from dataclasses import replace
from datetime import date

import pandas as pd

from tasks.groups import load_inputs, read_groups
from tasks.imports import import_files
from yieldops.alerts.canopy_drift import canopy_verdicts
from yieldops.demo.world import World
from yieldops.files.options import ReadOptions
from yieldops.season.features import build_panel

DAY = date(2024, 8, 4)


def test_views_of_other_crops_and_of_winter_are_left_out_and_change_nothing(home):
    world, workspace = World(fields=12, first_year=2021), home.workspace
    world.write_files(home.path, DAY)
    views = world.observations[["unit", "date", "known_on", "ndvi", "evi"]]
    views.to_csv(home.path / "observations.csv", index=False)
    for name in ("units.geojson", "seasons.csv", "observations.csv"):
        options = ReadOptions(workspace.config.crops, date(2025, 2, 1))
        import_files(workspace, name.partition(".")[0], [home.path / name], options)
    group = read_groups(workspace, DAY)[0]
    inputs = load_inputs(workspace, group, DAY)
    every = views[views["unit"].isin(group.units.index) & (views["known_on"] <= pd.Timestamp(DAY))]
    whole = replace(inputs, observations=every.assign(sensor="imported", clear_fraction=None, pixels=None))

    assert 0 < len(inputs.observations) < 0.7 * len(every)
    pd.testing.assert_frame_equal(build_panel(inputs, DAY).features, build_panel(whole, DAY).features)
    pd.testing.assert_frame_equal(canopy_verdicts(inputs, DAY), canopy_verdicts(whole, DAY))
