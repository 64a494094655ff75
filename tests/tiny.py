"""The smallest mission that can be won: the score is a number in a file."""

FILES = {"value.toml": "value = 10\n", "score.sh": "sed 's/value = /METRIC score=/' value.toml\n"}
SETTINGS = {
    "measure": "sh score.sh",
    "goal": "maximize score",
    "editable": "value.toml",
    "deterministic": "true",
}
IDEA = {"title": "Larger is better", "statement": "A larger value scores more.", "refuted_if": "it does not."}


def mission_text(**settings):
    """A setting of None is left out."""
    lines = "".join(f"{key}: {value}\n" for key, value in (SETTINGS | settings).items() if value is not None)
    return f"---\n{lines}---\n# Raise the score\n\n## Objective\n\nMake the score higher.\n"


def files(**settings):
    return FILES | {"MISSION.md": mission_text(**settings)}


def set_value(value):
    """The shell command that makes the edit."""
    return f"echo 'value = {value}' > value.toml"
