"""One repository on GitHub, as seen with one token.

Reads, and writes that can be made twice, are retried. `create_*`, `write_file` and `dispatch` are not: they
raise `errors.Uncertain` when GitHub's answer is lost.
"""

import base64
import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Self
from urllib.parse import quote

from limina.core.git import Remote
from limina.core.github.actions import ActionsCalls
from limina.core.github.errors import BadToken, EmptyRepository, Forbidden, NotFound, Rejected
from limina.core.github.issues import IssueCalls
from limina.core.github.location import find_token, locate
from limina.core.github.models import Account, File, RepositoryInfo, Role, role_of
from limina.core.github.pull_calls import PullCalls
from limina.core.github.retrying import Retries
from limina.core.github.transport import Transport

PATIENCE, ATTEMPTS = 300.0, 6
_KB_REF = re.compile(r"refs/heads/limina/([1-9]\d{0,9})/kb")


class GitHubRepository(IssueCalls, PullCalls, ActionsCalls):
    """Safe to share between threads. One request waits at most `patience` seconds between its attempts."""

    def __init__(
        self,
        api_url: str,
        server_url: str,
        name: str,
        token: str,
        *,
        sleep: Callable[[float], None] = time.sleep,
        patience: float = PATIENCE,
        attempts: float = ATTEMPTS,
    ) -> None:
        self._token = token.strip()
        if not re.fullmatch(r"[!-~]+", self._token):  # the HTTP library would quote it in its error
            raise BadToken("The GitHub token is empty, or has spaces or odd characters in it. Copy it again.")
        self.name, self.sleep = name, sleep
        self.server_url = server_url.rstrip("/")
        self.web_url = f"{self.server_url}/{name}"
        self._api = Transport(api_url.rstrip("/"), name, self._token, Retries(sleep, patience, attempts))

    @classmethod
    def from_environment(
        cls,
        repository: str | None = None,
        environ: Mapping[str, str] = os.environ,
        *,
        patience: float = PATIENCE,
    ) -> Self:
        """In a job, its own repository. Elsewhere, give OWNER/NAME, HOST/OWNER/NAME or a remote's URL."""
        where = locate(repository, environ)
        token = find_token(where.server_url, environ)
        return cls(where.api_url, where.server_url, where.name, token, patience=patience)

    def close(self) -> None:
        self._api.close()

    @property
    def remote(self) -> Remote:
        credentials = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        header = f"http.{self.server_url}/.extraheader"
        # An empty value drops what other configuration has set, such as a checkout's own token.
        settings = [(header, ""), (header, f"Authorization: Basic {credentials}"), ("credential.helper", "")]
        inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(inherited + len(settings))}
        for index, (key, value) in enumerate(settings, inherited):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return Remote(f"{self.web_url}.git", env)

    @property
    def requests_remaining(self) -> int | None:
        """What the last answer said is left of the hourly limit; None where the server has none."""
        return self._api.remaining

    def compare_url(self, base: str, head: str) -> str:
        """The page where a person can open the pull request."""
        return f"{self.web_url}/compare/{quote(base)}...{quote(head)}?expand=1"

    def info(self) -> RepositoryInfo:
        return RepositoryInfo.model_validate(self._api.get("read the repository", ""))

    def default_tip(self) -> str:
        return self.tip(self.info().default_branch)

    def tip(self, branch: str) -> str:
        found = self._api.get(f"read the branch {branch}", f"git/ref/heads/{quote(branch)}")
        return str(found["object"]["sha"])

    def create_branch(self, name: str, commit: str) -> None:
        """Raises AlreadyExists if there is one."""
        body = {"ref": f"refs/heads/{name}", "sha": commit}
        self._api.create(f"create the branch {name}", "git/refs", body)

    def missions(self) -> list[int]:
        """Those that have a branch."""
        return sorted(self.tips())

    def tips(self) -> dict[int, str]:
        """The commit of each mission's branch. GitHub tells it only to a token that may read the contents."""
        try:
            refs = self._api.get("list the missions", "git/matching-refs/heads/limina/")
        except EmptyRepository:
            return {}
        return {int(at[1]): ref["object"]["sha"] for ref in refs if (at := _KB_REF.fullmatch(ref["ref"]))}

    def rules(self, branch: str) -> set[str]:
        """The kinds of rule that rulesets put on a branch, which need not exist."""
        found = self._api.get_all(f"read the rules of {branch}", f"rules/branches/{quote(branch, safe='')}")
        return {rule["type"] for rule in found}

    def allowed_actions(self) -> str:
        """`all`, `selected`, `local_only` or, with Actions off, `none`. Only an admin's token may ask."""
        policy = self._api.get("read the Actions policy", "actions/permissions")
        return str(policy.get("allowed_actions", "all")) if policy["enabled"] else "none"

    def members(self) -> dict[str, Role]:
        """GitHub lists them only for those who can write."""
        found = self._api.get_all("list the collaborators", "collaborators")
        may = {each["login"]: each.get("permissions", {}) for each in found}
        return {login: role_of(can.get("admin"), can.get("push")) for login, can in may.items()}

    def whoami(self) -> Account | None:
        """The person whose token this is; None for a job's or an App's."""
        try:
            return Account.model_validate(self._api.get("read the token's owner", "/user"))
        except Forbidden:
            return None

    def role(self, account: Account) -> Role:
        """Raises when GitHub cannot say, so that an outage never turns an editor into a viewer."""
        if account.is_bot:
            return Role.VIEWER
        path = f"collaborators/{quote(account.login, safe='')}/permission"
        try:
            answer = self._api.get(f"read the role of {account.login}", path)
        except NotFound:
            return Role.VIEWER
        return role_of(answer["permission"] == "admin", answer["permission"] == "write")

    def read_file(self, path: str, ref: str | None = None) -> File | None:
        """A file of up to 1 MB at `ref` or on the default branch; None if it is not there."""
        try:
            found = self._api.get(f"read {path}", f"contents/{quote(path)}", {"ref": ref})
        except NotFound:
            return None
        if not isinstance(found, dict) or found.get("encoding") != "base64":
            raise Rejected(f"Could not read {path} ({self.name}): it is not a file of at most 1 MB.")
        return File(sha=found["sha"], content=base64.b64decode(found["content"]))

    def write_file(
        self,
        path: str,
        content: bytes,
        message: str,
        *,
        branch: str | None = None,
        replaces: File | None = None,
    ) -> str:
        """Commit one file and return the commit. Raises Rejected unless the file there is `replaces`."""
        body = {
            "message": message,
            "content": base64.b64encode(content).decode(),
            "branch": branch,
            "sha": replaces.sha if replaces else None,
        }
        return str(
            self._api.create(f"commit {path}", f"contents/{quote(path)}", body, "PUT")["commit"]["sha"]
        )
