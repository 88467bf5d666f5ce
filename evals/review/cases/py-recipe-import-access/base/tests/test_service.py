import unittest

from cookbook.model import Forbidden, NotFound
from cookbook.service import Cookbook
from cookbook.store import Store


class ServiceTest(unittest.TestCase):
    def setUp(self):
        store = Store()
        self.app = Cookbook(store)
        self.book = store.add_book("u1", readers=["u2"])
        self.soup = self.app.add("u1", self.book.id, "Soup", "Simmer.")

    def test_readers_can_read(self):
        self.assertEqual(self.app.browse("u2", self.book.id), [self.soup])
        self.assertEqual(self.app.show("u2", self.soup.id), self.soup)

    def test_readers_cannot_write(self):
        with self.assertRaises(Forbidden):
            self.app.add("u2", self.book.id, "Stew", "Braise.")

    def test_strangers_see_nothing(self):
        with self.assertRaises(NotFound):
            self.app.show("u3", self.soup.id)
