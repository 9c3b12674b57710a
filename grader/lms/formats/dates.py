"""Read dates with the month in words, which Moodle and Brightspace write in the user's language."""

import re
from datetime import datetime

from grader.lms.names import fold

# English, German and French, with the short forms.
MONTH_NAMES = (
    "jan january januar janv janvier",
    "feb february februar févr février",
    "mar march mär märz mars",
    "apr april avr avril",
    "may mai",
    "jun june juni juin",
    "jul july juli juil juillet",
    "aug august août",
    "sep sept september septembre",
    "oct october okt oktober octobre",
    "nov november novembre",
    "dec december dez dezember déc décembre",
)
MONTHS = {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in names.split()}


def read_date(day: str, hour: int, minute: int, half: str | None) -> datetime | None:
    """Read a date, or return None if it is ambiguous like 02/03/2026. `half` is AM, PM or None."""
    parts = re.findall(r"\w+", fold(day))
    months = [MONTHS[part] for part in parts if part in MONTHS]
    numbers = sorted(int(part) for part in parts if part.isdecimal() and len(part) <= 4)
    if len(months) != 1 or len(numbers) != 2 or numbers[1] < 2000:
        return None
    if half:
        hour = hour % 12 + (12 if fold(half) == "pm" else 0)
    try:
        return datetime(numbers[1], months[0], numbers[0], hour, minute)
    except ValueError:
        return None
