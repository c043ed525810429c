"""A small served home with two farms, and what a user does with its pages."""

import html
import re

from tests.records.office import csv, square

OTHERS = ("Hill", "H1", "H2", "Quince")
"""All that names the other farm."""
HOME = csv("unit,name,farm,wkt", [(f"A{n}", f"Apple {n}", "Home", square(n)) for n in (1, 2)])
HILL = csv("unit,name,farm,wkt", [(f"H{n}", f"Quince {n}", "Hill", square(n, 3)) for n in (1, 2)])


def words(response):
    """The text of a page's main part."""
    main = re.search(r"<main>(.*)</main>", response.text, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def upload(client, files, page="/import", **form):
    """`files` are contents by name. Gives the page that follows."""
    parts = [("files", (name, content)) for name, content in files.items()]
    return client.post(page, data=form, files=parts, follow_redirects=True)


def answer(client, page, **answers):
    return client.post(page.url, data=answers, follow_redirects=True)


def confirm(client, page, **answers):
    button = re.search(r'name="confirm" value="(\w+)"', page.text)
    assert button, words(page)
    return answer(client, page, confirm=button[1], **answers)


def assert_nothing_of_the_other_farm(response):
    assert [name for name in OTHERS if re.search(rf"\b{name}\b", response.text)] == []
