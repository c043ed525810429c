"""Logging in, roles, and managing accounts."""

from tests.web.conftest import serving


def test_a_viewer_looks_but_does_not_review(home, log_in):
    with serving(home) as site:
        assert site.get("/").is_success and site.head("/healthz").is_success
        viewer = log_in(home, site, "viewer")
        assert viewer.name in viewer.get("/account").text
        assert viewer.post("/unit/mute?id=x").status_code == 403
        admin = log_in(home, site, "admin")
        assert admin.post("/unit/mute?id=x").status_code == 404
        for path in ("/", "/api", "/status", "/accuracy", "/api/units", "/tiles/0/0/0.mvt"):
            assert (site.get(path).status_code, admin.get(path).status_code) == (401, 200)
