import sqlite3
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from herbarium.cabinets import in_cabinet, shelve
from herbarium.catalogue import connect, specimen
from herbarium.pests import never_frozen, record_freezing

TABLE = "CREATE TABLE specimen (number INTEGER PRIMARY KEY, species TEXT NOT NULL, collected TEXT{})"


class Upgrade(unittest.TestCase):
    def opened(self, script):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "old.db"
        with closing(sqlite3.connect(path)) as old:
            old.executescript(script)
        connect(path).close()
        return self.enterContext(closing(connect(path)))

    def test_from_main(self):
        db = self.opened(
            TABLE.format(", frozen TEXT")
            + "; INSERT INTO specimen VALUES (1, 'Poa annua', NULL, '2024-02-01'); PRAGMA user_version = 3"
        )
        shelve(db, 1, "C1")
        self.assertEqual(in_cabinet(db, "C1"), [1])
        self.assertEqual(specimen(db, 1)["frozen"], "2024-02-01")

    def test_from_before_both(self):
        db = self.opened(
            TABLE.format("") + "; INSERT INTO specimen VALUES (1, 'Poa annua', NULL); PRAGMA user_version = 2"
        )
        self.assertEqual(never_frozen(db), [1])
        record_freezing(db, 1, "2024-02-01")
        shelve(db, 1, "C1")
        self.assertEqual((never_frozen(db), in_cabinet(db, "C1")), ([], [1]))
