"""Keep what `yieldops regions add` set up current: new fields, new crops and newly published yields."""

from contextlib import closing
from datetime import date, timedelta

import pandas as pd

from db import regions as stored
from tasks.regions import place_fields, store_official
from tasks.run import Run, step
from yieldops.errors import SourceError
from yieldops.plurals import count
from yieldops.sources.asking import ask_each
from yieldops.sources.usda import COMMODITIES, KEY_ADVICE, QuickStats

ASK_EVERY = timedelta(days=6)
REVISED_YEARS = 6
"""Each five-yearly census revises the years since the last."""


@step
def refresh_regions(run: Run) -> None:
    with run.transaction() as connection:
        if placed := place_fields(connection):
            run.done.append(f"Found the county of {count(placed, 'field')}")
        checked = stored.feeds(connection)
        crops = stored.field_crops(connection) & set(COMMODITIES) if checked else set()
    today, settings = run.workspace.today(), run.config.usda
    feeds = {*checked, *((state, crop) for state, _ in checked for crop in crops)}
    due = sorted(feed for feed in feeds if today - checked.get(feed, date.min) >= ASK_EVERY)
    if not due:
        return
    if not settings.api_key():
        run.problems.append(f"official yields are not being refreshed; {KEY_ADVICE}")
        return

    def ask(feed: tuple[str, str]) -> pd.DataFrame:
        since = checked[feed].year - REVISED_YEARS if feed in checked else today.year - settings.years
        return client.yields(*feed, since, run.config.crops)

    added = 0
    failures: list[SourceError] = []
    with closing(QuickStats(settings)) as client:
        for feed, yields in ask_each(ask, due, failures):
            with run.transaction() as connection:
                added += store_official(connection, *feed, yields, today, checked.get(feed))
    if added:
        run.done.append(f"USDA: {count(added, 'new or revised yield')}")
    if failures:
        run.problems.append(f"official yields: {failures[0]}")
