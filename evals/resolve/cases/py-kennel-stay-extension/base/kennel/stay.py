from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Stay:
    run: str
    start: date
    end: date

    def __post_init__(self):
        if not self.nights():
            raise ValueError("a stay is at least one night")

    def nights(self):
        count = (self.end - self.start).days + 1
        return [self.start + timedelta(days=n) for n in range(count)]
