"""The app's routes, and requests for each one about a given farm.

A GET route is called with the values that `Target.values` has for its parameters' names. Any other route
needs an entry in `FORMS`. A route that cannot be called fails the tests in test_every_route.py.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple, get_args, get_origin

import pandas as pd
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import iter_route_contexts

from tests.web.names import LATEST, PASSWORD
from tests.web.scouted_farm import sideways_photo
from yieldops.web.access import Requires
from yieldops.web.manage.downloads import TABLES
from yieldops.web.tiles import mercator

GROWER, ZOOM = "grower", 13
SLOW = {"/unit/curves", "/downloads/report"}
"""These are called without their optional parameters, unless one names a farm."""
PAST_WEEK = "2024-07-29"
TRIANGLE = ((-0.001, -0.001), (-0.001, 0.001), (0.001, 0.0003))
FREE_LAND = "42.499, -93.001\n42.499, -92.999\n42.501, -93.0"


@dataclass(frozen=True)
class Target:
    """What a request can name of one farm."""

    farm: str
    field: str
    user: str
    longitude: float
    latitude: float
    records: dict
    """Numbers and tokens, by the start of the path that they follow, or by what they are of."""

    @property
    def names(self):
        """What tells it from any other, where an answer repeats the request."""
        tokens = [each for each in self.records.values() if isinstance(each, str)]
        return [self.farm, self.field, self.user, *tokens]

    def unknown(self):
        """A target that names nothing that exists."""
        records = {path: 999 if isinstance(each, int) else "0" * 32 for path, each in self.records.items()}
        return replace(self, farm="No farm", field="nofield", user="nobody", records=records)

    def values(self, path):
        """By a parameter's name, the values to try."""
        x, y = mercator(pd.Series([self.longitude]), pd.Series([self.latitude]))
        single = {"z": ZOOM, "x": int(x[0] * 2**ZOOM), "y": int(y[0] * 2**ZOOM), "taken": LATEST}
        single |= {"west": -180, "south": -80, "east": 180, "north": 80, "bbox": "-180,-80,180,80"}
        single |= {"name": self.user, "week": PAST_WEEK}
        single |= dict.fromkeys(("farm", "within", "place"), self.farm)
        single |= dict.fromkeys(("only", "without", "field"), self.field)
        if record := self.records.get(path.partition("{")[0]):
            single |= {"number": record, "token": record}
        several = dict.fromkeys(("id", "unit", "q"), (self.field, self.farm))
        several["table"] = tuple(TABLES) if path.startswith("/downloads") else ()
        return {name: (value,) for name, value in single.items()} | several

    def corners(self, *offsets):
        """As typed, from offsets in degrees north and east of its field's centre."""
        return "\n".join(
            f"{self.latitude + north:.5f}, {self.longitude + east:.5f}" for north, east in offsets
        )

    def file(self, column):
        return {"files": {"files": ("table.csv", f"unit,crop,year,{column}\n{self.field},corn,2024,9\n")}}


def form(**values):
    return {"data": values}


def note(target, account, token, text):
    values = {"field": target.field, "account": account, "token": token, "text": text}
    return form(**values) | {"files": {"photos": ("photo.jpg", sideways_photo())}}


