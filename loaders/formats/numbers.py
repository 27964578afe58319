"""Numbers from the text body of a PLY, PCD or OBJ file, parsed by Arrow."""

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, AnyStr, BinaryIO

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import MAX_LINE_LENGTH, check_values, damaged

if TYPE_CHECKING:
    import pyarrow as pa

CHUNK_LENGTH = 1 << 22
ONE_WORD_A_LINE = bytes.maketrans(b" \t\r\0\x1a", b"\n" * 5)


def chunks_of_lines(file: IO[AnyStr]) -> Iterator[AnyStr]:
    """The rest of a file in pieces of a few megabytes that end where a line does."""
    while chunk := file.read(CHUNK_LENGTH):
        rest = file.readline(MAX_LINE_LENGTH)
        if len(rest) == MAX_LINE_LENGTH:
            raise line_too_long()
        yield chunk + rest


def line_too_long() -> PhytosegError:
    """The error for text that is not one point to a line."""
    return PhytosegError(f"A line is longer than the limit of {MAX_LINE_LENGTH:,} characters. Put one point on a line.")


def arrow_reader(data: bytes) -> "pa.BufferReader":
    """A reader of Arrow's own copy. Its threads can abort the process at its exit if they still hold Python's bytes."""
    import pyarrow as pa

    copy = pa.BufferOutputStream()
    copy.write(data)
    return pa.BufferReader(copy.getvalue())


def parse_numbers(text: bytes) -> np.ndarray:
    """(K,) float64: the numbers in `text`, with any white space between them."""
    import pyarrow as pa
    from pyarrow import csv

    if not (words := text.translate(ONE_WORD_A_LINE).strip()):
        return np.empty(0)
    try:
        table = csv.read_csv(
            arrow_reader(words),
            csv.ReadOptions(column_names=["value"]),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types={"value": pa.float64()}, null_values=[]),
        )
    except pa.ArrowInvalid as error:
        word = str(error).rpartition("invalid value ")[2][:60]
        raise damaged(f"it has {word} where a number belongs") from error
    return np.concatenate([np.from_dlpack(part) for part in table.column(0).chunks])


def read_numbers(file: BinaryIO) -> np.ndarray:
    """(K,) float64: all the numbers in the rest of a file."""
    parts, count = [np.empty(0)], 0
    for chunk in chunks_of_lines(file):
        parts.append(parse_numbers(chunk))
        count += len(parts[-1])
        check_values(count)
    return np.concatenate(parts)
