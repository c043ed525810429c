"""The pages under /fields, through their forms."""

import html
import re

import pandas as pd
import pytest
import shapely

from tests.records.office import NOW, fields
from tests.web.fields.conftest import SECRET, last_change, propose, records, units
from tests.web.names import HOSTILE_NAME
from yieldops.files.formats.corners import outline_text


def corners(column, row=0, width=1.0):
    west, south = -93.6 + 0.006 * column, 42 + 0.006 * row
    return outline_text(shapely.box(west, south, west + 0.005 * width, south + 0.005))


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.text.partition("<main")[2])).split())


def hidden(page):
    """The values that a page's form carries along."""
    values = {}
    for name, value in re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text):
        values.setdefault(name, []).append(html.unescape(value))
    return values


def send(client, form, code=200, **values):
    page = client.post(f"/fields/{form}", data=values, follow_redirects=True)
    assert page.status_code == code, words(page)
    return page


def refusal(client, form, **values):
    page = send(client, form, 400, **values)
    text = html.unescape(re.search(r"<b>Not saved.</b> (.*?)</p>", page.text)[1])
    assert not re.search(r"yieldops|--\w|entered|\brows? \d|[a-z]_[a-z]", text), text
    return text


def key_for(client, new_id):
    """A limited account's new keys name the farm, whether or not another farm uses the id."""
    return f"Home/{new_id}" if client.name == "grower" else new_id


def listed(client, **query):
    return re.findall(r'aria-label="Pick ([^"]*)"', client.get("/fields", params=query).text)


def test_fields_are_found_and_sorted_as_people_expect(office, editor):
    assert listed(editor, farm="Home") == ["A", "B", "Field 2", "Field 10", "Mühlacker"]
    names = ["D", "D1", "D1a", "D2", "D4 east", "D4 plot 9", "D4 plot 10", "D8", "D10", "Da"]
    office.bring("units", fields(names[::-1], row=5), farm="Sorted")
    assert listed(editor, farm="Sorted") == names
    assert listed(editor, q="MUHL") == listed(editor, q="mühl", page=9) == ["Mühlacker"]
    assert len(listed(editor, q="mire farm")) == 3
    assert listed(editor, q="(%[\\") == []
    assert listed(editor, grows="corn", of=NOW) == ["A", "B"]
    assert listed(editor, grows="-", of=NOW, farm="Home") == ["Field 2", "Field 10", "Mühlacker"]


def test_a_drawn_field_is_stored_once_under_the_editors_name(office, anyone):
    form = {"token": "one", "name": HOSTILE_NAME, "farm": "Home", "crop": "corn", "corners": corners(0, 3)}
    first, again = send(anyone, "new", **form), send(anyone, "new", **form)
    change = last_change(office)
    assert (change.action, change.made_by) == ("units draw", anyone.name)
    assert f"Saved as change {change.id}." in words(first) and words(again) == words(first)
    assert HOSTILE_NAME in words(first) and "<img src=x" not in first.text
    key = key_for(anyone, HOSTILE_NAME)
    assert units(office).loc[key, ["farm", "area_ha"]].tolist() == [
        "Home",
        pytest.approx(23, abs=0.1),
    ]
    assert "corn" in office.export("seasons").set_index("unit").at[key, "crop"]


def test_a_refused_outline_is_kept_and_its_doubt_can_be_answered(office, editor):
    form = {"name": "Plot", "farm": "Home", "corners": corners(1, width=0.4)}
    assert refusal(editor, "new", **form) == "The outline overlaps another field: Plot on B."
    page = send(editor, "new", 400, **form)
    assert (
        form["corners"] in page.text and 'value="overlap"' in page.text and 'value="supersede"' in page.text
    )
    assert "already has a field" in refusal(editor, "new", **form | {"name": "B"})
    assert "needs a name" in refusal(editor, "new", **form | {"name": " "})
    assert "is no field" in refusal(editor, "new", **form | {"corners": corners(9, width=3000)})
    bow_tie = "42.1, -93.5\n42.11, -93.49\n42.1, -93.49\n42.11, -93.5"
    assert "crosses itself at 42.10500, -93.49500" in refusal(editor, "new", **form | {"corners": bow_tie})
    assert "Plot" not in units(office).index
    send(editor, "new", **form, allow="overlap")
    assert units(office)["retired_on"][["Plot", "B"]].isna().all()


