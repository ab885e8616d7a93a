"""Files that vcrpy and mitmproxy write against the lab are imported, and then stand in for it."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
import vcr
from support import DEBUG_BUILD, fortitape, isolated, lab, program

CASSETTE = "imported.jsonl.zst"
UPLOAD = bytes(range(256))


def run(folder: Path, *words: str, variables: dict[str, str] | None = None) -> str:
    environment = isolated(folder, variables or {})
    done = subprocess.run([fortitape(), *words], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


@contextmanager
def listening(command: list[str], folder: Path):
    """Gives the loopback URL that a server prints. It must end without a complaint."""
    environment = isolated(folder, {"PYTHONUNBUFFERED": "1"})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as server:
        try:
            found = (re.search(r"listening.*?(127\.0\.0\.1:\d+)", line) for line in server.stdout)
            yield f"http://{next(filter(None, found))[1]}"
        finally:
            server.terminate()
            rest = server.stdout.read()
    assert server.returncode == 0, rest


@contextmanager
def recorder(kind: str, folder: Path):
    """Gives a client whose requests end up in the file `recorded`."""
    with requests.Session() as client:
        client.trust_env = False
        if kind == "mitmproxy":
            install = "python3 -m venv target/mitmproxy && target/mitmproxy/bin/pip install mitmproxy"
            mitmdump = program("MITMDUMP", DEBUG_BUILD.parent / "mitmproxy" / "bin" / "mitmdump", install)
            flags = ["--listen-host", "127.0.0.1", "--listen-port", "0", "--set", "hardump=recorded"]
            with listening([mitmdump, *flags], folder) as proxy:
                client.proxies = {"http": proxy}
                yield client
        else:
            options = {"vcrpy": {}, "vcrpy-json": {"serializer": "json", "decode_compressed_response": True}}[kind]
            with vcr.use_cassette(str(folder / "recorded"), **options):
                yield client


def imported(folder: Path, *flags: str) -> str:
    run(folder, "cassette", "import", "recorded", "-o", CASSETTE, *flags)
    run(folder, "verify", CASSETTE)
    return run(folder, "cassette", "cat", CASSETTE)


@contextmanager
def served(folder: Path):
    with listening([fortitape(), "serve", CASSETTE], folder) as url, requests.Session() as client:
        client.trust_env = False
        yield client, url


@pytest.mark.parametrize("kind", ["vcrpy", "vcrpy-json", "mitmproxy"])
def test_a_recorded_firewall_answers_our_tools_and_its_client(kind, tmp_path):
    def read(client, url, token, table):
        headers = {"Authorization": f"Bearer {token}"}
        reply = client.get(f"{url}/api/v2/cmdb/{table}", params={"vdom": "root"}, headers=headers)
        reply.raise_for_status()
        return reply.json()

    tables = ["firewall/address", "firewall/address6", "system/interface"]
    with lab("fortigate", "--fault", "system/interface=gzip", "--fault", "address6=gzip") as firewall:
        token = firewall.env["FORTIGATE_TOKEN"]
        live = run(tmp_path, "call", "list_address_objects", variables=firewall.env)
        with recorder(kind, tmp_path) as client:
            seen = [read(client, firewall.url, token, table) for table in tables]

    text = imported(tmp_path, "--name", "lab")
    ciphertexts = re.findall(r'"ENC ([^"]+)"', json.dumps(seen))
    assert ciphertexts and token in (tmp_path / "recorded").read_text()
    assert not [secret for secret in [token, *ciphertexts] if secret in text]
    run(tmp_path, "cassette", "scan", CASSETTE)
    assert run(tmp_path, "call", "list_address_objects", "--replay", CASSETTE) == live
    with served(tmp_path) as (client, url):
        assert [read(client, url, "any", table) for table in tables[:2]] == seen[:2]


@pytest.mark.parametrize("kind", ["vcrpy", "mitmproxy"])
def test_a_recorded_login_and_write_replay_in_order(kind, tmp_path):
    def work(client, url, user, password):
        login = client.post(f"{url}/auth/authenticate", json={"credentials": {"loginid": user, "password": password}})
        token = login.json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        comments = f"{url}/api/3/comments"
        replies = [client.get(comments), client.post(comments, json={"content": "Grüße"}), client.get(comments)]
        replies.append(client.post(f"{url}/api/3/files", files={"file": ("sample.bin", UPLOAD)}))
        return token, [(reply.status_code, reply.json()) for reply in replies]

    with lab("fortisoar", "--login") as soar, recorder(kind, tmp_path) as client:
        user, password = soar.env["FSR_USERNAME"], soar.env["FSR_PASSWORD"]
        token, live = work(client, soar.url, user, password)

    assert live[0] != live[2]
    text = imported(tmp_path)
    assert password not in text and token not in text
    with served(tmp_path) as (client, url):
        assert work(client, url, user, "another password")[1] == live
