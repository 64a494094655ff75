"""`limina completion`: tab completion for a shell."""

import click
from click.shell_completion import get_completion_class

from limina.cli.output import emit


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and options.

    \b
    eval "$(limina completion bash)"
    limina completion fish > ~/.config/fish/completions/limina.fish
    """
    completer = get_completion_class(shell)
    assert completer
    script = completer(context.find_root().command, {}, "limina", "_LIMINA_COMPLETE").source()
    emit({"shell": shell, "script": script}, script)
