"""Pauses the sweep at its first announcement while another thread takes the other seat."""
import sys
import threading

from boxoffice.seats import HOLD_SECONDS, SeatMap, Unavailable

now = 0
taken = []


def listener(event):
    if event.kind == "lapsed" and not taken:
        taken.append("A2" if event.seat == "A1" else "A1")
        request = threading.Thread(target=seats.hold, args=(taken[0], "c3"))
        request.start()
        request.join()


seats = SeatMap(["A1", "A2"], lambda: now, [listener])
seats.hold("A1", "c1")
seats.hold("A2", "c2")
now = HOLD_SECONDS
seats.sweep()
try:
    seats.buy(taken[0], "c3")
except Unavailable:
    sys.exit("the sweep removed a live hold")
