"""Size limits that guard against decompression bombs."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from namelink.errors import InputError, NamelinkError, create_message

# Tags, cells or JSON values that are parsed at once. Each takes about 200 bytes.
MAX_ELEMENTS = 5_000_000
_MAX_COMPRESSION_RATIO = 200  # real documents and tables stay well under 100
_MAX_EXCESS_BYTES = 20_000_000  # allowed beyond that ratio, for any file


def check_compression_ratio(
    file_name: str, part_sizes: Iterable[tuple[int, int]], max_excess_bytes: int = _MAX_EXCESS_BYTES
) -> None:
    """Raise InputError if the (compressed, uncompressed) `part_sizes` exceed the maximum ratio."""
    if (
        sum(
            max(uncompressed_size - _MAX_COMPRESSION_RATIO * compressed_size, 0)
            for compressed_size, uncompressed_size in part_sizes
        )
        > max_excess_bytes
    ):
        raise InputError(
            f"{file_name} decompresses to over {_MAX_COMPRESSION_RATIO} times its size. "
            "Save it as text or CSV."
        )


def check_element_count(file_name: str, element_count: int) -> None:
    if element_count > MAX_ELEMENTS:
        raise InputError(f"{file_name} has over {MAX_ELEMENTS:,} tags, cells or values. Split it.")


@contextmanager
def open_office_archive(
    stream: IO[bytes], file_name: str, application_name: str
) -> Iterator[zipfile.ZipFile]:
    """Open a Word or Excel file's ZIP archive, and convert errors in the block to InputError."""
    try:
        with zipfile.ZipFile(stream) as archive:
            # zipfile stops at a member's declared size only if it is stored or deflated.
            members = archive.infolist()
            if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
                raise zipfile.BadZipFile("it has a compression method that Office does not use")
            check_compression_ratio(
                file_name, [(member.compress_size, member.file_size) for member in members]
            )
            yield archive
    except NamelinkError:
        raise
    # a corrupt part can make the parsers raise any exception type
    except Exception as error:
        raise InputError(
            create_message(
                f"{file_name} cannot be read as {application_name}",
                f"Open it in {application_name} and save it again.",
                library_error=error,
            )
        ) from None


def count_tags(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Count the XML elements of `member` without parsing it."""
    with archive.open(member) as part:
        chunks = iter(lambda: part.read(1 << 20), b"")
        return sum(chunk.count(b"<") - chunk.count(b"</") for chunk in chunks)
