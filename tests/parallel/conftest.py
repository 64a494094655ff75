from tests.github.conftest import repo  # noqa: F401
