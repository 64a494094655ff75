"""`limina report`: a mission as one HTML page."""

from pathlib import Path

import click

from limina.cli.context import current_project, mission_number
from limina.cli.output import emit
from limina.kb.errors import BadInput


@click.command()
@mission_number
@click.argument("file", metavar="FILE.html", type=click.Path(dir_okay=False, path_type=Path))
def report(number: int, file: Path) -> None:
    """Write a mission's chart, graph, patches and spend as one page.

    The page is self-contained: it can be sent to someone, and opened without a network.

    \b
      limina report 1 report.html
    """
    from limina.core.views.page import report_page

    # A slip such as `limina report 1 MISSION.md` must not replace that file.
    if file.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"The report is an HTML page, so its name must end in .html, and {file} does not.")
    page = report_page(current_project().store(number).read())
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(page, encoding="utf-8")
    emit({"path": str(file)}, f"Wrote {file}. Open it in a browser.")
