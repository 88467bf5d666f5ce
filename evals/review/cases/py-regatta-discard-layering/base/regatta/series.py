from .store import Store


def discards_for(race_count):
    return min(race_count // 4, 2)


class Series:
    def __init__(self, path, entries):
        self.entries = tuple(entries)
        self._store = Store(path)

    def record(self, finish):
        if len(set(finish)) != len(finish) or not set(finish) <= set(self.entries):
            raise ValueError("each finisher must be an entry, and finish once")
        self._store.add_race(finish)

    def races(self):
        return self._store.races()

    def close(self):
        self._store.close()
