import unittest
from datetime import date

from kennel.diary import Diary, Unavailable
from kennel.prices import price


def july(day):
    return date(2024, 7, day)


class DiaryTest(unittest.TestCase):
    def setUp(self):
        self.diary = Diary(["R1", "R2"])
        self.booking = self.diary.book("R1", july(3), 3)

    def test_the_nights_are_taken(self):
        self.assertEqual(self.diary.free_runs(july(5)), ["R2"])
        self.assertEqual(self.diary.free_runs(july(6)), ["R1", "R2"])

    def test_a_run_holds_one_guest(self):
        with self.assertRaises(Unavailable):
            self.diary.book("R1", july(5), 2)

    def test_a_stay_is_at_least_a_night(self):
        with self.assertRaises(ValueError):
            self.diary.book("R2", july(3), 0)

    def test_stays_may_follow_each_other(self):
        self.diary.book("R1", july(6), 1)
        self.assertEqual(self.diary.free_runs(july(6)), ["R2"])

    def test_runs_are_booked_separately(self):
        self.diary.book("R2", july(3), 1)
        self.assertEqual(self.diary.free_runs(july(3)), [])

    def test_an_unknown_run(self):
        with self.assertRaises(ValueError):
            self.diary.book("R9", july(3), 1)

    def test_cancelling_frees_the_run(self):
        self.diary.cancel(self.booking)
        self.assertEqual(self.diary.free_runs(july(3)), ["R1", "R2"])

    def test_friday_night_costs_more(self):
        self.assertEqual(price(self.diary.stay(self.booking)), 7800)
