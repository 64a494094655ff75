"""What a variable or a secret may be called and hold, wherever it is kept."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, Protocol

from limina.core.redaction import Redactor
from limina.kb.errors import BadInput, Refused, Unknown

VALUE_LIMIT = 48 * 1024  # GitHub's, in UTF-8 bytes

Kind = Literal["variable", "secret"]

PROVIDER_KEYS = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY")
_RESERVED = {
    "Limina": "LIMINA_* XDG_*",
    "GitHub Actions": "GITHUB_* GH_* ACTIONS_* RUNNER_* CI",
    "git": "GIT_* SSH_AUTH_SOCK SSH_ASKPASS",
    "the shell": "PATH HOME SHELL USER LOGNAME PWD CDPATH TMPDIR IFS ENV BASH_* BASHOPTS SHELLOPTS PS4",
    "the program loader": "LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES LOCPATH",
    "the network": "HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY NO_PROXY HOSTALIASES NETRC",
    "TLS": "SSL_CERT_* SSLKEYLOGFILE *_CA_BUNDLE OPENSSL_CONF OPENSSL_MODULES OPENSSL_ENGINES",
    "Python": "PYTHON* VIRTUAL_ENV PIP_* UV_*",
    "another interpreter": "NODE_OPTIONS NODE_PATH NODE_EXTRA_CA_CERTS NODE_TLS_* NPM_CONFIG_* BUN_OPTIONS "
    "PERL5OPT PERL5LIB RUBYOPT JAVA_TOOL_OPTIONS",
    "an engine": "CODEX_* CLAUDE_* ANTHROPIC_*",
}


@dataclass(frozen=True, order=True)
class Resource:
    """A secret's `value` is None: it can be written, and never read back."""

    name: str
    kind: Kind
    value: str | None = None


class Resources(Protocol):
    """Names are kept in upper case, as on GitHub. One name is a variable or a secret, never both."""

    def set_variable(self, name: str, value: str) -> None: ...

    def set_secret(self, name: str, value: str) -> None: ...

    def remove(self, name: str) -> None:
        """Raises Unknown if there is no such resource."""

    def list(self) -> list[Resource]: ...


def check_name(name: str) -> str:
    """The name in upper case, if a resource may have it."""
    # The name is not repeated: what was typed in its place may be a secret.
    if not re.fullmatch(r"[A-Za-z_]\w{0,199}", name, re.ASCII) or Redactor().finds(name):
        raise BadInput(
            "A name has at most 200 letters, digits and underscores, and does not start with a digit: "
            "HF_TOKEN, for example. Give the value apart from it."
        )
    name = name.upper()
    if name not in (*PROVIDER_KEYS, "ANTHROPIC_BASE_URL"):
        for subject, patterns in _RESERVED.items():
            if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
                raise BadInput(
                    f"{name} is reserved: it would change how {subject} behaves in every run. "
                    "Use another name, and pass it on in the mission's own commands."
                )
    return name


def check_resource(name: str, kind: Kind, value: str) -> str:
    """The name in upper case, if such a resource may be set."""
    name = check_name(name)
    if not value.strip():
        raise BadInput(f"The value of {name} is empty. To unset it, run `limina resource remove {name}`.")
    if re.search("[\0\ud800-\udfff]", value):
        raise BadInput(f"The value of {name} is not UTF-8 text. Encode binary data with base64 first.")
    if len(value.encode()) > VALUE_LIMIT:
        raise BadInput(f"The value of {name} is over the limit of {VALUE_LIMIT // 1024} KB.")
    if kind == "variable" and (name in PROVIDER_KEYS or Redactor().finds(value)):
        raise BadInput(
            f"{name} looks like a credential, and variables are shown in the clear. "
            f"Run `limina resource secret {name}`."
        )
    return name


def check_kind(name: str, kind: Kind, existing: Iterable[Resource]) -> None:
    for resource in existing:
        if resource.name == name and resource.kind != kind:
            raise Refused(
                f"{name} is already a {resource.kind}. Run `limina resource remove {name}` first, "
                "or use another name."
            )


def find_resources(name: str, existing: Iterable[Resource]) -> list[Resource]:
    if not (found := [resource for resource in existing if resource.name == check_name(name)]):
        raise Unknown(f"There is no variable or secret {check_name(name)}. See `limina resource list`.")
    return found


def listing(variables: Iterable[tuple[str, str]], secrets: Iterable[str]) -> list[Resource]:
    shown = [Resource(name, "variable", value) for name, value in variables]
    return sorted([*shown, *(Resource(name, "secret") for name in secrets)])
