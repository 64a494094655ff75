"""Turns GitHub's error answers into errors that name the cause and the fix."""

from email.utils import parsedate_to_datetime

import httpx

from limina.core.github import errors


def explain(response: httpx.Response, doing: str) -> errors.GitHubError:
    """`doing` completes "Could not ...", as in "comment on #3 in acme/search"."""
    status, said = response.status_code, _said(response)
    failed = f"Could not {doing}"
    throttled = "retry-after" in response.headers or "rate limit" in said or "submitted too quickly" in said
    if status == 429 or (status in (403, 422) and throttled):
        seconds = _pause(response.headers)
        when = "in a few minutes" if seconds is None else f"in {seconds:.0f} seconds"
        return errors.RateLimited(f"{failed}: GitHub's rate limit was reached. Try again {when}.", seconds)
    if status >= 500:
        return errors.Unavailable(f"{failed}: GitHub answered {status} ({said}). Try again later.")
    if status == 401:
        return errors.BadToken(
            f"{failed}: GitHub does not accept the token ({said}). "
            "Set GH_TOKEN to a valid one, or run `gh auth login`."
        )
    if status == 403 and "not permitted to create" in said:
        return errors.PullRequestsNotAllowed(
            f'{failed}: turn on "Allow GitHub Actions to create and approve pull requests" '
            "under Settings > Actions > General."
        )
    if status == 403 and "is locked" in said:
        return errors.Locked(f"{failed}: {said}. Unlock the conversation.")
    if status == 403 and "Commenting is disabled" in said:  # from 2,500 comments on
        return errors.Locked(f"{failed}: {said}. Delete some comments.")
    if status == 403:
        return errors.Forbidden(f"{failed}: {said}. {_permission_hint(response.headers, said)}")
    if status in (404, 410):
        return errors.NotFound(f"{failed}: it does not exist, or the token may not see it ({said}).")
    if status == 409 and "is empty" in said:
        return errors.EmptyRepository(f"{failed}: the repository has no commit yet. Push one first.")
    duplicate = "already exists" in said.lower().replace("_", " ")
    return (errors.AlreadyExists if duplicate else errors.Rejected)(f"{failed}: {said}.")


def explain_query(problem: dict[str, str], doing: str) -> errors.GitHubError:
    """GraphQL refuses with status 200. It may not know of what was made a moment ago."""
    message = f"Could not {doing}: {problem.get('message')}"
    if problem.get("type") == "RATE_LIMITED":
        return errors.RateLimited(message, None)
    lasting = problem.get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES")
    return (errors.Forbidden if lasting else errors.Unavailable)(message)


def _said(response: httpx.Response) -> str:
    try:
        answer = response.json()
        details = answer.get("errors") or []
        parts = [answer["message"], *map(_detail, details if isinstance(details, list) else [details])]
    except (ValueError, KeyError, AttributeError):  # a gateway's HTML, say
        return response.reason_phrase
    return ": ".join(map(str, parts))[:500].rstrip(".")


def _detail(error: object) -> object:
    if isinstance(error, dict):
        return error.get("message") or f"{error.get('field')} {error.get('code')}"
    return error


def _pause(headers: httpx.Headers) -> float | None:
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers and "date" in headers:
        # Both times are GitHub's, so a wrong clock here does not matter.
        now = parsedate_to_datetime(headers["date"]).timestamp()
        return max(int(headers["x-ratelimit-reset"]) - now, 0) + 1
    return None


def _permission_hint(headers: httpx.Headers, said: str) -> str:
    accepted = headers.get("x-accepted-github-permissions")
    if not accepted or "not accessible" not in said:
        return "Use the token of someone who may do this, or ask an admin of the repository."
    choices = (choice.strip().replace("=", ": ").replace("_", "-") for choice in accepted.split(";"))
    needed = " or ".join(f"`{choice}`" for choice in choices)
    return f"The token needs {needed}; a job's token gets its rights from the workflow's `permissions`."