def test_an_outline_is_not_saved_over_a_newer_one(office, editor, grower):
    opened = editor.get("/fields/outline?id=B")
    assert "Nothing was changed" in words(send(editor, "outline", **hidden(opened), corners=corners(1)))
    send(grower, "outline", **hidden(opened), corners=corners(1, width=0.5))
    mine = {"corners": corners(1, width=0.8)}
    assert "changed this field's outline" in refusal(editor, "outline", **hidden(opened), **mine)
    assert units(office).at["B", "area_ha"] == pytest.approx(11.5, abs=0.1)
    send(editor, "outline", **hidden(send(editor, "outline", 400, **hidden(opened), **mine)), **mine)
    assert units(office).loc["B", ["farm", "area_ha"]].tolist() == ["Home", pytest.approx(18.4, abs=0.1)]


def test_a_field_is_split_after_a_preview_and_merged_again(office, anyone):
    line = {"corners": "41.999, -93.59275\n42.0055, -93.59275"}
    preview = send(anyone, "split", **hidden(anyone.get("/fields/split?id=B")), **line)
    assert "West part, 5.8 ha" in words(preview) and pd.isna(units(office).at["B", "retired_on"])
    form = hidden(preview) | line | {"day": f"{NOW}-06-01"}
    assert "different names" in refusal(anyone, "split", **form, names=["B1", "b1"])
    assert "in use" in refusal(anyone, "split", **form, names=["B1", "A"])
    send(anyone, "crops", id="B", year=NOW, sown_on=f"{NOW}-05-04", variety="P22")
    send(anyone, "harvest", id="B", year=NOW, crop="corn", measure="t/ha", amount="9")
    assert f"on 1 Jun {NOW}" in words(send(anyone, "split", **form, names=["B1", "B2"]))
    *parts, both = (key_for(anyone, name) for name in ("B1", "B2", "Both"))
    assert units(office)["area_ha"][parts].round().tolist() == [6, 17]
    assert listed(anyone, retired=True) == ["B"]
    part = words(anyone.get("/fields/edit", params={"id": parts[0]}))
    assert f"Corn sown 4 May {NOW} · P22 · from the earlier field" in part and "field 9.00 t/ha" in part
    dated = words(send(anyone, "crops", id=parts[1], year=NOW, harvested_on=f"{NOW}-10-01"))
    assert f"Corn sown 4 May {NOW} · harvested 1 Oct {NOW} · P22 Change" in dated
    assert listed(anyone, grows="corn", of=NOW) == ["A", "B1", "B2"]
    assert listed(anyone, grows="-", of=NOW, farm="Home") == ["Field 2", "Field 10", "Mühlacker"]
    assert "later day" in refusal(anyone, "picked/merge", id=parts, name="Both", day=f"{NOW}-05-01")
    send(anyone, "picked/merge", id=parts, name="Both", day=f"{NOW}-07-01")
    assert units(office).at[both, "area_ha"] == pytest.approx(units(office).at["B", "area_ha"], rel=1e-4)


def test_fields_are_renamed_moved_and_retired(office, editor):
    assert "Brook" in words(send(editor, "rename", id="B", name="Brook", new_id="B7"))
    assert "two fields" in refusal(editor, "rename", id="B7", name="Brook", new_id="A")
    assert "different farms" in refusal(editor, "picked/merge", id=["B7", "Taken"], name="Both")
    send(editor, "picked/move", id=["B7"], name="New farm")
    assert units(office).loc["B7", ["name", "farm"]].tolist() == ["Brook", "New farm"]
    form = hidden(editor.get("/fields/picked/retire?all=true&q=field"))
    assert "not a date" in refusal(editor, "picked/retire", **form, day="soon")
    assert "Other fields match now" in refusal(editor, "picked/retire", **form | {"counted": 1})
    send(editor, "picked/retire", **form, day=f"{NOW}-11-01")
    assert listed(editor, retired=True) == ["Field 2", "Field 10"]


