import csv
from dataclasses import dataclass
from datetime import date


class BadFile(Exception):
    pass


@dataclass(frozen=True)
class Lot:
    code: str
    species: str
    grams: int
    tested: date
    germination: int


def _lot(row):
    tested = date.fromisoformat(row["tested"])
    if not 1900 <= tested.year <= 2200:
        raise ValueError(f"unlikely test date {tested}")
    return Lot(row["lot"], row["species"], int(row["grams"]), tested, int(row["germination"]))


def read_lots(path):
    try:
        with open(path, newline="", encoding="utf-8") as file:
            return [_lot(row) for row in csv.DictReader(file)]
    except (OSError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise BadFile(f"cannot read {path}: {error}") from error
