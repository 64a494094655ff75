"""The progress chart as Mermaid, which GitHub draws in both themes and in private repositories."""

import re
from decimal import Decimal

from limina.core.views import facts
from limina.kb.reader import Kb
from limina.kb.text import fenced

# Mermaid's labels overlap beyond this.
MOST_WINS = 9
_LOOK = (
    '%%{init: {"xyChart": {"width": 700, "height": 220}, "themeVariables": {"xyChart": '
    '{"backgroundColor": "transparent", "plotColorPalette": "#2da44e, #8c959f"}}}}%%'
)


def progress_chart(kb: Kb) -> str:
    """The baseline, then the champion after each win, as it was measured then."""
    settings, standing, wins = kb.mission.settings, kb.state.standing, facts.kept_wins(kb.state)
    if not (settings.goal and standing and wins):
        return ""
    points = {"baseline": standing.baseline}
    which = "each win"
    if len(wins) > MOST_WINS:
        which = f"{MOST_WINS} of the {len(wins)} wins"
        wins = [wins[round(step * (len(wins) - 1) / (MOST_WINS - 1))] for step in range(MOST_WINS)]
    for win in wins:
        points[win.experiment] = (
            standing.best if facts.standing_is_of(kb.state, win.experiment) else win.value
        )
    lines = [list(points.values())]
    if (target := settings.target_value(standing.baseline)) is not None:
        lines.append([target] * len(points))
    low, high = min(map(min, lines)), max(map(max, lines))
    margin = (high - low) / 10 or 1
    metric = re.sub(r"[^\w.-]", " ", settings.goal.metric)[:24]
    chart = [
        _LOOK,
        "xychart-beta",
        f"  x-axis [{', '.join(points)}]",
        f'  y-axis "{metric}" {_plain(low - margin)} --> {_plain(high + margin)}',
        *(f"  line [{', '.join(map(_plain, line))}]" for line in lines),
    ]
    legend = f"Green: the champion after {which}." + " Grey: the target." * (target is not None)
    return fenced("\n".join(chart), "mermaid") + f"\n\n<sub>{legend}</sub>"


def _plain(value: float) -> str:
    """Mermaid reads no exponents."""
    return format(Decimal(f"{value:.8g}"), "f")
