"""One JSON object a line on standard error."""

import json
import logging
import time

from limina.core.redaction import Redactor

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    """What a record was given as `extra` becomes its fields."""

    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        text = json.dumps(line, default=str)
        # A request's line holds nothing that its sender wrote.
        return text if record.name == "limina.requests" else self._redactor.text(text)


def log_as_json(redactor: Redactor) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(redactor))
    # Below a warning, libraries log whole URLs.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("limina").setLevel(logging.INFO)
