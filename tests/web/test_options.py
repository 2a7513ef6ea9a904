import httpx
import pytest


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/healthz", "GET, OPTIONS"),
        ("/sign-in", "GET, OPTIONS, POST"),
        ("/api/v1/runs/any/cancel", "OPTIONS, POST"),
        ("/static/any/app.css", "GET, OPTIONS"),
    ],
)
def test_options_names_the_methods_of_an_address(site, path, allowed):
    answer = httpx.options(site.url + path)
    assert (answer.status_code, answer.headers["allow"]) == (204, allowed)
