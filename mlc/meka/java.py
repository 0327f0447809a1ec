"""What Java and Weka do with numbers, strings and hash tables, where that shows in a result."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal

import numpy as np

_HALF_UP = Context(prec=1000, rounding=ROUND_HALF_UP)
_WORD = 2**32


def rounded(value: float) -> int:
    """`Math.round`: a half goes up."""
    return math.floor(value + 0.5)


def double_text(value: float) -> str:
    """`Double.toString`: 0.5, 1.0, 1.0E-5."""
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(float(value))
    digits, exponent = np.format_float_scientific(value, trim="0").split("e")
    return f"{digits}E{int(exponent)}"


def short_text(value: float) -> str:
    """Up to three decimals, without trailing zeros; padded to five characters if one digit leads."""
    if math.isnan(value):
        return "NaN"
    text = f"{Decimal(float(value)).quantize(Decimal('0.001'), context=_HALF_UP):f}".rstrip("0").rstrip(".")
    return text.ljust(5) if len(text.partition(".")[0]) == 1 else text


def fixed_text(value: float, decimals: int) -> str:
    """`%.3f` and the like, which Java rounds half up from the shortest decimal form."""
    if math.isnan(value):
        return "NaN".rjust(decimals + 2)
    return f"{Decimal(repr(float(value))).quantize(Decimal(1).scaleb(-decimals), context=_HALF_UP):f}"


def list_text(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def hash_code(items: Iterable[int], start: int) -> int:
    """The hash of an int array (from 1) or of a string's characters (from 0), unsigned."""
    for item in items:
        start = (31 * start + int(item)) % _WORD
    return start


def hash_map_order(hashes: Sequence[int]) -> np.ndarray:
    """The order in which a HashMap lists keys with these hashes, given in the order of their insertion."""
    capacity = 16
    while len(hashes) > 0.75 * capacity:
        capacity *= 2
    codes = np.array(hashes, np.int64)
    return np.argsort((codes ^ (codes >> 16)) % capacity, kind="stable")


def string_map_order(keys: Iterable[str]) -> np.ndarray:
    return hash_map_order([hash_code(key.encode(), 0) for key in keys])
