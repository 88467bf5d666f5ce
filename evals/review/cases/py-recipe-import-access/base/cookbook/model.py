from dataclasses import dataclass


class NotFound(Exception):
    pass


class Forbidden(Exception):
    pass


@dataclass(frozen=True)
class Book:
    id: int
    owner: str
    readers: frozenset
    public: bool


@dataclass(frozen=True)
class Recipe:
    id: int
    book_id: int
    title: str
    method: str
