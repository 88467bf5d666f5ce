from dataclasses import dataclass
from datetime import datetime, timedelta

LONGEST = timedelta(hours=14)


@dataclass(frozen=True)
class Shift:
    worker: str
    start: datetime
    end: datetime

    def __post_init__(self):
        for moment in (self.start, self.end):
            if moment.second or moment.microsecond:
                raise ValueError("times are in whole minutes")
        if not timedelta(0) < self.end - self.start <= LONGEST:
            raise ValueError("a shift ends after it starts, and within 14 hours")

    def overlaps(self, other):
        return self.start < other.end and other.start < self.end
