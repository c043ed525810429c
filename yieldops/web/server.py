"""Serving the app on a port, alone or beside the schedule."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from urllib.parse import urlsplit

import uvicorn

from db.queries.web.accounts import has_admin
from db.workspace import Workspace
from yieldops.errors import InputError, YieldOpsError
from yieldops.operations.accounts import SHORTEST_PASSWORD
from yieldops.web.app import create_app
from yieldops.web.authentication import SETUP_PATH, is_loopback
from yieldops.web.guard import PASSWORD_VARIABLE

STOP_WITHIN_S = 5


class WebServer:
    """Binds its port when created, so that a port in use is reported before anything else starts."""

    def __init__(self, workspace: Workspace, host: str, port: int) -> None:
        with workspace.transaction() as connection:
            self.has_admin = has_admin(connection)
        self.password = _password(host, has_admin=self.has_admin)
        self.listener = _listen(host, port)
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self.listener.getsockname()[1]}"
        self.public_url = _public_url(workspace.config.web.url) or self.url
        self.app = create_app(workspace, self.password)
        self.server = uvicorn.Server(
            uvicorn.Config(
                self.app,
                log_level="warning",
                lifespan="off",
                ws="none",
                proxy_headers=True,  # Only from loopback, or from the addresses in FORWARDED_ALLOW_IPS.
                server_header=False,
                timeout_graceful_shutdown=STOP_WITHIN_S,
            )
        )

    @property
    def announcements(self) -> list[str]:
        if self.has_admin:
            return [f"Map: {self.url}"]
        login = f" (log in with any user name and {PASSWORD_VARIABLE})" if self.password else ""
        link = f"{self.public_url}{SETUP_PATH}?token={self.app.state.setup_token}"
        return [f"Map: {self.url}{login}", f"To edit, make the first admin with this one-time link: {link}"]

    def run(self) -> None:
        """Serve until stopped."""
        stopping = Event()
        refresher = Thread(target=self.app.state.snapshots.whole.refresh_until, args=[stopping], daemon=True)
        refresher.start()
        try:
            self.server.run([self.listener])
        finally:
            stopping.set()
            refresher.join(STOP_WITHIN_S)

    @contextmanager
    def in_background(self) -> Iterator["WebServer"]:
        thread = Thread(target=self.run, name="web", daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self.server.should_exit = True
            thread.join()


def _public_url(configured: str | None) -> str | None:
    """The address of a proxy. Plain loopback is only the settings' guess at this server's own port."""
    parts = urlsplit(configured or "")
    is_own = parts.scheme == "http" and is_loopback(parts.hostname or "")
    return None if is_own or not configured else configured.rstrip("/")


def _password(host: str, *, has_admin: bool) -> str | None:
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password is None and not has_admin and not is_loopback(host):
        raise InputError(
            f"other machines can reach {host}, so it needs a login: "
            f"run `yieldops users add NAME --role admin`, or set {PASSWORD_VARIABLE}"
        )
    if password and len(password) < SHORTEST_PASSWORD:
        raise InputError(f"{PASSWORD_VARIABLE} must have at least {SHORTEST_PASSWORD} characters")
    return password


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise YieldOpsError(
            f"cannot listen on {host}:{port}: {cause}; try another --host or --port"
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
