"""A home that is given small made-up files, and a farm with six seasons of simulated history."""

import math
import random
from datetime import date, timedelta

import pandas as pd

from yieldops.files.options import ReadOptions
from yieldops.operations.exports import export_table
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.operations.imports.files import import_files
from yieldops.operations.rollup import roll_ups
from yieldops.operations.undo import undo

YEARS = range(2019, 2025)
NOW = 2025
AUGUST = date(NOW, 8, 3)
"""A Sunday, and the one checkpoint of `CALENDARS`."""
CALENDARS = "".join(
    f'[[calendars]]\ncrop = "{crop}"\narea = "US"\nsowing = "05-01"\nharvest = "10-20"\ncheckpoints = [31]\n'
    for crop in ("corn", "soybean")
)


def square(column, row=0, width=1.0):
    """A field of about 23 ha in Iowa, in a grid. `width` is a share of the usual."""
    west, south = -93.6 + 0.006 * column, 42 + 0.006 * row
    east, north = west + 0.005 * width, south + 0.005
    return f'"POLYGON(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))"'


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def fields(ids, row=0):
    return csv("unit,wkt", ((unit, square(column, row)) for column, unit in enumerate(ids)))


def vigour(unit, year):
    """A field's season, as a share of the usual."""
    return 1 + random.Random(year).uniform(-0.12, 0.12) + random.Random(f"{unit}{year}").uniform(-0.04, 0.04)


def curve(unit, year, share=1.0):
    """Rows of unit, date and NDVI, every ten days."""
    for day in range(100, 290, 10):
        green = 0.62 * share * vigour(unit, year) * math.exp(-(((day - 205) / 50) ** 2))
        yield unit, date(year, 1, 1) + timedelta(day), round(0.17 + green, 3)


def dry_summer(*units):
    """A weather file with 3 mm of rain a day, but none from this June on."""
    rows = []
    for day in pd.date_range(f"{NOW - 5}-01-01", AUGUST):
        summer = math.cos((day.day_of_year - 200) / 58.1)
        rain = 0 if day.date() >= date(NOW, 6, 1) else 3
        rows += [(unit, day.date(), round(15 + 15 * summer), round(4 + 14 * summer), rain) for unit in units]
    return csv("unit,date,tmax_c,tmin_c,precip_mm", rows)


class Office:
    def __init__(self, home):
        home.configure(CALENDARS)
        self.home, self.workspace = home, home.workspace

    def file(self, content, name="file.csv"):
        path = self.home.path / name
        path.write_text(content)
        return path

    def options(self, **options):
        return ReadOptions(self.workspace.config.crops, self.workspace.today(), **options)

    def bring(self, table, content, *, allow=(), **options):
        """Import one file, and give all that the user is told of it."""
        names = ("dry_run", "supersede", "retire_missing", "on")
        choices = ImportChoices(
            allow=frozenset(map(Allowance, allow)),
            **{name: options.pop(name) for name in names if name in options},
        )
        (result,) = import_files(
            self.workspace, table, [self.file(content)], self.options(**options), choices
        )
        self.change = result.change
        return "\n".join([result.summary, *result.notes])

    def load_farm(self, ids="ABCDEFGH", farm="Home", row=0):
        """Continuous corn, with harvests up to last year and images up to this."""
        self.bring("units", fields(ids, row), farm=farm)
        seasons = [(unit, year) for unit in ids for year in (*YEARS, NOW)]
        self.bring("seasons", csv("unit,year", seasons), crop="corn", farm=farm)
        harvests = ((unit, year, round(11 * vigour(unit, year), 2)) for unit, year in seasons if year < NOW)
        self.bring("yields", csv("unit,year,yield_t_ha", harvests), crop="corn", farm=farm)
        images = (row for season in seasons for row in curve(*season))
        self.bring("observations", csv("unit,date,ndvi", images), farm=farm)

    def undo(self, number=None, **options):
        return [change.id for change in undo(self.workspace, number, **options).changes]

    def export(self, table):
        path = self.home.path / "out.csv"
        export_table(self.workspace, table, path)
        return pd.read_csv(path, dtype={"unit": str, "farm": str}, keep_default_na=False, na_values=[""])

    def values(self, table, *columns):
        return self.export(table)[list(columns)].astype(object).fillna("").to_numpy().tolist()

    def run(self, day=AUGUST, **options):
        run = self.home.run(day, **options)
        assert run.problems == [], run.problems
        return self.forecasts(day)

    def forecasts(self, day=AUGUST):
        """The newest week's up to a day, by unit."""
        query = """
            SELECT * FROM forecast_history
            WHERE as_of = (SELECT max(as_of) FROM issue WHERE as_of <= :day) ORDER BY unit, crop
            """
        return self.home.sql(query, day=day).set_index("unit")

    def total(self, place="Home", day=AUGUST):
        (rolled,) = (each for each in roll_ups(self.workspace, day) if place in each.table.index)
        return rolled.table.loc[place]

    def open_alerts(self):
        return self.home.sql("SELECT unit || ' ' || rule AS alert FROM open_alerts ORDER BY 1")[
            "alert"
        ].tolist()
