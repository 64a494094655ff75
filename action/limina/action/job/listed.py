"""Which secrets the workflow offers to missions."""

import re

from limina.core.resources.workflow import BEGIN, END

_BLOCK = re.compile(rf"^\s*{BEGIN}\s*$(.*?)^\s*{END}\s*$", re.MULTILINE | re.DOTALL)
_LINE = re.compile(r"""^\s*["']?(\w+)["']?\s*:\s*["']?\$\{\{\s*secrets\.(\w+)\s*\}\}""", re.MULTILINE)


def listed_secrets(workflow: str) -> list[str]:
    """The job's own token is none of them, under whatever name."""
    lines = (line for block in _BLOCK.findall(workflow) for line in _LINE.findall(block))
    return [name for name, secret in lines if secret.upper() != "GITHUB_TOKEN"]
