"""The message that `yieldops alerts test` sends."""

from yieldops.alerts.messages.message import Card, Chart, Digest
from yieldops.alerts.recipients import Recipient

_CURVE: dict[str, list] = {
    "date": [f"2024-{day}" for day in ("05-15", "06-01", "06-15", "07-01", "07-15", "08-01")],
    "value": [0.22, 0.38, 0.60, 0.74, 0.70, 0.63],
    "normal": [0.21, 0.39, 0.63, 0.80, 0.86, 0.85],
}


def routing(recipient: Recipient) -> str:
    """What a recipient is sent, in words."""
    crops = " and ".join(recipient.crops).replace("_", " ") or "every crop"
    where = f"in {' and '.join(recipient.parents)}" if recipient.parents else "everywhere"
    return f"{crops} {where}, from {recipient.severity} up"


def sample_digest(recipient: Recipient, *, operator: bool) -> Digest:
    """A made-up alert that uses every part of a real message, and says what this address will get."""
    why = "" if recipient.operator else ", as nobody has been chosen to get them"
    card = Card(
        title="Example field",
        place="made up for this test",
        severity="serious",
        badge="example",
        lead="The crop is 26% less green than in its past seasons at this stage (NDVI 0.63 against 0.85).",
        facts=[
            ("You will get", f"Alerts for {routing(recipient)}."),
            (
                "Problems with YieldOps itself",
                f"Sent to you too{why}." if operator else "Sent to someone else.",
            ),
        ],
        charts=[Chart("Greenness (NDVI)", "canopy", _CURVE)],
    )
    return Digest(
        subject="YieldOps: test message",
        headline="Alerts can reach this address",
        dateline="Test message",
        tone="good",
        simulated=True,
        cards=[card],
    )
