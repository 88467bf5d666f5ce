from datetime import timedelta
from itertools import count

from kennel.stay import Stay


class Unavailable(Exception):
    pass


class Diary:
    def __init__(self, runs):
        self._runs = tuple(runs)
        self._stays = {}
        self._numbers = count(1)

    def book(self, run, arrival, nights):
        """Returns the booking's number."""
        if run not in self._runs:
            raise ValueError(f"no run {run}")
        stay = Stay(run, arrival, arrival + timedelta(days=nights - 1))
        if any(run not in self.free_runs(night) for night in stay.nights()):
            raise Unavailable(run)
        booking = next(self._numbers)
        self._stays[booking] = stay
        return booking

    def stay(self, booking):
        return self._stays[booking]

    def cancel(self, booking):
        del self._stays[booking]

    def free_runs(self, night):
        taken = {stay.run for stay in self._stays.values() if night in stay.nights()}
        return [run for run in self._runs if run not in taken]
