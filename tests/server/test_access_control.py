import pytest
from playwright.sync_api import expect

from namelink.errors import InputError
from namelink.server.app import create_app

FOREIGN_ORIGIN = "https://other.example"
ALLOW_ORIGIN_HEADER = "access-control-allow-origin"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": FOREIGN_ORIGIN},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:3333"},
        {"referer": f"{FOREIGN_ORIGIN}/page"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {
            "host": "other.example",
            "origin": "http://other.example",
            "sec-fetch-site": "same-origin",
        },
        {"host": "localhost.other.example"},
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST", "OPTIONS"])
def test_cross_site_request_returns_403(client, method, headers):
    response = client.request(method, "/rest/annotate?text=NASA", headers=headers)
    assert response.status_code == 403
    assert "--allow-" in response.json()["detail"]
    assert ALLOW_ORIGIN_HEADER not in response.headers


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST.", "[::1]:80", "127.0.0.2"])
def test_same_origin_request_is_allowed(client, host):
    assert client.get("/health", headers={"host": host, "origin": f"http://{host}"}).is_success


def test_page_allows_cross_site_navigation_but_not_framing(client):
    response = client.get("/", headers={"sec-fetch-site": "cross-site", "referer": FOREIGN_ORIGIN})
    assert response.is_success
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_page_scripts_require_cache_revalidation(client):
    assert client.get("/page/main.js").headers["cache-control"] == "no-cache"


def test_configured_origins_and_hosts_are_allowed(start_server):
    client = start_server(origins=["HTTPS://Other.example:443/"], hosts=["linker"])
    preflight_headers = {"origin": FOREIGN_ORIGIN, "access-control-request-method": "POST"}
    assert (
        client.options("/api/link", headers=preflight_headers).headers[ALLOW_ORIGIN_HEADER]
        == FOREIGN_ORIGIN
    )
    assert (
        client.post("/api/link", json={}, headers={"origin": FOREIGN_ORIGIN}).headers[
            ALLOW_ORIGIN_HEADER
        ]
        == FOREIGN_ORIGIN
    )
    assert client.get("/health", headers={"origin": FOREIGN_ORIGIN + ".net"}).status_code == 403
    assert client.get("/health", headers={"host": "linker:8000"}).is_success
    assert (
        start_server(origins=["*"])
        .get("/health", headers={"origin": FOREIGN_ORIGIN})
        .headers[ALLOW_ORIGIN_HEADER]
        == FOREIGN_ORIGIN
    )


def test_create_app_rejects_origin_without_scheme(linker):
    with pytest.raises(InputError, match="not an origin"):
        create_app(linker, origins=["other.example"])


@pytest.mark.parametrize("path", ["", "/suggest?prefix=T", "/preview?id=Texas"])
def test_reconciliation_allows_loopback_origins(client, path):
    for origin in ("http://127.0.0.1:3333", "http://localhost:3333", "http://[::1]:3333"):
        assert (
            client.get(f"/reconcile{path}", headers={"origin": origin}).headers[ALLOW_ORIGIN_HEADER]
            == origin
        )
    for origin in (
        FOREIGN_ORIGIN,
        "http://localhost.other.example",
        "http://127.0.0.1.other.example",
    ):
        assert client.get(f"/reconcile{path}", headers={"origin": origin}).status_code == 403


def test_cross_origin_browser_requests_reach_only_reconciliation(browser, client, web):
    """The requesting page has a loopback origin, like OpenRefine."""
    form_html = (
        f'<form method=post action="{client.url}/rest/annotate"><input name=text value=NASA>'
    )
    frame_html = f'<iframe sandbox src="{client.url}/reconcile/preview?id=Texas"></iframe>'
    web.add_page("/", (frame_html + form_html).encode(), content_type="text/html")
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{web.server_port}/")
    assert page.frame_locator("iframe").locator("h3").inner_text() == "Texas"
    expect(page.frame_locator("iframe").locator("body")).to_have_css("font-family", "sans-serif")
    fetch_script = "url => fetch(url).then(response => response.status, () => 'blocked')"
    assert page.evaluate(fetch_script, f"{client.url}/reconcile") == 200
    assert page.evaluate(fetch_script, f"{client.url}/health") == "blocked"
    with page.expect_response("**/annotate") as response_info:
        page.evaluate("document.forms[0].submit()")
    assert response_info.value.status == 403
