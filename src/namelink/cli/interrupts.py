"""Signal handling: exit on SIGINT, SIGTERM or SIGHUP with no traceback or staging files."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from namelink.filesystem import remove_live_directories

_TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_RETRY_DELAY_SECONDS, _GRACE_PERIOD_SECONDS = 0.01, 5.0


@contextmanager
def handle_interrupts() -> Iterator[None]:
    """Raise KeyboardInterrupt on each termination signal, then exit without a traceback.

    DuckDB and Numba convert KeyboardInterrupt to other exceptions, and LLVM callbacks discard it.
    """
    # A background job ignores SIGINT, and one under nohup SIGHUP.
    default_handlers = (signal.default_int_handler, signal.SIG_DFL)
    previous_handlers = {
        signal_number: handler
        for signal_number in _TERMINATION_SIGNALS
        if (handler := signal.getsignal(signal_number)) in default_handlers
    }
    received_signal, previous_hook = 0, sys.unraisablehook

    def raise_interrupt(signal_number: int, _: object) -> NoReturn:
        nonlocal received_signal
        received_signal = signal_number
        # DuckDB may finish its query first. A forced exit is safe: all writes are crash-safe.
        _schedule_call(_GRACE_PERIOD_SECONDS, _force_exit, signal_number)
        raise KeyboardInterrupt

    def retry_discarded_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            _schedule_call(
                _RETRY_DELAY_SECONDS, signal.raise_signal, received_signal or signal.SIGINT
            )
        elif not received_signal:
            previous_hook(unraisable)

    def reraise_signal() -> None:
        """Re-raise the signal, because a service manager expects termination by that signal."""
        if received_signal != signal.SIGINT:
            signal.raise_signal(received_signal)

    for signal_number in previous_handlers:
        signal.signal(signal_number, raise_interrupt)
    sys.unraisablehook = retry_discarded_interrupt
    atexit.register(reraise_signal)  # registered first, so it runs after libraries' handlers
    try:
        yield
    except BaseException:
        if not received_signal:
            raise
        sys.exit(128 + received_signal)
    finally:
        # Threads may still be finishing tasks. A second signal terminates without joining them.
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, signal.SIG_DFL if received_signal else handler)
        if not received_signal:
            atexit.unregister(reraise_signal)


def _force_exit(signal_number: int) -> NoReturn:
    remove_live_directories()
    os._exit(128 + signal_number)


def _schedule_call(delay_seconds: float, callback: Callable[[int], object], argument: int) -> None:
    timer = threading.Timer(delay_seconds, callback, [argument])
    timer.daemon = True
    timer.start()
