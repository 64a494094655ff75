import subprocess
from base64 import b64encode
from pathlib import Path

import pytest
from starlette.responses import PlainTextResponse

from limina.action.sandbox.bubblewrap import Bubblewrap
from limina.action.sandbox.gateway import short
from limina.action.sandbox.protocol import Access
from limina.action.serving import serve
from tests.sandbox.helpers import printed, run, web_server

pytestmark = pytest.mark.needs("bwrap", "curl")

REFUSED = 7  # curl's exit code


@pytest.fixture
def site():
    with web_server(lambda request: (200, "text/plain", b"hello " + request.body)) as served:
        yield served


def test_a_service_is_reached_with_no_network_and_past_the_proxy(sandbox, room, tmp_path):
    socket = tmp_path / ("long" * 30) / "tools"
    socket.parent.mkdir()
    with short(socket) as address, serve(PlainTextResponse("a tool"), address):
        script = f"curl -sS {sandbox.service_url('tools', socket)}"
        for hosts in (None, []):
            assert printed(sandbox, room, script, hosts=hosts, services={"tools": socket}) == "a tool"
        if sandbox.isolated:
            assert run(sandbox, room, script, hosts=[]).exit_code == REFUSED


def test_the_hosts_loopback_is_reached_only_at_a_listed_port(confined, room, site):
    port, requests = site
    for hosts in (None, [], "open"):
        assert run(confined, room, f"curl -sS localhost:{port}", hosts=hosts).exit_code == REFUSED
    for hosts in ([], "open"):
        outcome = run(confined, room, f"curl -fsS --noproxy '' localhost:{port}", hosts=hosts)
        assert outcome.blocked_hosts == (f"localhost:{port}",)
    assert requests == []
    assert printed(confined, room, f"curl -sS localhost:{port}", hosts=[f"localhost:{port}"]) == "hello"


@pytest.mark.parametrize("way", ["", "--proxytunnel"])
def test_the_proxy_carries_large_requests_to_a_listed_host(confined, room, site, way):
    port, _ = site
    post = f"curl -sS --noproxy '' {way} -H Expect: --data-binary @- 127.0.0.1:{port}"
    script = f"head -c 3000000 /dev/zero | {post} | wc -c"
    assert printed(confined, room, script, hosts=[f"127.0.0.1:{port}"]) == "3000006"


def test_a_blocked_host_is_named_with_the_line_that_allows_it(confined, room):
    script = """
        curl -sS http://a.invalid/data
        python -c 'import urllib.request as r; r.urlopen("https://b.invalid:8443")'
    """
    outcome = run(confined, room, script, hosts=["*.listed.invalid"])
    assert outcome.blocked_hosts == ("a.invalid", "b.invalid:8443")
    assert outcome.stdout == (
        "Limina blocked a.invalid. A person can allow it in the mission's settings: "
        'network: ["*.listed.invalid", a.invalid]\n'
    )
    assert 'network: ["*.listed.invalid", b.invalid:8443]' in outcome.stderr


def test_a_resident_reports_each_blocked_host_once(confined, room):
    with confined.resident(Path("/bin/sh"), room, Access(hosts=[])) as resident:
        subprocess.run([resident.executable, "-c", "curl -s https://a.invalid https://a.invalid"])
        assert [resident.take_blocked_hosts(), resident.take_blocked_hosts()] == [("a.invalid",), ()]


def test_nonsense_sent_to_the_proxy_is_answered(confined, room):
    script = "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf 'nonsense\\r\\n\\r\\n' >&3; head -1 <&3"
    assert printed(confined, room, script, hosts=[]).startswith("HTTP/1.1 400 ")


def test_the_machines_proxy_is_used_and_its_password_stays_outside(room, tmp_path, monkeypatch, site):
    port, requests = site
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", f"http://me:can%40ry@127.0.0.1:{port}")
    script = r"""
        env; curl -sS http://a.invalid/plain; curl -sS --proxytunnel http://a.invalid/tunnelled
        exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}
        printf 'GET http://%s/ HTTP/1.1\r\nHost: b.invalid\r\n\r\n' a.invalid b.invalid >&3; cat <&3
    """
    with Bubblewrap(tmp_path / "scratch") as sandbox:
        assert "can%40ry" not in printed(sandbox, room, script, hosts=["a.invalid"])
    login = "Basic " + b64encode(b"me:can@ry").decode()
    assert [(each.path, each.headers["Host"], each.headers["Proxy-Authorization"]) for each in requests] == [
        ("http://a.invalid/plain", "a.invalid", login),
        ("a.invalid:80", "a.invalid:80", login),
        ("/tunnelled", "a.invalid", None),
        ("http://a.invalid/", "a.invalid", login),
    ]
