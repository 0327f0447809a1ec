"""Numbers as spreadsheets spell them: decimal commas, grouped thousands, percent and currency signs."""

import re
import unicodedata
from collections.abc import Iterable

from mlc.data.values import number

POINT, COMMA = ".", ","

_ACCOUNTANTS_MINUS = re.compile(r"\((.+)\)|(.+)-")
_CURRENCY = r"(?:[$€£¥]\s?)?"


def _spelling(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?P<gap>[{grouping} \u00a0\u202f'])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*|[0-9]*"
    digits = rf"(?P<whole>{whole})(?:[{decimal}](?P<fraction>[0-9]*))?(?P<exponent>[eE][+-]?[0-9]+)?"
    return re.compile(rf"{_CURRENCY}(?P<sign>[+\u2212-]?){_CURRENCY}{digits}\s?(?P<unit>[%$€£¥]?)")


_SPELLINGS = {POINT: _spelling(POINT, COMMA), COMMA: _spelling(COMMA, POINT)}


def read_number(text: str, decimal_mark: str) -> float | None:
    text = unicodedata.normalize("NFKC", text) if "\uff0b" <= text[-1:] <= "\uff19" else text
    if owed := _ACCOUNTANTS_MINUS.fullmatch(text):
        text = "-" + (owed[1] or owed[2])
    match = _SPELLINGS[decimal_mark].fullmatch(text)
    if not match or not (match["whole"] or match["fraction"]):
        return None
    whole = match["whole"].replace(match["gap"], "") if match["gap"] else match["whole"]
    sign = "" if match["sign"] in ("", "+") else "-"
    value = number(f"{sign}{whole}.{match['fraction'] or 0}{match['exponent'] or ''}")
    return value / 100 if value is not None and match["unit"] == "%" else value


def decimal_mark_of(cells: Iterable[str]) -> str | None:
    """The mark that some of these cells demand and none rules out."""
    demanded = set()
    for cell in cells:
        if POINT in cell or COMMA in cell:
            fitting = [mark for mark in _SPELLINGS if read_number(cell, mark) is not None]
            demanded.update(fitting if len(fitting) == 1 else [])
    return demanded.pop() if len(demanded) == 1 else None
