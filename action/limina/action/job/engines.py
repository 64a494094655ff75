"""Installing the one engine that a mission uses, into the Action's own environment."""

from limina.action import locks
from limina.action.engines.protocol import EngineFailure, FailureKind
from limina.action.options import RunOptions
from limina.kb.errors import Refused
from limina.kb.settings import EngineName


def install_engine(engine: EngineName, options: RunOptions) -> None:
    if engine == EngineName.EXTERNAL or not locks.lacks(engine):
        return
    options.report("setup", f"Installing the {engine} engine.")
    try:
        locks.add(engine)
    except Refused as error:
        # The lock pins every file, so the usual cause is the network.
        raise EngineFailure(FailureKind.TRANSIENT, str(error)) from None
