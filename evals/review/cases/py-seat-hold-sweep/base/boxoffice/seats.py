import threading
from dataclasses import dataclass

from .events import Event, publish

HOLD_SECONDS = 300


class Unavailable(Exception):
    pass


@dataclass(frozen=True)
class Hold:
    customer: str
    until: float

    def live(self, now):
        return now < self.until


class SeatMap:
    def __init__(self, seats, clock, listeners=()):
        self._seats = frozenset(seats)
        self._clock = clock
        self._listeners = tuple(listeners)
        self._lock = threading.Lock()
        self._holds = {}
        self._sold = {}

    def hold(self, seat, customer):
        with self._lock:
            now = self._clock()
            current = self._holds.get(seat)
            if seat not in self._seats or seat in self._sold or (current and current.live(now)):
                raise Unavailable(seat)
            self._holds[seat] = Hold(customer, now + HOLD_SECONDS)
        publish(self._listeners, Event("held", seat, customer))

    def buy(self, seat, customer):
        with self._lock:
            current = self._holds.get(seat)
            if not current or current.customer != customer or not current.live(self._clock()):
                raise Unavailable(seat)
            del self._holds[seat]
            self._sold[seat] = customer
        publish(self._listeners, Event("sold", seat, customer))
