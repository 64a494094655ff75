"""Importing an engine's SDK and the MCP library, which is most of the wait for a run's first request."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel


@contextmanager
def quick_imports() -> Iterator[None]:
    """It changes settings of the whole interpreter for a moment. None of them changes a result."""
    # Imports make hardly any garbage, yet looking for it takes a quarter of their time.
    gc.disable()
    # Codex's SDK defines over a thousand pydantic models, and a run uses a few dozen.
    BaseModel.model_config["defer_build"] = True
    # Beside a busy thread, any other would wait 5 ms for the interpreter after each system call.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        BaseModel.model_config.pop("defer_build", None)
        gc.freeze()
        gc.enable()
