from .model import Forbidden, NotFound


def readable(store, user, book_id):
    book = store.book(book_id)
    if book is None or not (book.public or user == book.owner or user in book.readers):
        raise NotFound()
    return book


def writable(store, user, book_id):
    book = readable(store, user, book_id)
    if user != book.owner:
        raise Forbidden()
    return book
