from .office import OfficeCalendar

REFUND_DAYS = 10


class Deposits:
    def __init__(self, settings):
        self._calendar = OfficeCalendar(settings)
        self._held = {}

    def take(self, flat, amount):
        if amount <= 0 or flat in self._held:
            raise ValueError("one positive deposit for each flat")
        self._held[flat] = amount

    def release(self, flat, moved_out):
        """The amount to refund, and the day by which to pay it."""
        if flat not in self._held:
            raise ValueError("no deposit held")
        return self._held.pop(flat), self._calendar.after(moved_out, REFUND_DAYS)
