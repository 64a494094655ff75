"""Starting the server, watching it and stopping it."""

import json
import os
import time
from pathlib import Path

import pytest
from starlette.exceptions import HTTPException
from websockets.exceptions import ConnectionClosed

from limina.app.identity import throttle
from limina.app.identity.shelf import Shelf
from limina.app.settings import read_settings
from limina.kb.errors import BadInput
from tests.app.servers import TOKEN, Begun, serving_locally
from tests.app.test_feed import follow


def test_a_servers_life_with_no_setting(tmp_path):
    with serving_locally(tmp_path) as server:
        kept = Path(server.printed["token_in"])
        api, browser = server.client(token := kept.read_text().strip()), server.client()
        assert kept.stat().st_mode & 0o777 == 0o600 and token not in str(server.printed)
        assert browser.get(server.printed["link"], follow_redirects=True).url.path == "/"
        assert 'route="/login/link",status="303"} 1' in api.get("/metrics").text
        Begun(server.project)
        ticket = api.post("/v1/projects/local/repo/missions/1/tickets").json()

        guesses = [server.client(f"guess-{n}").get("/v1/me").status_code for n in range(11)]
        assert guesses == [401] * 10 + [429] and int(api.get("/v1/me").headers["retry-after"]) <= 61
        assert browser.get("/v1/me").json() == {"login": "tester"}

        with pytest.raises(ConnectionClosed) as closed, follow(ticket, "?since=99") as feed:
            server.process.terminate()
            feed.recv(30)
        assert closed.value.rcvd.code == 1012 and server.process.wait(30) == 0

    lines = [json.loads(line) for line in server.log.splitlines()]
    assert [lines[0]["message"], lines[-1]["message"]] == ["started", "stopped"]
    assert {line["level"] for line in lines} == {"info"}
    assert not any(each in server.log for each in (token, "guess-", server.printed["link"][-40:]))


def test_it_refuses_an_open_address_without_a_token(terminal):
    assert "LIMINA_API_TOKEN" in terminal.run("serve", "--host", "0.0.0.0", code=2).stderr


@pytest.mark.parametrize(
    "setting",
    [
        {"LIMINA_API_TOKEN": "short"},
        {"LIMINA_CORS_ORIGINS": "*"},
        {"LIMINA_PUBLIC_URL": "https://a.example/b"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(BadInput, match=next(iter(setting))):
        read_settings({"LIMINA_API_TOKEN": TOKEN} | setting, "127.0.0.1", 7433)


def test_addresses_are_read_as_people_type_them():
    typed = {
        "LIMINA_PUBLIC_URL": "HTTPS://Limina.example:443/",
        "LIMINA_ALLOWED_HOSTS": "a:80, https://B.example",
    }
    settings = read_settings({"LIMINA_API_TOKEN": TOKEN} | typed, "0.0.0.0", 7433)
    assert settings.url == "https://limina.example" and {"a", "b.example", "limina.example"} < settings.hosts


def test_many_clients_are_throttled_together_but_lock_out_no_regular():
    now = [0]
    gate = throttle.Throttle(lambda: now[0])
    gate.succeeded("regular")
    for client in range(throttle.OVERALL):
        gate.check(str(client))
        gate.failed(str(client))

    with pytest.raises(HTTPException, match="429"):
        gate.check("new")
    gate.check("regular")
    now[0] = throttle.WINDOW
    gate.check("new")


def test_the_shelf_drops_what_was_not_asked_for_the_longest(tmp_path):
    for repository, age in [(1, 3000), (2, 2000), (3, 1000)]:
        (folder := tmp_path / str(repository)).mkdir()
        (folder / "pack").write_bytes(os.urandom(100_000))
        os.utime(folder, (time.time() - age,) * 2)

    Shelf(tmp_path, 250_000).folder(1)

    assert sorted(folder.name for folder in tmp_path.iterdir()) == ["1", "3"]
