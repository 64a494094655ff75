"""`limina serve`: the App, or with no App credentials, this repository on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click

from limina.cli.background import Manner, detach, manner_of, remember
from limina.cli.context import named_repository
from limina.cli.output import emit
from limina.core.git import Git
from limina.core.local import LocalProject
from limina.kb.errors import BadInput, Refused
from limina.kb.settings import EngineName
from limina.kb.state import Status


class InBackground:
    """As `limina start` works: in a process of its own, which outlives the server."""

    def check(self, project: LocalProject, mission: int) -> None:
        from limina.action.engines.choose import choose_engine
        from limina.action.options import RunOptions

        kb = project.store(mission).read()
        options = RunOptions(os.environ, unsandboxed=manner_of(project, mission).unsandboxed)
        choose_engine(project, kb.mission, kb.state.engine, options)
        project.head()

    def carry_on(self, project: LocalProject, mission: int) -> None:
        state = project.store(mission).read().state
        if state.status != Status.RUNNING or (state.lease and project.is_alive(state.lease.holder)):
            return
        if state.engine != EngineName.EXTERNAL:
            manner = Manner(detached=True, unsandboxed=manner_of(project, mission).unsandboxed)
            remember(project, mission, manner)
            detach(project, mission)
        elif state.lineage is None:
            # `start` preflights it and opens it to the person's own agent.
            command = [sys.executable, "-P", "-m", "limina.cli", "start", str(mission), "--local"]
            quiet = subprocess.DEVNULL
            subprocess.Popen(
                command, cwd=project.root, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
            )


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=7433, show_default=True, help="0 picks one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def serve(port: int, host: str) -> None:
    """Serve the dashboard, REST, MCP and the live feed.

    With a GitHub App's credentials this is the App. Without them it serves this repository, and can create
    the App.
    """
    from limina.app import server
    from limina.app.dashboard.signing_in import sign_in_link
    from limina.app.github_app import load_credentials
    from limina.app.logs import log_as_json
    from limina.app.settings import configured_token, is_loopback, read_settings
    from limina.core.redaction import Redactor

    if named_repository():
        raise BadInput(
            "`limina serve` takes no `--repo`: the App serves the repositories it is installed on."
        )
    only_local = "limina.local" in click.get_current_context().meta
    credentials = None if only_local else load_credentials(os.environ)
    if not (configured_token(os.environ) or credentials or is_loopback(host)):
        raise BadInput(
            f"Others could reach {host}, so it needs a token of your choosing in LIMINA_API_TOKEN."
        )
    with _listen(host, port) as listener:
        settings = read_settings(os.environ, host, listener.getsockname()[1])
        log_as_json(Redactor([settings.token]))
        if credentials:
            app = server.app_server(settings, os.environ, credentials)
            emit({"url": settings.url}, f"The App is at {settings.url}")
        else:
            app = server.local_server(settings, os.environ, root := _root(), InBackground())
            link, kept = sign_in_link(settings), settings.token_file or "LIMINA_API_TOKEN"
            lines = [
                f"Serving {root}."
                if root
                else "This is no git repository, so there is only the App's set-up.",
                f"Open this link within an hour to sign in:\n\n  {link}\n",
                f"REST is at {settings.url}/docs, and MCP at {settings.url}/mcp/",
                f"Their bearer token is in {kept}",
            ]
            emit({"url": settings.url, "link": link, "token_in": str(kept)}, "\n".join(lines))
        sys.stdout.flush()
        server.run(app, listener, os.environ)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Refused(
            f"Cannot listen on {host}:{port} ({cause}). Try another `--port` or `--host`."
        ) from error
    # asyncio sets this only on sockets that it made, and without it small answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _root() -> Path | None:
    with suppress(BadInput):
        return Git.discover(Path.cwd())[1]
    return None
