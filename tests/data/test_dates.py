"""The expected values are those of Java 17's SimpleDateFormat, not lenient, in English and UTC."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.data.dates import date_text, seconds


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Wed Jul 04 12:08:56 PDT 2001", "2001-07-04T19:08:56"),
        ("yyyy-MM-dd HH zzzz", "2024-07-01 12 Central European Summer Time", "2024-07-01T10:00"),
        ("yyyy-MM-dd HH z", "2024-07-01 12 GMT-3:30", "2024-07-01T15:30"),
        ("yyyy X", "2001 +05", "2000-12-31T19:00"),
        ("s.S", "1.5", "1970-01-01T00:00:01.005"),
        ("MMM d yyyy", "January 5 2020", "2020-01-05"),
        ("MMMM d yyyy", "jan 5 2020", "2020-01-05"),
        ("dd/MM/yy", "1/2/1955", "1955-02-01"),
        ("yyyyMMddHHmm", "202001021304", "2020-01-02T13:04"),
        ("hh 'o''clock' a", "12 o'clock AM", "1970-01-01"),
        ("yyyy-DDD k", "2000-366 24", "2000-12-31"),
        ("dd/MM/yyyy", "30/2/2001", None),
        ("EEE d/M/yyyy", "Tue 4/7/2001", None),
        ("h a", "13 PM", None),
        ("yyyy D", "2001 366", None),
        ("yyyy z", "2001 NOWHERE", None),
    ],
)
def test_java_reads_the_same(pattern, text, expected):
    assert seconds(text, pattern) == (
        expected and datetime.fromisoformat(expected).replace(tzinfo=UTC).timestamp()
    )


@pytest.mark.parametrize("years", [-79, -1, 0, 19])
def test_two_digits_mean_80_years_back_and_20_ahead(years):
    year = datetime.now(UTC).year + years
    assert seconds(f"{year % 100:02}0601", "yyMMdd") == datetime(year, 6, 1, tzinfo=UTC).timestamp()


@given(
    st.integers(-(10**12), 4 * 10**12),
    st.sampled_from(["yyyyMMddHHmmssSSS", "EEEE, d MMMM y G K:m:s.S a z", "yyyy-D'T'k:mm:ss.SSSXXX"]),
)
def test_what_is_written_reads_back(milliseconds, pattern):
    assert seconds(date_text(milliseconds / 1000, pattern), pattern) == milliseconds / 1000
