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
    left_as: KeptArm | None = field(default=None, repr=False)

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
        known = self.known_stamps
        self.tree = self.known_stamps = self.left_as = None
        return known

    def kept(self) -> KeptArm:
        assert self.tree
        if self.left_as:
            return self.left_as
        unlike = [*map(os.fsencode, differences(self.mirror.own, self.stamps))] if self.mirror.own else None
        return KeptArm(
            name=self.folder.name,
            tree=self.tree,
            setup_seconds=self.setup_seconds,
            digest=digest(self.stamps),
            unlike_base=unlike,
        )

    @classmethod
    def left(cls, kept: KeptArm, parent: Path) -> Self:
        """What an earlier process left. It may not be used before `check`."""
        return cls(parent / kept.name, kept.tree, kept.setup_seconds, left_as=kept)

    def check(self, base: "Arm") -> None:
        """Forget its tree unless it is exactly as it was left."""
        if (kept := self.left_as) is None or self.known_stamps is not None:
            return
        if kept.digest != digest(self.stamps):
            self.forget()
        elif kept.unlike_base is not None:
            unlike = dict.fromkeys(map(os.fsdecode, kept.unlike_base), (0, 0, 0))
            self.mirror = Mirror(self.folder, base.stamps, self.stamps | unlike)
