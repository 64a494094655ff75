"""The champion: the code that it stands on, its wins, and how it compares with the baseline."""

from typing import Literal

from limina.kb import layout
from limina.kb.record import Record


class Overlay(Record):
    """An evaluator that changed and was approved: `paths` as they are in `commit` with `patches`."""

    commit: str
    patches: list[str] = []
    paths: list[str]


class Lineage(Record):
    """The commits that the work stands on, and their trees with any approved evaluator added.

    `patches` are the files in the kb that, applied to `base` in order, make the champion. `overlays` go
    over the baseline, so that it is measured as the champion is. `unconfirmed` marks a champion that a
    review made, and that has not met the baseline yet.
    """

    baseline: str
    base: str
    baseline_tree: str
    base_tree: str
    champion_tree: str
    patches: list[str] = []
    overlays: list[Overlay] = []
    unconfirmed: bool = False


class Standing(Record):
    """The goal metric at the baseline and at the champion. `source` is the record that says so."""

    baseline: float
    best: float
    source: str
    gain: float | None = None
    interval: tuple[float, float] | None = None
    target_met: bool = False


class Carried(Record):
    """A win on a base that has moved: `patch` applies to the tree `onto`."""

    patch: str
    onto: str


class Win(Record):
    """`earlier` are the experiments that measured this change before `experiment` did so again.

    A win that is rejected, but by nobody, no longer applied or no longer won, and went back to the agent.
    """

    experiment: str
    value: float
    finding: str | None = None
    fate: Literal["open", "merged", "rejected"] = "open"
    rejected_by: str | None = None
    earlier: list[str] = []
    carried: Carried | None = None

    @property
    def experiments(self) -> list[str]:
        return [*self.earlier, self.experiment]

    @property
    def name(self) -> str:
        """What a reviewer calls it."""
        return self.finding or self.experiment

    @property
    def patch(self) -> str:
        """The file that stands for it in `Lineage.patches`."""
        return self.carried.patch if self.carried else layout.patch_path(self.experiment)
