"""The addresses of the web app's pages."""

from urllib.parse import urlencode


def page_path(page: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"/{page}?{urlencode(given)}" if given else f"/{page}"


def own_path(address: str, otherwise: str = "/") -> str:
    """An address that a form asks to go on to, unless it leads to another site."""
    is_own = address.startswith("/") and not address.startswith("//") and "\\" not in address
    return address if is_own and address.isprintable() else otherwise
