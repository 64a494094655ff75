"""What the workflow offers to missions: which secrets, and how much time."""

import re
from contextlib import suppress
from datetime import timedelta

import yaml

from limina.core.resources.workflow import BEGIN, END

_USUAL_TIMEOUT = 360
_BLOCK = re.compile(rf"^\s*{BEGIN}\s*$(.*?)^\s*{END}\s*$", re.MULTILINE | re.DOTALL)
_LINE = re.compile(r"""^\s*["']?(\w+)["']?\s*:\s*["']?\$\{\{([^{}]*\bsecrets\.\w[^#\n]*)""", re.MULTILINE)
_JOB_TOKEN = re.compile(r"\bgithub\W*[._'\"]token\b", re.IGNORECASE)


def listed_secrets(workflow: str) -> list[str]:
    """The job's own token is none of them, under whatever name, nor as what stands in for a missing one."""
    lines = (line for block in _BLOCK.findall(workflow) for line in _LINE.findall(block))
    return [name for name, value in lines if not _JOB_TOKEN.search(value)]


def usable_time(workflow: str, job: str) -> timedelta:
    """The job's `timeout-minutes`, less a twelfth for saving. No limit if that is an expression."""
    with suppress(yaml.YAMLError, KeyError, TypeError, ValueError):
        minutes = float(yaml.safe_load(workflow)["jobs"][job].get("timeout-minutes", _USUAL_TIMEOUT))
        return timedelta(minutes=minutes) * 11 / 12
    return timedelta.max