def test_many_crops_are_set_as_previewed_in_one_change(office, anyone):
    entry = {"year": NOW, "crop": "soybean", "sown_on": f"{NOW}-05-04", "variety": "=P22"}
    before = records(office)
    preview = send(anyone, "crops", all=True, farm="Home", **entry)
    assert "5 fields will change 2 fields will lose a crop" in words(preview)
    assert "will change" in words(send(anyone, "crops", **hidden(preview), **entry | {"crop": "corn"}))
    assert records(office) == before
    send(anyone, "crops", **hidden(preview), **entry)
    assert last_change(office).summary.startswith(f"5 fields: soybean {NOW}")
    assert "not after the sowing" in refusal(anyone, "crops", id="A", year=NOW, harvested_on=f"{NOW}-05-01")
    send(anyone, "crops", id="A", year=NOW, harvested_on=f"{NOW}-10-01")
    seasons = office.export("seasons").set_index("unit")
    assert seasons[["crop", "sown_on"]].to_numpy().tolist() == [["soybean", f"{NOW}-05-04"]] * 5
    assert seasons["harvested_on"].dropna().to_dict() == {"A": f"{NOW}-10-01"}


def test_a_harvest_is_converted_checked_and_corrected(office, anyone):
    def stored():
        return office.home.sql("SELECT yield_kg_ha FROM latest_yield")["yield_kg_ha"].round().tolist()

    form = {"id": "A", "year": NOW, "crop": "corn", "measure": "t/ha"}
    send(anyone, "rename", id="A", name="Apple", new_id="A")
    for cause, values in {
        "check the number and its unit": {"amount": "200"},
        "not a number": {"amount": "plenty"},
        "negative": {"amount": "-3"},
        "Apple grew corn": {"amount": "3", "crop": "soybean"},
        "harvested area comes to": {"amount": "9", "area": "300"},
        "not as early as February": {"amount": "9", "harvested_on": f"{NOW}-02-27"},
        "moisture": {"amount": "9", "moisture_pct": "180"},
    }.items():
        assert cause in refusal(anyone, "harvest", **form | values)
    assert stored() == []
    send(anyone, "harvest", **form, amount="11,5", harvested_on=f"{NOW}-10-12")
    assert stored() == [11_500]
    assert office.export("seasons").set_index("unit").at["A", "harvested_on"] == f"{NOW}-10-12"
    wet = form | {"amount": "200", "measure": "bu/ac", "moisture_pct": "20"}
    told = words(send(anyone, "harvest", **wet, harvested_on=f"{NOW}-10-02"))
    assert f"in place of what was stored; harvested on 2 Oct {NOW}, and not on 12 Oct {NOW}." in told
    assert stored() == [pytest.approx(200 * 62.77 * 0.8 / 0.845, rel=0.001)]


def test_an_event_is_recorded(office, anyone):
    form = {"id": "A", "event": "hail", "day": f"{NOW}-07-01", "note": HOSTILE_NAME}
    assert "damage" in refusal(anyone, "event", **form, damage="130")
    page = send(anyone, "event", **form, damage="0,5")
    assert HOSTILE_NAME in words(page) and "<img src=x" not in page.text
    assert office.values("events", "unit", "event", "damage_pct") == [["A", "hail", 0.5]]


