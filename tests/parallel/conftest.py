from tests.github.conftest import repo  # noqa: F401
from tests.referee.conftest import make_bench, sandbox  # noqa: F401
