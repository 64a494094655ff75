from tests.referee.conftest import make_bench, sandbox  # noqa: F401
