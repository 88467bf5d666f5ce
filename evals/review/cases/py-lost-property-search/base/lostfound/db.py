import sqlite3

SCHEMA = """
CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY,
    description TEXT NOT NULL,
    station TEXT NOT NULL,
    found_on TEXT NOT NULL,
    marks TEXT NOT NULL,
    claimant TEXT
)
"""


def connect(path):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    db.execute(SCHEMA)
    return db
