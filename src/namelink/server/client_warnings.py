"""Collection of the warnings that readers and writers log, for the client that caused them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from namelink.errors import get_client_text
from namelink.server.responses import format_client_message

_MAX_WARNINGS = 20

_logger = logging.getLogger("namelink")
_current_messages: ContextVar[list[str]] = ContextVar("current_messages")


def _divert_record(record: logging.LogRecord) -> bool:
    """Add `record` to the current request's warnings, or return True if it should be logged."""
    if (messages := _current_messages.get(None)) is None or record.levelno != logging.WARNING:
        return True
    template = get_client_text(record.msg)
    messages.append(template % record.args if record.args else template)
    return False


@contextmanager
def collect_warnings(max_count: int = _MAX_WARNINGS) -> Iterator[list[str]]:
    """Provide a list that, after the block, holds the distinct warnings that this thread logged."""
    if not _logger.isEnabledFor(logging.WARNING):  # the host application raised the log level
        _logger.setLevel(logging.WARNING)
    _logger.addFilter(_divert_record)
    messages: list[str] = []
    with _current_messages.set(messages):
        yield messages
    distinct_messages = list(dict.fromkeys(messages))
    messages[:] = map(format_client_message, distinct_messages[:max_count])
    if omitted_count := len(distinct_messages) - len(messages):
        messages.append(f"{omitted_count:,} more warning(s) are not listed.")
