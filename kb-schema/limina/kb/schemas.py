"""JSON Schemas of the mission's settings and of every record, generated from the models."""

import json
from pathlib import Path

from pydantic import BaseModel

from limina.kb.measurement import Measurement, Preflight
from limina.kb.notes import KINDS
from limina.kb.settings import Settings
from limina.kb.state import Event, State


def schemas() -> dict[str, str]:
    """Each schema's text, by file name."""
    models: dict[str, type[BaseModel]] = {kind.type_name: kind for kind in KINDS.values()}
    models |= {"mission": Settings, "state": State, "event": Event}
    models |= {"measurement": Measurement, "preflight": Preflight}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=2) + "\n"
        for name, model in models.items()
    }


def write_schemas(directory: Path) -> list[str]:
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in (generated := schemas()).items():
        (directory / name).write_text(text, encoding="utf-8")
    return list(generated)
