from dataclasses import dataclass


@dataclass(frozen=True)
class Standing:
    sail: int
    points: int