def test_proposals_are_accepted_or_refused(office, editor, grower):
    def waiting():
        return office.export("proposals")["unit"].tolist()

    rows = [("A", "soybean", 0.8, "corn"), ("Field 2", "corn", 0.95, None), ("Field 10", "corn", 0.8, None)]
    rows += [(f"{SECRET} east", "corn", 0.99, None)]
    propose(office, *rows)
    assert (
        SECRET in editor.get("/fields/proposals").text and SECRET not in grower.get("/fields/proposals").text
    )
    send(grower, "proposals", year=NOW, answer="accept all", least=0.9)
    assert waiting() == ["A", "Field 10", f"{SECRET} east"]
    send(grower, "proposals", year=NOW, answer="accept", id="A")
    assert listed(editor, grows="soybean", of=NOW) == ["A"]
    assert listed(editor, grows="corn", of=NOW) == ["B", "Field 2"]
    send(grower, "proposals", year=NOW, answer="refuse", id="Field 10")
    propose(office, *rows)
    assert waiting() == [f"{SECRET} east"]
    office.undo()
    assert "refused corn for 1 field" in office.home("proposals", "refuse", f"{SECRET} farm")
    assert waiting() == ["Field 10"]


def test_a_viewer_or_a_guest_may_not_edit(office, log_in):
    for client in (office.site, log_in(office.home, office.site, "viewer")):
        assert client.get("/fields").status_code == 403
        assert client.post("/fields/picked/retire", data={"id": "A"}).status_code == 403
        assert 'href="/fields' not in client.get("/unit?id=A").text


def test_another_farms_field_is_answered_like_one_that_does_not_exist(office, grower):
    before = records(office)
    values = {
        "name": "X",
        "new_id": "X",
        "corners": corners(0, 4),
        "year": NOW,
        "crop": "corn",
        "amount": "9",
    }
    pages = [
        "outline",
        "split",
        "crops",
        "harvest",
        "event",
        "proposals",
        "picked/retire",
        "picked/merge",
        "picked/move",
    ]
    for method, page in [
        ("GET", "edit"),
        ("POST", "rename"),
        *((m, p) for p in pages for m in ("GET", "POST")),
    ]:
        answers = []
        for key in ("Taken", "Nothing"):
            sent = {"params" if method == "GET" else "data": values | {"id": key}}
            answer = grower.request(method, f"/fields/{page}", **sent)
            assert SECRET not in answer.text and (method == "GET" or answer.is_client_error), page
            answers.append((answer.status_code, words(answer).replace(key, "KEY")))
        assert answers[0] == answers[1], page
    assert listed(grower, q=SECRET) == listed(grower, farm=f"{SECRET} farm") == []
    assert "All 5 fields" in words(grower.get("/fields"))
    around = grower.get("/fields/neighbours?west=-94&south=41&east=-93&north=43").json()
    assert len(around["features"]) == 5
    for page in ("/fields", "/fields/new", "/fields/picked/move?id=A"):
        assert SECRET not in grower.get(page).text
    for farm in (f"{SECRET} farm", "No farm", ""):
        refusal(grower, "picked/move", id="B", name=farm)
        refusal(grower, "new", name="X", farm=farm, corners=corners(0, 4))
    assert records(office) == before


def test_another_farms_ids_and_ground_are_not_given_away(office, grower):
    drawn = send(grower, "new", name="Taken", farm="Home", corners=corners(1, 1))
    renamed = send(grower, "rename", id="B", name="B", new_id=f"{SECRET} east")
    assert SECRET not in drawn.text and "another farm" not in words(drawn) + words(renamed)
    theirs = units(office).query(f"farm == '{SECRET} farm'")
    assert len(theirs) == 3 and theirs["retired_on"].isna().all()


def test_a_parent_that_stands_in_for_a_farm_can_be_edited_by_its_grower(office, log_in):
    office.bring("units", fields("PQR", row=6), parent="Hill")
    grower = log_in(office.home, office.site, farms=["Hill"])
    line = {"corners": "42.035, -93.599\n42.042, -93.599"}
    preview = send(grower, "split", **hidden(grower.get("/fields/split?id=P")), **line)
    for form, values, made in (
        ("rename", {"id": "P", "name": "P", "new_id": "Taken"}, "Hill/Taken"),
        ("picked/merge", {"id": ["Q", "R"], "name": "Taken"}, "Hill/Taken"),
        ("split", hidden(preview) | line | {"names": ["Taken", "Rest"]}, "Hill/Rest"),
    ):
        send(grower, form, **values)
        assert grower.get("/fields/edit", params={"id": made}).is_success
        office.undo()
