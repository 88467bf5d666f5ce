MIGRATIONS = [
    "CREATE TABLE specimen (number INTEGER PRIMARY KEY, species TEXT NOT NULL)",
    "ALTER TABLE specimen ADD COLUMN collected TEXT",
]


def version(db):
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db):
    done = version(db)
    if done > len(MIGRATIONS):
        raise RuntimeError("the database is newer than this program")
    for number, statement in enumerate(MIGRATIONS[done:], start=done + 1):
        with db:
            db.execute("BEGIN")
            db.execute(statement)
            db.execute(f"PRAGMA user_version = {number}")
