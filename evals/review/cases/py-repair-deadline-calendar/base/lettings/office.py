from datetime import date, timedelta


class OfficeCalendar:
    """When the office is open. A closure is a date or an inclusive "first/last" span."""

    def __init__(self, settings):
        self._closures = []
        for entry in settings.get("closed", ()):
            first, _, last = entry.partition("/")
            self._closures.append((date.fromisoformat(first), date.fromisoformat(last or first)))

    def is_open(self, day):
        return day.weekday() < 5 and not any(a <= day <= b for a, b in self._closures)

    def after(self, day, open_days):
        while open_days > 0:
            day += timedelta(days=1)
            if self.is_open(day):
                open_days -= 1
        return day
