"""One order on one machine, through the real referee."""

import pytest

from limina.action.referee import Observer, Stopped
from limina.kb.orders import Order
from limina.kb.planning import plan_experiment
from tests.referee.conftest import *  # noqa: F403

pytestmark = pytest.mark.needs("bwrap")
