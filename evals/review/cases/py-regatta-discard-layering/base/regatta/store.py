import json
import sqlite3


class Store:
    def __init__(self, path):
        self._db = sqlite3.connect(path)
        self._db.execute("CREATE TABLE IF NOT EXISTS races (id INTEGER PRIMARY KEY, finish TEXT)")

    def add_race(self, finish):
        with self._db:
            self._db.execute("INSERT INTO races (finish) VALUES (?)", (json.dumps(finish),))

    def races(self):
        return [json.loads(row[0]) for row in self._db.execute("SELECT finish FROM races ORDER BY id")]

    def close(self):
        self._db.close()
