"""What can go wrong when asking GitHub, told apart by what a caller can do about it."""

from limina.core.git import GitError
from limina.core.store.branch import TryAgain
from limina.kb.errors import LiminaError


class GitHubError(LiminaError):
    pass


class BadToken(GitHubError):
    """There is no token, or GitHub does not accept it."""


class NoSuchRepository(GitHubError):
    """The repository does not exist, or the token cannot see it."""


class NotFound(GitHubError):
    """The repository is there, and this thing in it is not."""


class EmptyRepository(NotFound):
    """It has no commit yet."""


class Forbidden(GitHubError):
    """The token may not do this."""


class PullRequestsNotAllowed(Forbidden):
    """The repository's settings keep Actions from opening pull requests. Offer the compare link."""


class Locked(Forbidden):
    """The conversation is locked, which shuts a job's token out too, or it is full."""


class Rejected(GitHubError):
    """GitHub understood the request and would not take it."""


class AlreadyExists(Rejected):
    """There is such a label, variable or open pull request already."""


class Unavailable(GitHubError):
    """GitHub did not answer in time. The call is safe to make again later."""


class RateLimited(Unavailable):
    """GitHub asks for a pause of `seconds`, or of a length that it does not tell."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds


class Uncertain(GitHubError):
    """The call may or may not have taken effect. Look for its marker before making it again."""


class Unrecorded(LiminaError):
    """A person's comment is posted, and a later sync will record it. Posting it again would repeat it."""


def is_passing(error: Exception) -> bool:
    """Whether trying again later may help. Over git, a rate limit is a 403 like any refusal."""
    limited = isinstance(error, GitError) and "rate limit" in str(error)
    return limited or isinstance(error, Unavailable | Uncertain | TryAgain)
