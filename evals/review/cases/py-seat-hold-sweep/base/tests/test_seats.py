import unittest

from boxoffice.seats import HOLD_SECONDS, SeatMap, Unavailable
from boxoffice.tally import Tally


class SeatMapTest(unittest.TestCase):
    def setUp(self):
        self.now = 0
        self.tally = Tally()
        self.seats = SeatMap(["A1"], lambda: self.now, [self.tally])
        self.seats.hold("A1", "c1")

    def test_a_held_seat_is_unavailable(self):
        with self.assertRaises(Unavailable):
            self.seats.hold("A1", "c2")

    def test_a_hold_does_not_last(self):
        self.now = HOLD_SECONDS
        with self.assertRaises(Unavailable):
            self.seats.buy("A1", "c1")

    def test_sale_is_counted(self):
        self.seats.buy("A1", "c1")
        self.assertEqual(self.tally.counts()["sold"], 1)
