"""Time zones as Java writes them in a date: a name, or an offset from UTC."""

import re

# Hours ahead of UTC. CST, AST and BST mean what they do to Java. IST is left out: it may be India's,
# Ireland's or Israel's, and Java chooses by the machine's own zone.
_ZONES = """
    Z 0; UTC 0 Coordinated Universal; GMT 0 Greenwich Mean; BST 1 British Summer
    WET 0 Western European; WEST 1 Western European Summer; CET 1 Central European; MET 1 Middle Europe
    CEST 2 Central European Summer; MEST 2 Middle Europe Summer; EET 2 Eastern European
    EEST 3 Eastern European Summer; MSK 3 Moscow; TRT 3 Turkey; IDT 3 Israel Daylight; IRST 3.5 Iran
    WAT 1 West Africa; CAT 2 Central Africa; SAST 2 South Africa; EAT 3 East Africa; GST 4 Gulf
    PKT 5 Pakistan; NPT 5.75 Nepal; BDT 6 Bangladesh; ICT 7 Indochina; WIB 7 Western Indonesia
    SGT 8 Singapore; MYT 8 Malaysia; HKT 8 Hong Kong; JST 9 Japan; KST 9 Korean
    - 2 Israel; - 5.5 India; - 1 Irish; - 8 China
    AWST 8 Australian Western; ACST 9.5 Australian Central; ACDT 10.5 Australian Central Daylight
    AEST 10 Australian Eastern; AEDT 11 Australian Eastern Daylight; NZST 12 New Zealand
    NZDT 13 New Zealand Daylight; HST -10 Hawaii; AKST -9 Alaska; AKDT -8 Alaska Daylight
    PST -8 Pacific; PDT -7 Pacific Daylight; MST -7 Mountain; MDT -6 Mountain Daylight
    CST -6 Central; CDT -5 Central Daylight; EST -5 Eastern; EDT -4 Eastern Daylight
    AST -4 Atlantic; ADT -3 Atlantic Daylight; NST -3.5 Newfoundland; NDT -2.5 Newfoundland Daylight
    COT -5 Colombia; PET -5 Peru; VET -4 Venezuela; CLT -4 Chile; CLST -3 Chile Summer
    BRT -3 Brasilia; BRST -2 Brasilia Summer; ART -3 Argentina; UYT -3 Uruguay
"""
_HOURS = {
    name.lower(): float(hours)
    for short, hours, *words in map(str.split, re.split("[;\n]", _ZONES.strip()))
    for name in (short, " ".join(words))
}
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", re.IGNORECASE)

ZONE_PATTERN = r"(?:GMT|UTC)?[+-][\d:]++|(?:[a-z]++ ){1,4}time|[a-z]++"


def zone_offset(text: str) -> float:
    """Hours ahead of UTC. Raises ValueError for what is no zone."""
    if match := _OFFSET.fullmatch(text):
        return (int(match[2]) + int(match[3] or 0) / 60) * (-1 if match[1] == "-" else 1)
    name = text.lower().removesuffix(" time").removesuffix(" standard")
    if name not in _HOURS:
        raise ValueError(text)
    return _HOURS[name]
