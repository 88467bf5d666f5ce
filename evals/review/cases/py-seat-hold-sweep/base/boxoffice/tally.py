import threading

KINDS = ("held", "sold")


class Tally:
    """A listener that counts events for the sales dashboard."""

    def __init__(self):
        self._lock = threading.Lock()
        self._counts = dict.fromkeys(KINDS, 0)

    def __call__(self, event):
        with self._lock:
            if event.kind in self._counts:
                self._counts[event.kind] += 1

    def counts(self):
        with self._lock:
            return dict(self._counts)
