import subprocess
import sys

NEVER_ANSWERED = """
import threading
from limina.action.engines.orders import Orders

orders, begun = Orders(), threading.Event()
print(orders.submit(lambda: "answered").result())
orders.submit(lambda: (begun.set(), threading.Event().wait()))
begun.wait()
orders.close()
"""


def test_an_order_that_is_never_answered_does_not_keep_the_process_alive():
    done = subprocess.run([sys.executable, "-c", NEVER_ANSWERED], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "answered\n")
