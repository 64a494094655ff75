"""The errors that people see. Each message names the cause and, where there is one, the fix."""


class LiminaError(Exception):
    """An operation failed."""

    exit_code = 1


class Refused(LiminaError):
    """The request was understood, and a rule or the mission's state forbids it."""


class BadInput(LiminaError):
    """The request could not be understood."""

    exit_code = 2


class Unknown(Refused):
    """What was named does not exist."""


class FileProblem(BadInput):
    def __init__(self, name: str, line: int, message: str) -> None:
        super().__init__(f"{name}, line {line}: {message}")
        self.name, self.line, self.message = name, line, message
