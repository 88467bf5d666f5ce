import sqlite3

from herbarium.schema import migrate


def connect(path):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    migrate(db)
    return db


def accession(db, species, collected=None):
    """Adds a specimen and returns its number."""
    if not species.strip():
        raise ValueError("a specimen needs a species")
    with db:
        cursor = db.execute(
            "INSERT INTO specimen (species, collected) VALUES (?, ?)",
            (species.strip(), collected),
        )
    return cursor.lastrowid


def specimen(db, number):
    row = db.execute("SELECT * FROM specimen WHERE number = ?", (number,)).fetchone()
    if row is None:
        raise KeyError(number)
    return dict(row)


def redetermine(db, number, species):
    """Corrects a specimen's species."""
    specimen(db, number)
    if not species.strip():
        raise ValueError("a specimen needs a species")
    with db:
        db.execute("UPDATE specimen SET species = ? WHERE number = ?", (species.strip(), number))


def of_genus(db, genus):
    rows = db.execute("SELECT number, species FROM specimen ORDER BY number")
    return [row["number"] for row in rows if row["species"].split()[0] == genus]