FORMS = {
    "/login": lambda it: form(name=it.user, password=PASSWORD),
    "/logout": lambda it: form(),
    "/setup": lambda it: form(name=it.user),
    "/account/password": lambda it: form(current=PASSWORD, password=PASSWORD, again=PASSWORD),
    "/users": lambda it: form(name="someone new", farm=it.farm),
    "/users/rights": lambda it: form(name=it.user, role="editor", farm=it.farm),
    "/users/password": lambda it: form(name=it.user),
    "/users/remove": lambda it: form(name=it.user),
    "/unit/{action}": lambda it: {"params": {"id": it.field, "alert": it.records["alert"]}},
    "/import": lambda it: it.file("yield_t_ha"),
    "/import/{token}": lambda it: form(farm=it.farm),
    "/import/{token}/discard": lambda it: form(),
    "/risk": lambda it: it.file("guarantee_t_ha"),
    "/risk/{token}": lambda it: form(farm=it.farm),
    "/scouting/note": lambda it: note(it, GROWER, "1" * 32, "wet"),
    "/downloads/map": lambda it: form(field=it.field),
    "/regions": lambda it: form(),
    "/status/run": lambda it: form(),
    "/recipients": lambda it: form(address="grower@farm.example", farm=it.farm, crop="corn"),
    "/recipients/mail-server": lambda it: form(),
    "/recipients/{number}/test": lambda it: form(),
    "/recipients/{number}/remove": lambda it: form(),
    "/changes/{number}/undo": lambda it: form(),
    "/fields/corners": lambda it: form(corners=FREE_LAND),
    "/fields/new": lambda it: form(name="drawn", farm=it.farm, corners=FREE_LAND),
    "/fields/rename": lambda it: form(id=it.field, new_id=it.field, name="Brook"),
    "/fields/harvest": lambda it: form(id=it.field, year=2015, crop="corn", amount=9, measure="t/ha"),
    "/fields/event": lambda it: form(id=it.field, event="note", note="wet", day=LATEST),
    "/fields/crops": lambda it: form(id=it.field, year=2025, crop="corn"),
    "/fields/proposals": lambda it: form(id=it.field, answer="refuse"),
    "/fields/split": lambda it: form(id=it.field, corners=it.corners((-0.02, 0.0003), (0.02, 0.0003))),
    "/fields/outline": lambda it: form(
        id=it.field, corners=it.corners(*TRIANGLE), version=it.records["outline"]
    ),
    "/fields/picked/{action}": lambda it: form(id=it.field, name=it.farm),
}
"""By path, httpx's arguments for a POST about a target, in an order in which all can succeed."""
SPECIAL_FORMS = {"/fields/picked/retire": lambda it: form(id=it.field)}
"""By URL, where one needs other arguments than the rest of its route."""


class Call(NamedTuple):
    method: str
    url: str
    arguments: dict

    def send(self, client):
        return client.request(self.method, self.url, **self.arguments)


def routes_of(app):
    """Every route but the static files."""
    return [route for route in iter_route_contexts(app.routes) if route.path != "/static"]


def right_of(route):
    """The property of `Visitor` that a route requires, or None if anyone may call it."""
    rights = [each.call.right for each in route.dependant.dependencies if isinstance(each.call, Requires)]
    assert rights, f"{route.path} takes no role of yieldops.web.access"
    return rights[0]


def is_reading(route):
    return route.methods <= {"GET", "HEAD"}


def calls_of(route, target):
    """One for each choice of the required parameters. A GET also tries each optional one."""
    known, required, optional = target.values(route.path), {}, []
    for parameter in get_flat_params(route.dependant):
        name, about = parameter.alias, parameter.field_info
        values = _choices(about.annotation) or known.get(name, ())
        if not about.is_required():
            tried = [value for value in values if value and value != about.default]
            optional += [{name: value} for value in tried if route.path not in SLOW or name == "place"]
        elif is_reading(route) or f"{{{name}}}" in route.path_format:
            assert values, f"{route.path} needs a value for {name} in Target.values"
            required[name] = values
    chosen = [dict(zip(required, values, strict=True)) for values in product(*required.values())]
    if is_reading(route):
        return [_get(route, values) for values in [*chosen, *(chosen[0] | extra for extra in optional)]]
    assert route.methods == {"POST"} and route.path in FORMS, f"{route.path} needs an entry in FORMS"
    urls = [route.path_format.format(**values) for values in chosen]
    return [Call("POST", url, SPECIAL_FORMS.get(url, FORMS[route.path])(target)) for url in urls]


def _get(route, values):
    query = {name: value for name, value in values.items() if f"{{{name}}}" not in route.path_format}
    return Call("GET", route.path_format.format(**values), {"params": query})


def _choices(annotation):
    if annotation is bool:
        return (False, True)
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(value for part in get_args(annotation) for value in _choices(part))
