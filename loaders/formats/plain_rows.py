"""A compiled parser for the rows that nearly all large text scans have: nothing but short decimal numbers.

A whole number below 2^53 and a power of ten up to 10^22 are both exact in float64, so their quotient or product is
rounded as a full parser would round it (Clinger, 1990). Any other text is left to the full parser.
"""

import numpy as np
from numba import njit

POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
MOST_DIGITS = 18
NEWLINE, TAB, SPACE, PLUS, MINUS, ZERO, NINE, LOWER_E, UPPER_E = b"\n\t +-09eE"
NOT_PLAIN = -1


def parse_plain_rows(data: bytes, width: int, separator: str, decimal: str) -> np.ndarray | None:
    """(width, N) float64, or None unless every line is empty or `width` such numbers."""
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
    columns = np.empty((width, min(int(np.count_nonzero(text == NEWLINE)), len(text) // (2 * width) + 1)))
    rows = _parse(text, ord(separator), ord(decimal), columns)
    return None if rows == NOT_PLAIN else columns[:, :rows]


@njit(cache=True, nogil=True)
def _parse(text: np.ndarray, separator: int, decimal: int, columns: np.ndarray) -> int:
    """The number of rows. Every loop stops at a newline, and the text ends in one, so none reads past it."""
    # An unsigned position spares each look-up the check for a negative index.
    at, one, row = np.uint64(0), np.uint64(1), 0
    padding = SPACE if separator == TAB else TAB
    while at < len(text):
        if text[at] == NEWLINE:
            at += one
            continue
        for column in range(len(columns)):
            while text[at] == SPACE or text[at] == padding:
                at += one
            sign = 1.0 - 2.0 * (text[at] == MINUS)
            at += np.uint64(text[at] == MINUS)
            whole, digits, power = 0, 0, 0
            while ZERO <= text[at] <= NINE:
                whole, digits, at = whole * 10 + (text[at] - ZERO), digits + 1, at + one
            if text[at] == decimal:
                at += one
                while ZERO <= text[at] <= NINE:
                    whole, digits, power, at = whole * 10 + (text[at] - ZERO), digits + 1, power - 1, at + one
            if text[at] == LOWER_E or text[at] == UPPER_E:
                at += one
                direction, exponent = -1 if text[at] == MINUS else 1, 0
                at += np.uint64(text[at] == MINUS or text[at] == PLUS)
                if not ZERO <= text[at] <= NINE:
                    return NOT_PLAIN
                while ZERO <= text[at] <= NINE and exponent < 100:
                    exponent, at = exponent * 10 + (text[at] - ZERO), at + one
                power += direction * exponent
            if not 0 < digits <= MOST_DIGITS or whole > 2**53 or abs(power) >= len(POWERS_OF_TEN):
                return NOT_PLAIN
            columns[column, row] = sign * (whole / POWERS_OF_TEN[-power] if power < 0 else whole * POWERS_OF_TEN[power])

            if column == len(columns) - 1:
                while text[at] == SPACE or text[at] == padding:
                    at += one
                if text[at] != NEWLINE:
                    return NOT_PLAIN
            elif text[at] != separator and not (separator == SPACE and text[at] == TAB):
                return NOT_PLAIN
            at += one
        row += 1
    return row
