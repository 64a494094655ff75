"""Counts requests, applies GitHub's rate limits, and injects faults.

Operations go by GitHub's ids, such as issues/create-comment, or are git/fetch and git/push.
Patterns for them are globs.
"""

import random
from collections import defaultdict, deque
from dataclasses import dataclass
from fnmatch import fnmatch

from tests.fake_github.refusal import Refusal

_GIT = ("git/fetch", "git/push")
_SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


@dataclass
class Limits:
    job_per_hour: int = 1000
    person_per_hour: int = 5000
    points_per_minute: int = 900
    content_per_minute: int = 80
    content_per_hour: int = 500


@dataclass
class Request:
    operation: str
    method: str
    path: str
    login: str | None
    time: float
    status: int = 0


@dataclass
class Fault:
    pattern: str
    refusal: Refusal  # with status 0, the connection is closed without an answer
    after: bool
    times: float


class Traffic:
    def __init__(self, github):
        self.github, self.limits = github, Limits()
        self.requests, self.bytes_sent = [], 0
        self._faults, self._hooks, self._chance = [], [], None
        self._hours = {}  # for each account: when its hour ends, and the requests used
        self._spent = defaultdict(deque)  # for each account and secondary limit: when each point was spent

    def count(self, pattern="*"):
        return sum(fnmatch(request.operation, pattern) for request in self.requests)

    @property
    def primary(self):
        """API requests that count against the hourly limit."""
        return sum(each.status != 304 and each.operation not in _GIT for each in self.requests)

    @property
    def content(self):
        """API writes. GitHub does not say which of them create content, so all are taken to."""
        return sum(each.method != "GET" and each.operation not in _GIT for each in self.requests)

    @property
    def pushes(self):
        return self.count("git/push")

    def fail(self, pattern="*", *, status=502, after=False, times=1):
        """Fail before the effect, or `after` it. Status 0 drops the connection."""
        self._faults.append(Fault(pattern, Refusal(status, "Server Error"), after, times))

    def throttle(self, pattern="*", *, retry_after=None, status=403, times=1):
        headers = {} if retry_after is None else {"Retry-After": retry_after}
        self._faults.append(Fault(pattern, Refusal(status, _SECONDARY, headers=headers), False, times))

    def fail_randomly(self, seed, rate):
        """Give that share of requests one of the faults above."""
        self._chance = random.Random(seed), rate

    def heal(self):
        self._faults, self._chance = [], None

    def before(self, pattern, action):
        """Call `action` once, just before the next such request takes effect: a race, staged."""
        self._hooks.append((pattern, action))

    def begin(self, operation, method, path, token):
        """Record a request; return the record, and its fault if it has one."""
        request = Request(operation, method, path, token and token.login, self.github.time())
        self.requests.append(request)
        for hook in [hook for hook in self._hooks if fnmatch(operation, hook[0])]:
            self._hooks.remove(hook)
            hook[1]()
        for fault in self._faults:
            if fault.times > 0 and fnmatch(operation, fault.pattern):
                fault.times -= 1
                return request, fault
        return request, self._random_fault()

    def _random_fault(self):
        if self._chance is None or (dice := self._chance[0]).random() >= self._chance[1]:
            return None
        status = dice.choice([0, 403, 500, 502, 503])
        if status == 403:
            headers = dice.choice([{}, {"Retry-After": 1}])
            return Fault("*", Refusal(403, _SECONDARY, headers=headers), False, 0)
        return Fault("*", Refusal(status, "Server Error"), dice.random() < 0.5, 0)

    def admit(self, token, method):
        if self.charge(token, 0)["X-RateLimit-Remaining"] == 0:
            raise Refusal(403, "API rate limit exceeded")
        costs = [("points_per_minute", 60, 1 if method == "GET" else 5)]
        if method != "GET":
            costs += [("content_per_minute", 60, 1), ("content_per_hour", 3600, 1)]
        now, account = self.github.time(), _account(token)
        for limit, seconds, cost in costs:
            spent = self._spent[account, limit]
            while spent and spent[0] <= now - seconds:
                spent.popleft()
            if len(spent) + cost > getattr(self.limits, limit):
                wait = int(spent[0] + seconds - now) + 1 if spent else seconds
                raise Refusal(403, _SECONDARY, headers={"Retry-After": wait})
        for limit, _, cost in costs:
            self._spent[account, limit].extend([now] * cost)

    def charge(self, token, requests):
        """Count against the hourly limit, and return the headers that report it."""
        now = int(self.github.time())
        is_job = token.permissions is not None and not token.installation
        limit = self.limits.job_per_hour if is_job else self.limits.person_per_hour
        reset, used = self._hours.get(_account(token), (0, 0))
        if now >= reset:
            reset, used = now + 3600, 0
        used = min(used + requests, limit)
        self._hours[_account(token)] = reset, used
        values = {"Limit": limit, "Remaining": limit - used, "Used": used, "Reset": reset, "Resource": "core"}
        return {f"X-RateLimit-{name}": value for name, value in values.items()}


def _account(token):
    """All jobs of a repository share one allowance, and so do all tokens of an installation."""
    return token.login, token.installation or token.repository
