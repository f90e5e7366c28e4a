import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

PROGRAM_TEMPLATE = """
import ctypes, os, signal, threading, time, duckdb
from namelink.cli.interrupts import handle_interrupts
def schedule_sigint():
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
with handle_interrupts():
    {}
"""


def run_with_interrupt_handling(statement):
    return subprocess.run(
        [sys.executable, "-c", PROGRAM_TEMPLATE.format(statement)],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(
    "statement",
    [
        "schedule_sigint(); time.sleep(30)",
        "schedule_sigint(); duckdb.execute('SELECT sum(hash(range)) FROM range(10000000000000)')",
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()\n"
        "    for _ in range(3000): time.sleep(0.01)",
    ],
    ids=["in Python", "in a query", "in a callback"],
)
def test_sigint_exits_130_without_traceback(statement):
    result = run_with_interrupt_handling(statement)
    assert (result.returncode, result.stderr) == (130, "")


def test_interrupt_handler_propagates_other_exceptions():
    assert "ZeroDivisionError" in run_with_interrupt_handling("1 / 0").stderr
