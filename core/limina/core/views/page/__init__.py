"""A mission as one self-contained HTML page. It has no script, and loads nothing."""

from limina.core.views.page.render import report_page

__all__ = ["report_page"]
