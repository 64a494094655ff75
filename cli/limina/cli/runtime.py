"""`limina runtime`: the engines' own logins, for local runs."""

import os
from typing import TYPE_CHECKING

import click

from limina.cli.output import emit

if TYPE_CHECKING:
    from pathlib import Path


@click.group()
def runtime() -> None:
    """Manage an engine's login, for runs on this machine."""


@runtime.group()
def codex() -> None:
    """Use a ChatGPT plan instead of an OpenAI API key."""


@codex.command()
@click.option("--device-code", is_flag=True, help="Enter a code on any device. Use this over SSH.")
def login(device_code: bool) -> None:
    """Sign in to ChatGPT. The login is Limina's own, apart from ~/.codex."""
    from limina.action.codex_login import CodexLogin

    def show(url: str, code: str | None) -> None:
        how = f"enter the code {code}" if code else "sign in, in a browser on this machine"
        click.echo(f"Open this page and {how}:\n\n  {url}\n\nWaiting. Press Ctrl-C to give up.", err=True)

    CodexLogin(_state_dir()).sign_in(show, device_code=device_code)
    _report()


@codex.command()
def status() -> None:
    """Show who is signed in, and which credential Codex would use."""
    _report()


@codex.command()
def logout() -> None:
    """Sign out of ChatGPT and delete the login."""
    from limina.action.codex_login import CodexLogin

    was_signed_in = CodexLogin(_state_dir()).sign_out()
    emit({"signed_in": False}, "Signed out of ChatGPT." if was_signed_in else "Not signed in to ChatGPT.")


def _report() -> None:
    from limina.action.codex_login import CodexLogin
    from limina.action.credentials import find_credentials
    from limina.kb.settings import EngineName

    session = CodexLogin(_state_dir()).session()
    email, plan = (session.email, session.plan) if session else (None, None)
    credential = find_credentials(os.environ, _state_dir()).describe(EngineName.CODEX)
    who = "Signed in to ChatGPT" if session else "Not signed in to ChatGPT"
    who += (f" as {email}" if email else "") + (f" ({plan} plan)" if plan else "")
    emit(
        {"signed_in": session is not None, "email": email, "plan": plan, "credential": credential},
        f"{who}.\nCredential: {credential}",
    )


def _state_dir() -> "Path":
    from limina.core.resources import state_directory

    return state_directory(os.environ)
