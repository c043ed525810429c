"""A CRS may name other files or URLs, which PROJ would open. A file's own CRS is refused if it does."""

import re

from yieldops.errors import InputError

_INIT = r"""\binit["']?\s*[=:]\s*+["']?+(?!(epsg|esri):\d)"""
"""PROJ opens this one while it parses the definition, and the others when it converts positions."""
_GRID = r"""(grids|\bfile|\bmodel)\s*=\s*+(?!@null(?![^\s"]))|PARAMETERFILE\[(?!"[^"]*","@?null")"""
_ESCAPED_LETTER = r"\\u00[2-7]"


def check_unparsed(definition: object, source: str) -> None:
    """Call this before PROJ or GDAL sees a definition. Bytes may be in ASCII or UTF-16."""
    text = definition.replace(b"\0", b"").decode("latin-1") if isinstance(definition, bytes) else definition
    _refuse(f"{_INIT}|{_ESCAPED_LETTER}" if isinstance(definition, str) else _INIT, str(text), source)


def check_parsed(wkt: str, source: str) -> None:
    """Call this before a conversion. As WKT 2, every way to name a grid has one of two forms."""
    _refuse(f"{_INIT}|{_GRID}", wkt, source)


def _refuse(pattern: str, text: str, source: str) -> None:
    if re.search(pattern, text, re.IGNORECASE):
        raise InputError(
            f"{source}: its CRS refers to another file, which is not opened; save it with an EPSG code"
        )
