from dataclasses import dataclass
from datetime import date


class Refused(Exception):
    """The request breaks a lending rule."""


@dataclass(frozen=True)
class Tool:
    code: str
    name: str
    loan_days: int


@dataclass(frozen=True)
class Loan:
    tool: Tool
    member: str
    due: date

    def overdue(self, today):
        return today > self.due
