from dataclasses import dataclass
from datetime import datetime


class BadLog(Exception):
    pass


@dataclass(frozen=True)
class Reading:
    meter: str
    at: datetime
    wh: int


def _parse(line, number):
    try:
        meter, at, wh = line.strip().split(",")
        return Reading(meter, datetime.fromisoformat(at), int(wh))
    except ValueError as error:
        raise BadLog(f"line {number}: {error}") from error


def load(path, meter, month=None):
    """A meter's readings in file order, optionally for one (year, month)."""
    with open(path, encoding="utf-8") as file:
        lines = file.readlines()
    readings = [_parse(line, n) for n, line in enumerate(lines, 1) if line.strip()]
    readings = [r for r in readings if r.meter == meter]
    if month is not None:
        readings = [r for r in readings if (r.at.year, r.at.month) == month]
    return readings
