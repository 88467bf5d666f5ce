from dataclasses import dataclass
from datetime import date


class Refused(Exception):
    pass


@dataclass
class Tenant:
    id: str
    joined: date
    owed: int = 0
