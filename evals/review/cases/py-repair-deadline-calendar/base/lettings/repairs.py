from dataclasses import dataclass
from datetime import date


@dataclass
class Repair:
    flat: str
    fault: str
    reported: date
    done: date | None = None


class Repairs:
    def __init__(self, settings):
        self._flats = frozenset(settings["flats"])
        self._repairs = []

    def report(self, flat, fault, today):
        if flat not in self._flats:
            raise ValueError("unknown flat")
        repair = Repair(flat, fault, today)
        self._repairs.append(repair)
        return repair

    def finish(self, repair, today):
        if repair.done is not None:
            raise ValueError("already finished")
        repair.done = today

    def open(self):
        return [repair for repair in self._repairs if repair.done is None]
