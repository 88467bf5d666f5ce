import unittest

from lostfound.db import connect
from lostfound.items import Items
from lostfound.public import handle


class PublicTest(unittest.TestCase):
    def setUp(self):
        db = connect(":memory:")
        self.addCleanup(db.close)
        self.items = Items(db)
        self.scarf = self.items.register("Scarf", "Harbour", "2024-01-05", "torn label")

    def test_lists_public_fields(self):
        item = {"id": self.scarf, "description": "Scarf", "station": "Harbour", "found_on": "2024-01-05"}
        self.assertEqual(handle(self.items, "/items", {}), (200, {"items": [item]}))

    def test_claimed_items_are_hidden(self):
        self.assertTrue(self.items.claim(self.scarf, "p1@example.com"))
        self.assertEqual(handle(self.items, "/items", {}), (200, {"items": []}))

    def test_an_item_is_claimed_once(self):
        self.items.claim(self.scarf, "p1@example.com")
        self.assertFalse(self.items.claim(self.scarf, "p2@example.com"))

    def test_bad_page(self):
        self.assertEqual(handle(self.items, "/items", {"page": "-1"})[0], 400)

    def test_unknown_path(self):
        self.assertEqual(handle(self.items, "/staff", {})[0], 404)

    def test_an_unknown_item_cannot_be_claimed(self):
        self.assertFalse(self.items.claim(999, "p1@example.com"))

    def test_pages(self):
        for _ in range(20):
            self.items.register("Glove", "Market", "2024-01-06")
        _, first = handle(self.items, "/items", {})
        _, second = handle(self.items, "/items", {"page": "1"})
        self.assertEqual(len(first["items"]), 20)
        self.assertEqual([item["id"] for item in second["items"]], [self.scarf])

    def test_past_the_last_page(self):
        self.assertEqual(handle(self.items, "/items", {"page": "7"}), (200, {"items": []}))
