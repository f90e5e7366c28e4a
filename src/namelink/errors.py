"""User-facing exceptions. Each message states the cause, the location and the remedy."""


class Message(str):
    """The text of an error or warning for a local user, with a variant for an HTTP client."""

    client_text: str


def create_message(
    cause: str, remedy: str, *, client_remedy: str | None = None, library_error: object = None
) -> Message:
    """Return the message for `cause`, which is a sentence without its full stop.

    A client of the service cannot pass command-line options, so it gets `client_remedy` instead of
    a `remedy` that names one. It does not get `library_error`.
    """
    detail = str(library_error or "").strip().rstrip(".")
    message = Message(f"{cause} ({detail}). {remedy}" if detail else f"{cause}. {remedy}")
    message.client_text = f"{cause}. {client_remedy or remedy}"
    return message


def get_client_text(message: object) -> str:
    """Return the text of `message`, or of an exception's message, for a client of the service."""
    source = message.args[0] if isinstance(message, Exception) and message.args else message
    return source.client_text if isinstance(source, Message) else str(message)


class NamelinkError(Exception):
    """Base class of the errors that the CLI reports without a traceback."""


class InputError(NamelinkError, ValueError):
    """A document, span, option or labelled file is invalid."""


class DumpError(NamelinkError):
    """A dump is missing, corrupt, truncated or cannot be downloaded."""


class BuildError(NamelinkError):
    """A knowledge base cannot be written."""


class DiskFullError(NamelinkError):
    """A write failed because the disk, or the user's quota, is full."""


class KnowledgeBaseError(NamelinkError):
    """A KB is missing, corrupt, of a newer format, or lacks data that a method requires."""
