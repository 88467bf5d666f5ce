import unittest
from datetime import date

from kennel.diary import Diary, Unavailable
from kennel.extension import extend


def july(day):
    return date(2024, 7, day)


class Extension(unittest.TestCase):
    def setUp(self):
        self.diary = Diary(["R1"])
        self.booking = self.diary.book("R1", july(1), 3)

    def test_first_added_night(self):
        self.diary.book("R1", july(4), 1)
        with self.assertRaises(Unavailable):
            extend(self.diary, self.booking, 1)

    def test_up_to_next_guest(self):
        self.diary.book("R1", july(5), 1)
        self.assertEqual(extend(self.diary, self.booking, 1), 2400)

    def test_departure(self):
        extend(self.diary, self.booking, 2)
        self.assertEqual(self.diary.stay(self.booking).end, july(6))
        self.assertEqual(self.diary.departures(july(6)), [self.booking])
        self.assertEqual(self.diary.free_runs(july(5)), [])
        self.assertEqual(self.diary.free_runs(july(6)), ["R1"])
