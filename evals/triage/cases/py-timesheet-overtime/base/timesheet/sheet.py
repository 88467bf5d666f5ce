class Sheet:
    def __init__(self):
        self._shifts = []

    def record(self, shift):
        if any(shift.overlaps(other) for other in self.shifts_of(shift.worker)):
            raise ValueError(f"{shift.worker} is already at work then")
        self._shifts.append(shift)

    def strike(self, shift):
        if shift not in self._shifts:
            raise ValueError("no such shift")
        self._shifts.remove(shift)

    def shifts_of(self, worker):
        """The worker's shifts, earliest first."""
        own = (shift for shift in self._shifts if shift.worker == worker)
        return sorted(own, key=lambda shift: shift.start)

    def at_work(self, moment):
        return sorted(s.worker for s in self._shifts if s.start <= moment < s.end)
