from itertools import count

from .model import Book, Recipe


class Store:
    def __init__(self):
        self._ids = count(1)
        self._books = {}
        self._recipes = {}

    def add_book(self, owner, readers=(), public=False):
        book = Book(next(self._ids), owner, frozenset(readers), public)
        self._books[book.id] = book
        return book

    def book(self, book_id):
        return self._books.get(book_id)

    def add_recipe(self, book_id, title, method):
        recipe = Recipe(next(self._ids), book_id, title, method)
        self._recipes[recipe.id] = recipe
        return recipe

    def contents(self, book_id):
        return [r for r in self._recipes.values() if r.book_id == book_id]

    def recipes(self, ids):
        return [self._recipes[i] for i in ids if i in self._recipes]
