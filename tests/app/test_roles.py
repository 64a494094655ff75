"""Every route, tool and resource against anonymous, stranger, viewer, editor and owner."""

import asyncio

import pytest
from fastapi.routing import iter_route_contexts
from mcp import MCPError
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from limina.app import server
from limina.app.github_app import load_credentials
from limina.app.identity.sealing import Seal
from limina.app.settings import read_settings
from limina.core.operations.control import Control
from limina.core.operations.library import SaveView
from limina.kb.library import View
from tests import tiny
from tests.app.servers import TOKEN, Begun

ROLES = ("anonymous", "stranger", "viewer", "editor", "owner")
P = "/v1/projects/{owner}/{name}"
M = P + "/missions/{mission}"
IN_PATHS = {"owner": "acme", "name": "search", "note": "F001", "finding": "F001", "view": "wins"}
IN_PATHS |= {"source": "paper", "resource": "LEVEL", "script": "mission.js"}


def everyone(status):
    return (status,) * 5


def people(status):
    return (401, *(status,) * 4)


def readers(status):
    return (401, 404, status, status, status)


def editors(status):
    return (401, 404, 403, status, status)


def owners(status):
    return (401, 404, 403, 403, status)


# Route: the status for each of ROLES, the tool that does the same, and the arguments. The mission is
# ARCHIVED, so that no row changes what another finds: 409 and 422 are its own answers, past the role check.
TABLE = {
    "GET /livez": (everyone(200),),
    "GET /readyz": (everyone(200),),
    "GET /openapi.json": (everyone(200),),
    "GET /docs": (everyone(200),),
    "GET /docs/oauth2-redirect": (everyone(200),),
    "GET /docs/static": (everyone(200),),
    "GET /static/{script}": (everyone(200),),
    "GET /metrics": (everyone(401),),
    "POST /github/webhook": (everyone(401),),
    "GET /login": (everyone(200),),
    "GET /login/github": (everyone(303),),
    "GET /auth/callback": (everyone(401),),
    "POST /logout": (everyone(403),),
    "GET /": (people(200),),
    "GET /missions/{owner}/{name}/{mission}": (readers(200),),
    "POST /mcp/": (people(200), None, {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    "POST /mcp": (people(200), None, {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    "GET /v1/me": (people(200), "get_me"),
    "GET /v1/templates": (people(200), "list_templates"),
    "GET /v1/projects": (people(200), "list_projects"),
    "GET /v1/missions": (people(200), "list_all_missions", {"show": "all", "limit": 1}),
    f"GET {P}": (readers(200), "get_project"),
    f"GET {P}/members": (editors(200), "list_members"),
    f"GET {P}/resources": (editors(200), "list_resources"),
    f"PUT {P}/variables/{{resource}}": (owners(422), "set_variable", {"value": " "}),
    f"PUT {P}/secrets/{{resource}}": (owners(422), None, {"value": " "}),
    f"DELETE {P}/resources/{{resource}}": (owners(422), "remove_resource", {"resource": "PATH"}),
    f"GET {P}/search": (readers(200), "search", {"query": "larger"}),
    f"GET {P}/analytics": (readers(200), "get_project_analytics"),
    f"GET {P}/missions": (readers(200), "list_missions", {"show": "all", "limit": 1}),
    f"POST {P}/missions": (editors(422), "create_mission", {"template": "speed"}),
    f"GET {M}": (readers(200), "get_mission"),
    f"PUT {M}": (editors(409), "edit_mission", {"text": tiny.mission_text()}),
    f"POST {M}/start": (editors(409), "start_mission"),
    f"POST {M}/pause": (editors(409), "pause_mission"),
    f"POST {M}/resume": (editors(409), "resume_mission"),
    f"POST {M}/stop": (editors(409), "stop_mission"),
    f"POST {M}/archive": (owners(200), "archive_mission"),
    f"POST {M}/rebase": (editors(409), "rebase_mission"),
    f"PATCH {M}/budget": (editors(422), "set_budget", {"hours": 0}),
    f"POST {M}/guidance": (editors(409), "steer", {"text": "Go on"}),
    f"GET {M}/guidance": (readers(200), "list_guidance"),
    f"POST {M}/findings/{{finding}}/reject": (editors(409), "reject_finding"),
    f"POST {M}/findings/{{finding}}/verify": (editors(409), "verify_finding"),
    f"GET {M}/events": (readers(200), "list_events"),
    f"GET {M}/preflight": (readers(200), "get_preflight"),
    f"GET {M}/runs": (readers(200), "list_runs"),
    f"GET {M}/review": (readers(200), "review_mission"),
    f"GET {M}/analytics": (readers(200), "get_mission_analytics"),
    f"GET {M}/report": (readers(200), "get_report"),
    f"GET {M}/export": (readers(200), "export_mission"),
    f"GET {M}/notes": (readers(200), "list_notes"),
    f"GET {M}/notes/{{note}}": (readers(200), "get_note"),
    f"POST {M}/notes/{{note}}/comments": (editors(422), "comment_on_note", {"text": " "}),
    f"PATCH {M}/notes/{{note}}/tags": (editors(422), "tag_note", {"add": ["two words"]}),
    f"GET {M}/tags": (readers(200), "list_tags"),
    f"GET {M}/views": (readers(200), "list_views"),
    f"GET {M}/views/{{view}}": (readers(200), "open_view"),
    f"PUT {M}/views/{{view}}": (editors(422), "save_view", {"kind": "poem"}),
    f"DELETE {M}/views/{{view}}": (editors(404), "remove_view", {"view": "losses"}),
    f"GET {M}/sources": (readers(200), "list_sources"),
    f"POST {M}/sources": (editors(422), "add_source", {"address": "nowhere"}),
    f"POST {M}/uploads": (editors(422), "upload_source", {"source": "a b", "content": ""}),
    f"DELETE {M}/sources/{{source}}": (editors(404), "remove_source"),
    f"POST {M}/tickets": (readers(201),),
    f"WEBSOCKET {M}/feed": (readers(101),),
}
RESOURCES = [
    *("/v1/templates", "/v1/projects", "/v1/missions", f"{P}/missions"),
    *(M, f"{M}/events", f"{M}/preflight", f"{M}/review", f"{M}/notes/{{note}}"),
]
# Only the local server has these. It knows anonymous, a stranger with another token, and its owner.
LOCAL_TABLE = {
    "GET /setup": (401, 401, 200),
    "GET /setup/done": (403, 403, 403),
    "GET /login/link": (401, 401, 401),
    "POST /login": (422, 422, 422),
}


def row(route):
    statuses, tool, arguments = (*TABLE[route], None, None)[:3]
    return dict(zip(ROLES, statuses, strict=True)), tool, arguments or {}


@pytest.fixture(scope="module")
def names(hosted):
    story = Begun(hosted.project())
    story.experiment(11)
    for operation in (SaveView("wins", View(status="WIN")), Control("stop"), Control("archive")):
        story.do(operation)
    return IN_PATHS | {"mission": story.number}


def in_path(route, values):
    return {name: value for name, value in values.items() if f"{{{name}}}" in route}


def routes_of(application):
    found = [(each, each.original_route) for each in iter_route_contexts(application.routes)]
    return {
        f"{method} {each.path or route.path}"
        for each, route in found
        for method in getattr(route, "methods", None) or ["WEBSOCKET" if "Socket" in str(route) else "GET"]
        if method != "HEAD"
    }


def test_the_table_has_every_route(hosted, tmp_path):
    environ = hosted.app.environment() | {"LIMINA_API_TOKEN": TOKEN, "LIMINA_CACHE_DIR": str(tmp_path)}
    settings = read_settings(environ, "127.0.0.1", 7433)
    assert routes_of(server.app_server(settings, environ, load_credentials(environ))) == set(TABLE)
    assert routes_of(server.local_server(settings, {}, None, None)) - set(TABLE) == set(LOCAL_TABLE)


def call(hosted, role, route, names):
    method, path = route.split()
    arguments = row(route)[2]
    url = path.format(**names | arguments).replace("/docs/static", "/docs/static/swagger-ui.css")
    if method == "WEBSOCKET":
        # The ticket is made here, since the route that makes them would stop a stranger first.
        values = {"token": hosted.tokens.get(role), "path": url, "nonce": role}
        ticket = Seal(hosted.app.client_secret, "ticket").close(30, **values) if values["token"] else ""
        address = hosted.server.url.replace("http", "ws") + url
        try:
            with connect(address, subprotocols=["limina.v1", f"limina.ticket.{ticket}"]) as socket:
                return socket.response.status_code, socket.recv(30)
        except InvalidStatus as refused:
            return refused.response.status_code, refused.response.body.decode()
    rest = {name: value for name, value in arguments.items() if f"{{{name}}}" not in path}
    sent = {"params": rest} if method == "GET" else {"json": rest or None}
    answer = hosted.client(role).request(method, url, **sent, headers={"Accept": "*/*"})
    return answer.status_code, answer.text


@pytest.mark.parametrize("route", TABLE)
def test_route(hosted, names, route):
    answers = {role: call(hosted, role, route, names) for role in ROLES}

    assert {role: status for role, (status, _) in answers.items()} == row(route)[0], answers
    assert not any("Raise the score" in answers[role][1] for role in ("anonymous", "stranger"))
    assert "no project" not in answers["viewer"][1]


@pytest.mark.parametrize("route", LOCAL_TABLE)
def test_local_route(local, route):
    answers = [local.client(token).request(*route.split()) for token in (None, "x" * 20, TOKEN)]
    assert tuple(answer.status_code for answer in answers) == LOCAL_TABLE[route]


@pytest.mark.parametrize("role", ROLES[1:])
def test_tools_and_resources(hosted, names, role):
    tools = {row(route)[1]: route for route in TABLE if row(route)[1]}
    resources = {f"limina:/{path.removeprefix('/v1')}": f"GET {path}" for path in RESOURCES}

    async def use_them_all():
        async with hosted.server.mcp(hosted.tokens[role]) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == set(tools)
            fixed, varying = await client.list_resources(), await client.list_resource_templates()
            listed = [each.uri for each in fixed.resources]
            assert {*listed, *(each.uri_template for each in varying.resource_templates)} == set(resources)
            got = {}
            for tool, route in tools.items():
                result = await client.call_tool(tool, in_path(route, names) | row(route)[2])
                got[tool] = result.structured_content["status"] if result.is_error else 200
            for uri in resources:
                try:
                    got[uri] = (await client.read_resource(uri.format(**names))).contents and 200
                except MCPError as error:
                    got[uri] = error.data["status"]
            return got

    assert asyncio.run(use_them_all()) == {
        name: row(route)[0][role] for name, route in (tools | resources).items()
    }


def test_anonymous_gets_no_tool_and_no_resource(hosted):
    calls = [("tools/call", {"name": row(route)[1]}) for route in TABLE if row(route)[1]]
    calls += [("resources/read", {"uri": f"limina:/{path.removeprefix('/v1')}"}) for path in RESOURCES]
    for method, params in calls:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        assert hosted.client("anonymous").post("/mcp/", json=message).status_code == 401
