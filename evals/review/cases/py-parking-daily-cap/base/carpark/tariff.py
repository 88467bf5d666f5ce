from dataclasses import dataclass


@dataclass(frozen=True)
class Tariff:
    hourly: int
    grace_minutes: int = 10

    def __post_init__(self):
        if self.hourly <= 0:
            raise ValueError("the hourly rate must be positive")
        if self.grace_minutes < 0:
            raise ValueError("the grace period cannot be negative")
