"""The model providers' credentials that this machine holds. None of them enters the sandbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from limina.action.codex_login import CodexLogin
from limina.kb.errors import Refused
from limina.kb.settings import EngineName


@dataclass(frozen=True)
class Provider:
    """`key_variables` are in order of preference. `root` is what a base URL lacks of the `/v1` path."""

    name: str
    key_variables: tuple[str, ...]
    url_variable: str
    default_url: str
    root: str


OPENAI = Provider(
    "openai", ("CODEX_API_KEY", "OPENAI_API_KEY"), "OPENAI_BASE_URL", "https://api.openai.com/v1", ""
)
ANTHROPIC = Provider(
    "anthropic",
    ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
    "ANTHROPIC_BASE_URL",
    "https://api.anthropic.com",
    "/v1",
)
PROVIDERS = {EngineName.CODEX: OPENAI, EngineName.CLAUDE_CODE: ANTHROPIC}
PROVIDER_KEYS = (*OPENAI.key_variables, *ANTHROPIC.key_variables)
PROVIDER_VARIABLES = (*PROVIDER_KEYS, OPENAI.url_variable, ANTHROPIC.url_variable)
SHORTEST_KEY = 8  # less is a placeholder for a local server, such as `none`: a word that code may hold

_MISSING = {
    OPENAI: "There is no OpenAI credential, which codex needs. Set OPENAI_API_KEY (or CODEX_API_KEY), or, "
    "for runs on this machine, sign in with `limina runtime codex login`.",
    ANTHROPIC: "There is no Anthropic credential, which claude-code needs. Set ANTHROPIC_API_KEY, or set "
    "CLAUDE_CODE_OAUTH_TOKEN to the token from `claude setup-token`.",
}


@dataclass(frozen=True)
class Key:
    """`url` is what a path such as `/messages` is added to."""

    variable: str
    value: str = field(repr=False)
    url: str

    @property
    def is_claude_login(self) -> bool:
        return self.variable == "CLAUDE_CODE_OAUTH_TOKEN" or self.value.startswith("sk-ant-oat")


@dataclass(frozen=True)
class Credentials:
    variables: Mapping[str, str] = field(repr=False)
    login: CodexLogin | None = None

    def default_engine(self) -> EngineName | None:
        for engine, provider in PROVIDERS.items():
            if self._key_variable(provider) or (provider is OPENAI and self.login):
                return engine
        return None

    def require(self, engine: EngineName) -> None:
        if engine in PROVIDERS:
            self.for_provider(PROVIDERS[engine])

    def describe(self, engine: EngineName) -> str:
        """Which credential the engine would use and where it goes, or what is wrong. Holds no secret."""
        if engine not in PROVIDERS:
            return "needs no credential"
        try:
            credential = self.for_provider(PROVIDERS[engine])
        except Refused as problem:
            return str(problem)
        if isinstance(credential, CodexLogin):
            return "the ChatGPT login"
        return f"{credential.variable}, sent to {urlsplit(credential.url).netloc}"

    @property
    def secret_values(self) -> tuple[str, ...]:
        keys = (self.variables.get(name, "") for name in PROVIDER_KEYS)
        session = self.login.session() if self.login else None
        return (*(key for key in keys if len(key) >= SHORTEST_KEY), *(session.secrets if session else ()))

    def for_provider(self, provider: Provider) -> Key | CodexLogin:
        variable, url = self._key_variable(provider), self.variables.get(provider.url_variable)
        if variable is None:
            if url:
                raise Refused(
                    f"{provider.url_variable} is set, but {' and '.join(provider.key_variables)} are not. "
                    "Set one to that server's key, or to `none` if it needs no key."
                )
            if provider is OPENAI and self.login:
                return self.login
            raise Refused(_MISSING[provider])
        if not re.fullmatch(r"[!-~]+", self.variables[variable]):
            raise Refused(f"{variable} holds a space, a line break or a non-ASCII character. Set it again.")
        if url and not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?", url):
            raise Refused(
                f"{provider.url_variable} must be a URL like {provider.default_url}, "
                "with no password or query."
            )
        base = (url or provider.default_url).rstrip("/")
        return Key(variable, self.variables[variable], base + provider.root)

    def _key_variable(self, provider: Provider) -> str | None:
        return next((name for name in provider.key_variables if name in self.variables), None)


def find_credentials(environ: Mapping[str, str], state_dir: Path) -> Credentials:
    """An empty variable is unset: that is how Actions passes a secret that does not exist."""
    variables = {name: value for name in PROVIDER_VARIABLES if (value := environ.get(name, "").strip())}
    login = CodexLogin(state_dir)
    # Whoever names another server wants neither their prompts sent to ChatGPT nor their login sent there.
    usable = OPENAI.url_variable not in variables and login.session()
    return Credentials(variables, login if usable else None)
