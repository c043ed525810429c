"""`/recipients`: who gets alerts, and the mail server that sends them."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from db.queries.alerts.recipients import read_mail_server, read_recipients, removed_recipients
from db.queries.records.unit_lookup import list_farms
from yieldops.alerts.addresses import MailServer, server_name
from yieldops.alerts.messages.sample import routing
from yieldops.alerts.recipients import Severity
from yieldops.common.hints import page_text
from yieldops.errors import DeliveryError, InputError
from yieldops.operations import recipients
from yieldops.web.access import Admin, Editor, Visitor
from yieldops.web.manage.choices import crop_choices
from yieldops.web.pages import render

FARMS_LISTED, REMOVED_SHOWN = 40, 10
SEVERITIES = {
    "warning": "Every alert",
    "serious": "Serious and critical ones",
    "critical": "Only critical ones",
}
SECURITIES = {"starttls": "STARTTLS", "ssl": "TLS", "insecure": "None"}

router = APIRouter(prefix="/recipients", include_in_schema=False)


class RecipientForm(BaseModel):
    address: str = ""
    name: str = ""
    all_farms: bool = False
    farm: list[str] = []
    """A value for each ticked farm or, where there are too many to list, one with a farm on each line."""
    crop: list[str] = []
    severity: Severity = "warning"
    operator: bool = False

    @property
    def farms(self) -> list[str] | None:
        named = [line.strip() for text in self.farm for line in text.splitlines() if line.strip()]
        if named and self.all_farms:
            raise InputError("choose either all farms or some farms")
        return None if self.all_farms else named


class ServerForm(MailServer):
    address: str = ""
    """Of a recipient who was refused for lack of a mail server."""


@router.get("")
def recipients_page(request: Request, visitor: Editor) -> Response:
    return _page(request, visitor)


@router.post("")
def add(request: Request, visitor: Editor, form: Annotated[RecipientForm, Form()]) -> Response:
    is_webhook = "://" in form.address
    try:
        if is_webhook and not _may_name_servers(visitor):
            raise InputError("give an email address; a webhook needs an admin with all farms")
        recipients.add_recipient(
            visitor.workspace,
            form.address,
            name=form.name,
            farms=form.farms,
            crops=form.crop,
            severity=form.severity,
            operator=form.operator,
        )
    except InputError as error:
        form.address = "" if is_webhook else form.address  # A secret is never sent back.
        return _page(request, visitor, 400, form=form, refusal=page_text(error))
    return RedirectResponse("/recipients", 303)


@router.post("/mail-server")
def set_mail_server(request: Request, visitor: Admin, server: Annotated[ServerForm, Form()]) -> Response:
    if not _may_name_servers(visitor):
        raise HTTPException(403, "The mail server serves every farm, so it needs an admin with all farms.")
    try:
        recipients.set_mail_server(visitor.workspace, server)
    except InputError as error:
        return _page(request, visitor, 400, server.address, server_form=server, refusal=page_text(error))
    if server.address:
        return _page(
            request, visitor, 200, server.address, done="The mail server is saved. Now add the recipient."
        )
    return RedirectResponse("/recipients", 303)


@router.post("/{number}/test")
def send_test(request: Request, visitor: Editor, number: int) -> Response:
    try:
        recipients.send_test_to_stored(visitor.workspace, number)
    except DeliveryError as error:
        return _page(request, visitor, 502, refusal=f"the test was not sent: {error}")
    return _page(request, visitor, done="A test message was sent.")


@router.post("/{number}/remove")
def remove(visitor: Editor, number: int) -> Response:
    recipients.remove_recipient(visitor.workspace, number)
    return RedirectResponse("/recipients", 303)


def _may_name_servers(visitor: Visitor) -> bool:
    """Others could have the server connect to any address in its network."""
    return visitor.is_admin and visitor.farms is None


def _page(request: Request, visitor: Visitor, code: int = 200, address: str = "", **values: Any) -> Response:
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        farms, server = list_farms(connection, FARMS_LISTED + 1), read_mail_server(connection)
        stored, removed = read_recipients(connection), removed_recipients(connection, REMOVED_SHOWN)
    shown = {
        "stored": [(row, recipients.routing_text(row)) for row in stored],
        "configured": {each.name: routing(each) for each in workspace.config.recipients},
        "removed": removed,
        "farms": farms if len(farms) <= FARMS_LISTED else None,
        "crops": crop_choices(workspace.config.crops),
        "severity_labels": SEVERITIES,
        "securities": SECURITIES,
        "may_name_servers": _may_name_servers(visitor),
        "has_mail_server": recipients.has_mail_server(workspace),
        "server": server
        and {"name": server_name(server.url), "set_by": server.set_by, "set_at": server.set_at},
        "form": RecipientForm(
            address=address, farm=[farms[0].key] if len(farms) == 1 else [], all_farms=not farms
        ),
        "server_form": MailServer.of_url(server.url) if server else MailServer(),
        "is_server_refused": "server_form" in values,
        "refusal": "",
        "done": "",
    }
    return render(request, "manage/recipients", code, **shown | values)
