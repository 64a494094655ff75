"""Giving a new mission the notes of an imported kb."""

from dataclasses import dataclass

from limina.core.operations.missions import CreateMission, status_of
from limina.core.store.store import utc_now
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import BadInput, Refused
from limina.kb.importing import Imported
from limina.kb.reader import InMemory, Kb
from limina.kb.state import Status
from limina.kb.validate import validate


@dataclass(frozen=True)
class ImportNotes:
    imported: Imported

    def apply(self, kb: Transaction) -> Result:
        if kb.state.status != Status.CREATED or kb.state.counts:
            raise Refused(f"Mission {kb.state.mission} has begun, so its ids would clash with imported ones.")
        for path, data in self.imported.files.items():
            kb.write(path, data)
        kb.state.counts = dict(self.imported.counts)
        kb.emit("imported", f"Imported {self.imported.notes} notes. Their results are not refereed.")
        return status_of(kb) | {"notes": self.imported.notes}


def check_importable(imported: Imported, processes: int = 1) -> None:
    """Try the import on nothing, so that a kb which cannot be made valid leaves no mission behind."""
    kb = Transaction(InMemory({}), "", utc_now())
    CreateMission(1, imported.mission).apply(kb)
    ImportNotes(imported).apply(kb)
    kb.close()
    if problems := validate(Kb(InMemory(kb.draft.changes)), processes).problems:
        raise BadInput(
            "\n".join(["The kb cannot be imported until these are mended:", *map(str, problems[:20])])
        )
