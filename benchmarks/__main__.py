"""`python -m benchmarks [NAME ...]`: measure, print each row, and keep them all in results.json."""

import argparse
import json
from importlib import import_module
from pathlib import Path

import psutil

NAMES = (
    "extraction",
    "week",
    "imports",
    "records",
    "alerts",
    "weather",
    "harvest_speed",
    "training",
    "growth",
    "seasons",
    "whole_season",
    "handover",
    "web",
    "pictures",
    "field_edits",
    "large_week",
    "first_run",
)
ON_REQUEST = ("overviews", "accuracy_curves", "risk", "accuracy", "accuracy_fields", "radar")
"""These need the shared data sets."""
RESULTS = Path(__file__).with_name("results.json")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - {*NAMES, *ON_REQUEST}:
        parser.error(
            f"there is no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(NAMES + ON_REQUEST)}"
        )
    rows = json.loads(RESULTS.read_text()) if RESULTS.exists() else []
    for name in names:
        rows = [row for row in rows if row["benchmark"] != name]
        for row in import_module(f"benchmarks.{name}").measure():
            rows.append({"benchmark": name, **row, "load_average": round(psutil.getloadavg()[0], 1)})
            RESULTS.write_text(json.dumps(rows, indent=1))
            verdict = {True: "met", False: "MISSED", None: ""}[row["met"]]
            print(f"{row['value']!s:>10} {row['target'] or '':>8} {verdict:<6} {row['name']}", flush=True)


if __name__ == "__main__":
    main()
