"""Login over HTTPS, through nginx on loopback with the configuration in deploy/."""

import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import trustme
from tenacity import retry, stop_after_delay, wait_fixed

from tests.web.names import PASSWORD
from yieldops.web.server import WebServer

NGINX = shutil.which("nginx")
SITE = Path(__file__).parents[2] / "deploy" / "nginx.conf"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")

pytestmark = pytest.mark.skipif(NGINX is None, reason="nginx is not on the PATH")


@contextmanager
def proxy(folder, port, upstream, authority):
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    site = SITE.read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("http://127.0.0.1:8000", upstream).replace("/etc/ssl/yieldops", str(folder))
    paths = "".join(f"{name}_temp_path {folder};" for name in TEMPORARY)
    alone = "daemon off; master_process off; pid nginx.pid; events {}"
    (folder / "nginx.conf").write_text(f"{alone} http {{ access_log off; {paths}\n{site} }}")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            patiently = retry(stop=stop_after_delay(60), wait=wait_fixed(0.05))
            patiently(socket.create_connection)(("127.0.0.1", port)).close()
            yield
        finally:
            process.terminate()


def test_the_first_admin_is_made_and_logs_in_over_https(home, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, authority, trust = f"https://127.0.0.1:{port}", trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    home.configure(f'[web]\nurl = "{url}"')

    def client_at(address):
        return httpx.Client(base_url=url, transport=httpx.HTTPTransport(trust, local_address=address))

    def log_in(client, password, **headers):
        return client.post("/login", data={"name": "Anna", "password": password}, headers=headers)

    with (
        WebServer(home.workspace, "127.0.0.1", 0).in_background() as server,
        proxy(tmp_path, port, server.url, authority),
        client_at("127.0.0.2") as anna,
        client_at("127.0.0.3") as stranger,
    ):
        assert stranger.get("/").status_code == 400  # What a proxy passes on has no guest's rights.
        link = httpx.URL(server.announcements[-1].split()[-1])
        assert str(link).startswith(f"{url}/setup?") and anna.get(link).is_success
        form = {"name": "Anna", "password": PASSWORD, "again": PASSWORD, "token": link.params["token"]}
        assert stranger.post("/setup", data=form | {"token": "guessed"}).status_code == 403
        made = anna.post("/setup", data=form)
        assert made.headers["location"] == "/"
        assert {"secure", "httponly", "samesite=lax"} <= set(made.headers["set-cookie"].lower().split("; "))
        assert anna.get("/users").is_success
        assert stranger.post("/setup", data=form | {"name": "Eve"}).status_code == 410

        # The address is the one that the proxy saw, whatever the client claims.
        tries = [log_in(stranger, f"guess {n}", **{"x-forwarded-for": f"192.0.2.{n}"}) for n in range(6)]
        assert [each.status_code for each in tries] == [401] * 5 + [429]
        assert log_in(stranger, PASSWORD).status_code == 429
        assert anna.post("/logout", headers={"origin": url}).status_code == 303
        assert anna.get("/users").status_code == 401
        assert log_in(anna, PASSWORD, origin="https://other.example").status_code == 403
        assert log_in(anna, PASSWORD, origin=url).status_code == 303
        assert anna.get("/users").is_success
