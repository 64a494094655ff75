"""One prepared checkout: a folder of its own, or a thin layer over base's."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from limina.action.referee.keeping import KeptArm, digest
from limina.action.referee.mirror import Mirror, Stamps, differences, stamps
from limina.action.sandbox.protocol import Room, room_in


@dataclass
class Arm:
    """`tree` is None while the folder is in no known state. With `over`, it holds only what differs."""

    folder: Path
    tree: str | None = None
    setup_seconds: float = 0.0
    over: Room | None = None
    known_stamps: Stamps | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.mirror = Mirror(self.folder)
        self.draft_mirror = Mirror(self.folder.with_name(f"{self.folder.name}-draft"))

    @property
    def room(self) -> Room:
        return replace(self.over, layers=[self.folder]) if self.over else room_in(self.folder)

    @property
    def stamps(self) -> Stamps:
        if self.known_stamps is None:
            self.known_stamps = stamps(self.folder)
        return self.known_stamps

    def forget(self) -> Stamps | None:
        """Call it before writing in the folder. Returns the stamps that were known."""
        known, self.tree, self.known_stamps = self.known_stamps, None, None
        return known

    def kept(self) -> KeptArm:
        assert self.tree
        unlike = [*map(os.fsencode, differences(self.mirror.own, self.stamps))] if self.mirror.own else None
        return KeptArm(
            name=self.folder.name,
            tree=self.tree,
            setup_seconds=self.setup_seconds,
            digest=digest(sorted(self.stamps.items())),
            unlike_base=unlike,
        )

    @classmethod
    def taken_up(cls, kept: KeptArm, parent: Path, base: "Arm | None" = None) -> Self | None:
        """None unless it is exactly as it was left."""
        arm = cls(parent / kept.name, kept.tree, kept.setup_seconds)
        if kept.digest != digest(sorted(arm.stamps.items())):
            return None
        if base and kept.unlike_base is not None:
            unlike = dict.fromkeys(map(os.fsdecode, kept.unlike_base), (0, 0, 0))
            arm.mirror = Mirror(arm.folder, base.stamps, arm.stamps | unlike)
        return arm
