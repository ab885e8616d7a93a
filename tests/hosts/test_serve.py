"""MCP through `wasmtime serve`."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from hosts import DEMO
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from support import connect, fortitape, lab, stdio

TOKEN = {"FORTITAPE_MCP_TOKEN": "synthetic-mcp-token"}
BEARER = {"Authorization": "Bearer synthetic-mcp-token"}
REPLAY = {"FORTITAPE_REPLAY": str(DEMO)}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def client(url: str, **options):
    return connect(streamable_http_client(url, http_client=create_mcp_http_client(BEARER)), **options)


def send(url: str, body=PING, headers=BEARER, method="POST") -> tuple[int, str]:
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(method, urlsplit(url).path, body if isinstance(body, str) else json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.fixture(scope="module")
def url(stock):
    with stock.serve(REPLAY | TOKEN) as url:
        yield url


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_gets_what_our_own_server_gives(url, mode, tmp_path):
    ours = stdio([fortitape(), "mcp", "--replay", str(DEMO), "--allow", "read"], tmp_path, {})
    with client(url, mode=mode) as served, connect(ours, mode=mode) as native:
        assert served.client.protocol_version == native.client.protocol_version
        assert served.tools() == native.tools()
        calls = [
            ("find_device", {"query": "fin-ws-07"}),
            ("list_modules", {}),
            ("list_vips", {"vdom": "x"}),
            ("no", {}),
        ]
        results = [served.call(*call) for call in calls]
        assert [result.is_error for result in results] == [False, False, True, True]
        for result, expected in zip(results, (native.call(*call) for call in calls), strict=True):
            assert (result.content, result.structured_content) == (expected.content, expected.structured_content)
            assert result.meta["fortitape/time"] == expected.meta["fortitape/time"]


def test_live(stock):
    with lab("fortigate") as firewall, stock.serve(firewall.env | TOKEN) as url, client(url) as session:
        result = session.call("find_device", {"query": "fin-ws-07"})
    assert (result.structured_content["devices"][0]["ip"], result.meta["fortitape/source"]) == ("10.20.30.84", "live")


def test_who_may_ask(url):
    assert send(url)[0] == 200
    assert send(url, headers={})[0] == 401
    assert send(url, headers={"Authorization": "Bearer synthetic-mcp-toke"})[0] == 401
    assert send(url, headers=BEARER | {"Origin": "https://example.com"})[0] == 403
    assert send(url, method="GET")[0] == 405
    assert send(url.replace("/mcp", "/"))[0] == 404


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        ("{", {}, 400, -32700),
        ("[" * 100_000, {}, 400, -32700),
        ([PING], {}, 400, -32600),
        (PING | {"method": "prompts/list"}, {}, 200, -32601),
        (PING | {"method": "tools/call", "params": 5}, {}, 200, -32602),
        (PING, {"Mcp-Method": "tools/list"}, 400, -32020),
        (PING, {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
    ],
    ids=range(7),
)
def test_a_bad_message(url, body, headers, status, code):
    answered, text = send(url, body, BEARER | headers)
    assert (answered, json.loads(text)["error"]["code"]) == (status, code)


def test_a_message_past_the_limit(url):
    assert send(url, " " * ((4 << 20) + 1))[0] == 413


@pytest.mark.parametrize(
    ("variables", "cause"),
    [(REPLAY, "set FORTITAPE_MCP_TOKEN"), (REPLAY | TOKEN | {"FORTITAPE_ALLOW": "write"}, "only reads")],
)
def test_unsafe_settings_serve_nothing(stock, variables, cause):
    with stock.serve(variables) as url:
        status, text = send(url)
    assert (status, cause in text) == (500, True)
