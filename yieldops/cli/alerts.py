"""`yieldops alerts`."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yieldops.cli.arguments import date_option, open_workspace
from yieldops.cli.output import echo, show_table, warn
from yieldops.common.plurals import count
from yieldops.errors import DeliveryError, InputError

if TYPE_CHECKING:
    from yieldops.alerts.recipients import Recipient
    from yieldops.config.settings import Config

app = typer.Typer(help="See, try out, acknowledge and mute alerts.", no_args_is_help=True)

_UNITS_HELP = "Ids or names. A farm or region stands for everything in it."
Units = Annotated[list[str], typer.Argument(metavar="UNIT...", help=_UNITS_HELP)]


@app.command("list")
def list_alerts(
    units: Annotated[list[str] | None, typer.Argument(metavar="[UNIT]...", help=_UNITS_HELP)] = None,
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="The most rows to show.")] = 40,
) -> None:
    """Show open alerts, worst first by production at risk."""
    from db.queries.alerts import review as alert_review
    from db.queries.records.unit_lookup import resolve_unit

    workspace = open_workspace()
    with workspace.transaction() as connection:
        ids = [resolve_unit(connection, text).id for text in units] if units else None
        alerts = alert_review.list_alerts(connection, ids, ended=ended, limit=limit)
        notices, waiting = alert_review.open_notices(connection), alert_review.waiting_messages(connection)
    if alerts:
        headers = ["Unit", "Crop", "Severity", "Reading", "Opened", "State"]
        show_table(headers, (_row(alert, workspace.config) for alert in alerts))
        if alerts[0].total > limit:
            echo(
                f"And {alerts[0].total - limit:,} more: raise --limit, or use `yieldops export alerts FILE`."
            )
    else:
        echo("No alerts." if ended else "No open alerts.")
    for notice in notices:
        warn(f"{notice.subject} (as of {notice.last_seen_on}): {notice.text}")
    for message in waiting:
        warn(f"Not yet sent to {message.recipient}: {message.last_error or 'waiting for the next delivery'}.")


@app.command()
def test(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[RECIPIENT]...", help="By default, all.")
    ] = None,
) -> None:
    """Send a made-up alert to each recipient, to check the address."""
    from db.services.outbox import unknown_places
    from yieldops.alerts.messages.sample import routing
    from yieldops.config.settings import CONFIG_NAME
    from yieldops.operations.recipients import list_all, send_test

    workspace = open_workspace()
    everyone, failed = list_all(workspace), False
    if not everyone:
        raise InputError(
            f"there are no recipients; add a [[recipients]] block to {workspace.home / CONFIG_NAME}, "
            "or use `yieldops recipients add`"
        )
    for recipient in [_recipient(everyone, name) for name in names] if names else everyone:
        try:
            send_test(recipient, everyone)
            echo(f"Sent to {recipient.name}, who gets {routing(recipient)}.")
        except DeliveryError as error:
            warn(f"Not sent to {recipient.name}: {error}.")
            failed = True
    with workspace.transaction() as connection:
        for notice in unknown_places(connection, everyone):
            warn(f"{notice.subject}: {notice.text}")
    raise typer.Exit(int(failed))


@app.command()
def preview(
    name: Annotated[str | None, typer.Argument(metavar="[RECIPIENT]", help="By default, the first.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the email as a web page.")] = None,
    slack: Annotated[bool, typer.Option("--slack", help="Show the Slack message, as Markdown.")] = False,
) -> None:
    """Show the digest that a recipient would get. Nothing is sent or changed."""
    from db.services import outbox
    from yieldops.alerts.messages import render
    from yieldops.alerts.recipients import Recipient
    from yieldops.operations.recipients import list_all

    workspace = open_workspace()
    anyone = Recipient(name="a new recipient", url_env="UNUSED")
    everyone = list_all(workspace)
    recipient = _recipient(everyone, name) if name else next(iter(everyone), anyone)
    digest, due = outbox.preview(workspace, recipient)
    if digest is None:
        echo(f"There is nothing to tell {recipient.name}.")
        return
    warn(
        f"The next run that sends would tell {recipient.name}, unless things change:"
        if due
        else f"Nothing is due for {recipient.name}. These are their open alerts, told as if new:"
    )
    if html:
        html.write_text(render.page(digest), encoding="utf-8")
        echo(f"Wrote {html}")
    else:
        echo(f"{digest.subject}\n\n{render.slack(digest) if slack else render.text(digest)}")


@app.command()
def ack(units: Units, undo: Annotated[bool, typer.Option("--undo", help="Take it back.")] = False) -> None:
    """Acknowledge open alerts. Digests stop listing them, unless they worsen or recover."""
    from yieldops.operations import alert_review

    review = alert_review.unacknowledge if undo else alert_review.acknowledge
    for text, number in review(open_workspace(), units).items():
        if not number:
            echo(f"{text} has no {'acknowledged' if undo else 'open'} alert.")
        elif undo:
            echo(f"Took back {count(number, 'acknowledgement')} for {text}.")
        else:
            echo(f"Acknowledged {count(number, 'alert')} for {text}.")


@app.command()
def mute(
    units: Units,
    until: Annotated[datetime | None, date_option("By default, the end of the season.")] = None,
) -> None:
    """Send nothing about these units. Their alerts are still recorded."""
    from yieldops.operations import alert_review

    try:
        ends = alert_review.mute(open_workspace(), units, until.date() if until else None)
    except alert_review.NothingToMute as error:
        raise InputError(f"{error}, so say for how long with --until DATE") from None
    for text, end in ends.items():
        echo(f"Muted {text} until {end}{', which has passed' if end < date.today() and until else ''}.")


@app.command()
def unmute(units: Units) -> None:
    """Lift a mute. The next run sends whatever is open and was not yet sent."""
    from yieldops.operations import alert_review

    for text, (lifted, muted_above) in alert_review.unmute(open_workspace(), units, below=True).items():
        if muted_above:
            echo(f"{text} stays muted as part of {muted_above}; unmute that too.")
        else:
            echo(f"Unmuted {text}." if lifted else f"{text} was not muted.")


def _recipient(everyone: list["Recipient"], name: str) -> "Recipient":
    known = {recipient.name: recipient for recipient in everyone}
    if name not in known:
        raise InputError(f"no recipient is named {name}; there are {', '.join(known) or 'none'}")
    return known[name]


def _row(alert: Any, config: "Config") -> list[object]:
    from yieldops.alerts.unit_words import reading
    from yieldops.season.crops import crop_label

    notes = {
        f"{alert.state} {alert.closed_on}": alert.closed_on,
        "not judged": alert.verdict == "unknown" and not alert.closed_on,
        "recovering": alert.verdict == "normal" and not alert.closed_on,
        "acknowledged": alert.acknowledged_at,
        f"muted until {alert.muted_until}": alert.muted_until,
    }
    return [
        alert.unit if alert.name == alert.unit else f"{alert.name} ({alert.unit})",
        crop_label(alert.crop, alert.season),
        alert.severity,
        reading(alert, config.yield_unit(alert.crop)),
        alert.opened_on,
        ", ".join(note for note, applies in notes.items() if applies) or "open",
    ]
