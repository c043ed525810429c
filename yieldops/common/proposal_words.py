"""Proposed crops in words, for the terminal and for pages."""

from typing import Any

from yieldops.common.hints import hint
from yieldops.common.plurals import count


def chance_text(probability: float) -> str:
    """Never 100%, which no curve can give."""
    return f"{min(probability, 0.99):.0%}"


def proposal_text(row: Any, label: str) -> str:
    """A row of the view `crop_proposals`, whose crop is called `label`."""
    text = f"The curve of {row.year} suggests that it grew {label} ({chance_text(row.probability)})"
    return text + (f", not {row.contradicts.replace('_', ' ')} as recorded" if row.contradicts else "")


def counts_text(counts: Any) -> str:
    """Empty if nothing is `proposed` or `contradicted`."""
    parts = [
        counts.proposed and f"suggest the crop of {count(counts.proposed, 'season')}",
        counts.contradicted and f"contradict {count(counts.contradicted, 'label')}",
    ]
    where = hint("`yieldops proposals list`", page="the Fields page")
    return f"Curves {' and '.join(filter(None, parts))}; see " + where if any(parts) else ""
