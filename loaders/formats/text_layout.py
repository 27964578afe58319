"""How a text file of points is laid out, worked out from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from loaders.errors import PhytosegError
from loaders.formats.checks import check_size, too_few_columns
from loaders.formats.interpret import COORDINATE_NAMES, find_columns

COMMENT = re.compile(r"//|%|#(?!N/A|[A-Z/0]+[!?])")  # #DIV/0! and the like are a spreadsheet's cells.
MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "-nan(ind)", "1.#QNAN", "-1.#IND")
NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
INTEGER = re.compile(r"-?\d{1,19}", re.ASCII)
COUNT_LINE = re.compile(r'[\s"]*(\d{1,12})[\s,;"]*', re.ASCII)
SAMPLE_ROWS = 40


@dataclass(frozen=True)
class Dialect:
    """What separates cells (a space stands for any white space), and what marks decimals."""

    separator: str
    decimal: str

    def split(self, line: str) -> list[str]:
        """The cells of a line, without quotes and padding."""
        if self.separator == " ":
            line = line.replace("\t", " ").strip()
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])]

    def is_number(self, cell: str) -> bool:
        """Whether a cell is a number with this dialect's decimal mark."""
        return bool(NUMBER.fullmatch(cell if self.decimal == "." else cell.replace(".", "?").replace(",", ".")))

    def count_numbers(self, line: str) -> int:
        """How many cells of a line are numbers."""
        return sum(map(self.is_number, self.split(line)))


DIALECTS = [Dialect(separator, decimal) for decimal in ".," for separator in ",;\t |"]


@dataclass(frozen=True)
class Layout:
    """The rows of points in a text file.

    Attributes:
        first_row: The number of lines before them.
        header: The line that names the columns, if there is one.
        names: Its names, one for each column.
        kinds: For each column "float", "integer", "long" (too many digits for a float) or "text".
        declared: The count of points that stands above them, or 0.
        units: The coordinates' unit, where a row of units follows the header.
    """

    dialect: Dialect
    first_row: int
    header: str | None
    names: list[str] | None
    kinds: list[str]
    declared: int
    units: str | None


def is_blank(line: str) -> bool:
    """Whether a line is a comment, or empty but for separators."""
    content = line.strip(' \t,;|"\x1a\n')
    return not content or bool(COMMENT.match(content))


def find_layout(lines: list[str]) -> Layout:
    """Find the dialect in which the last of `lines` hold most numbers, then where such rows start."""
    filled = [line for line in lines if not is_blank(line)]
    sample = filled[-SAMPLE_ROWS:]
    marks = {" ", ".", *"".join(sample)}
    possible = [dialect for dialect in DIALECTS if {dialect.separator, dialect.decimal} <= marks]
    dialect = max(possible, key=lambda dialect: sum(map(dialect.count_numbers, sample)))
    most = max(map(dialect.count_numbers, sample), default=0)
    if most == 0:
        raise PhytosegError("The file has no points: no line of it holds numbers. Export the scan as x y z lines.")
    if most < 3:
        raise too_few_columns(most)
    rows = [dialect.split(line) for line in sample if dialect.count_numbers(line) >= 3]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    check_size(1, width)
    first_row, header_row = _find_start(lines, dialect, [row for row in rows if len(row) == width])
    rows = [
        row
        for line in lines[first_row:][: 2 * SAMPLE_ROWS]
        if not is_blank(line) and len(row := dialect.split(line)) == width
    ]

    names, units = None, None
    if header_row is not None:
        names = _fit_names(_names_in(lines[header_row], dialect), width, rows, header_row)
        axes = find_columns(names, COORDINATE_NAMES)
        for cells in map(dialect.split, lines[header_row + 1 : first_row]):
            if (
                axes
                and len(cells) == width
                and (unit := cells[names.index(axes[0])].strip("[]()")) in ("mm", "cm", "m")
            ):
                units = unit
    counts = [COUNT_LINE.fullmatch(line) for line in lines[:first_row] if not is_blank(line)]
    return Layout(
        dialect=dialect,
        first_row=first_row,
        header=None if header_row is None else lines[header_row],
        names=names,
        kinds=[_kind([row[index] for row in rows], dialect) for index in range(width)],
        declared=int(counts[-1][1]) if counts and counts[-1] else 0,
        units=units,
    )


def _find_start(lines: list[str], dialect: Dialect, rows: list[list[str]]) -> tuple[int, int | None]:
    """The indices of the first row of points and of the header above it.

    A line that is mostly numbers is a row even if it is faulty, so that it is reported and never passed over.
    """
    numbers = min(sum(map(dialect.is_number, row)) for row in rows)
    header_row, last_words = None, None
    for index, line in enumerate(lines):
        cells = [cell for cell in dialect.split(line) if cell]
        count = sum(dialect.is_number(cell) or cell in MISSING for cell in cells)
        if find_columns(_names_in(line, dialect), COORDINATE_NAMES) and count < 3:
            if header_row is None or not is_blank(line) or len(_names_in(line, dialect)) == len(rows[0]):
                header_row = index
        elif is_blank(line) or COUNT_LINE.fullmatch(line):
            continue
        elif cells == [str(number) for number in range(len(rows[0]))] and index == 0 and _has_decimals(rows):
            continue  # pandas numbers the columns that have no names.
        elif count > len(cells) / 2 or (count >= numbers and len(dialect.split(line)) == len(rows[0])):
            if count > 1 and (dialect.is_number(cells[0]) or len(dialect.split(line)) == len(rows[0])):
                break
        elif header_row is not None and count > 0:
            break
        elif len(cells) == len(rows[0]) and count == 0:
            last_words = index
    if header_row is None and last_words is not None and dialect.separator != " ":
        header_row = last_words
    if header_row is not None and is_blank(lines[header_row]):
        # A comment that only mentions x, y and z among other words names nothing.
        header_row = header_row if len(_names_in(lines[header_row], dialect)) == len(rows[0]) else None
    return index, header_row


def _has_decimals(rows: list[list[str]]) -> bool:
    return not all(INTEGER.fullmatch(cell) for row in rows for cell in row)


def _names_in(line: str, dialect: Dialect) -> list[str]:
    line = re.sub(r"^[#/% ]+((columns|fields):\s*)?", "", line, flags=re.IGNORECASE)
    if dialect.separator == " ":
        line = re.sub(r"\s+(?=[(\[])", "_", line)
    names = dialect.split(line)
    # The header may be separated otherwise than the rows, as when a script writes it by hand.
    return re.split(r"[\s,;]+", names[0]) if len(names) == 1 else [name.strip("'") for name in names]


def _fit_names(names: list[str], width: int, rows: list[list[str]], header_row: int) -> list[str]:
    """One name for each column, allowing for a separator at the end of only the header or only the rows."""
    while len(names) > width and not names[-1]:
        names.pop()
    if not any(cell for row in rows for cell in row[len(names) :]):
        names += [""] * (width - len(names))
    if len(names) != width:
        raise PhytosegError(
            f"The header in line {header_row + 1} has {len(names)} names but the rows have {width} values. "
            "Give each column one name, without the separator in it."
        )
    return names


def _kind(cells: list[str], dialect: Dialect) -> str:
    cells = [cell for cell in cells if cell and cell not in MISSING]
    if not cells or sum(map(dialect.is_number, cells)) <= len(cells) / 2:
        return "text"
    if all(map(INTEGER.fullmatch, cells)):
        return "long" if max(map(len, cells)) > 15 else "integer"
    return "float"
