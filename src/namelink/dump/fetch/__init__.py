"""Download of a wiki's dump over HTTP."""

from namelink.errors import DumpError


class DownloadError(DumpError):
    """A download failed. Partial files are retained, so the same command resumes it."""
