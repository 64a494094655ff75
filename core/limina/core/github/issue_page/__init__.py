"""What a mission's issue shows: its status label, the status comment, and a comment for each big event."""

from limina.core.github.issue_page.labels import STATUS_LABELS, Label
from limina.core.github.issue_page.page import IssuePage

__all__ = ["STATUS_LABELS", "IssuePage", "Label"]
