import sqlite3
import unittest

from herbarium.schema import MIGRATIONS, migrate, version


class SchemaTest(unittest.TestCase):
    def setUp(self):
        self.db = sqlite3.connect(":memory:")
        self.addCleanup(self.db.close)

    def test_an_old_database_keeps_its_specimens(self):
        self.db.executescript(
            f"{MIGRATIONS[0]}; INSERT INTO specimen VALUES (1, 'Poa annua'); PRAGMA user_version = 1"
        )
        migrate(self.db)
        self.assertEqual(version(self.db), len(MIGRATIONS))
        self.assertEqual(self.db.execute("SELECT species FROM specimen").fetchall(), [("Poa annua",)])

    def test_a_newer_database_is_refused(self):
        self.db.execute("PRAGMA user_version = 99")
        with self.assertRaises(RuntimeError):
            migrate(self.db)
