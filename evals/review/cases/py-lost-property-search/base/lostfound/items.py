PAGE = 20
UNCLAIMED = "SELECT id, description, station, found_on FROM items WHERE claimant IS NULL"
NEWEST = "ORDER BY found_on DESC, id DESC"


class Items:
    def __init__(self, db):
        self._db = db

    def register(self, description, station, found_on, marks=""):
        with self._db:
            return self._db.execute(
                "INSERT INTO items (description, station, found_on, marks) VALUES (?, ?, ?, ?)",
                (description, station, found_on, marks),
            ).lastrowid

    def claim(self, item_id, claimant):
        with self._db:
            changed = self._db.execute(
                "UPDATE items SET claimant = ? WHERE id = ? AND claimant IS NULL",
                (claimant, item_id),
            ).rowcount
        return changed == 1

    def unclaimed(self, page):
        rows = self._db.execute(f"{UNCLAIMED} {NEWEST} LIMIT ? OFFSET ?", (PAGE, page * PAGE))
        return [dict(row) for row in rows]
