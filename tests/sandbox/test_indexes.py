import io
import zipfile
from base64 import b64encode

import pytest

from limina.action.sandbox.indexes import Indexes
from tests.sandbox.helpers import printed, web_server, write

WHEEL = "private-1-py3-none-any.whl"


def wheel():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("private.py", "print('installed')")
        archive.writestr("private-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: private\nVersion: 1\n")
        archive.writestr("private-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("private-1.dist-info/RECORD", "")
    return buffer.getvalue()


def private_index(request):
    if request.headers["Authorization"] != "Basic " + b64encode(b"me:canary").decode():
        return 401, "text/plain", b""
    if request.path.endswith(WHEEL):
        return 200, "application/zip", wheel()
    return 200, "text/html", f'<a href="http://{request.headers["Host"]}/files/{WHEEL}">{WHEEL}</a>'.encode()


@pytest.mark.needs("curl")
def test_pip_installs_from_a_private_index_without_its_password(sandbox, room, tmp_path, monkeypatch):
    with web_server(private_index) as (port, requests):
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:canary@127.0.0.1:{port}/team/simple")
        monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
        script = """
            pip install -q private; python -m private; env; pip config list
            curl -s -d upload $PIP_INDEX_URL; curl -s --path-as-is $PIP_INDEX_URL/../../api/token
            curl -s ${PIP_INDEX_URL%/team/simple}/api/token
        """
        with type(sandbox)(tmp_path / "scratch") as fresh:
            output = printed(fresh, room, script, hosts=[])
    assert output.startswith("installed")
    assert "canary" not in output
    assert {request.path for request in requests} - {"/team/simple/pip/"} == {
        "/team/simple/private/",
        f"/files/{WHEEL}",
    }


@pytest.mark.parametrize(
    ("files", "variable", "authorization"),
    [
        ({".config/pip/pip.conf": "[global]\nindex_url = https://a.invalid/x"}, "PIP_INDEX_URL", None),
        (
            {".pip/pip.conf": "[install]\nextra-index-url =\n https://t@a.invalid/x"},
            "PIP_EXTRA_INDEX_URL",
            "Basic dDo=",
        ),
        (
            {
                ".config/uv/uv.toml": '[[index]]\nurl = "https://a.invalid/x"',
                ".netrc": "machine a.invalid login u password p",
            },
            "UV_INDEX",
            "Basic dTpw",
        ),
        (
            {".npmrc": "@us:registry=https://a.invalid/x\r\n//a.invalid/:_authToken=${TOKEN}\r\n"},
            "npm_config_@us:registry",
            "Bearer canary",
        ),
        (
            {".npmrc": "registry = https://a.invalid/x\n//b.invalid/:_authToken=canary"},
            "npm_config_registry",
            None,
        ),
    ],
)
def test_the_machines_settings_are_passed_on_without_logins(
    tmp_path, monkeypatch, files, variable, authorization
):
    write(tmp_path, files)
    monkeypatch.setenv("HOME", str(tmp_path))
    indexes = Indexes({"TOKEN": "canary"}, [str(tmp_path)])
    env = indexes.env(lambda index: "http://relay")
    assert env[variable] == ("http://relay/x" if authorization else "https://a.invalid/x")
    assert ("a.invalid" in indexes.hosts()) is (authorization is None)
    assert [each.authorization for each in indexes.relayed() if "invalid" in each.origin] == [
        authorization
    ] * bool(authorization)
    assert "canary" not in str(env)
