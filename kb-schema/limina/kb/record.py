"""What every part of a mission's state is built on."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A part of the state, changed in place inside a transaction."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)
