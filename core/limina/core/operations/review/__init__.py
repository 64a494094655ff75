"""What reviewers decide. Each operation only records; what needs git or measuring is a chore for a run."""

from limina.core.operations.review.requests import Rebase, Reject, RequestVerification
from limina.core.operations.review.settling import Close, Merge

__all__ = ["Close", "Merge", "Rebase", "Reject", "RequestVerification"]
