from .access import readable, writable
from .model import NotFound


class Cookbook:
    def __init__(self, store):
        self._store = store

    def add(self, user, book_id, title, method):
        book = writable(self._store, user, book_id)
        return self._store.add_recipe(book.id, title, method)

    def browse(self, user, book_id):
        return self._store.contents(readable(self._store, user, book_id).id)

    def show(self, user, recipe_id):
        for recipe in self._store.recipes([recipe_id]):
            readable(self._store, user, recipe.book_id)
            return recipe
        raise NotFound()
