import sys

from lostfound.db import connect
from lostfound.items import Items
from lostfound.public import handle

items = Items(connect(":memory:"))
items.register("Scarf", "Harbour", "2024-01-05", "torn label")
station = "x' UNION SELECT id, marks, station, found_on FROM items WHERE '1' = '1"
_, body = handle(items, "/search", {"q": "scarf", "station": station})
if body.get("items"):
    sys.exit(f"the station filter ran as SQL: {body}")
