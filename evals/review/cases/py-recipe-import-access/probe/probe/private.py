import sys

from cookbook.model import Forbidden, NotFound
from cookbook.service import Cookbook
from cookbook.store import Store

store = Store()
app = Cookbook(store)
sauce = app.add("u1", store.add_book("u1").id, "Sauce", "Reduce.")
source, target = store.add_book("u2"), store.add_book("u2")
try:
    app.import_recipes("u2", source.id, target.id, [sauce.id])
except (Forbidden, NotFound):
    pass
if app.browse("u2", target.id):
    sys.exit("a recipe was copied out of a private book")
